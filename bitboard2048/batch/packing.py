"""Converts between packed boards, exponents, face values, `Board`s and one-hot planes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import bitboard2048  # which loads `Board` only if it is needed
from bitboard2048._util.checks import as_instance, as_int
from bitboard2048.batch import kernels
from bitboard2048.batch.forms import MAX_EXPONENT, read_boards
from bitboard2048.batch.grid_kernels import TOO_MANY_POINTS, points_table
from bitboard2048.core.tiles import as_base
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array

_FACE_VALUES = np.array([0] + [2**exponent for exponent in range(1, 16)], np.int32)
_LARGEST_TILE = 2**17  # on 4x4


def pack(tiles: ArrayLike, *, exponents: bool | None = None) -> NDArray[np.uint64]:
    """Return packed boards from `(..., 4, 4)` tiles, from `Board`s, or from packed boards.

    A uint8 array holds exponents, and any other holds face values, unless `exponents` says which.
    0 is an empty cell.
    """
    if _has_boards(tiles):
        tiles, exponents = _exponents_of(tiles, "tiles"), True
    try:
        cells = np.asarray(tiles)
    except ValueError:
        raise InvalidValueError("tiles must have shape (..., 4, 4), not ragged rows") from None
    if cells.dtype.kind not in "iu":
        raise InvalidTypeError(f"tiles must have an integer dtype, not {cells.dtype}")
    is_grid = cells.shape[-2:] == (4, 4)
    if cells.dtype == np.uint64 and not (is_grid and cells.max(initial=0) <= _LARGEST_TILE):
        return cells.copy()  # they are packed already
    if not is_grid:
        raise InvalidValueError(f"tiles must have shape (..., 4, 4), not {cells.shape}")
    if cells.dtype != np.uint8 or exponents is False:
        cells = _find_exponents(cells, bool(exponents))
    boards = read_boards(cells, "tiles")
    return boards.shaped(boards.packed())


def _find_exponents(cells: Array, exponents: bool) -> Array:
    """Return face values, or `exponents` of any dtype, as uint8 exponents up to 15."""
    allowed = np.arange(16) if exponents else _FACE_VALUES
    nibbles: Array = np.searchsorted(allowed, cells).clip(max=15).astype(np.uint8)
    if (wrong := allowed[nibbles] != cells).any():
        at = np.argwhere(wrong)[0].tolist()
        expected = (
            "an exponent from 0 to 15"
            if exponents
            else "0 or a power of 2 from 2 to 32768 (for exponents, pass exponents=True)"
        )
        raise InvalidValueError(f"tiles{at} is {cells[tuple(at)]}, which is not {expected}")
    return nibbles


def unpack(bits: ArrayLike, *, exponents: bool = False, base: int = 2) -> Array:
    """Return face values, or uint8 `exponents`, shaped `(..., rows, cols)`.

    It takes either form of boards, or `Board`s. Face values are powers of `base`. They come as
    int32 from packed boards in base 2, and otherwise as int64.
    """
    base = as_base(base)
    if _has_boards(bits):
        bits = _exponents_of(bits, "bits", None if exponents else base)
    boards = read_boards(bits)
    cells = boards.shaped(boards.exponents())
    if exponents:
        return cells if boards.is_packed else cells.copy()
    if boards.is_packed and base == 2:
        return np.asarray(_FACE_VALUES.take(cells))
    points, largest = points_table(base), int(cells.max(initial=0))
    if points[largest] == TOO_MANY_POINTS:
        raise InvalidValueError(f"the tile {base}**{largest} is too large for an array of int64")
    return np.asarray(points.take(cells))


def one_hot(bits: ArrayLike, planes: int = 16) -> NDArray[np.uint8]:
    """Return `(..., rows, cols, planes)`, with a 1 at each cell's exponent, and else 0s.

    The environments use `rows * cols + 2` planes.
    """
    boards, planes = read_boards(bits), as_int(planes, "planes", 1, 256)
    cells = boards.shaped(boards.exponents())
    if (largest := int(cells.max(initial=0))) >= planes:
        raise InvalidValueError(
            f"planes must be at least {largest + 1} for the exponent {largest}, not {planes}"
        )
    return as_planes(cells, planes)


def as_planes(cells: Array, planes: int) -> NDArray[np.uint8]:
    """Return `one_hot` of exponents that are known to be under `planes`."""
    out = np.zeros(cells.size * planes, np.uint8)
    kernels.set_planes(out, cells.ravel(), planes)
    return out.reshape(*cells.shape, planes)


def _has_boards(given: Any) -> bool:
    """Return whether a value is a `Board`, or a list that starts with one."""
    first = given[0] if isinstance(given, list | tuple) and given else given
    return not isinstance(first, np.ndarray) and isinstance(first, bitboard2048.Board)


def _exponents_of(given: Any, name: str, base: int | None = 2) -> Array:
    """Return the exponents of a `Board`, or of a list of them. They must be in `base`, if given."""
    boards = [given] if isinstance(given, bitboard2048.Board) else given
    first = boards[0]
    for board in boards:
        as_instance(board, f"each of {name}", bitboard2048.Board)
        if (board.rows, board.cols, board.base) != (first.rows, first.cols, first.base):
            raise InvalidValueError(f"the boards in {name} must all have one size and one base")
    if base not in (None, first.base):
        raise InvalidValueError(f"{name} must be in base {base}, not {first.base}")
    cells = np.array([board.exponents for board in boards]).reshape(-1, first.rows, first.cols)
    if cells.max() > MAX_EXPONENT:
        raise InvalidValueError(f"an array holds exponents up to {MAX_EXPONENT}, not {cells.max()}")
    return (cells if boards is given else cells[0]).astype(np.uint8)
