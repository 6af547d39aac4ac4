"""Train the n-tuple networks of `bitboard2048.networks.small_grids`.

    python tools/train_small_grids.py bitboard2048/networks/small_grids.safetensors

It takes about ten minutes on one core.
"""

import sys

import numpy as np
import safetensors.numpy

from bitboard2048 import Rules
from bitboard2048.networks.small_grids import PATTERNS
from bitboard2048.training import Network, train

# Games, and optimism: about the score of perfect play.
RECIPES = {
    (2, 2): (200_000, 70),
    (2, 3): (1_000_000, 500),
    (2, 4): (700_000, 2500),
    (3, 3): (1_200_000, 5000),
    (3, 4): (200_000, 30_000),
}

if __name__ == "__main__":
    tensors = {}
    for size, (games, optimism) in RECIPES.items():
        rules, patterns = Rules(*size, start="random"), PATTERNS[size]
        result = train(patterns, games, method="tc", optimism=optimism, seed=1, rules=rules)
        weights = result.network.weights
        # A weight that was never met is left out. It then counts as 0, and not as hopeful.
        met = weights != Network(patterns, optimism, size).weights
        name = "{}x{}".format(*size)
        tensors |= {f"{name}.met": np.packbits(met), name: weights[met].astype(np.float16)}
        print(name, f"{met.sum():,} weights, mean {result.curve[-1].mean_score:,.0f}", flush=True)
    safetensors.numpy.save_file(tensors, sys.argv[1])
