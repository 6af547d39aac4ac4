"""Learn the weights of `bitboard2048.networks.crosses`, by TD(0.5) in self-play.

    python tools/tune_crosses.py bitboard2048/networks/crosses.safetensors

It takes about three minutes on one core.
"""

import argparse

import numba
import numpy as np
import safetensors.numpy

from bitboard2048.jit import any_size, stream
from bitboard2048.networks import crosses
from bitboard2048.networks.survival.head import DISCOUNT
from bitboard2048.rng import BIG_SPAWN, big_threshold
from bitboard2048.search.evaluator import padded

SIZES = [(1, 7), (2, 5), (2, 7), (3, 4), (3, 5), (3, 6), (4, 4), (4, 5), (5, 5)]
TRAIL, SLICE = 32, 100_000
KEPT, KEPT_EVERY = 16, 128  # a lost game goes back to one of these boards, as losses are rare


@numba.njit(error_model="numpy")
def learn(form, sums, trail, risks, count, target, rate):
    """Move the trail's afterstates towards their returns, the last one first."""
    for step in range(count, 0, -1):
        risk = crosses.risk(crosses.logit(form, trail, step))
        error = (target - risk) / np.sqrt(risk * (1 - risk) + 0.002)
        for index in form.indexes[0, : form.size + 1]:
            sums[index] += error * error
            form.weights[index] += rate * error / np.sqrt(sums[index] + 1)
        target = DISCOUNT * (risks[step] + target) / 2


@numba.njit(error_model="numpy")
def play(form, sums, cols, kept, points, threshold, seed, rate):
    """Play on from `kept[0]` for a slice of moves. Returns how many games were lost."""
    size, width = form.size, kept.shape[1]
    trial, trail = np.zeros((3, width), np.uint8), np.zeros((TRAIL + 2, width), np.uint8)
    board, risks, count, lost = kept[0, :size], np.zeros(TRAIL + 2), 0, 0
    best = np.zeros(size, np.uint8)
    for turn in range(SLICE):
        least, legal = np.inf, any_size.legal_mask(board, cols)
        for move in range(4):
            if legal >> move & 1:
                any_size.copy(trial[1], board)
                any_size.slide(trial[1, :size], cols, move, points)
                logit = crosses.logit(form, trial, 1)
                if logit < least:
                    least = logit
                    any_size.copy(best, trial[1, :size])
        risk, drawn = crosses.risk(least), stream.draw(seed, turn)
        if not legal or count == TRAIL:
            learn(form, sums, trail, risks, count, DISCOUNT * risk if legal else 1, rate)
            count = 0
        if legal:
            count += 1
            any_size.copy(trail[count], best)
            any_size.copy(board, best)
            any_size.add_tile(board, drawn, threshold)
            risks[count] = risk
            if turn % KEPT_EVERY == 0:
                any_size.copy(kept[1 + turn // KEPT_EVERY % KEPT], board)
            continue
        lost += 1
        any_size.copy(board, kept[1 + np.int64(stream.pick(drawn, KEPT)), :size])
        if not board.any() or drawn % np.uint64(2 ** max((size - 10) // 2, 0)) == 0:
            any_size.open_game(board, drawn, threshold)
    return lost


def tuned(sizes, moves, first_rate):
    weights, sums = np.zeros((2, crosses.WEIGHTS), np.float32)
    forms = [crosses.new_crosses(weights, size) for size in sizes]
    kept = [np.zeros((KEPT + 1, padded(rows * cols)), np.uint8) for rows, cols in sizes]
    constants = any_size.points_table(2), np.uint64(big_threshold(BIG_SPAWN))
    rounds = max(1, int(moves / SLICE / len(sizes)))
    for number in range(rounds):
        rate, lost = first_rate * (1.02 - number / rounds), []
        for form, boards, (_, cols) in zip(forms, kept, sizes, strict=True):
            lost.append(play(form, sums, cols, boards, *constants, np.uint64(number), rate))
    print(dict(zip(sizes, lost, strict=True)), f"lost in the last {SLICE:,} moves", flush=True)
    return weights.astype(np.float16)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--moves", type=float, default=2e8)
    parser.add_argument("--rate", type=float, default=0.2)
    given = parser.parse_args()
    safetensors.numpy.save_file({"weights": tuned(SIZES, given.moves, given.rate)}, given.out)
