"""Train the n-tuple networks of `bitboard2048.networks.small_grids`.

    python tools/train_small_grids.py bitboard2048/networks/small_grids.safetensors

It takes about five minutes on one core.
"""

import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import safetensors.numpy

from bitboard2048 import Rules
from bitboard2048.networks.small_grids import PATTERNS
from bitboard2048.training import train

# Games, and optimism: about a third of what good play scores.
RECIPES = {
    (2, 2): (200_000, 20),
    (2, 3): (1_000_000, 150),
    (2, 4): (500_000, 800),
    (3, 3): (800_000, 1500),
    (3, 4): (150_000, 6000),
}


def train_grid(size, games, optimism, out):
    """Train one grid's network. Return a mask of the weights that it met, and their values."""
    rules = Rules(*size, start="random")
    result = train(PATTERNS[size], games, out, method="tc", optimism=optimism, seed=1, rules=rules)
    print(size, f"mean {result.curve[-1].mean_score:,.0f}", flush=True)
    experience = safetensors.numpy.load_file(out)["coherence"][:, 1]
    met, share = experience > 0, optimism / (8 * len(result.network.patterns))
    # A weight that was seldom met is still optimistic, and a search would steer for it.
    return met, result.network.weights[met] - share / np.sqrt(1 + experience[met] / optimism)


if __name__ == "__main__":
    tensors = {}
    for size, recipe in RECIPES.items():
        with tempfile.TemporaryDirectory() as folder:
            met, weights = train_grid(size, *recipe, Path(folder, "network"))
        name, bitmap = "{}x{}".format(*size), zlib.compress(np.packbits(met).data, 9)
        tensors |= {
            f"{name}.met": np.frombuffer(bitmap, np.uint8),
            name: weights.astype(np.float16),
        }
    safetensors.numpy.save_file(tensors, sys.argv[1])
