"""Lets users call either sort of network: from Python on a batch of boards, or from `@njit` code.

Both ways use the network's kernel `fill(network, boards, out)`, which values packed boards and
keeps its scratch space on the stack, so that threads can share it.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from bitboard2048.batch.arguments import as_boards
from bitboard2048.core.board import Board
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array, Word, for_users
from bitboard2048.jit.grids import FULL, Size, check_grid, new_packed_grid
from bitboard2048.jit.intrinsics import on_stack

Fill = Callable[[Any, Array, Array], None]

_SLICE = 1 << 16  # boards between checks for Ctrl-C


def board_values(fill: Fill, network: Any, afterstates: Any, size: Size, dtype: Any) -> Array:
    """Return the value of each afterstate: `Board`s, or packed boards on 4x4, or else exponents."""
    if isinstance(afterstates, np.ndarray):
        axes = {np.dtype(np.uint64): 0, np.dtype(np.uint8): 2}.get(afterstates.dtype)
        if axes is not None and afterstates.ndim > axes + 1:  # as `batch.afterstates` gives them
            shape, one = np.split(afterstates.shape, [afterstates.ndim - axes])
            flat = afterstates.reshape(shape.prod(), *one)
            return board_values(fill, network, flat, size, dtype).reshape(shape)
    boards = _as_packed(afterstates, size)
    values = np.empty(len(boards), dtype)
    for start in range(0, len(boards), _SLICE):
        fill(network, boards[start : start + _SLICE], values[start:])
    return values


def _as_packed(afterstates: Any, size: Size) -> Array:
    if isinstance(afterstates, Board):
        raise InvalidTypeError("afterstates must be a list of boards: write [board] for one")
    if isinstance(afterstates, list | tuple) and any(isinstance(b, Board) for b in afterstates):
        # NumPy would turn a `Board` into its face values.
        exponents = np.array([_exponents_of(board, size) for board in afterstates])
    elif size == FULL:
        return as_boards(afterstates, "afterstates")
    else:
        exponents = _as_exponents(afterstates, size)
    places = new_packed_grid(size).places[0]
    cells = exponents.reshape(-1, len(places)).astype(np.uint64)
    return np.asarray((cells << places).sum(axis=1, dtype=np.uint64))


def _exponents_of(board: object, size: Size) -> tuple[int, ...]:
    if not isinstance(board, Board):
        raise InvalidTypeError(f"afterstates mixes Boards with {type(board).__name__} values")
    check_grid("this network", size, (board.rows, board.cols))
    if max(board.exponents) > 15:
        raise InvalidValueError(f"a network's values take tiles up to {board.base**15}")
    return board.exponents


def _as_exponents(afterstates: Any, size: Size) -> Array:
    wanted = "afterstates must be Boards, or exponents from 0 to 15, shaped (n, {}, {})"
    try:
        exponents = np.asarray(afterstates)
    except ValueError:  # its rows are ragged
        raise InvalidValueError(wanted.format(*size)) from None
    if exponents.shape == (0,):
        return exponents
    is_grids = exponents.dtype.kind in "iu" and exponents.shape[1:] == size
    if not is_grids or ((exponents < 0) | (exponents > 15)).any():
        raise InvalidValueError(wanted.format(*size))
    return exponents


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
