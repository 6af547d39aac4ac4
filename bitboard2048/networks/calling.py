"""Lets users call either sort of network: from Python on a batch of boards, or from `@njit` code.

Both ways use the network's kernel `fill(network, boards, out)`, which values packed boards and
keeps its scratch space on the stack, so that threads can share it.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from bitboard2048.batch.forms import Boards, read_boards
from bitboard2048.core.board import Board
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array, Word, for_users
from bitboard2048.jit.grids import FULL, Size, check_grid, new_packed_grid
from bitboard2048.jit.intrinsics import on_stack
from bitboard2048.tables import CAP

Fill = Callable[[Any, Array, Array], None]

_SLICE = 1 << 16  # boards between checks for Ctrl-C


def board_values(fill: Fill, network: Any, afterstates: Any, size: Size, dtype: Any) -> Array:
    """Return the value of each afterstate: `Board`s, or an array in either form of `batch`."""
    boards = read_boards(_as_array(afterstates, size), "afterstates")
    packed = _packed(boards, size)
    values = np.empty(len(packed), dtype)
    for start in range(0, len(packed), _SLICE):
        fill(network, packed[start : start + _SLICE], values[start:])
    return boards.shaped(values)


def _as_array(afterstates: Any, size: Size) -> Any:
    """Convert what `read_boards` does not take: `Board`s, and off 4x4, integers of any type."""
    if isinstance(afterstates, Board):
        raise InvalidTypeError("afterstates must be a list of boards: write [board] for one")
    if isinstance(afterstates, list | tuple) and any(isinstance(b, Board) for b in afterstates):
        exponents = [_exponents_of(board, size) for board in afterstates]
        return np.array(exponents, np.uint8).reshape(-1, *size)
    return afterstates if size == FULL else _as_exponents(afterstates, size)


def _packed(boards: Boards, size: Size) -> Array:
    if size == FULL:
        return boards.packed()
    places = new_packed_grid(size).places[0]
    cells = boards.flat.reshape(-1, len(places)).astype(np.uint64)
    return np.asarray((cells << places).sum(axis=1, dtype=np.uint64))


def _exponents_of(board: object, size: Size) -> tuple[int, ...]:
    if not isinstance(board, Board):
        raise InvalidTypeError(f"afterstates mixes Boards with {type(board).__name__} values")
    check_grid("this network", size, (board.rows, board.cols))
    if max(board.exponents) > CAP:
        raise InvalidValueError(f"a network's values take tiles up to {board.base**CAP}")
    return board.exponents


def _as_exponents(afterstates: Any, size: Size) -> Array:
    wanted = "afterstates must be Boards, or exponents from 0 to 15, shaped (..., {}, {})"
    try:
        exponents = np.asarray(afterstates)
    except ValueError:  # its rows are ragged
        raise InvalidValueError(wanted.format(*size)) from None
    if exponents.shape == (0,):
        return np.zeros((0, *size), np.uint8)
    is_grids = exponents.dtype.kind in "iu" and exponents.shape[-2:] == size
    if not is_grids or ((exponents < 0) | (exponents > CAP)).any():
        raise InvalidValueError(wanted.format(*size))
    return exponents.astype(np.uint8, copy=False)


def compiled_value(fill: Fill, network: Any) -> Callable[..., Any]:
    """Return a compiled function that values one packed afterstate, or an array of them."""

    def value(afterstate: Word) -> Any:
        return _value(fill, network, afterstate)

    return for_users(value)


def _value(fill: Any, network: Any, afterstate: Word) -> Any:
    """A stub, for which Numba compiles what `_choose_by_type` returns."""


@overload(_value, strict=False)  # type: ignore[untyped-decorator]
def _choose_by_type(fill: Any, network: Any, afterstate: Word) -> Any:
    if isinstance(afterstate, numba.types.Integer):
        return _value_one
    is_vector = isinstance(afterstate, numba.types.Array) and afterstate.ndim == 1
    return _value_many if is_vector and afterstate.dtype in (numba.uint64, numba.int64) else None


def _value_one(fill: Any, network: Any, afterstate: Word) -> Any:
    boards, out = on_stack(1, np.uint64), on_stack(1, np.float64)
    boards[0] = afterstate
    fill(network, boards, out)
    return out[0]


def _value_many(fill: Any, network: Any, afterstate: Word) -> Any:
    out = np.empty(len(afterstate))
    fill(network, np.ascontiguousarray(afterstate).view(np.uint64), out)
    return out
