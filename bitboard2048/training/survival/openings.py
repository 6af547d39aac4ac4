"""The formations that people play. Self-play would leave them, and then could not grade them."""

import numpy as np
from numba import int64, uint64

from bitboard2048.core.board import Board
from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import popcount


def _boards(*top_rows: str) -> Array:
    return np.array(
        [Board.parse(f"{rows} / - - - - / - - - -").bits for rows in top_rows], np.uint64
    )


# The two usual orders of L3's locked tiles: by rows, and along the way that they merge.
L3 = _boards("16k 8k 4k - / 2k 1k 512 -", "16k 2k 1k - / 8k 4k 512 -")
_BEFORE_L3 = _boards("16k 8k 4k - / 2k 1k - -", "16k 2k 1k - / 8k 4k - -")
VISITED = np.concatenate([L3, L3, _BEFORE_L3])


@helper
def one_of(boards: Array, seed: Word) -> Word:
    """As it may look after its last merge: with up to six more tiles, from 2 to 16."""
    board = boards[stream.pick(stream.draw(seed, 0), len(boards))]
    for tile in range(1 + int64(stream.pick(stream.draw(seed, 1), 6))):
        drawn, rest = stream.draw(seed, 2 + tile), engine.empty_mask(board)
        for _ in range(int64(stream.pick(drawn, popcount(rest)))):
            rest &= rest - uint64(1)
        drawn = stream.mix(drawn)
        exponent = uint64(1) + min(drawn & uint64(3), drawn >> uint64(2) & uint64(3))
        board |= (rest & ~(rest - uint64(1))) * exponent
    return board
