"""Steering play into the formation that is best with a search.

With five large tiles in place, perfect play loses less than half as often if the four largest make
a square in a corner. But that takes looking ahead. Self-play does none, so it would settle on the
snake. Each move with those tiles elsewhere therefore counts as a small risk.
"""

from typing import NamedTuple

from numba import int64, uint64

from bitboard2048.jit.compiler import Word, helper
from bitboard2048.jit.intrinsics import popcount

INFANCY = 20_000  # episodes
_YOUTH = 500_000
_AT_FIRST, _LASTING, _CLOSED = 2e-4, 4e-5, 1.5e-5  # risks of one move with one tile out of place
_MOST_MOVES = 300  # whose risks add up, so that real dangers still show
_LEAST = 9  # the exponent of the smallest tile that has a place
_SQUARE = 0x11_0011


class Guidance(NamedTuple):
    infancy: float  # how much riskier `wandering` makes a move seem, when it is chosen
    risk: float  # for `steered`
    restarts: bool  # whether a stage that is entered out of order is practised from a set board


def guidance_after(episodes: int, closed: bool) -> Guidance:
    """It fades, and is least in the network that is to grade people, who may play the snake."""
    young = 0 if closed else max(1 - episodes / _YOUTH, 0)
    risk = _CLOSED if closed else _LASTING + young * (_AT_FIRST - _LASTING)
    return Guidance(0.3 * max(1 - episodes / INFANCY, 0.0), risk, young > 0)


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


@helper
def wandering(board: Word) -> int:
    """From 128 up: 3 if the largest tile is in no corner; 1 if the next is not beside it."""
    top = second = where = 0
    for cell in range(16):
        tile = int64(board >> 4 * cell & uint64(15))
        top, second, where = (tile, top, cell) if tile > top else (top, max(second, tile), where)
    if top < 7:
        return 0
    if where not in (0, 3, 12, 15):
        return 3
    beside = max(board >> 4 * (where ^ 1) & uint64(15), board >> 4 * (where ^ 4) & uint64(15))
    return 1 if second >= 7 and int64(beside) < second else 0
