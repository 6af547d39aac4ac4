"""Steering play into the formation that is best with a search.

With five large tiles in place, perfect play loses less than half as often if the four largest make
a square in a corner. But that takes looking ahead. Self-play does none, so it would settle on the
snake. Each move with those tiles elsewhere therefore counts as a small risk.
"""

from numba import int64, uint64

from bitboard2048.jit.compiler import Word, helper
from bitboard2048.jit.intrinsics import popcount

LASTING = 4e-5  # the risk of one move with one tile out of place

_AT_FIRST, _YOUTH = 2e-4, 500_000  # episodes over which it falls to that
_MOST_MOVES = 300  # whose risks add up, so that real dangers still show
_LEAST = 9  # the exponent of the smallest tile that has a place
_SQUARE = 0x11_0011


def guidance_after(episodes: int) -> float:
    return max(_AT_FIRST + (LASTING - _AT_FIRST) * episodes / _YOUTH, LASTING)


@helper
def disorder(board: Word, total: int) -> int:
    """How many of the four largest tiles are outside the corner that has most. `total` sums all."""
    least = 15
    while least > _LEAST and popcount(total >> least) < 4:
        least -= 1
    large = uint64(0)
    for cell in range(16):
        large |= uint64(int64(board >> 4 * cell & uint64(15)) >= least) << 4 * cell
    most = 0
    for corner in (0, 8, 32, 40):
        most = max(most, popcount(large >> corner & uint64(_SQUARE)))
    return min(popcount(large), 4) - most


@helper
def steered(risk: float, board: Word, total: int, guidance: float) -> float:
    return risk + disorder(board, total) * max(guidance - risk / _MOST_MOVES, 0)
