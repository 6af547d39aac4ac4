"""Lessons from endgame tables, which show what self-play does not find.

The network plays an endgame, and each move that it might choose is taught its exact risk.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.core.nibbles import LOW_BITS
from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.solver.endgames.probing import Probe, read_chances
from bitboard2048.solver.endgames.table import EndgameTable
from bitboard2048.training.survival import fading, openings
from bitboard2048.training.survival.episodes import sum_of
from bitboard2048.training.survival.learning import Model, find_risks, learn, move_head

GOAL = 512


class Subject(NamedTuple):
    formation: str
    stretches: tuple[int, ...]  # sums of its locked tiles, in 512s
    orders: tuple[tuple[int, ...], ...]  # these and the sums come as often as they are to be taught
    steps: int  # in one slice of work; 64 take a quarter as long as its self-play


def _with_tiles(count: int) -> tuple[int, ...]:
    """Those before 32768 get half of the lessons."""
    stretches = [stretch for stretch in range(126) if stretch.bit_count() == count]
    early = [stretch for stretch in stretches if stretch < 64]
    return tuple(stretches + early * (len(stretches) // len(early) - 1))


SUBJECTS = (
    Subject("4421", _with_tiles(5), (*[openings.BLOCK] * 7, openings.COILED), 56),
    Subject("L3", _with_tiles(6), (*[openings.BLOCK] * 3, openings.COILED), 224),
    # Before 65536 a seventh tile must find a place, and there is hope only if it fills the row.
    Subject("x x x x / x x x - / - - - - / - - - -", (127,), (openings.BLOCK,), 16),
)

_LANES = 64
_MERGING = 0.003  # the least risk after the goal, when the large tiles are still to be merged
_BREAKING = 0.05  # what shifting a locked tile costs at least, unless the chance is poor anyway
_POOR = 0.6
_NEAR = 0.1  # a move that is this much worse, in truth and in the network's eyes, needs no lesson
_MISTAKE = 0.02  # the network's own choice is played, unless it costs more than this
_HOPELESS = 0.02


class _Desk(NamedTuple):
    """Scratch space. The last four have a place for each move in each lane."""

    openings: Array
    threshold: Word
    steps: int
    goal: int  # its exponent
    games: Array  # afterstates; 0 in a free lane
    real: Array
    locked: Array  # as the table sees them
    risks: Array
    chances: Array


class Teacher:
    """One thread's lessons in one subject."""

    def __init__(self, subject: Subject, table: EndgameTable, threshold: Word, seed: int) -> None:
        boards = openings.table([GOAL * each for each in subject.stretches], subject.orders)
        moves = (np.zeros(4 * _LANES, kind) for kind in ("u8", "u8", "f4", "f8"))
        games = np.zeros(_LANES, np.uint64)
        self._desk = _Desk(
            boards.ravel(), threshold, subject.steps, table.goal.bit_length() - 1, games, *moves
        )
        self._table, self._seeds = table, np.random.default_rng(seed)

    def teach(self, model: Model, typical: Array, rate: float) -> None:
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
def _list_lessons(
    desk: Any, locks: Word, best: int, typical: Array, gains: Array, count: int
) -> int:
    """Put the moves beside `best` after the `count` lessons in `real` and `risks`."""
    free = sum_of(desk.real[best] & ~locks)
    span = sum_of(desk.real[best]) // fading.SPAN
    last = min(span + max((1 << desk.goal) + 32 - free, 0) // fading.SPAN, len(typical) - 1)
    gain, beyond = gains[last] / gains[span], 1 - max(typical[last], _MERGING)
    most, rival = desk.chances[best], desk.risks[best] + _NEAR
    for at in range(best // 4 * 4, best // 4 * 4 + 4):
        allowed, risk = desk.chances[at] >= 0, desk.risks[at]
        # Of a move that breaks the formation, the table tells only that it is bad.
        chance = desk.chances[at] if allowed else most - _BREAKING
        target = fading.risk_of(chance * beyond, typical[span], gain)
        near = chance > most - _NEAR or risk < rival
        wanted = near if allowed else risk < target and most > _POOR
        # Nor does it know which ways of making the goal tile lead on well.
        made = engine.empty_mask(desk.locked[at] ^ uint64(desk.goal * LOW_BITS)) != 0
        desk.real[count], desk.risks[count] = desk.real[at], target
        count += int64(wanted and desk.real[at] != 0 and not made)
    return count


@kernel
def _teach(
    model: Model, probe: Probe, desk: _Desk, typical: Array, gains: Array, seed: Word, rate: float
) -> bool:
    """False if the table is damaged."""
    locks = probe.ranking.locked[0]
    for step in range(desk.steps):
        for lane in range(_LANES):
            _list_moves(desk, locks, lane, stream.draw(seed, step * _LANES + lane))
        if not read_chances(probe, desk.locked, desk.chances):
            return False
        find_risks(model, desk.real, 4 * _LANES, desk.risks)
        count = 0
        for lane in range(_LANES):
            best = _make_move(desk, locks, lane)
            if best >= 0:
                count = _list_lessons(desk, locks, best, typical, gains, count)
        learn(model, desk.real, desk.risks, count, rate)
        if step % 4 == 3:
            move_head(model, rate)
    return True
