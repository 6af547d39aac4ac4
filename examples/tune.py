"""Tune the weights of an evaluation, with SciPy's differential evolution: `python tune.py`."""

import numba
import numpy as np
from scipy.optimize import differential_evolution

from bitboard2048.agents import ExpectimaxAgent
from bitboard2048.evaluation import compare, evaluate

NAMES = (
    "empty cell",
    "equal neighbours",
    "turn in a line",
    "step between neighbours",
    "large tile",
)


@numba.njit
def value(bits, weights):
    """Return the value of a packed afterstate: the same sum over each row and each column."""
    empty_cell, equal_neighbours, turn, step, large_tile = weights
    total = 0.0
    for line in range(8):
        first, stride = (16 * line, 4) if line < 4 else (4 * line - 16, 16)
        last, rises, falls = -1, 0, 0
        for place in range(4):
            tile = np.int64(bits >> np.uint64(first + stride * place)) & 15
            total += empty_cell * (tile == 0) - large_tile * tile**2
            if last >= 0:
                rises, falls = rises + max(tile**2 - last**2, 0), falls + max(last**2 - tile**2, 0)
                total += equal_neighbours * (tile == last > 0) - step * abs(tile - last)
            last = tile
        total -= turn * min(rises, falls)
    return total


def agent(weights, depth=1):
    """Return an agent that searches with `value` and these weights."""
    return ExpectimaxAgent(depth, evaluate=value, params=weights, gains=False, dead=-1e6)


def tuned(rounds=25, games=150):
    """Return the best weights found. Every candidate plays the same games."""

    def loss(weights):
        return -evaluate(agent(weights), games=games, seed=1).mean_score

    bounds = [(0, 20), (0, 20), (0, 2), (0, 5), (0, 2)]
    return differential_evolution(loss, bounds, maxiter=rounds, popsize=4, polish=False, rng=1).x


if __name__ == "__main__":
    best = tuned()
    for name, weight in zip(NAMES, best, strict=True):
        print(f"{weight:6.2f}  {name}")
    # Test it on another seed than it was tuned on.
    print(compare(agent(np.ones(5)), agent(best), games=1000, seed=2))
