"""The chances of one layer's afterstates, from those of the next two layers.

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
_ROOM = 16 * _AT_ONCE + 64 + 8  # for the boards that one size of tile makes of those


class Scratch(NamedTuple):
    """One thread's."""

    owners: Array  # [spawn]: which board it is on
    afters: Array  # [spawn]: that board
    tiles: Array  # [spawn]: the lowest bit of its cell
    slid: Array  # [_ROOM * direction + spawn]
    placements: Array  # the same: 1 more than where it leaves the locked tiles; 0 if not allowed
    ranks: Array  # [move that is allowed]
    spawns: Array  # the same
    best: Array  # [spawn]
    sums: Array  # [board]
    means: Array


def new_scratch() -> Scratch:
    kinds = ("u4", 1), ("u8", 1), ("u8", 1), ("u8", 4), ("u1", 4), ("u4", 4), ("u4", 4), ("u4", 1)
    arrays = [aligned_zeros(count * _ROOM, kind) for kind, count in kinds]
    return Scratch._make([*arrays, np.zeros(_AT_ONCE, np.uint32), np.zeros(_AT_ONCE)])


@helper
def _zeros(bits: Any) -> Any:
    """`empty_mask` of a vector."""
    filled = bits | bits >> 2
    return (filled | filled >> 1) & uint64(LOW_BITS) ^ uint64(LOW_BITS)


@helper
def _unreached(boards: Any, empty: Any, step: int, firsts: Word) -> Any:
    """Not 0 where no move along rows (`step` 4) or columns (16) can have left the board.

    `firsts` marks each line's first cell. The lines must all be closed up towards one wall. And a
    move leaves equal neighbours only if it made one of them, which is then over 2 and leaves a gap:

        4 4 8 -   from 2 2 4 8        2 2 8 -   never        4 4 8 2   never
    """
    everywhere, first_three = uint64(LOW_BITS), uint64(1 | 1 << step | 1 << 2 * step)
    tiles, paired = empty ^ everywhere, firsts * first_three
    free = tiles & (_zeros(boards ^ ~uint64(0)) ^ everywhere)
    pairs = _zeros(boards ^ boards >> step) & free & paired
    full = tiles & tiles >> 3 * step & firsts  # once a line is closed up, its two ends tell
    gaps = vectors.minimum(empty & tiles >> step & paired, tiles & empty >> step & paired)
    return gaps | pairs & (_zeros(boards ^ everywhere) | full * first_three)


@helper
def _find_afterstates(boards: Array, first: int) -> Word:
    """A bit for each of 64 boards that a move can leave. Under a third can; no other is read."""
    found = uint64(0)
    for lane in range(0, 64, 8):
        some = vectors.load(boards, first + lane, 8)
        empty = _zeros(some)
        across = _unreached(some, empty, 4, uint64(0x0001_0001_0001_0001))
        down = _unreached(some, empty, 16, uint64(0x1111))
        unreached = vectors.nonzero_lanes(vectors.minimum(across, down))
        found |= (vectors.nonzero_lanes(empty) & ~unreached) << uint64(lane)
    return found


@helper
def is_won(ranking: Ranking, goal: Word, board: Word) -> Any:
    """`goal` has the tile's exponent in every nibble."""
    tiles = engine.empty_mask(board ^ goal)
    for placement in range(len(ranking.locked) if tiles else 0):
        if board & ranking.locked[placement] == ranking.locked[placement]:
            return tiles & ranking.counting[placement] != 0
    return False


@helper
def _list_spawns(
    ranking: Ranking, scratch: Scratch, goal: Word, boards: Array, count: int, out: Array
) -> Word:
    """List each empty cell of each afterstate that is still to be won. Fills `out` for the rest."""
    spawns = uint64(0)
    for first in range(0, count, 64):
        found = _find_afterstates(boards, first) & ~uint64(0) >> uint64(max(first + 64 - count, 0))
        while found:
            at = uint64(first + lowest_bit(found))
            found &= found - uint64(1)
            board, empty = boards[at], engine.empty_mask(boards[at])
            if is_won(ranking, goal, board):
                out[at], empty = CERTAIN, uint64(0)
            while empty:
                rest = empty & empty - uint64(1)
                scratch.owners[spawns], scratch.afters[spawns] = at, board
                scratch.tiles[spawns], spawns, empty = empty ^ rest, spawns + uint64(1), rest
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
            scratch.slid[uint64(direction * _ROOM) + at] = after if after != board else uint64(0)


@helper
def _find_allowed(ranking: Ranking, scratch: Scratch, first: int) -> Word:
    """A bit for each of 64 slides that leaves the locked tiles in a placement, which is noted."""
    allowed = uint64(0)
    for lane in range(0, 64, 8):
        afters, found = vectors.load(scratch.slid, first + lane, 8), vectors.spread(uint64(0), 8)
        for placement in range(uint64(len(ranking.locked))):
            locked = ranking.locked[placement]
            found = vectors.where_positive(afters & locked ^ locked, found, placement + uint64(1))
        vectors.store(scratch.placements, first + lane, found)
        allowed |= vectors.nonzero_lanes(vectors.minimum(found, afters)) << uint64(lane)
    return allowed


@helper
def _find_best(ranking: Ranking, scratch: Scratch, spawns: int, layer: Array) -> None:
    """Fill `best` with the chance after each new tile, by the best move that is allowed."""
    moves = uint64(0)
    for direction in range(0, 4 * _ROOM, _ROOM):
        for first in range(0, spawns, 64):
            allowed = _find_allowed(ranking, scratch, direction + first)
            allowed &= ~uint64(0) >> uint64(max(first + 64 - spawns, 0))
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
    ahead: tuple[Array, Array],
    boards: Array,
    out: Array,
) -> None:
    """Fill `out` with the chance of each of some `boards`, or 0 if it is no afterstate.

    `odds` and `ahead` have a new 2's and a new 4's chance, and the layer that it leads to. Past the
    last layer the odds are 0. `boards` is read on to a multiple of 64.
    """
    use_widest_vectors()
    for first in range(0, len(out), _AT_ONCE):
        some, chances = boards[first:], out[first : first + _AT_ONCE]
        for at in range(len(chances)):
            chances[at] = scratch.means[at] = 0
        spawns = _list_spawns(ranking, scratch, goal, some, len(chances), chances)
        for size in range(2):
            if odds[size]:
                _slide(scratch, spawns, uint64(size + 1))
                _find_best(ranking, scratch, spawns, ahead[size])
                for spawn in range(uint64(spawns)):
                    scratch.sums[scratch.owners[spawn]] += scratch.best[spawn]
                for at in range(_AT_ONCE):
                    scratch.means[at] += odds[size] * scratch.sums[at]
                    scratch.sums[at] = 0
        for at in range(len(chances)):
            places = max(popcount(engine.empty_mask(some[at])), 1)
            chances[at] |= uint32(scratch.means[at] / places + 0.5)
