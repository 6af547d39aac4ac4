"""The functions of `bitboard2048.bitboard` on NumPy `uint64` arrays, and random playouts.

>>> import numpy as np
>>> from bitboard2048 import batch
>>> boards = batch.pack(np.array([[[2, 2, 0, 0]] * 4]))
>>> batch.unpack(batch.move(boards, 1))[0, 0].tolist()
[0, 0, 0, 4]
"""

from bitboard2048.batch.functions import (
    afterstates,
    canonical,
    count_empty,
    empty_mask,
    gain,
    gains,
    game_seed,
    legal_mask,
    max_exponent,
    move,
    new_games,
    overflows,
    spawn,
    symmetries,
    symmetry_moves,
    transpose,
)
from bitboard2048.batch.packing import one_hot, pack, unpack
from bitboard2048.batch.playouts import Playouts, random_playouts

__all__ = [
    "Playouts",
    "afterstates",
    "canonical",
    "count_empty",
    "empty_mask",
    "gain",
    "gains",
    "game_seed",
    "legal_mask",
    "max_exponent",
    "move",
    "new_games",
    "one_hot",
    "overflows",
    "pack",
    "random_playouts",
    "spawn",
    "symmetries",
    "symmetry_moves",
    "transpose",
    "unpack",
]
