"""Learn the weights of `bitboard2048.networks.neighbours`, by TD(0.5) in self-play.

    python tools/tune_neighbours.py bitboard2048/networks/neighbours.safetensors

It takes about three minutes on one core.
"""

import argparse

import numba
import numpy as np
import safetensors.numpy

from bitboard2048.jit import any_size, stream
from bitboard2048.networks import neighbours
from bitboard2048.networks.survival.head import DISCOUNT
from bitboard2048.rng import BIG_SPAWN, big_threshold
from bitboard2048.search.evaluator import padded

SIZES = [(1, 7), (2, 5), (2, 7), (3, 4), (3, 5), (3, 6), (4, 4), (4, 5), (5, 5)]
STEPS, SLICE = 32, 100_000
SAVED, SAVED_EVERY = 16, 128  # a lost game goes back to one of these boards, as losses are rare


@numba.njit(error_model="numpy")
def learn(estimator, sums, trajectory, risks, count, target, rate):
    """Move the trajectory's afterstates towards their returns by Adagrad, the last one first."""
    for step in range(count, 0, -1):
        risk = neighbours.risk(neighbours.logit(estimator, trajectory, step))
        error = (target - risk) / np.sqrt(risk * (1 - risk) + 0.002)
        for index in estimator.indexes[0, : estimator.size + 1]:
            sums[index] += error * error
            estimator.weights[index] += rate * error / np.sqrt(sums[index] + 1)
        target = DISCOUNT * (risks[step] + target) / 2


@numba.njit(error_model="numpy")
def play(estimator, sums, cols, saved, points, threshold, seed, rate):
    """Play on from `saved[0]` for a slice of moves. Returns how many games were lost."""
    size, width = estimator.size, saved.shape[1]
    trial, trajectory = np.zeros((3, width), np.uint8), np.zeros((STEPS + 2, width), np.uint8)
    board, risks, count, lost = saved[0, :size], np.zeros(STEPS + 2), 0, 0
    best = np.zeros(size, np.uint8)
    for turn in range(SLICE):
        least, legal = np.inf, any_size.legal_mask(board, cols)
        for move in range(4):
            if legal >> move & 1:
                any_size.copy(trial[1], board)
                any_size.slide(trial[1, :size], cols, move, points)
                logit = neighbours.logit(estimator, trial, 1)
                if logit < least:
                    least = logit
                    any_size.copy(best, trial[1, :size])
        risk, drawn = neighbours.risk(least), stream.draw(seed, turn)
        if not legal or count == STEPS:
            learn(estimator, sums, trajectory, risks, count, DISCOUNT * risk if legal else 1, rate)
            count = 0
        if legal:
            count += 1
            any_size.copy(trajectory[count], best)
            any_size.copy(board, best)
            any_size.add_tile(board, drawn, threshold)
            risks[count] = risk
            if turn % SAVED_EVERY == 0:
                any_size.copy(saved[1 + turn // SAVED_EVERY % SAVED], board)
            continue
        lost += 1
        any_size.copy(board, saved[1 + np.int64(stream.pick(drawn, SAVED)), :size])
        if not board.any() or drawn % np.uint64(2 ** max((size - 10) // 2, 0)) == 0:
            any_size.open_game(board, drawn, threshold)
    return lost


def tune(sizes, moves, first_rate):
    """Return weights that have learned from about so many moves, shared among the grids."""
    weights, sums = np.zeros((2, neighbours.WEIGHT_COUNT), np.float32)
    estimators = [neighbours.new_neighbours(weights, size) for size in sizes]
    saved = [np.zeros((SAVED + 1, padded(rows * cols)), np.uint8) for rows, cols in sizes]
    constants = any_size.points_table(2), np.uint64(big_threshold(BIG_SPAWN))
    rounds = max(1, int(moves / SLICE / len(sizes)))
    for number in range(rounds):
        rate, lost = first_rate * (1.02 - number / rounds), []
        for estimator, boards, (_, cols) in zip(estimators, saved, sizes, strict=True):
            lost.append(play(estimator, sums, cols, boards, *constants, np.uint64(number), rate))
    print(dict(zip(sizes, lost, strict=True)), f"lost in the last {SLICE:,} moves", flush=True)
    return weights.astype(np.float16)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--moves", type=float, default=2e8)
    parser.add_argument("--rate", type=float, default=0.2)
    arguments = parser.parse_args()
    safetensors.numpy.save_file(
        {"weights": tune(SIZES, arguments.moves, arguments.rate)}, arguments.out
    )
