"""The learning loop of an n-tuple network: afterstate TD(0), with or without temporal coherence.

After each move, the last afterstate's value moves towards the best next move's gain plus value.

Reading a weight usually misses the cache. So one thread plays `LANES` games in turn, a move at a
time: a game prefetches the weights of its next move, and they arrive while the others play.

The weights are also permuted while they train. A cache chooses a set by the middle bits of an
address. In the stored order, the busy weights of all tables agree in those bits, and evict each
other. So each block of 65,536 weights is permuted by a key of its own, in whole cache lines:

    stored index    BBBB BBBB BBBB BBBB  iiii iiii iiii llll
    xor                                  kkkk kkkk kkkk          a hash of the block, B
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
from bitboard2048.training.curve import MAX_EXPONENT, MOVES, OVERFLOWED, SCORE

LANES = 2
SLOTS = 4 * LANES  # of a `Lookup`: one for each afterstate

_BLOCK, _CACHE_LINE = 1 << 16, 16  # in weights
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
    last_indexes: Array  # [lane]: the weight indexes of the afterstate that awaits its update
    width: Any  # a `lane_marker` for a board's indexes, so that the loops over them unroll
    grid: Any
    thresholds: stream.Thresholds


def new_lanes(patterns: int, rules: Rules) -> Lanes:
    """Return one thread's free lanes, for a network with so many patterns."""
    arrays = np.zeros(LANES, _GAME), np.zeros((LANES, 8 * patterns), np.uint32)
    grid = grids.new_grid((rules.rows, rules.cols))
    return Lanes(*arrays, vectors.lane_marker(8 * patterns), grid, stream.thresholds(rules))


@helper
def _key_mask(weight_count: int) -> int:
    """Return the bits that a key may change: none, unless the weights fill whole blocks."""
    return 0 if weight_count % _BLOCK else _BLOCK - _CACHE_LINE


@helper
def _permuted(indexes: Word, mask: Word) -> Word:
    """Return where a vector or an array of 32-bit indexes lie while they train."""
    return indexes ^ ((indexes >> 16) * 0x2545F491 >> 16 & mask)


def permute(array: Array) -> None:
    """Put weights, or their coherence, in the order of training. Doing it again puts them back."""
    starts = np.arange(0, len(array), _BLOCK, dtype=np.uint32)
    keys = _permuted(starts, _key_mask(len(array))) ^ starts
    order = np.arange(_BLOCK // _CACHE_LINE)
    for start, key in zip(starts.tolist(), keys.tolist(), strict=True):
        if key:
            lines = array[start : start + _BLOCK].reshape(len(order), -1)
            lines[:] = lines.take(order ^ key // _CACHE_LINE, axis=0)


@helper
def _learn(
    weights: Array, coherence: Array, last: Array, width: int, target: Word, rate: Word
) -> None:
    """Move the afterstate whose indexes are `last` towards `target`, each weight by `rate`.

    With temporal coherence, each weight's step is scaled by |sum of its errors| / sum of their
    sizes: near 1 while they agree, and near 0 once they are only noise.
    """
    error = target
    for start in range(0, width, 8):
        error -= sum_eight(weights, last, start)
    step = error * rate
    if not len(coherence):
        for at in range(width):
            weights[last[at]] += step
        return
    for at in range(width):
        index = uint64(last[at])
        net, size = coherence[index, 0], coherence[index, 1]
        weights[index] += step * (abs(net) / size) if size else step
        coherence[index, 0], coherence[index, 1] = net + error, size + abs(error)


@helper
def _set_board(lookup: Lookup, lanes: Lanes, game: Word, indexes: Array, board: Word) -> None:
    """Set a game's board, and prefetch the weights that its next move will read."""
    afterstates, width = grids.afterstates(lanes.grid, board), vectors.lanes(lanes.width)
    game["board"], mask = board, _key_mask(len(lookup.weights))
    for move in range(4):
        game["afterstates"][move] = afterstates[move]
        if afterstates[move] != board:
            for start in range(0, width, 8):
                stored = eight_indexes(lookup.parts, width, afterstates[move], start)
                vectors.store(indexes[move], start, _permuted(stored, mask))
            for at in range(width):
                prefetch_many(lookup.weights, uint64(indexes[move, at]))


@helper
def _best_move(weights: Array, lanes: Lanes, game: Word, indexes: Array) -> tuple[Word, Word, Word]:
    """Return the best move, its gain and its value. On a dead board, the move is -1, worth 0."""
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

    The weights and their coherence must have been through `permute`. Each finished game adds a row
    to `results`. One that could merge two 32768s ends there, and counts as overflowed.

    Returns how many seeds were used and how many games finished.
    """
    begun = finished = 0
    grid, (opening_threshold, threshold) = lanes.grid, lanes.thresholds
    width = vectors.lanes(lanes.width)
    share = float32(rate / width)
    for turn in range(turns * LANES):
        lane = turn % LANES
        game, last, indexes = (
            lanes.games[lane],
            lanes.last_indexes[lane],
            lookup.indexes[4 * lane :],
        )
        if game["board"]:
            move, gain, value = _best_move(lookup.weights, lanes, game, indexes)
            overflowed = grids.overflows(grid, game["board"])
            if game["moves"] and not overflowed:
                _learn(lookup.weights, coherence, last, width, value, share)
            if overflowed or move < 0:
                results[finished, SCORE], results[finished, MOVES] = game["score"], game["moves"]
                results[finished, MAX_EXPONENT] = engine.max_exponent(game["board"]) + overflowed
                results[finished, OVERFLOWED] = overflowed
                game["board"] = 0
                finished += 1
                continue
            for start in range(0, width, 8):
                vectors.store(last, start, vectors.load(indexes[move], start, 8))
            for at in range(width if len(coherence) else 0):
                prefetch(coherence, uint64(2) * last[at])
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
        _set_board(lookup, lanes, game, indexes, board)
    return begun, finished
