"""Start boards in the formations that people play.

Self-play keeps to the snake, so without these the network could not judge a move in any other.
"""

import numpy as np
from numba import int64, uint64

from bitboard2048.core.board import Board
from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import popcount


def _boards(*top_rows: str) -> Array:
    boards = [Board.parse(f"{rows} / - - - - / - - - -") for rows in top_rows]
    return np.array([board.bits for board in boards], np.uint64)


# The two usual orders of L3's locked tiles: by rows, and along the way that they merge.
L3 = _boards("16k 8k 4k - / 2k 1k 512 -", "16k 2k 1k - / 8k 4k 512 -")
_BEFORE_L3 = _boards("16k 8k 4k - / 2k 1k - -", "16k 2k 1k - / 8k 4k - -")
STARTS = np.concatenate([L3, L3, _BEFORE_L3])
STAGE = 31  # the stage that they are all in


@helper
def random_start(boards: Array, seed: Word) -> Word:
    """Return one of `boards` as it may look after a merge: with 1 to 6 more tiles, from 2 to 16."""
    board = boards[stream.pick(stream.draw(seed, 0), len(boards))]
    for tile in range(1 + int64(stream.pick(stream.draw(seed, 1), 6))):
        random, empty = stream.draw(seed, 2 + tile), engine.empty_mask(board)
        for _ in range(int64(stream.pick(random, popcount(empty)))):
            empty &= empty - uint64(1)  # skip a cell
        lowest_cell = empty & ~(empty - uint64(1))
        random = stream.mix(random)
        exponent = uint64(1) + min(random & uint64(3), random >> uint64(2) & uint64(3))
        board |= lowest_cell * exponent
    return board
