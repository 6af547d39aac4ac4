"""The learning loop: afterstate TD(0), with or without temporal coherence.

Reading a weight usually misses the cache. So one thread plays `LANES` games in turn, a move at a
time: a game asks for the weights of its next move, and they arrive while the others play.
The weights and their coherence must have been through `scatter`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, uint64

from bitboard2048.core.rules import Rules
from bitboard2048.jit import engine, grids, stream, vectors
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import prefetch, prefetch_many
from bitboard2048.networks.ntuple.kernels import Lookup, board_value, eight_indexes, sum_eight
from bitboard2048.rng import START_DRAWS
from bitboard2048.training.ntuple.scattering import key_mask, scattered

LANES = 2
SLOTS = 4 * LANES  # of a `Lookup`: one for each afterstate

_GAME = np.dtype(
    [
        ("board", np.uint64),  # 0 while the lane is free
        ("afterstates", np.uint64, 4),
        ("seed", np.uint64),
        ("moves", np.int64),
        ("score", np.int64),
    ]
)


class Lanes(NamedTuple):
    """The games that one thread has in progress."""

    games: Array
    trails: Array  # [lane]: the weight indexes of the afterstate that awaits its update
    width: Any  # a `lane_marker` for a board's indexes, so that the loops over them unroll
    grid: Any
    thresholds: stream.Thresholds


def new_lanes(patterns: int, rules: Rules) -> Lanes:
    arrays = np.zeros(LANES, _GAME), np.zeros((LANES, 8 * patterns), np.uint32)
    grid = grids.new_grid((rules.rows, rules.cols))
    return Lanes(*arrays, vectors.lane_marker(8 * patterns), grid, stream.thresholds(rules))


@helper
def _learn(
    weights: Array, coherence: Array, trail: Array, width: int, target: Word, rate: Word
) -> None:
    """Move an afterstate's value towards `target`. `rate` is the share for each weight.

    With temporal coherence, each weight's step is scaled by |sum of its errors| / sum of their
    sizes: near 1 while they agree, and near 0 once they are only noise.
    """
    error = target
    for start in range(0, width, 8):
        error -= sum_eight(weights, trail, start)
    step = error * rate
    if not len(coherence):
        for at in range(width):
            weights[trail[at]] += step
        return
    for at in range(width):
        index = uint64(trail[at])
        net, size = coherence[index, 0], coherence[index, 1]
        weights[index] += step * (abs(net) / size) if size else step
        coherence[index, 0], coherence[index, 1] = net + error, size + abs(error)


@helper
def _arrive(lookup: Lookup, lanes: Lanes, game: Word, indexes: Array, board: Word) -> None:
    """Set a game's board, and ask for the weights that its next move will read."""
    afterstates, width = grids.afterstates(lanes.grid, board), vectors.lanes(lanes.width)
    game["board"], mask = board, key_mask(len(lookup.weights))
    for move in range(4):
        game["afterstates"][move] = afterstates[move]
        if afterstates[move] != board:
            for start in range(0, width, 8):
                found = eight_indexes(lookup.parts, width, afterstates[move], start)
                vectors.store(indexes[move], start, scattered(found, mask))
            for at in range(width):
                prefetch_many(lookup.weights, uint64(indexes[move, at]))


@helper
def _choose(weights: Array, lanes: Lanes, game: Word, indexes: Array) -> tuple[Word, Word, Word]:
    """The best move, its gain and its value; on a dead board, -1 and nothing."""
    grid, width = lanes.grid, vectors.lanes(lanes.width)
    across, down = grids.gain(grid, game["board"], 0), grids.gain(grid, game["board"], 2)
    best, best_value = -1, float32(-np.inf)
    for move in range(4):
        if game["afterstates"][move] != game["board"]:
            gain = float32(across if move < 2 else down)
            value = gain + board_value(weights, indexes[move], width)
            best, best_value = (move, value) if value > best_value else (best, best_value)
    return best, across if best < 2 else down, best_value if best >= 0 else float32(0)


@kernel
def play_and_learn(
    lookup: Lookup,
    coherence: Array,
    lanes: Lanes,
    seeds: Array,
    rate: Word,
    turns: Word,
    results: Array,
) -> tuple[Word, Word]:
    """Give every lane `turns` turns, beginning new games from `seeds` as lanes come free.

    Each finished game adds a row to `results`: score, moves, top exponent, and whether it was cut
    short at two 32768s. Returns how many seeds were used and how many games finished.
    """
    begun = finished = 0
    grid, (opening_threshold, threshold) = lanes.grid, lanes.thresholds
    width = vectors.lanes(lanes.width)
    share = float32(rate / width)
    for turn in range(turns * LANES):
        lane = turn % LANES
        game, trail, indexes = lanes.games[lane], lanes.trails[lane], lookup.indexes[4 * lane :]
        if game["board"]:
            move, gain, value = _choose(lookup.weights, lanes, game, indexes)
            overflowed = grids.overflows(grid, game["board"])
            if game["moves"] and not overflowed:
                _learn(lookup.weights, coherence, trail, width, value, share)
            if overflowed or move < 0:
                top = engine.max_exponent(game["board"]) + overflowed
                results[finished, 0], results[finished, 1] = game["score"], game["moves"]
                results[finished, 2], results[finished, 3] = top, overflowed
                game["board"] = 0
                finished += 1
                continue
            for start in range(0, width, 8):
                vectors.store(trail, start, vectors.load(indexes[move], start, 8))
            for at in range(width if len(coherence) else 0):
                prefetch(coherence, uint64(2) * trail[at])
            drawn = stream.draw(game["seed"], game["moves"] + START_DRAWS)
            board = grids.add_tile(grid, game["afterstates"][move], drawn, threshold)
            game["score"] += gain
            game["moves"] += 1
        elif begun < len(seeds):
            game["seed"], game["moves"], game["score"] = seeds[begun], 0, 0
            board = grids.opening(grid, seeds[begun], opening_threshold)
            begun += 1
        else:
            continue
        _arrive(lookup, lanes, game, indexes, board)
    return begun, finished
