"""Games that are stepped together, each with its own move: for environments and batched agents.

A game's cells are bytes, so any rules fit and no tile overflows. On 4x4 they are moved in `lanes`.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint8

from bitboard2048.batch import lanes
from bitboard2048.batch.lanes import AT_ONCE, BLOCK, LANES, LEGAL, MERGED, MOVE, TILE
from bitboard2048.core.rules import Rules
from bitboard2048.jit import any_size, engine, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import use_widest_vectors
from bitboard2048.rng import START_DRAWS

_FLAGS = np.array([[mask >> move & 1 for move in range(4)] for mask in range(16)], np.bool_)


class Games(NamedTuple):
    """The state of every game, one entry each."""

    cells: Array  # [game, cell]
    legal: Array
    seeds: Array
    draws: Array
    scores: Array


class Stepper(NamedTuple):
    """The rules, and scratch space for `LANES` games."""

    cols: int
    threshold: Word
    points: Array
    lanes: Array  # empty off 4x4
    boards: Array
    drawn: Array


def new_games(count: int, rules: Rules) -> Games:
    cells = np.zeros((count, rules.rows * rules.cols), np.uint8)
    return Games(cells, *(np.zeros(count, kind) for kind in ("u1", "u8", "i8", "f8")))


def new_stepper(rules: Rules) -> Stepper:
    return Stepper(
        rules.cols,
        stream.thresholds(rules).later,
        any_size.points_table(rules.base),
        lanes.new_lanes() if (rules.rows, rules.cols) == (4, 4) else np.empty(0, np.uint8),
        aligned_zeros(16 * LANES, np.uint8),
        aligned_zeros(LANES, np.uint64),
    )


def first_games(games: Games, count: int) -> Games:
    return Games(*(each[:count] for each in games))


def as_shown(cells: Array, rows: int, cols: int) -> Array:
    """Boards as batched agents and datasets have them. On 4x4, a tile past 32768 shows as that."""
    if (rows, cols) != (4, 4):
        return cells.reshape(-1, rows, cols).copy()
    boards = np.empty(len(cells), np.uint64)
    cells = np.minimum(cells, 15) if cells.max(initial=0) > 15 else cells
    pack(boards, cells.view("<u8").astype(np.uint64, copy=False))
    return boards


def legal_flags(masks: Array, table: Array = _FLAGS) -> Array:
    """`table[masks]`, for rows of four bytes. Each is fetched as one 32-bit word."""
    flags = np.empty((len(masks), 4), table.dtype)
    _look_up(flags.view(np.uint32), table.view(np.uint32), masks)
    return flags


@kernel
def _look_up(out: Array, table: Array, masks: Array) -> None:
    for game in range(len(masks)):
        out[game, 0] = table[masks[game], 0]


@kernel
def deal(games: Games, chosen: Array, starts: Array, cols: int, threshold: Word) -> None:
    """Begin the `chosen` games from their seeds: at one of `starts`, or if there is none, anew."""
    for game in chosen:
        cells = games.cells[game]
        if len(starts):
            any_size.copy(
                cells, starts[stream.pick(stream.draw(games.seeds[game], 0), len(starts))]
            )
        else:
            any_size.open_game(cells, games.seeds[game], threshold)
        games.legal[game] = any_size.legal_mask(cells, cols)
        games.draws[game], games.scores[game] = START_DRAWS, 0


@kernel
def next_seeds(seeds: Array, run_seeds: Array, resets: Array, chosen: Array) -> None:
    for game in chosen:
        resets[game] += 1
        seeds[game] = stream.game_seed(run_seeds[game], resets[game])


@kernel
def slide_copies(games: Games, stepper: Stepper, moves: Array, resting: Array, out: Array) -> None:
    """Fill `out` with the afterstates that `step` is about to make."""
    for game in range(len(moves)):
        any_size.copy(out[game], games.cells[game])
        if not resting[game]:
            any_size.slide(out[game], stepper.cols, int64(moves[game]), stepper.points)


@kernel
def step(
    games: Games, stepper: Stepper, moves: Array, resting: Array, rewards: Array, blocked: Array
) -> None:
    """Play each game's move, except where `resting`. Fills `rewards` and `blocked`."""
    count = len(moves)
    for game in range(count):
        blocked[game] = (games.legal[game] >> moves[game] & 1 == 0) & (not resting[game])
    if len(stepper.lanes):
        for first in range(0, count, LANES):
            some = slice(first, first + LANES)
            _step_in_lanes(games, first, stepper, moves[some], resting[some], rewards[some])
    else:
        cols, threshold, points = stepper.cols, stepper.threshold, stepper.points
        for game in range(count):
            rewards[game] = 0
            if not (resting[game] or blocked[game]):
                drawn = stream.draw(games.seeds[game], games.draws[game])
                rewards[game], games.legal[game] = any_size.play(
                    games.cells[game], cols, int64(moves[game]), points, drawn, threshold
                )
    for game in range(count):
        games.draws[game] += not (resting[game] | blocked[game])
        games.scores[game] += rewards[game]


@helper
def _step_in_lanes(
    games: Games, first: int, stepper: Stepper, moves: Array, resting: Array, rewards: Array
) -> None:
    """All are moved alike, and then the results of those at rest are dropped."""
    use_widest_vectors()
    rows, boards, points, count = stepper.lanes, stepper.boards, stepper.points, len(moves)
    cells, legal = games.cells[first:], games.legal[first:]
    seeds, draws = games.seeds[first:], games.draws[first:]
    width = (count + BLOCK - 1) // BLOCK * BLOCK
    for lane in range(count):
        vectors.store(boards, 16 * lane, vectors.load(cells, 16 * lane, 16))
    for lane in range(count):
        stepper.drawn[lane] = stream.draw(seeds[lane], draws[lane])
    any_size.copy(rows[MOVE:], moves)
    lanes.take_boards(rows, boards)
    lanes.slide_all(rows, width, True)
    for at in range(0, width, AT_ONCE):
        lanes.choose_tiles(rows, at, vectors.load(stepper.drawn, at, AT_ONCE), stepper.threshold)
    for lane in range(count):
        rows[TILE + lane] *= uint8(legal[lane] >> moves[lane] & 1)
    lanes.add_tiles(rows, width)
    lanes.find_legal(rows, width)
    lanes.give_boards(rows, boards)
    for lane in range(count):
        gain = 0.0
        if not resting[lane]:
            vectors.store(cells, 16 * lane, vectors.load(boards, 16 * lane, 16))
            legal[lane] = rows[LEGAL + lane]
            for line in range(4):
                at = MERGED + 2 * LANES * line + lane
                gain += points[rows[at]] + points[rows[at + LANES]]
        rewards[lane] = gain


@kernel
def pack(out: Array, words: Array) -> None:
    for game in range(len(out)):
        out[game] = engine.from_bytes(words[game, 0], words[game, 1])


@kernel
def pick_legal(out: Array, masks: Array, seed: Word) -> None:
    """For each four of `masks`, a uniformly random one of its set places; 0 if it has none."""
    for game in range(len(out)):
        a, b, c, d = masks[4 * game], masks[4 * game + 1], masks[4 * game + 2], masks[4 * game + 3]
        skip = uint8(stream.pick(stream.draw(seed, game), uint8(a + b + c + d)))
        passed = (
            uint8(skip >= uint8(a)) + uint8(skip >= uint8(a + b)) + uint8(skip >= uint8(a + b + c))
        )
        out[game] = uint8(passed) & 3 if a | b | c | d else 0
