"""Converts between packed boards and `(n, 4, 4)` arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_int
from bitboard2048.batch.arguments import as_boards
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array

_FACE_VALUES = np.array([0] + [2**exponent for exponent in range(1, 16)], np.int32)


def pack(tiles: ArrayLike, *, exponents: bool = False) -> NDArray[np.uint64]:
    """Return packed boards from `(n, 4, 4)` face values, or `exponents`. 0 is an empty cell."""
    try:
        cells = np.asarray(tiles)
    except ValueError:
        raise InvalidValueError("tiles must have shape (n, 4, 4), not ragged rows") from None
    if cells.dtype.kind not in "iu":
        raise InvalidTypeError(f"tiles must have an integer dtype, not {cells.dtype}")
    if cells.shape[1:] != (4, 4):
        raise InvalidValueError(f"tiles must have shape (n, 4, 4), not {cells.shape}")
    allowed = np.arange(16) if exponents else _FACE_VALUES
    nibbles = np.searchsorted(allowed, cells).clip(max=15).astype(np.uint8)
    if (wrong := allowed[nibbles] != cells).any():
        at = np.argwhere(wrong)[0].tolist()
        expected = (
            "an exponent from 0 to 15"
            if exponents
            else "0 or a power of 2 from 2 to 32768 (for exponents, pass exponents=True)"
        )
        raise InvalidValueError(f"tiles{at} is {cells[tuple(at)]}, which is not {expected}")
    pairs = nibbles.reshape(-1, 2)
    return (pairs[:, 0] | pairs[:, 1] << 4).view("<u8").astype(np.uint64, copy=False)


def unpack(bits: ArrayLike, *, exponents: bool = False) -> Array:
    """Return face values (int32) or `exponents` (uint8), shaped `(*bits.shape, 4, 4)`."""
    if isinstance(bits, np.ndarray | np.uint64):
        shape, boards = bits.shape, as_boards(bits.reshape(-1))
    else:
        boards = as_boards(bits)
        shape = boards.shape
    pairs = boards.astype("<u8", copy=False).view(np.uint8)
    nibbles = np.stack([pairs & 15, pairs >> 4], axis=1).reshape(*shape, 4, 4)
    return nibbles if exponents else _FACE_VALUES[nibbles]


def one_hot(bits: ArrayLike, planes: int = 16) -> NDArray[np.uint8]:
    """Return `unpack` with a last axis that has a 1 at each cell's exponent, and else 0s.

    The environments use 18 `planes` on 4x4.
    """
    rows = np.eye(16, as_int(planes, "planes", 16, 256), dtype=np.uint8)
    return np.asarray(rows.take(unpack(bits, exponents=True), axis=0))
