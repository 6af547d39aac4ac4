"""An evaluation of your own, inside the compiled search:

bitboard2048 evaluate expectimax,evaluate=examples/snake.py:value,depth=3
"""

import numba
import numpy as np

# Tiles are worth most along a snake that starts in the top left corner.
SNAKE = 1.3 ** np.array([15, 14, 13, 12, 8, 9, 10, 11, 7, 6, 5, 4, 0, 1, 2, 3])


@numba.njit
def value(bits):
    """Return the value of a packed afterstate, which has four bits a cell, top left lowest."""
    total = 0.0
    for cell in range(16):
        total += SNAKE[cell] * (1 << (bits >> 4 * cell & 15))
    return total
