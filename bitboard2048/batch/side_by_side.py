"""Games that are stepped together, each with its own move: for environments and batched agents.

A game's cells are bytes, so any rules fit and no tile overflows. On 4x4 they are moved in `lanes`.
"""

from typing import NamedTuple

import numpy as np
from numba import int32, int64, uint8, uint64

from bitboard2048.batch import lanes
from bitboard2048.batch.lanes import AT_ONCE, BLOCK, LANES, LEGAL, MERGED, MOVE, TILE
from bitboard2048.core.rules import Rules
from bitboard2048.jit import any_size, engine, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import use_widest_vectors
from bitboard2048.rng import GAMMA, START_DRAWS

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
    states: Array
    gains: Array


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
        aligned_zeros(LANES, np.float64),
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
    use_widest_vectors()
    count, legal, draws, scores = len(moves), games.legal, games.draws, games.scores
    for game in range(count):
        move = moves[game]
        bit = uint8(4 * move - 4) if move > 1 else uint8(move + 1)  # vectors of bytes cannot shift
        blocked[game] = (legal[game] & bit == 0) & (not resting[game])
    if len(stepper.lanes):
        for first in range(0, count, LANES):
            some = slice(first, first + LANES)
            _move_in_lanes(games, first, stepper, moves[some], blocked[some])
            _keep(games, first, stepper, resting[some], rewards[some])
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
        draws[game] += not (resting[game] | blocked[game])
        scores[game] += rewards[game]


@helper
def _move_in_lanes(
    games: Games, first: int, stepper: Stepper, moves: Array, blocked: Array
) -> None:
    """Move copies of all the games from `first` alike, even those at rest."""
    use_widest_vectors()
    rows, boards, count = stepper.lanes, stepper.boards, len(moves)
    cells, seeds, draws = games.cells[first:], games.seeds[first:], games.draws[first:]
    width = (count + BLOCK - 1) // BLOCK * BLOCK
    for lane in range(count):
        vectors.store(boards, 16 * lane, vectors.load(cells, 16 * lane, 16))
    for lane in range(count):
        stepper.states[lane] = seeds[lane] + uint64(draws[lane]) * uint64(GAMMA)
    any_size.copy(rows[MOVE:], moves)
    lanes.take_boards(rows, boards)
    lanes.slide_all(rows, width, True)
    for at in range(0, width, AT_ONCE):
        lanes.choose_tiles(rows, at, lanes.next_draws(stepper.states, at), stepper.threshold)
    for lane in range(count):
        rows[TILE + lane] *= uint8(not blocked[lane])
    lanes.add_tiles(rows, width)
    lanes.find_legal(rows, width)
    lanes.give_boards(rows, boards)
    _sum_gains(rows, width, stepper.points, stepper.gains)


@helper
def _keep(games: Games, first: int, stepper: Stepper, resting: Array, rewards: Array) -> None:
    """Take the results of the games that are not at rest."""
    use_widest_vectors()
    cells, legal, boards = games.cells[first:], games.legal[first:], stepper.boards
    for lane in range(len(resting)):
        if resting[lane]:
            stepper.lanes[LEGAL + lane], stepper.gains[lane] = legal[lane], 0
        else:
            vectors.store(cells, 16 * lane, vectors.load(boards, 16 * lane, 16))
    any_size.copy(legal, stepper.lanes[LEGAL : LEGAL + len(resting)])
    any_size.copy(rewards, stepper.gains[: len(resting)])


@helper
def _sum_gains(rows: Array, width: int, points: Array, gains: Array) -> None:
    """In base 2 a shift gives the points, and does so in vectors, until a tile is too large."""
    for at in range(0, width, AT_ONCE):
        total, seen = vectors.spread(int32(0), AT_ONCE), vectors.spread(uint8(0), AT_ONCE)
        for slot in range(8):
            made = vectors.load(rows, MERGED + slot * LANES + at, AT_ONCE)
            ones = vectors.spread(int32(1), AT_ONCE)
            total, seen = total + (ones << vectors.convert(made & 15, int32) >> 1), seen | made
        vectors.store(gains, at, total << 1)
        if points[1] != 2 or vectors.nonzero_lanes(seen >> 4):
            for lane in range(at, at + AT_ONCE):
                gains[lane] = 0
                for slot in range(MERGED + lane, MERGED + 8 * LANES, 2 * LANES):
                    gains[lane] += points[rows[slot]] + points[rows[slot + LANES]]


@kernel
def pack(out: Array, words: Array) -> None:
    for game in range(len(out)):
        out[game] = engine.from_bytes(words[game, 0], words[game, 1])


def choices_of(flags: Array) -> Array:
    """For each row of four flags, its set places in turn, as 12 equal shares; 0 if it has none."""
    places = [np.flatnonzero(row) if row.any() else np.zeros(1) for row in flags]
    return np.array([each.repeat(12 // len(each)) for each in places], np.uint8)


@kernel
def pick_legal(out: Array, masks: Array, choices: Array, seed: Word) -> None:
    """For each of `masks`, one of its `choices` at random."""
    for game in range(len(out)):
        out[game] = stream.pick(stream.draw(seed, game), 12)
    for game in range(len(out)):
        out[game] = choices[masks[game], uint64(out[game])]
