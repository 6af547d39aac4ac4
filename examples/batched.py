"""An agent that is asked about many games at once, as a neural network would be.

bitboard2048 evaluate examples/batched.py:Roomy --games 10000
"""

import numpy as np

from bitboard2048 import batch


class Roomy:
    """Plays the move that leaves the most cells empty."""

    def play_batch(self, boards, legal):
        afterstates = batch.unpack(batch.afterstates(boards))  # (n, 4 moves, 4, 4)
        room = (afterstates == 0).sum(axis=(2, 3))
        return np.where(legal, room, -1).argmax(axis=1)
