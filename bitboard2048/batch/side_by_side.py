"""Games that are stepped together, each with its own move: for environments and batched agents.

A game's cells are bytes, so any rules fit and no tile overflows. They are moved in `lanes` on 4x4,
in `grid_lanes` on other grids of up to 255 cells, and otherwise one game at a time.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import int32, int64, uint8, uint64

from bitboard2048.batch import grid_lanes, kernels, lanes
from bitboard2048.batch.grid_lanes import CHUNK, MAX_COUNTED, NO_MOVE, get, put
from bitboard2048.batch.lanes import AT_ONCE, BLOCK, EMPTIES, LANES, LEGAL, MERGED, MOVE, TILE
from bitboard2048.core.rules import Rules
from bitboard2048.jit import any_size, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import lowest_bit, use_widest_vectors
from bitboard2048.tables import CAP

_FLAGS = np.array([[mask >> move & 1 for move in range(4)] for mask in range(16)], np.bool_)


class Games(NamedTuple):
    """The state of many games, with an entry for each in every array."""

    cells: Array  # [game, cell]
    legal: Array  # a `legal_mask`
    seeds: Array
    draws: Array  # the index of the next draw in its random stream
    scores: Array
    new_tiles: Array  # the exponent of the tile that the last step added, or 0 for none
    new_cells: Array  # where it was added, if it was


class Stepper(NamedTuple):
    """The rules, and scratch space for `LANES` games."""

    cols: int
    threshold: Word
    points: Array
    rows: Array  # for `lanes`
    boards: Array  # copies of the games' cells, on their way out of the lanes
    grid_rows: Array  # for `grid_lanes`: the cells, and as many spare rows
    states: Array
    gains: Array


Step = Callable[[Games, Stepper, Array, Array, Array, Array], None]


def new_games(count: int, rules: Rules) -> Games:
    """Return room for `count` games."""
    cells = np.zeros((count, rules.rows * rules.cols), np.uint8)
    dtypes = np.uint8, np.uint64, np.int64, np.float64, np.uint8, np.int16
    return Games(cells, *(np.zeros(count, dtype) for dtype in dtypes))


def new_stepper(rules: Rules) -> Stepper:
    """Return what a step needs to play by some rules, for one thread."""
    block = (min(rules.rows * rules.cols, MAX_COUNTED) + CHUNK) * BLOCK
    return Stepper(
        rules.cols,
        stream.thresholds(rules).later,
        any_size.points_table(rules.base),
        lanes.new_lanes(),
        aligned_zeros(max(16 * LANES + CHUNK, block), np.uint8),
        aligned_zeros(2 * block, np.uint8).reshape(2, block),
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
    if cells.max(initial=0) > CAP:
        cells = np.minimum(cells, CAP)
    kernels.pack(boards, cells.ravel().view("<u8").astype(np.uint64, copy=False))
    return boards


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


def step_kernel(rules: Rules) -> Step:
    """Return the kernel `step(games, stepper, moves, resting, rewards, blocked)` for some rules.

    It plays each game's move and adds its tile, except in the games that are `resting`.
    `rewards` gets each move's score, and `blocked` whether it was illegal and so changed nothing.
    """
    if (rules.rows, rules.cols) == (4, 4):
        return _step_4x4
    return _step_grid if rules.rows * rules.cols <= MAX_COUNTED else _step_each


@helper
def _find_blocked(legal: Array, moves: Array, resting: Array, blocked: Array) -> None:
    use_widest_vectors()
    for game in range(len(moves)):
        move = moves[game]
        # This is 1 << move. A vector of bytes has no shift by a different amount in each lane.
        bit = uint8(4 * move - 4) if move > 1 else uint8(move + 1)
        blocked[game] = (legal[game] & bit == 0) & (not resting[game])


@helper
def _count_moves(games: Games, count: int, rewards: Array) -> None:
    """Add the step to each game's score and count of draws."""
    use_widest_vectors()
    draws, scores, new_tiles = games.draws, games.scores, games.new_tiles
    for game in range(count):
        draws[game] += new_tiles[game] != 0
        scores[game] += rewards[game]


@kernel
def _step_each(
    games: Games, stepper: Stepper, moves: Array, resting: Array, rewards: Array, blocked: Array
) -> None:
    _find_blocked(games.legal, moves, resting, blocked)
    cols, threshold, points = stepper.cols, stepper.threshold, stepper.points
    for game in range(len(moves)):
        rewards[game] = games.new_tiles[game] = 0
        if not (resting[game] or blocked[game]):
            cells, drawn = games.cells[game], stream.draw(games.seeds[game], games.draws[game])
            rewards[game], cell, games.legal[game] = any_size.play(
                cells, cols, int64(moves[game]), points, drawn, threshold
            )
            games.new_cells[game], games.new_tiles[game] = cell, cells[cell]
    _count_moves(games, len(moves), rewards)


@helper
def _choose_tiles(
    games: Games, first: int, stepper: Stepper, resting: Array, blocked: Array
) -> None:
    """Set the lanes' TILE and PLACE for the games from `first` on. One that stood still gets 0."""
    use_widest_vectors()
    rows, count = stepper.rows, len(resting)
    seeds, draws, new_tiles = games.seeds[first:], games.draws[first:], games.new_tiles[first:]
    for lane in range(count):
        stepper.states[lane] = stream.state_after(seeds[lane], draws[lane])
    lanes.choose_tiles(rows, stepper.states, count, stepper.threshold)
    for lane in range(count):
        rows[TILE + lane] *= uint8(not (resting[lane] | blocked[lane]))
    any_size.copy(new_tiles, rows[TILE : TILE + count])


@kernel
def _step_grid(
    games: Games, stepper: Stepper, moves: Array, resting: Array, rewards: Array, blocked: Array
) -> None:
    _find_blocked(games.legal, moves, resting, blocked)
    size, cols, rows = games.cells.shape[1], stepper.cols, stepper.rows
    boards = games.cells.reshape(games.cells.size)
    cells, spare = stepper.grid_rows[0], stepper.grid_rows[1]
    for first in range(0, len(moves), BLOCK):
        count = min(BLOCK, len(moves) - first)
        group = slice(first, first + count)
        for lane in range(count):
            rows[MOVE + lane] = NO_MOVE if resting[first + lane] else moves[first + lane]
        grid_lanes.load(cells, int64(BLOCK), boards[first * size :], size, stepper.boards)
        _sum_grid_gains(stepper, size, rewards[group])
        grid_lanes.move(cells, spare, size, cols, vectors.load(rows, MOVE, BLOCK))

        vectors.store(rows, EMPTIES, grid_lanes.count_empty(cells, size))
        _choose_tiles(games, first, stepper, resting[group], blocked[group])
        put(spare, 0, lanes.find_places(rows, 0, cells, size, BLOCK))
        any_size.copy(games.new_cells[first:], spare[:count])
        lanes.add_tiles(rows, BLOCK, cells, size, BLOCK)

        put(spare, 0, grid_lanes.legal_mask(cells, size, cols))
        for lane in range(count):
            game = first + lane
            games.legal[game] = games.legal[game] if resting[game] else spare[lane]
        # With its end cut off, the array gets nothing that spills past these games.
        these_games = boards[first * size : (first + count) * size]
        grid_lanes.store(these_games, cells, int64(BLOCK), size, stepper.boards)
    _count_moves(games, len(moves), rewards)


@helper
def _sum_grid_gains(stepper: Stepper, size: int, gains: Array) -> None:
    """Fill `gains` with the score of each lane's MOVE, before it is played."""
    cells, merged = stepper.grid_rows[0], stepper.grid_rows[1]
    axes = vectors.load(stepper.rows, MOVE, BLOCK) >> 1
    in_use = ~uint64(0) >> uint64(BLOCK - len(gains))  # a bit for each lane
    for lane in range(len(gains)):
        gains[lane] = 0
    for axis in range(2):
        for row in range(grid_lanes.list_merges(merged, cells, size, stepper.cols, 2 * axis)):
            made = get(merged, row) & vectors.equal(axes, axis)
            put(merged, row, made)
            merging = vectors.nonzero_lanes(made) & in_use
            while merging:
                lane = lowest_bit(merging)
                gains[lane] += stepper.points[merged[row * BLOCK + lane]]
                merging &= merging - uint64(1)


@kernel
def _step_4x4(
    games: Games, stepper: Stepper, moves: Array, resting: Array, rewards: Array, blocked: Array
) -> None:
    use_widest_vectors()
    _find_blocked(games.legal, moves, resting, blocked)
    for first in range(0, len(moves), LANES):
        group = slice(first, first + LANES)
        _move_in_lanes(games, first, stepper, moves[group], resting[group], blocked[group])
        _keep_results(games, first, stepper, resting[group], rewards[group])
    _count_moves(games, len(moves), rewards)


@helper
def _move_in_lanes(
    games: Games, first: int, stepper: Stepper, moves: Array, resting: Array, blocked: Array
) -> None:
    """Play the moves in the stepper's copies of the games from `first` on, resting or not."""
    use_widest_vectors()
    rows, boards, count = stepper.rows, stepper.boards, len(moves)
    cells, spare = games.cells.reshape(games.cells.size), stepper.grid_rows[0]
    width = (count + BLOCK - 1) // BLOCK * BLOCK
    any_size.copy(rows[MOVE:], moves)
    for at in range(0, width, BLOCK):
        grid_lanes.load(rows[at:], int64(LANES), cells[16 * (first + at) :], int64(16), spare)
    lanes.slide_all(rows, width, True)
    _choose_tiles(games, first, stepper, resting, blocked)
    for at in range(0, width, BLOCK):
        vectors.store(boards, at, lanes.find_places(rows, at, rows, 16, LANES))
    any_size.copy(games.new_cells[first:], boards[:count])
    lanes.add_tiles(rows, width, rows, 16, LANES)
    lanes.find_legal(rows, width)
    for at in range(0, width, BLOCK):
        grid_lanes.store(boards[16 * at :], rows[at:], int64(LANES), int64(16), spare)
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
