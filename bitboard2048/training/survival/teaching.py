"""Supervised learning from the table of the endgame L3, which knows what self-play does not find.

The network plays that endgame, with the table overruling its mistakes. Each move that it might
choose is taught the risk that goes with the table's exact chance.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.solver.endgames.probing import Probe, read_chances
from bitboard2048.solver.endgames.table import EndgameTable
from bitboard2048.training.survival import formations
from bitboard2048.training.survival.discounting import BUCKET, risk_of_chance, survival_factors
from bitboard2048.training.survival.episodes import tile_sum
from bitboard2048.training.survival.model import Model, learn, predict, update_head

FORMATION, GOAL = "L3", 512

_LANES = 64
_STEPS = 64  # in each call of a worker, which makes teaching a fifth of the time
_HEAD_STEPS = 4  # moves in each of the head's batches
_LOCKED_SUM = 32768 - GOAL
_STARTS = np.array(  # the two usual orders of L3's locked tiles
    [
        formations.laid_out(_LOCKED_SUM, order)
        for order in (formations.ROWS_OF_THREE, formations.SQUARE)
    ],
    np.uint64,
)
_FINAL_MERGES = 0.996  # the chance of going on from the goal tile to 32768
_MARGIN = 0.1  # a move this much worse, both in truth and in the network's eyes, is not taught
_MISTAKE = 0.02  # the network's own choice is played, unless it costs more than this
_HOPELESS = 0.05


class _Lanes(NamedTuple):
    """One thread's games. The last four fields are indexed [4 * lane + move]."""

    starts: Array
    spawn_threshold: Word
    games: Array  # each lane's afterstate, or 0 if it is free
    afterstates: Array  # 0 for an illegal move
    locked: Array  # the same, with the locked tiles written as the table sees them
    risks: Array  # from the network
    chances: Array  # from the table; not a chance if the formation does not allow the move


class Teacher:
    """Teaches one thread's model from a table."""

    def __init__(self, table: EndgameTable, spawn_threshold: Word, seed: int) -> None:
        per_move = (np.zeros(4 * _LANES, dtype) for dtype in ("u8", "u8", "f4", "f8"))
        self._lanes = _Lanes(_STARTS, spawn_threshold, np.zeros(_LANES, np.uint64), *per_move)
        self._table, self._random = table, np.random.default_rng(seed)

    def teach(self, model: Model, typical_risks: Array, rate: float) -> None:
        """Play and learn for a fraction of a second. `typical_risks` are those of self-play."""
        typical = typical_risks[_LOCKED_SUM // BUCKET :][: (GOAL + 64) // BUCKET]
        seed, factors = self._random.integers(2**64, dtype=np.uint64), survival_factors(typical)
        self._table._reading(
            lambda probe: _teach(model, probe, self._lanes, typical, factors, seed, rate)
        )


@helper
def _list_moves(lanes: _Lanes, locks: Word, lane: int, random: Word) -> None:
    """Add a tile to a lane's game, or to a new one, and fill in its four afterstates."""
    if not lanes.games[lane]:
        lanes.games[lane] = formations.random_start(lanes.starts, random)
    board = engine.add_tile(lanes.games[lane], random, lanes.spawn_threshold)
    real, locked = engine.afterstates(board), engine.afterstates(board | locks)
    for move in range(4):
        lanes.afterstates[4 * lane + move] = real[move] if real[move] != board else uint64(0)
        lanes.locked[4 * lane + move] = locked[move] if locked[move] != board | locks else uint64(0)


@helper
def _play_move(lanes: _Lanes, locks: Word, lane: int) -> int:
    """Move in a lane, or free it. Return the best move's index, or -1 if it teaches nothing."""
    chances, risks = lanes.chances, lanes.risks
    best = own = -1  # the table's choice, and the network's
    for at in range(4 * lane, 4 * lane + 4):
        if chances[at] >= 0:
            if best < 0 or chances[at] > chances[best]:
                best = at
            if own < 0 or risks[at] < risks[own]:
                own = at
    if best < 0 or chances[best] < _HOPELESS:
        lanes.games[lane] = 0
        return -1
    afterstate = lanes.afterstates[own if chances[best] - chances[own] < _MISTAKE else best]
    keeps_formation = not (afterstate ^ lanes.games[lane]) & locks
    lanes.games[lane] = afterstate if keeps_formation and chances[best] < 1 else uint64(0)
    return best


@helper
def _list_targets(lanes: _Lanes, best: int, typical: Array, factors: Array, count: int) -> int:
    """Append the moves of `best`'s lane that are worth teaching to the `count` so far.

    They and their targets overwrite the start of `afterstates` and `risks`. Returns the total.
    """
    bucket = min((tile_sum(lanes.afterstates[best]) - _LOCKED_SUM) // BUCKET, len(typical) - 1)
    best_chance, tempting_risk = lanes.chances[best], lanes.risks[best] + _MARGIN
    for at in range(best // 4 * 4, best // 4 * 4 + 4):
        is_allowed, risk = lanes.chances[at] >= 0, lanes.risks[at]
        # Of a move that breaks the formation, the table tells only that it is bad.
        chance = lanes.chances[at] if is_allowed else best_chance * (1 - 2 * _MARGIN)
        target = risk_of_chance(chance * _FINAL_MERGES, typical[bucket], factors[bucket])
        if is_allowed:
            is_taught = chance > best_chance - _MARGIN or risk < tempting_risk
        else:
            is_taught = risk < target
        if is_taught and lanes.afterstates[at]:
            lanes.afterstates[count], lanes.risks[count] = lanes.afterstates[at], target
            count += 1
    return count


@kernel
def _teach(
    model: Model,
    probe: Probe,
    lanes: _Lanes,
    typical: Array,
    factors: Array,
    seed: Word,
    rate: float,
) -> bool:
    """Play and learn `_STEPS` moves in each lane. Return False if the table is damaged."""
    locks = probe.ranking.locked[0]
    for step in range(_STEPS):
        for lane in range(_LANES):
            _list_moves(lanes, locks, lane, stream.draw(seed, step * _LANES + lane))
        if not read_chances(probe, lanes.locked, lanes.chances):
            return False
        predict(model, lanes.afterstates, 4 * _LANES, lanes.risks)
        count = 0
        for lane in range(_LANES):
            best = _play_move(lanes, locks, lane)
            if best >= 0:
                count = _list_targets(lanes, best, typical, factors, count)
        learn(model, lanes.afterstates, lanes.risks, count, rate)
        if (step + 1) % _HEAD_STEPS == 0:
            update_head(model, rate)
    return True
