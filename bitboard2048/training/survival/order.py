"""How the large tiles lie, which matters for longer than a risk can see.

A risk looks some 200 moves ahead, and a large tile that is out of line costs the game thousands of
moves later. So training charges a little for each move while one is.
"""

import numpy as np
from numba import uint64

from bitboard2048.jit import engine
from bitboard2048.jit.compiler import Word, helper
from bitboard2048.jit.intrinsics import highest_bit, popcount

# The cells that the five largest tiles fill, one after another, in each sound formation. Which of
# them holds which tile matters little.
#
#    1 2 3 4      1 2 3 .      1 4 5 .
#    . . . 5      4 5 . .      2 3 . .
_LINES = np.array([[0, 1, 2, 3, 7], [0, 1, 2, 4, 5], [0, 4, 5, 1, 2]], np.uint64)
_LEAST, _FROM = 9, 11  # exponents: tiles from 512 are charged for, once there is a 2048
_CHARGE = 1e-4  # a move, for a tile that will be there in the last endgame before 32768


@helper
def charge(board: Word) -> float:
    """A risk to add for one move. Each free cell more in a tile's tightest endgame quarters it."""
    sizes = uint64(0)
    for cell in range(16):
        sizes |= uint64(1) << (board >> 4 * cell & uint64(15))
    sizes, least = sizes >> _LEAST << _LEAST, np.inf
    if not sizes >> _FROM:
        return 0.0
    count = min(popcount(sizes), 5)
    for turned in engine.symmetries(board):
        for line in _LINES[: len(_LINES) if count == 5 else 1]:
            rest, held, cost = sizes, uint64(0), 0.0
            for rank in range(count):
                held |= uint64(1) << (turned >> uint64(4) * line[rank] & uint64(15))
            for rank in range(1, count + 1):
                tile = highest_bit(rest)
                rest ^= uint64(1) << uint64(tile)
                cost += (not held >> uint64(tile) & uint64(1)) << 2 * min(rank + tile - _LEAST, 6)
            least = min(least, cost)
        if not least:
            break
    return least * (_CHARGE / 4**6)


@helper
def disorder(board: Word) -> int:
    """How far a ranked, turned board is from having its three largest tiles in line in a corner."""
    top = second = third = False
    for cell in range(16):
        tile = board >> 4 * cell & uint64(15)
        top |= tile == 15 and board >> 60 != 15
        second |= tile == 14 and board >> 56 & uint64(15) != 14
        third |= tile == 13 and board >> 52 & uint64(15) != 13
    return 2 * top + second + third
