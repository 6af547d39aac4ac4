"""Steering a young network, which would settle on any layout of large tiles that it happened on."""

from numba import uint64

from bitboard2048.jit.compiler import Word, helper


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
