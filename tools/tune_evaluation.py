"""Learn the weights of expectimax's built-in evaluation.

    python tools/tune_evaluation.py bitboard2048/networks/features.safetensors

The agent plays itself, and after each game the values of its afterstates move towards what followed
them: TD(lambda). Three choices move the score most:

- Boards are shrunk, just as they are in play, so every stage of a game teaches the same lesson.
- The later phases play with search. One-move play dies too early to learn what a searcher meets.
- Points far ahead are discounted. Otherwise the few weights are spent on the game's length.

Its games' seeds come from TUNING_SEED, which nothing else uses. It takes about ten minutes.
"""

import argparse
import time
from pathlib import Path

import numba
import numpy as np
import safetensors.numpy
from numba import float32, uint64

from bitboard2048 import jit
from bitboard2048._util.files import write_atomically
from bitboard2048.jit import grids
from bitboard2048.jit.engine import symmetries
from bitboard2048.networks.features import (
    FEATURES_SHRINK_EXPONENT,
    INNER,
    OUTER,
    SQUARES,
    STORED,
    TABLES,
    Features,
    board_value,
)
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.bulk import best_move
from bitboard2048.search.evaluator import Terms
from bitboard2048.search.expectimax import advance
from bitboard2048.search.packed import Packed
from bitboard2048.search.plans import FixedDepth, table_size
from bitboard2048.search.shrink import shrink
from bitboard2048.search.workspace import MAX_DEPTH, new_search

TUNING_SEED = 0x7E57_2048_0000
DISCOUNT = 0.999
LAMBDA = 0.5
OPTIMISM = 20_000
FEATURE_COUNT = 17
LONGEST_GAME = 100_000

# Search depth, millions of moves, learning rate.
PHASES = (
    (1, 200, 0.1),
    (1, 100, 0.03),
    (2, 60, 0.02),
    (2, 60, 0.005),
    (3, 8, 0.003),
    (3, 4, 0.001),
)


@numba.njit
def nudge(weights, bits, step):
    """Add `step` to the board's features in every symmetry, so that the tables stay symmetric."""
    for form in symmetries(bits):
        weights[OUTER, form & uint64(0xFFFF)] += step
        weights[INNER, form >> 16 & uint64(0xFFFF)] += step
        for strip in range(3):
            for row in range(3):
                corner = form >> 16 * row + 4 * strip
                square = corner & uint64(0xFF) | corner >> 8 & uint64(0xFF00)
                weights[SQUARES + 3 * strip + row, square] += step


@numba.njit
def play(search, plan, seed, afterstates, gains):
    """Play a game, noting each shrunk afterstate and its gain. Returns its moves and score."""
    bits, cells, score = jit.spawn(jit.spawn(0, seed, 0), seed, 1), np.empty(16, np.int64), 0
    for moves in range(LONGEST_GAME):
        for cell in range(16):
            cells[cell] = bits >> 4 * cell & uint64(15)
        fits = shrink(cells, FEATURES_SHRINK_EXPONENT, plan.depth)
        if not fits or not jit.legal_mask(bits) or jit.overflows(bits):
            break
        small = search.replies.key[0] = grids.pack(search.engine.grid, cells)
        advance(search, plan, 2**60)
        best = best_move(search)
        afterstates[moves], gains[moves] = jit.move(small, best), jit.gain(small, best)
        score += jit.gain(bits, best)
        bits = jit.spawn(jit.move(bits, best), seed, moves + 2)
    return moves, score


@numba.njit
def learn(weights, features, afterstates, gains, moves, rate):
    """Move a game's afterstates towards their TD(lambda) targets, the last one first."""
    target = 0.0
    for at in range(moves - 1, -1, -1):
        value = board_value(features.weights, afterstates[at])
        error = target - value
        nudge(weights, afterstates[at], float32(error * rate / FEATURE_COUNT))
        target = DISCOUNT * (gains[at] + value + LAMBDA * error)


def tune(scale):
    """Return the tables after all the `PHASES`, each made `scale` times as long."""
    weights = np.full((TABLES, 65536), OPTIMISM / FEATURE_COUNT, np.float32)
    features = Features(weights.ravel())
    search = new_search(Packed(grids.FourByFour()), features, Terms(), np.float32, MAX_DEPTH)
    afterstates, gains = np.zeros(LONGEST_GAME, np.uint64), np.zeros(LONGEST_GAME, np.int64)
    game = 0
    for depth, millions, rate in PHASES:
        began, left, scores = time.monotonic(), millions * 1e6 * scale, []
        plan = FixedDepth(depth, 1e-4, BIG_SPAWN, table_size(3))
        while left > 0:
            seed = np.uint64(jit.game_seed(TUNING_SEED, game))
            moves, score = play(search, plan, seed, afterstates, gains)
            learn(weights, features, afterstates, gains, moves, rate)
            game, left = game + 1, left - moves
            scores.append(score)
        print(
            f"depth {depth}, rate {rate}: {len(scores):,} games, {time.monotonic() - began:.0f} s, "
            f"the later half averaging {np.mean(scores[len(scores) // 2 :]):,.0f}",
            flush=True,
        )
    return weights


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="shorten or lengthen every phase")
    arguments = parser.parse_args()
    weights = tune(arguments.scale)
    tables = {name: weights[table].round().astype(np.int16) for name, table in STORED.items()}
    write_atomically(arguments.out, safetensors.numpy.save(tables, {"version": "1"}))


if __name__ == "__main__":
    main()
