"""Reads chances from a table in compiled code: for a batch of boards, or along a game."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import any_size, engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.rng import START_DRAWS
from bitboard2048.solver.endgames.blocks import BLOCK, Blocks, is_intact, read_chance
from bitboard2048.solver.endgames.fitting import Fits, fit
from bitboard2048.solver.endgames.ranking import Ranking, layer_of, rank
from bitboard2048.solver.endgames.valuing import CERTAIN, is_won

_AT_ONCE = 64  # afterstates


class Probe(NamedTuple):
    """A table as compiled code reads it. Threads may share one."""

    ranking: Ranking
    first_blocks: Array  # [layer]: its first block
    blocks: Blocks
    goal: Word


@helper
def _locate(probe: Probe, after: Word) -> float:
    """Return an afterstate's place in the table, -1 if it is lost, or NaN if not allowed."""
    ranking = probe.ranking
    for placement in range(len(ranking.locked)):
        if after & ranking.locked[placement] == ranking.locked[placement]:
            layer, free = layer_of(ranking, after), after ^ ranking.locked[placement]
            has_free_32768 = engine.empty_mask(~free) != 0  # which `layer_of` takes for locked
            if layer >= len(probe.first_blocks) or has_free_32768:
                return -1.0
            place = int64(rank(ranking, placement, after))
            return float(probe.first_blocks[layer] * BLOCK + place)
    return np.nan


@kernel
def read_chances(probe: Probe, afterstates: Array, out: Array) -> bool:
    """Fill the float64 `out` with the chances of some afterstates in the canonical orientation.

    One that is 0 or not allowed gets NaN. Returns False if a block is damaged. Each step is done
    for many boards before the next, so that their waits for memory overlap.
    """
    blocks = probe.blocks
    for first in range(0, len(out), _AT_ONCE):
        group = out[first : first + _AT_ONCE]  # holds each board's place, and then its chance
        for at in range(len(group)):
            after = afterstates[first + at]
            group[at] = _locate(probe, after) if after else np.nan
            if group[at] >= 0:
                prefetch(blocks.starts, int64(group[at]) // BLOCK)
        for place in group:
            if place >= 0:
                for word in range(0, 48, 8):
                    prefetch(blocks.words, blocks.starts[int64(place) // BLOCK] + uint64(word))
        for at in range(len(group)):
            if group[at] >= 0:
                number, place = divmod(int64(group[at]), BLOCK)
                if not is_intact(blocks, number):
                    return False
                group[at] = read_chance(blocks, number, place) / CERTAIN
            elif group[at] < 0:
                group[at] = 0
    return True


@helper
def _list_afterstates(fits: Fits, tiles: Array, out: Array) -> None:
    """Fill `out` with a real board's canonical afterstates: 0 if blocked or it has no fit."""
    number, board = fit(fits, tiles)
    afterstates = engine.afterstates(board)
    for move in range(4):
        after = afterstates[fits.moves[max(number, 0), move]]
        out[move] = after if after != board else uint64(0)


@kernel
def value_moves(probe: Probe, fits: Fits, boards: Array, afterstates: Array, out: Array) -> bool:
    """Do `read_chances` for the four moves of each row of exponents. `afterstates` is scratch."""
    for at in range(len(boards)):
        _list_afterstates(fits, boards[at], afterstates[4 * at :])
    return read_chances(probe, afterstates, out)


@kernel
def has_goal(ranking: Ranking, goal: Word, fits: Fits, tiles: Array) -> bool:
    """Return whether a real board that fits has the goal tile where it counts."""
    return bool(is_won(ranking, goal, fit(fits, tiles)[1]))


class Play(NamedTuple):
    """A game for `play_endgame`, with room for its work."""

    cells: Array
    seed: Word
    threshold: Word
    points: Array
    afterstates: Array  # scratch space
    chances: Array  # scratch space
    path: Array  # gets the moves


@kernel
def play_endgame(probe: Probe, fits: Fits, play: Play) -> int:
    """Play the best moves until the endgame is decided or the path is full.

    Returns how many were played, or -1 if a block is damaged.
    """
    for played in range(len(play.path)):
        _list_afterstates(fits, play.cells, play.afterstates)
        if not read_chances(probe, play.afterstates, play.chances):
            return -1
        best, best_chance = -1, -1.0
        for move in range(4):
            if play.chances[move] > best_chance:
                best, best_chance = move, play.chances[move]
        if best < 0 or layer_of(probe.ranking, play.afterstates[best]) >= len(probe.first_blocks):
            return played
        any_size.slide(play.cells, 4, best, play.points)
        any_size.add_tile(play.cells, stream.draw(play.seed, played + START_DRAWS), play.threshold)
        play.path[played] = best
        if is_won(probe.ranking, probe.goal, play.afterstates[best]):
            return played + 1
    return len(play.path)
