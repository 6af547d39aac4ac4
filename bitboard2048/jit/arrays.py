"""Arrays that start on a cache line, so that no vector straddles two."""

from typing import Any

import numpy as np

from bitboard2048.jit.compiler import Array


def aligned_zeros(count: int, dtype: Any) -> Array:
    """Return `count` zeros, starting at a multiple of 64 bytes."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    array: Array = raw[-raw.ctypes.data % 64 :][:size].view(dtype)
    return array


def aligned(array: Array) -> Array:
    """Return a flat copy of an array, starting at a multiple of 64 bytes."""
    copy = aligned_zeros(array.size, array.dtype)
    copy[:] = array.ravel()
    return copy
