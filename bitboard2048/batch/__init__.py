"""The functions of `bitboard2048.bitboard` on NumPy `uint64` arrays, and random playouts.

>>> import numpy as np
>>> boards = pack(np.array([[[2, 2, 0, 0]] * 4]))
>>> unpack(move(boards, 1))[0, 0].tolist()
[0, 0, 0, 4]
"""

from bitboard2048.batch.functions import (
    afterstates,
    canonical,
    count_empty,
    empty_mask,
    gain,
    gains,
    legal_mask,
    max_exponent,
    move,
    overflows,
    spawn,
    transpose,
)
from bitboard2048.batch.packing import pack, unpack
from bitboard2048.batch.playouts import Playouts, random_playouts

__all__ = [
    "Playouts",
    "afterstates",
    "canonical",
    "count_empty",
    "empty_mask",
    "gain",
    "gains",
    "legal_mask",
    "max_exponent",
    "move",
    "overflows",
    "pack",
    "random_playouts",
    "spawn",
    "transpose",
    "unpack",
]
