"""Games that are stepped together, each with its own move: for environments and batched agents.

A game's cells are bytes, so any rules fit and no tile overflows. On 4x4 they are moved in `lanes`.
"""

from typing import NamedTuple

import numpy as np
from numba import int32, int64, uint8, uint64

from bitboard2048.batch import lanes
from bitboard2048.batch.lanes import AT_ONCE, BLOCK, LANES, LEGAL, MERGED, MOVE, TILE
from bitboard2048.core.nibbles import LOW_BYTES, LOW_WORDS
from bitboard2048.core.rules import Rules
from bitboard2048.jit import any_size, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import use_widest_vectors
from bitboard2048.rng import START_DRAWS

_FLAGS = np.array([[mask >> move & 1 for move in range(4)] for mask in range(16)], np.bool_)


class Games(NamedTuple):
    """The state of many games, with an entry for each in every array."""

    cells: Array  # [game, cell]
    legal: Array  # a `legal_mask`
    seeds: Array
    draws: Array  # the index of the next draw in its random stream
    scores: Array


class Stepper(NamedTuple):
    """The rules, and scratch space for `LANES` games."""

    cols: int
    threshold: Word
    points: Array
    rows: Array  # for `lanes`; empty on other grids than 4x4
    boards: Array  # copies of the games' cells, on their way in and out of `rows`
    states: Array
    gains: Array


def new_games(count: int, rules: Rules) -> Games:
    """Return room for `count` games. `start_games` starts them."""
    cells = np.zeros((count, rules.rows * rules.cols), np.uint8)
    return Games(cells, *(np.zeros(count, dtype) for dtype in ("u1", "u8", "i8", "f8")))


def new_stepper(rules: Rules) -> Stepper:
    """Return what `step` needs to play by some rules, for one thread."""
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
    """Return a view of the first `count` games."""
    return Games(*(column[:count] for column in games))


def as_batch(cells: Array, rows: int, cols: int) -> Array:
    """Return `(n, cells)` exponents as batched agents and datasets get them.

    That is `(n,)` packed boards on 4x4, where a tile past 32768 shows as 32768, and otherwise a
    copy shaped `(n, rows, cols)`.
    """
    if (rows, cols) != (4, 4):
        return cells.reshape(-1, rows, cols).copy()
    boards = np.empty(len(cells), np.uint64)
    if cells.max(initial=0) > 15:
        cells = np.minimum(cells, 15)
    _pack(boards, cells.view("<u8").astype(np.uint64, copy=False))
    return boards


@kernel
def _pack(out: Array, halves: Array) -> None:
    for game in range(len(out)):
        out[game] = _squeeze(halves[game, 0]) | _squeeze(halves[game, 1]) << 32


@helper
def _squeeze(eight: Word) -> Word:
    """Turn eight bytes into eight nibbles: 0h0g0f0e0d0c0b0a -> 00hg00fe00dc00ba -> hgfedcba."""
    eight = (eight | eight >> 4) & uint64(LOW_BYTES)
    eight = (eight | eight >> 8) & uint64(LOW_WORDS)
    return (eight | eight >> 16) & uint64(0xFFFF_FFFF)


def legal_flags(masks: Array, table: Array = _FLAGS) -> Array:
    """Return `table[masks]`: by default, an `(n, 4)` array of whether each move is legal."""
    flags = np.empty((len(masks), 4), table.dtype)
    _look_up(flags.view(np.uint32), table.view(np.uint32), masks)
    return flags


@kernel
def _look_up(out: Array, table: Array, masks: Array) -> None:
    """Do `legal_flags`, fetching each row of four bytes as one 32-bit word."""
    for game in range(len(masks)):
        out[game, 0] = table[masks[game], 0]


@kernel
def start_games(games: Games, chosen: Array, starts: Array, cols: int, threshold: Word) -> None:
    """Start the `chosen` games from their seeds: at one of `starts`, or else on a new board."""
    for game in chosen:
        cells = games.cells[game]
        if len(starts):
            start = stream.pick(stream.draw(games.seeds[game], 0), len(starts))
            any_size.copy(cells, starts[start])
        else:
            any_size.open_game(cells, games.seeds[game], threshold)
        games.legal[game] = any_size.legal_mask(cells, cols)
        games.draws[game], games.scores[game] = START_DRAWS, 0


@kernel
def next_seeds(seeds: Array, run_seeds: Array, resets: Array, chosen: Array) -> None:
    """Count a reset for each of the `chosen` games, and give it the next seed of its run."""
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
    """Play each game's move and add its tile, except in the games that are `resting`.

    `rewards` gets each move's score, and `blocked` whether it was illegal and so changed nothing.
    """
    use_widest_vectors()
    count, legal, draws, scores = len(moves), games.legal, games.draws, games.scores
    for game in range(count):
        move = moves[game]
        # This is 1 << move. A vector of bytes has no shift by a different amount in each lane.
        bit = uint8(4 * move - 4) if move > 1 else uint8(move + 1)
        blocked[game] = (legal[game] & bit == 0) & (not resting[game])
    if len(stepper.rows):
        for first in range(0, count, LANES):
            group = slice(first, first + LANES)
            _move_in_lanes(games, first, stepper, moves[group], blocked[group])
            _keep_results(games, first, stepper, resting[group], rewards[group])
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
    """Play the moves in the stepper's copies of the games from `first` on, resting or not."""
    use_widest_vectors()
    rows, boards, count = stepper.rows, stepper.boards, len(moves)
    cells, seeds, draws = games.cells[first:], games.seeds[first:], games.draws[first:]
    width = (count + BLOCK - 1) // BLOCK * BLOCK
    for lane in range(count):
        vectors.store(boards, 16 * lane, vectors.load(cells, 16 * lane, 16))
    for lane in range(count):
        stepper.states[lane] = stream.state_after(seeds[lane], draws[lane])
    any_size.copy(rows[MOVE:], moves)
    lanes.load_boards(rows, boards)
    lanes.slide_all(rows, width, True)
    lanes.choose_tiles(rows, stepper.states, width, stepper.threshold)
    for lane in range(count):
        rows[TILE + lane] *= uint8(not blocked[lane])
    lanes.add_tiles(rows, width, rows, 16, LANES)
    lanes.find_legal(rows, width)
    lanes.store_boards(rows, boards)
    _sum_gains(rows, width, stepper.points, stepper.gains)


@helper
def _keep_results(
    games: Games, first: int, stepper: Stepper, resting: Array, rewards: Array
) -> None:
    """Copy the stepper's results back to the games that are not resting."""
    use_widest_vectors()
    cells, legal, boards = games.cells[first:], games.legal[first:], stepper.boards
    for lane in range(len(resting)):
        if resting[lane]:
            stepper.rows[LEGAL + lane], stepper.gains[lane] = legal[lane], 0
        else:
            vectors.store(cells, 16 * lane, vectors.load(boards, 16 * lane, 16))
    any_size.copy(legal, stepper.rows[LEGAL : LEGAL + len(resting)])
    any_size.copy(rewards, stepper.gains[: len(resting)])


@helper
def _sum_gains(rows: Array, width: int, points: Array, gains: Array) -> None:
    """Fill `gains` from MERGED: by vector shifts for base 2 up to 32768, else by `points`."""
    for at in range(0, width, AT_ONCE):
        total, ones = vectors.broadcast(int32(0), AT_ONCE), vectors.broadcast(int32(1), AT_ONCE)
        seen = vectors.broadcast(uint8(0), AT_ONCE)
        for slot in range(8):
            made = vectors.load(rows, MERGED + slot * LANES + at, AT_ONCE)
            total = total + (ones << vectors.convert(made & 15, int32) >> 1)  # halved, so 0 gives 0
            seen = seen | made
        vectors.store(gains, at, total << 1)
        if points[1] != 2 or vectors.nonzero_lanes(seen >> 4):
            for lane in range(at, at + AT_ONCE):
                gains[lane] = 0
                for slot in range(MERGED + lane, MERGED + 8 * LANES, 2 * LANES):
                    gains[lane] += points[rows[slot]] + points[rows[slot + LANES]]


def move_choices(flags: Array) -> Array:
    """Return a table for `pick_legal`. Each row of four flags gives 12 equal shares of moves."""
    allowed = [np.flatnonzero(row) if row.any() else np.zeros(1) for row in flags]
    return np.array([moves.repeat(12 // len(moves)) for moves in allowed], np.uint8)


@kernel
def pick_legal(out: Array, masks: Array, choices: Array, seed: Word) -> None:
    """Fill `out` with a random move for each of `masks`, from the table `choices`."""
    for game in range(len(out)):
        out[game] = stream.pick(stream.draw(seed, game), 12)
    for game in range(len(out)):
        out[game] = choices[masks[game], uint64(out[game])]
