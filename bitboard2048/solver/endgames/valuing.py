"""Computes the chances of one layer's afterstates from those of the next two layers.

    chance(afterstate) = the mean over its empty cells of
                         P(2) * best(with a 2 there) + P(4) * best(with a 4 there)
    best(board)        = the largest chance among the afterstates of its allowed moves, or 0

A chance is a whole number of 24 bits, in memory as on disk. So a build that resumes from its file
gives the same bytes as one that never stopped, on any CPU and any number of threads.

Each step is done for some hundreds of boards before the next. Most are then vector work, and the
reads from the other layers, which are far apart, are all on their way at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from bitboard2048.batch.kernels import slide_up
from bitboard2048.core.nibbles import LOW_BITS
from bitboard2048.jit import engine, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import lowest_bit, popcount, prefetch_many, use_widest_vectors
from bitboard2048.solver.endgames.ranking import Ranking, rank

CERTAIN = 2**24 - 1

_AT_ONCE = 256  # boards
_MAX_SPAWNS = 16 * _AT_ONCE + 64 + 8  # for their spawns, padded for whole vectors


class Scratch(NamedTuple):
    """One thread's working arrays. A spawn is an empty cell of a board, with its new tile."""

    owners: Array  # [spawn]: which board it is on
    afters: Array  # [spawn]: that board
    tiles: Array  # [spawn]: the lowest bit of its cell
    slid: Array  # [_MAX_SPAWNS * direction + spawn]
    placements: Array  # the same: 1 more than where it leaves the locked tiles; 0 if not allowed
    ranks: Array  # [allowed move]: its afterstate's rank
    spawns: Array  # [allowed move]: the spawn that it follows
    best: Array  # [spawn]: the chance after its best move
    sums: Array  # [board]: of `best`, for one size of new tile
    means: Array  # [board]: those sums, weighted by the tiles' odds


def new_scratch() -> Scratch:
    """Return the working arrays for one thread."""
    return Scratch(
        owners=aligned_zeros(_MAX_SPAWNS, np.uint32),
        afters=aligned_zeros(_MAX_SPAWNS, np.uint64),
        tiles=aligned_zeros(_MAX_SPAWNS, np.uint64),
        slid=aligned_zeros(4 * _MAX_SPAWNS, np.uint64),
        placements=aligned_zeros(4 * _MAX_SPAWNS, np.uint8),
        ranks=aligned_zeros(4 * _MAX_SPAWNS, np.uint32),
        spawns=aligned_zeros(4 * _MAX_SPAWNS, np.uint32),
        best=aligned_zeros(_MAX_SPAWNS, np.uint32),
        sums=np.zeros(_AT_ONCE, np.uint32),
        means=np.zeros(_AT_ONCE),
    )


@helper
def _low_bits(count: int) -> Word:
    """Return a mask of the lowest `count` bits, or of all 64 if that is more."""
    return ~uint64(0) >> uint64(max(64 - count, 0))


@helper
def _empty_mask(bits: Any) -> Any:
    """Return `engine.empty_mask` of a vector of boards."""
    filled = bits | bits >> 2
    return (filled | filled >> 1) & uint64(LOW_BITS) ^ uint64(LOW_BITS)


@helper
def _unreachable(boards: Any, empty: Any, step: int, firsts: Word) -> Any:
    """Return not 0 for each board that no move along rows (`step` 4) or columns (16) can leave.

    `firsts` marks each line's first cell. The lines must all be closed up towards one wall. And a
    move leaves equal neighbours only if it made one of them, which is then over 2 and leaves a gap:

        4 4 8 -   from 2 2 4 8        2 2 8 -   never        4 4 8 2   never
    """
    everywhere, first_three = uint64(LOW_BITS), uint64(1 | 1 << step | 1 << 2 * step)
    tiles, paired = empty ^ everywhere, firsts * first_three
    free = tiles & (_empty_mask(boards ^ ~uint64(0)) ^ everywhere)
    pairs = _empty_mask(boards ^ boards >> step) & free & paired
    full = tiles & tiles >> 3 * step & firsts  # once a line is closed up, its two ends tell
    gaps = vectors.minimum(empty & tiles >> step & paired, tiles & empty >> step & paired)
    return gaps | pairs & (_empty_mask(boards ^ everywhere) | full * first_three)


@helper
def _find_afterstates(boards: Array, first: int) -> Word:
    """Return a bit for each of 64 boards that a move can leave. No other is ever read."""
    reachable = uint64(0)
    for lane in range(0, 64, 8):
        group = vectors.load(boards, first + lane, 8)
        empty = _empty_mask(group)
        across = _unreachable(group, empty, 4, uint64(0x0001_0001_0001_0001))
        down = _unreachable(group, empty, 16, uint64(0x1111))
        unreachable = vectors.nonzero_lanes(vectors.minimum(across, down))
        reachable |= (vectors.nonzero_lanes(empty) & ~unreachable) << uint64(lane)
    return reachable


@helper
def is_won(ranking: Ranking, goal: Word, board: Word) -> Any:
    """Return whether the goal tile is where it counts. `goal` has it in every cell."""
    tiles = engine.empty_mask(board ^ goal)
    for placement in range(len(ranking.locked) if tiles else 0):
        if board & ranking.locked[placement] == ranking.locked[placement]:
            return tiles & ranking.goal_cells[placement] != 0
    return False


@helper
def _list_spawns(
    ranking: Ranking, scratch: Scratch, goal: Word, boards: Array, count: int, out: Array
) -> Word:
    """List the spawns of the afterstates that are not won, and return how many there are.

    Those that are won get CERTAIN in `out`.
    """
    spawns = uint64(0)
    for first in range(0, count, 64):
        reachable = _find_afterstates(boards, first) & _low_bits(count - first)
        while reachable:
            at = uint64(first + lowest_bit(reachable))
            reachable &= reachable - uint64(1)
            board, empty = boards[at], engine.empty_mask(boards[at])
            if is_won(ranking, goal, board):
                out[at], empty = CERTAIN, uint64(0)
            while empty:
                rest = empty & empty - uint64(1)
                scratch.owners[spawns], scratch.afters[spawns] = at, board
                scratch.tiles[spawns] = empty ^ rest
                spawns, empty = spawns + uint64(1), rest
    return int64(spawns)


@helper
def _slide(scratch: Scratch, spawns: int, exponent: Word) -> None:
    """Make all four moves after each new tile. A blocked one gives 0."""
    use_widest_vectors()
    for at in range(uint64(spawns + 15 & ~15)):
        board = scratch.afters[at] | scratch.tiles[at] << exponent - uint64(1)
        turned = engine.transpose(board)
        left = engine.transpose(slide_up(turned))
        right = engine.transpose(engine.flip(slide_up(engine.flip(turned))))
        up, down = slide_up(board), engine.flip(slide_up(engine.flip(board)))
        for direction, after in enumerate((left, right, up, down)):
            scratch.slid[uint64(direction * _MAX_SPAWNS) + at] = (
                after if after != board else uint64(0)
            )


@helper
def _find_allowed(ranking: Ranking, scratch: Scratch, first: int) -> Word:
    """Return a bit for each of 64 slides that is allowed, and fill in their `placements`."""
    allowed = uint64(0)
    for lane in range(0, 64, 8):
        afters, match = vectors.load(scratch.slid, first + lane, 8), vectors.broadcast(uint64(0), 8)
        for placement in range(uint64(len(ranking.locked))):
            locked = ranking.locked[placement]
            match = vectors.where_positive(afters & locked ^ locked, match, placement + uint64(1))
        vectors.store(scratch.placements, first + lane, match)
        allowed |= vectors.nonzero_lanes(vectors.minimum(match, afters)) << uint64(lane)
    return allowed


@helper
def _find_best(ranking: Ranking, scratch: Scratch, spawns: int, layer: Array) -> None:
    """Fill `best` with the chance after each new tile, by the best move that is allowed."""
    moves = uint64(0)
    for direction in range(0, 4 * _MAX_SPAWNS, _MAX_SPAWNS):
        for first in range(0, spawns, 64):
            allowed = _find_allowed(ranking, scratch, direction + first) & _low_bits(spawns - first)
            while allowed:
                spawn = uint64(first + lowest_bit(allowed))
                allowed &= allowed - uint64(1)
                at = uint64(direction) + spawn
                place = rank(ranking, scratch.placements[at] - 1, scratch.slid[at])
                prefetch_many(layer, place)
                scratch.ranks[moves], scratch.spawns[moves] = place, spawn
                moves += uint64(1)
    for spawn in range(uint64(spawns)):
        scratch.best[spawn] = 0
    for move in range(moves):
        spawn = scratch.spawns[move]
        scratch.best[spawn] = max(scratch.best[spawn], layer[scratch.ranks[move]])


@kernel
def value_boards(
    ranking: Ranking,
    scratch: Scratch,
    goal: Word,
    odds: tuple[float, float],
    next_layers: tuple[Array, Array],
    boards: Array,
    out: Array,
) -> None:
    """Fill `out` with the chance of each of some `boards`, or 0 if it is no afterstate.

    `odds` has the chances of a new 2 and a new 4, and `next_layers` the layers that they lead to.
    Past the last layer the odds are 0. `boards` is read on to a multiple of 64.
    """
    use_widest_vectors()
    for first in range(0, len(out), _AT_ONCE):
        group, chances = boards[first:], out[first : first + _AT_ONCE]
        for at in range(len(chances)):
            chances[at] = scratch.means[at] = 0
        spawns = _list_spawns(ranking, scratch, goal, group, len(chances), chances)
        for size in range(2):
            if odds[size]:
                _slide(scratch, spawns, uint64(size + 1))
                _find_best(ranking, scratch, spawns, next_layers[size])
                for spawn in range(uint64(spawns)):
                    scratch.sums[scratch.owners[spawn]] += scratch.best[spawn]
                for at in range(_AT_ONCE):
                    scratch.means[at] += odds[size] * scratch.sums[at]
                    scratch.sums[at] = 0
        for at in range(len(chances)):
            empty_cells = max(popcount(engine.empty_mask(group[at])), 1)
            chances[at] |= uint32(scratch.means[at] / empty_cells + 0.5)
