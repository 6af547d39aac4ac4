"""Lessons from the table of L3, which show what self-play does not find.

The network plays the endgame, and each move that it might choose is taught its exact risk.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.solver.endgames.probing import Probe, read_chances
from bitboard2048.solver.endgames.table import EndgameTable
from bitboard2048.training.survival import fading, openings
from bitboard2048.training.survival.episodes import sum_of
from bitboard2048.training.survival.learning import Model, find_risks, learn, move_head

FORMATION, GOAL = "L3", 512

_LANES = 64
_STEPS = 64  # in one slice of work, which makes it a fifth of the time
_LOCKED_SUM = 32768 - GOAL
_MERGING = 0.996  # the chance of going on from the goal tile to 32768
_NEAR = 0.1  # a move that is this much worse, in truth and in the network's eyes, needs no lesson
_MISTAKE = 0.02  # the network's own choice is played, unless it costs more than this
_HOPELESS = 0.05


class _Desk(NamedTuple):
    """Scratch space. The last four have a place for each move in each lane."""

    openings: Array
    threshold: Word
    games: Array  # afterstates; 0 in a free lane
    real: Array
    locked: Array  # as the table sees them
    risks: Array
    chances: Array


class Teacher:
    """One thread's lessons."""

    def __init__(self, table: EndgameTable, threshold: Word, seed: int) -> None:
        moves = (np.zeros(4 * _LANES, kind) for kind in ("u8", "u8", "f4", "f8"))
        self._desk = _Desk(openings.L3, threshold, np.zeros(_LANES, np.uint64), *moves)
        self._table, self._seeds = table, np.random.default_rng(seed)

    def teach(self, model: Model, typical: Array, rate: float) -> None:
        typical = typical[_LOCKED_SUM // fading.SPAN :][: (GOAL + 64) // fading.SPAN]
        seed, gains = self._seeds.integers(2**64, dtype=np.uint64), fading.gains(typical)
        self._table._reading(
            lambda probe: _teach(model, probe, self._desk, typical, gains, seed, rate)
        )


@helper
def _list_moves(desk: Any, locks: Word, lane: int, drawn: Word) -> None:
    after = desk.games[lane] = desk.games[lane] or openings.one_of(desk.openings, drawn)
    board = engine.add_tile(after, drawn, desk.threshold)
    real, locked = engine.afterstates(board), engine.afterstates(board | locks)
    for move in range(4):
        desk.real[4 * lane + move] = real[move] * uint64(real[move] != board)
        desk.locked[4 * lane + move] = locked[move] * uint64(locked[move] != board | locks)


@helper
def _make_move(desk: Any, locks: Word, lane: int) -> int:
    """Make a move. Returns the place of the best, or -1 if there is nothing to learn here."""
    best = own = -1
    for at in range(4 * lane, 4 * lane + 4):
        if desk.chances[at] >= 0:
            best = at if best < 0 or desk.chances[at] > desk.chances[best] else best
            own = at if own < 0 or desk.risks[at] < desk.risks[own] else own
    if best < 0 or desk.chances[best] < _HOPELESS:
        desk.games[lane] = 0
        return -1
    after = desk.real[own if desk.chances[best] - desk.chances[own] < _MISTAKE else best]
    stays = not (after ^ desk.games[lane]) & locks
    desk.games[lane] = after * uint64(stays and desk.chances[best] < 1)
    return best


@helper
def _list_lessons(desk: Any, best: int, typical: Array, gains: Array, count: int) -> int:
    """Put the moves beside `best` after the `count` lessons in `real` and `risks`."""
    span = min((sum_of(desk.real[best]) - _LOCKED_SUM) // fading.SPAN, len(typical) - 1)
    most, rival = desk.chances[best], desk.risks[best] + _NEAR
    for at in range(best // 4 * 4, best // 4 * 4 + 4):
        allowed, risk = desk.chances[at] >= 0, desk.risks[at]
        # Of a move that breaks the formation, the table tells only that it is bad.
        chance = desk.chances[at] if allowed else most * (1 - 2 * _NEAR)
        target = fading.risk_of(chance * _MERGING, typical[span], gains[span])
        wanted = chance > most - _NEAR or risk < rival if allowed else risk < target
        desk.real[count], desk.risks[count] = desk.real[at], target
        count += int64(wanted and desk.real[at] != 0)
    return count


@kernel
def _teach(
    model: Model, probe: Probe, desk: _Desk, typical: Array, gains: Array, seed: Word, rate: float
) -> bool:
    """False if the table is damaged."""
    locks = probe.ranking.locked[0]
    for step in range(_STEPS):
        for lane in range(_LANES):
            _list_moves(desk, locks, lane, stream.draw(seed, step * _LANES + lane))
        if not read_chances(probe, desk.locked, desk.chances):
            return False
        find_risks(model, desk.real, 4 * _LANES, desk.risks)
        count = 0
        for lane in range(_LANES):
            best = _make_move(desk, locks, lane)
            if best >= 0:
                count = _list_lessons(desk, best, typical, gains, count)
        learn(model, desk.real, desk.risks, count, rate)
        if step % 4 == 3:
            move_head(model, rate)
    return True
