"""The account of an endgame: how its first chance became its result, by the moves and by luck.

    chance - cost + luck = result

A new tile's luck is the chance after it, less the mean over all the tiles that might have come. So
its mean is zero whoever plays, however wrong the estimates of the chance are. The cost is what luck
leaves unexplained, and so its mean is the chance that players really lose. Adding up the costs of
the moves instead would also add up every error of the judge.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.jit.compiler import Array
from bitboard2048.review.endgames import Stretch
from bitboard2048.review.grades import CERTAIN, INACCURACY_COST
from bitboard2048.review.judges import Judge, LookingJudge, usual_judge
from bitboard2048.search.units import Unit

# A new tile counts only after a move with this much risk, and if the risks that the possible tiles
# leave have this standard deviation. Both are known before it comes, so that adds no bias.
_LEAST_RISK, _LEAST_SPREAD = 3e-4, 2e-3
_BATCH_MOVES = 512


class GradedEndgame(NamedTuple):
    """The moves from `first` to `last`, which were played for the tile `goal`.

    `chance` is that of the goal at the start, `cost` what the moves gave away of it, and `luck`
    what the new tiles gave or took. `chance - cost + luck` is 1 if the goal was made, 0 if it was
    lost, and otherwise the chance on the last board. All are None if the judge knows no chance.
    """

    goal: int
    first: int
    last: int
    made: bool
    chance: float | None
    cost: float | None
    luck: float | None


class Ledger(NamedTuple):
    """What an account is made from: an endgame's first and last chance, and each tile's luck."""

    chance: float
    result: float
    luck: Array
    charged: float | None = None  # the costs of its moves in all, where they are exact


def settle(stretch: Stretch, ledger: Ledger | None, charged: float) -> GradedEndgame:
    """Return an endgame's account, given what its moves were `charged` one by one.

    The cost is never negative, and moves that were charged a trifle in all cost no more than that.
    What this cuts off is the judge's own error, and no fault of the player's, so it counts as luck.
    A tighter limit would bias the mean, since the judge misses some real errors.
    """
    goal, moves, made = stretch
    if ledger is None:
        return GradedEndgame(goal, moves.start + 1, moves.stop, made, None, None, None)
    lost = ledger.chance - ledger.result
    cost = max(lost + float(ledger.luck.sum()), 0.0)
    charged = charged if ledger.charged is None else ledger.charged
    if charged < INACCURACY_COST:
        cost = min(cost, charged)
    return GradedEndgame(goal, moves.start + 1, moves.stop, made, ledger.chance, cost, cost - lost)


class Bookkeeper:
    """Makes the ledgers of one game, from its `boards` and the moves that were `played` on them."""

    def __init__(self, rules: Rules, boards: Sequence[Board], played: Sequence[Move]) -> None:
        self._rules, self._boards, self._played = rules, boards, played

    def ledger(self, stretch: Stretch, judge: Judge, values: Array | None = None) -> Ledger | None:
        """Return an endgame's ledger, or None if the judge knows no chance of its goal.

        `values` has the judge's for every board of the game, if they are at hand.
        """
        first, end = stretch.moves.start, stretch.moves.stop
        if (teller := judge.for_goal(stretch.goal)) is None:
            return None
        if teller is judge and values is not None:
            rows = values[first : end + 1]
        else:
            last = end if stretch.made else end + 1  # a solution has no value past its goal
            rows = np.full((end + 1 - first, 4), np.nan)
            rows[: last - first] = teller.values(self._boards[first:last])
        of_played = rows[np.arange(end - first), self._played[first:end]]
        if teller.unit is Unit.CHANCE and not teller.makes_looks:
            return self._from_chances(stretch, rows, of_played)

        luck = self._from_every_tile(stretch, 1 - of_played)
        result = 1.0 if stretch.made else teller.chance(self._boards[end], stretch.goal) or 0.0
        ledger = Ledger(teller.chance(self._boards[first], stretch.goal) or 0.0, result, luck)
        return self.amended(ledger, stretch, teller) if isinstance(teller, LookingJudge) else ledger

    def amended(self, ledger: Ledger, stretch: Stretch, judge: LookingJudge) -> Ledger:
        """Return a ledger with the figures of a judge's looks, wherever it has any."""
        boards, first, end = self._boards, stretch.moves.start, stretch.moves.stop
        luck = ledger.luck.copy()
        for index in stretch.moves:
            known = judge.luck(boards[index], self._played[index], boards[index + 1])
            luck[index - first] = luck[index - first] if known is None else known
        chance, result = ledger.chance, ledger.result
        if judge.was_in_look(boards[first]):
            chance = judge.chance(boards[first], stretch.goal) or 0.0
        if judge.was_in_look(boards[end]) and not stretch.made:
            result = judge.chance(boards[end], stretch.goal) or 0.0
        return Ledger(chance, result, luck)

    def _from_chances(self, stretch: Stretch, rows: Array, of_played: Array) -> Ledger:
        """Return the ledger for true chances, where a move's is the mean over its new tiles."""
        best = np.fmax.reduce(rows, axis=1)
        if not self._boards[stretch.moves.stop].legal_moves():
            best[-1] = 0
        luck = np.nan_to_num(best[1:] - of_played)
        luck[(of_played == 0) | (of_played > CERTAIN)] = 0  # the next values are of something else
        if stretch.made:
            luck[-1] = 0
        result = 1.0 if stretch.made else float(of_played[-1] + luck[-1])
        return Ledger(float(best[0]), result, luck, float((best[:-1] - of_played).sum()))

    def _from_every_tile(self, stretch: Stretch, risks: Array) -> Array:
        """Return each move's luck, by valuing every tile that might have come after it."""
        first, luck = stretch.moves.start, np.zeros(len(stretch.moves))
        judge = usual_judge(self._rules, self._boards[first])
        if judge.for_goal(stretch.goal) is None:
            return luck
        if stretch.made:
            risks = risks[:-1]  # the last tile came after the goal
        risky = (first + np.flatnonzero(risks > _LEAST_RISK)).tolist()
        for start in range(0, len(risky), _BATCH_MOVES):
            batch = risky[start : start + _BATCH_MOVES]
            outcomes = [self._outcomes(index) for index in batch]
            values = judge.values([board for odds in outcomes for board in odds], depth=1)
            ends = np.cumsum([len(odds) for odds in outcomes])
            for index, odds, rows in zip(batch, outcomes, np.split(values, ends[:-1]), strict=True):
                came = self._boards[index + 1]
                luck[index - first] = _luck_of(came, odds, rows, judge, stretch.goal)
        return luck

    def _outcomes(self, index: int) -> dict[Board, float]:
        """Return the boards that a move might have led to, each with its probability."""
        afterstate, _ = self._boards[index].slide(self._played[index])
        # A game from elsewhere may have a tile that its rules give no chance.
        return {self._boards[index + 1]: 0.0} | dict(afterstate.spawns(self._rules.big_spawn))


def _luck_of(came: Board, odds: dict[Board, float], rows: Array, judge: Judge, goal: int) -> float:
    """Return the chance on the board that `came`, less the mean of those in `odds`."""
    weights = np.array(list(odds.values()))
    survival = np.nan_to_num(np.fmax.reduce(rows, axis=1))
    if weights @ (survival - weights @ survival) ** 2 < _LEAST_SPREAD**2:
        return 0.0
    chances = dict(zip(odds, judge.chances_from(list(odds), rows, goal), strict=True))
    return chances[came] - sum(odds[board] * chance for board, chance in chances.items())
