"""Where weights lie while they are trained.

Caches choose a set by the middle bits of an address. In the stored order, the busy weights of all
tables agree in those bits, and drive each other out. So each block of 65,536 weights is shuffled by
a key of its own, in whole cache lines:

    stored      BBBB BBBB BBBB BBBB  iiii iiii iiii llll
    xor                              kkkk kkkk kkkk          a hash of the block, B

Doing it twice puts everything back.
"""

import numpy as np

from bitboard2048.jit.compiler import Array, Word, helper

_BLOCK, _LINE = 1 << 16, 16


@helper
def key_mask(count: int) -> int:
    """A network with a part of a block stays as it is."""
    return 0 if count % _BLOCK else _BLOCK - _LINE


@helper
def scattered(indexes: Word, mask: Word) -> Word:
    """Of a vector or an array of 32-bit indexes."""
    return indexes ^ ((indexes >> 16) * 0x2545F491 >> 16 & mask)


def scatter(array: Array) -> None:
    """Move each `array[i]` to `array[scattered(i)]`."""
    starts = np.arange(0, len(array), _BLOCK, dtype=np.uint32)
    keys, order = scattered(starts, key_mask(len(array))) ^ starts, np.arange(_BLOCK // _LINE)
    for start, key in zip(starts.tolist(), keys.tolist(), strict=True):
        if key:
            lines = array[start : start + _BLOCK].reshape(len(order), -1)
            lines[:] = lines.take(order ^ key // _LINE, axis=0)
