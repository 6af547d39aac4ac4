"""The rules of 2048 on NumPy arrays of boards, and random playouts.

Every function takes either form of boards, with any leading shape, and answers in the same form:

    packed       uint64    (...)                4x4, with tiles up to 32768
    exponents    uint8     (..., rows, cols)    any grid and any tile; 0 is an empty cell

>>> import numpy as np
>>> from bitboard2048 import batch
>>> boards = batch.pack(np.array([[[2, 2, 0, 0]] * 4]))
>>> batch.unpack(batch.move(boards, 1))[0, 0].tolist()
[0, 0, 0, 4]
>>> batch.afterstates(np.zeros((6, 50, 3, 5), np.uint8)).shape
(6, 50, 4, 3, 5)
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
    spawns,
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
    "spawns",
    "symmetries",
    "symmetry_moves",
    "transpose",
    "unpack",
]
