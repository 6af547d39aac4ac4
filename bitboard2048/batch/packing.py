"""Between packed boards and `(n, 4, 4)` arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048.batch.arguments import as_boards
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array

_FACE_VALUES = np.array([0] + [2**exponent for exponent in range(1, 16)], np.int32)


def pack(tiles: ArrayLike, *, exponents: bool = False) -> NDArray[np.uint64]:
    """Packed boards from an `(n, 4, 4)` array of face values, or of `exponents`; 0 is empty."""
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
        cure = (
            "an exponent from 0 to 15"
            if exponents
            else "0 or a power of 2 from 2 to 32768 (for exponents, pass exponents=True)"
        )
        raise InvalidValueError(f"tiles{at} is {cells[tuple(at)]}, which is not {cure}")
    pairs = nibbles.reshape(-1, 2)
    return (pairs[:, 0] | pairs[:, 1] << 4).view("<u8").astype(np.uint64, copy=False)


def unpack(bits: ArrayLike, *, exponents: bool = False) -> Array:
    """An `(n, 4, 4)` array of face values (int32), or of `exponents` (uint8); 0 is empty."""
    pairs = as_boards(bits).astype("<u8", copy=False).view(np.uint8)
    nibbles = np.stack([pairs & 15, pairs >> 4], axis=1).reshape(-1, 4, 4)
    return nibbles if exponents else _FACE_VALUES[nibbles]
