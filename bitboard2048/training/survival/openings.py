"""The formations that people play, as boards to start from.

An order tells where the largest tile lies, then the next, and so on. Cell 0 is the top left.
"""

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import popcount

BLOCK = (0, 1, 4, 5, 2, 6, 3)  # four in a square, and the others beside them
COILED = (0, 4, 5, 1, 2, 6, 3)  # the same cells, along the way that they merge
ROWS = (0, 1, 2, 4, 5, 6, 3)
SNAKE = (0, 1, 2, 3, 7, 6, 5)


def laid(total: int, order: tuple[int, ...]) -> int:
    """The packed board whose tiles are the binary digits of `total`."""
    exponents = [exponent for exponent in range(15, 0, -1) if total >> exponent & 1]
    return sum(exponent << 4 * cell for exponent, cell in zip(exponents, order, strict=False))


def table(totals: list[int], orders: tuple[tuple[int, ...], ...]) -> Array:
    return np.array([[laid(total, order) for order in orders] for total in totals], np.uint64)


@helper
def one_of(boards: Array, seed: Word) -> Word:
    """As it may look after its last merge: with three to six more tiles, from 2 to 16."""
    board = boards[stream.pick(stream.draw(seed, 0), len(boards))]
    for tile in range(3 + int64(stream.pick(stream.draw(seed, 1), 4))):
        drawn, rest = stream.draw(seed, 2 + tile), engine.empty_mask(board)
        # Tiles gather towards the top, so take the earlier of two cells.
        places = stream.pick(drawn, popcount(rest)), stream.pick(drawn << 32, popcount(rest))
        for _ in range(int64(min(places))):
            rest &= rest - uint64(1)
        drawn = stream.mix(drawn)
        exponent = uint64(1) + min(drawn & uint64(3), drawn >> uint64(2) & uint64(3))
        board |= (rest & ~(rest - uint64(1))) * exponent
    return board
