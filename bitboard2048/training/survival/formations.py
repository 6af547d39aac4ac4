"""Start boards in the formations that people play.

Self-play keeps to the snake, so without these the network could not judge a move in any other.
An *order* lists the cells of the largest tile, the next largest, and so on. Cell 0 is the top left.

    the square      the snake       rows of three    columns
    1  4  5  7      1  2  3  4      1  2  3  7       1  3  5  7
    2  3  6  8      8  7  6  5      4  5  6  8       2  4  6  8
"""

from collections.abc import Sequence
from functools import cache
from random import Random
from typing import TypeVar

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.search.stages import STAGE_SUM

_Choice = TypeVar("_Choice")

SQUARE = (0, 4, 5, 1, 2, 6, 3, 7)
SNAKE = (0, 1, 2, 3, 7, 6, 5, 4)
ROWS_OF_THREE = (0, 1, 2, 4, 5, 6, 3, 7)

# These three say how often each is practised.
_ORDERS = {
    SNAKE: 7,
    ROWS_OF_THREE: 3,
    (0, 1, 2, 3, 4, 5, 6, 7): 2,  # rows of four
    (0, 1, 2, 6, 5, 4, 8, 9): 2,  # a snake of three
    (0, 4, 1, 5, 2, 6, 3, 7): 2,  # columns
    (0, 1, 4, 5, 2, 6, 3, 7): 1,  # a square by rows
    SQUARE: 3,
}
_STAGES = {31: 26, 15: 5, 30: 2, 29: 1, 14: 1, 7: 2, 3: 2}
_SUMS_INTO_STAGE = {0: 3, 512: 6, 768: 1}
# The odds of each way to depart from a usual order.
_PACKED_ANYHOW, _TWO_SWAPPED, _CORNER_LOST, _LAST_ASTRAY = 0.1, 0.2, 0.06, 0.1
_PRACTISED = 4000  # boards, of some hundreds of kinds


def laid_out(tile_sum: int, order: Sequence[int]) -> int:
    """Return the packed board whose tiles are the binary digits of a sum, in an order."""
    exponents = [exponent for exponent in range(15, 0, -1) if tile_sum >> exponent & 1]
    return sum(exponent << 4 * cell for exponent, cell in zip(exponents, order, strict=False))


@cache
def practised() -> Array:
    """Return packed boards that have only large tiles, in the usual orders and others near them."""
    random, boards = Random(0), []
    stages, sums, orders = (
        _draw(_STAGES, random),
        _draw(_SUMS_INTO_STAGE, random),
        _draw(_ORDERS, random),
    )
    for stage, into_stage, order in zip(stages, sums, orders, strict=True):
        tile_sum = stage * STAGE_SUM + into_stage
        boards.append(laid_out(tile_sum, _varied(order, tile_sum.bit_count(), random)))
    return np.array(boards, np.uint64)


def _draw(weights: dict[_Choice, int], random: Random) -> list[_Choice]:
    return random.choices(list(weights), list(weights.values()), k=_PRACTISED)


def _varied(usual: Sequence[int], count: int, random: Random) -> list[int]:
    """Return the first `count` cells of a usual order, or of one that people slip into from it."""
    first = int(random.random() < _CORNER_LOST)
    order = [*usual, 12][first : first + count]
    if random.random() < _PACKED_ANYHOW:
        order = [0, 1]
        while len(order) < count:
            order.append(random.choice([cell for cell in range(12) if _rests_on(order, cell)]))
    if random.random() < _TWO_SWAPPED:
        at = random.randrange(count - 1)
        order[at], order[at + 1] = order[at + 1], order[at]
    if random.random() < _LAST_ASTRAY:
        order[-1] = random.choice([cell for cell in range(12) if cell not in order[:-1]])
    return order


def _rests_on(taken: list[int], cell: int) -> bool:
    """Return whether a cell is free, with a taken cell or the edge both above and to its left."""
    above, left = cell < 4 or cell - 4 in taken, cell % 4 == 0 or cell - 1 in taken
    return cell not in taken and above and left


@helper
def random_start(boards: Array, seed: Word) -> Word:
    """Return one of `boards` as it may look after a merge: with 1 to 6 more tiles, from 2 to 16."""
    board = boards[stream.pick(stream.draw(seed, 0), len(boards))]
    for tile in range(1 + int64(stream.pick(stream.draw(seed, 1), 6))):
        random, empty = stream.draw(seed, 2 + tile), engine.empty_mask(board)
        # Tiles gather towards the top, so take the earlier of two cells.
        ranks = stream.pick(random, popcount(empty)), stream.pick(random << 32, popcount(empty))
        for _ in range(int64(min(ranks))):
            empty &= empty - uint64(1)  # skip a cell
        lowest_cell = empty & ~(empty - uint64(1))
        random = stream.mix(random)
        exponent = uint64(1) + min(random & uint64(3), random >> uint64(2) & uint64(3))
        board |= lowest_cell * exponent
    return board
