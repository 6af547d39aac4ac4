"""Reading chances from a table in compiled code: for a batch of boards, or along a game."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import any_size, engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.rng import START_DRAWS
from bitboard2048.solver.endgames.blocks import BLOCK, Blocks, is_whole, read_one
from bitboard2048.solver.endgames.fitting import Fits, fit
from bitboard2048.solver.endgames.ranking import Ranking, layer_of, rank
from bitboard2048.solver.endgames.valuing import CERTAIN, is_won

_AT_ONCE = 64  # afterstates


class Probe(NamedTuple):
    """A table as compiled code reads it. Threads may share one."""

    ranking: Ranking
    firsts: Array  # [layer]: its first block
    blocks: Blocks
    goal: Word


@helper
def _locate(probe: Probe, after: Word) -> float:
    """An afterstate's number among all the table's boards; -1 if it is lost; NaN if not allowed."""
    ranking = probe.ranking
    for placement in range(len(ranking.locked)):
        if after & ranking.locked[placement] == ranking.locked[placement]:
            layer, free = layer_of(ranking, after), after ^ ranking.locked[placement]
            if layer >= len(probe.firsts) or engine.empty_mask(~free):  # two 16384s make an f
                return -1.0
            return float(probe.firsts[layer] * BLOCK + int64(rank(ranking, placement, after)))
    return np.nan


@kernel
def read_chances(probe: Probe, afterstates: Array, out: Array) -> bool:
    """Fill the float64 `out` for some upright afterstates, with NaN where one is 0 or not allowed.

    False if a block is damaged. Each step is done for many, so that their waits overlap.
    """
    blocks = probe.blocks
    for first in range(0, len(out), _AT_ONCE):
        some = out[first : first + _AT_ONCE]
        for at in range(len(some)):
            after = afterstates[first + at]
            some[at] = _locate(probe, after) if after else np.nan
            if some[at] >= 0:
                prefetch(blocks.starts, int64(some[at]) // BLOCK)
        for place in some:
            if place >= 0:
                for word in range(0, 48, 8):
                    prefetch(blocks.words, blocks.starts[int64(place) // BLOCK] + uint64(word))
        for at in range(len(some)):
            if some[at] >= 0:
                number, place = divmod(int64(some[at]), BLOCK)
                if not is_whole(blocks, number):
                    return False
                some[at] = read_one(blocks, number, place) / CERTAIN
            elif some[at] < 0:
                some[at] = 0
    return True


@helper
def _list_afterstates(fits: Fits, tiles: Array, out: Array) -> None:
    """The upright afterstate of each of a real board's moves; 0 if blocked, or with no fit."""
    found, board = fit(fits, tiles)
    afterstates = engine.afterstates(board)
    for move in range(4):
        after = afterstates[fits.moves[max(found, 0), move]]
        out[move] = after if after != board else uint64(0)


@kernel
def value_moves(probe: Probe, fits: Fits, boards: Array, afterstates: Array, out: Array) -> bool:
    """`read_chances` for the four moves of each row of exponents."""
    for at in range(len(boards)):
        _list_afterstates(fits, boards[at], afterstates[4 * at :])
    return read_chances(probe, afterstates, out)


@kernel
def has_goal(probe: Probe, fits: Fits, tiles: Array) -> bool:
    return bool(is_won(probe.ranking, probe.goal, fit(fits, tiles)[1]))


class Play(NamedTuple):
    cells: Array
    seed: Word
    threshold: Word
    points: Array
    afterstates: Array  # this and the next are scratch
    chances: Array
    path: Array


@kernel
def play_endgame(probe: Probe, fits: Fits, play: Play) -> int:
    """Play the best moves until the endgame is decided or the path is full.

    Returns how many, or -1 if a block is damaged.
    """
    for made in range(len(play.path)):
        _list_afterstates(fits, play.cells, play.afterstates)
        if not read_chances(probe, play.afterstates, play.chances):
            return -1
        best, most = -1, -1.0
        for move in range(4):
            best, most = (move, play.chances[move]) if play.chances[move] > most else (best, most)
        if best < 0 or layer_of(probe.ranking, play.afterstates[best]) >= len(probe.firsts):
            return made
        any_size.slide(play.cells, 4, best, play.points)
        any_size.add_tile(play.cells, stream.draw(play.seed, made + START_DRAWS), play.threshold)
        play.path[made] = best
        if is_won(probe.ranking, probe.goal, play.afterstates[best]):
            return made + 1
    return len(play.path)
