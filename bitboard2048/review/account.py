"""The account of an endgame: how its first chance became its result, by the moves and by luck.

    chance - cost + luck = result

The risk of missing the goal is 1 less the chance. Part of it is what strong play would run too, and
the rest is the moves' doing. An error adds to the moves' part. A new tile raises or lowers both
parts in proportion. The cost is the moves' part of the risk that is left at the end: their share of
a loss, and nothing if the goal was made.

Strong play's part changes only with the tiles, so on average it stays at `1 - chance`. Hence, if
the chances are true, the mean cost is the chance that a player really loses and the mean luck is
zero, whoever plays. The sum of the moves' costs has that mean too, but it is no chance: it passes
100% when errors give away again what the tiles gave back.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from bitboard2048.core.board import Board
from bitboard2048.errors import OutsideEndgameError
from bitboard2048.review.endgames import Stretch
from bitboard2048.review.grades import GradedTurn, grade_turn
from bitboard2048.review.judges import Judge


class GradedEndgame(NamedTuple):
    """The moves from `first` to `last`, which were played for the tile `goal`.

    `chance` is that of the goal at the start, `cost` the moves' share of a loss, and
    `luck` what the new tiles gave or took. `chance - cost + luck` is 1 if the goal was made, 0 if
    it was lost, and otherwise the chance on the last board. All are None if no chance is known.
    """

    goal: int
    first: int
    last: int
    made: bool
    chance: float | None
    cost: float | None
    luck: float | None


class Ledger(NamedTuple):
    """The chance of a goal before each move and then at the end, and what each move cost of it."""

    chances: list[float]
    costs: list[float]

    @staticmethod
    def of(turns: Sequence[GradedTurn], goal: int, result: float) -> "Ledger":
        """Return the ledger of some turns. One that made the `goal` may be graded by the next."""
        chances = [(turn.chance or 0.0) if turn.goal == goal else 1.0 for turn in turns]
        costs = [turn.cost if turn.goal == goal else 0.0 for turn in turns]
        return Ledger([*chances, result], costs)

    def account(self) -> tuple[float, float, float]:
        """Return the first chance, the cost and the luck."""
        unavoidable = 1.0  # the share of the risk that strong play would run too
        for chance, cost in zip(self.chances[:-1], self.costs, strict=True):
            if cost > 0:
                risk = max(1 - chance, 0)
                unavoidable *= risk / (risk + cost)
        first, result = self.chances[0], self.chances[-1]
        cost = (1 - unavoidable) * max(1 - result, 0)
        return first, cost, result - first + cost

    def luck_of_tiles(self) -> list[float]:
        """Return how much the new tile after each move changed the chance."""
        steps = zip(self.chances[:-1], self.costs, self.chances[1:], strict=True)
        return [after - (before - cost) for before, cost, after in steps]


def settle(stretch: Stretch, ledger: Ledger | None) -> GradedEndgame:
    """Return an endgame's account, which has no figures if there is no ledger."""
    goal, moves, made = stretch
    chance, cost, luck = ledger.account() if ledger else (None, None, None)
    return GradedEndgame(goal, moves.start + 1, moves.stop, made, chance, cost, luck)


def make_ledger(
    stretch: Stretch, judge: Judge, boards: Sequence[Board], turns: Sequence[GradedTurn]
) -> Ledger | None:
    """Return the ledger of one of a game's endgames, or None if no chance of its goal is known."""
    goal, first, end = stretch.goal, stretch.moves.start, stretch.moves.stop
    if (teller := judge.for_goal(goal)) is None:
        return None
    turns = turns[first:end]
    if judge.goal_at(boards[first]) != goal:  # they were graded by points, or by another tile
        rows = teller.values(boards[first:end]).tolist()
        turns = [
            grade_turn(turn.number, turn.played, teller.verdict_from(board, row, goal), peak=1)
            for turn, board, row in zip(turns, boards[first:end], rows, strict=True)
        ]
    result = 1.0 if stretch.made else _last_chance(teller, goal, turns[-1], boards[end])
    return Ledger.of(turns, goal, result)


def _last_chance(judge: Judge, goal: int, turn: GradedTurn, board: Board) -> float:
    """Return the chance on the `board` that an endgame's last `turn` led to."""
    if not board.legal_moves() or turn.value == turn.loss:  # such a move gives up the endgame
        return 0.0
    with suppress(OutsideEndgameError):
        return judge.chance(board, goal) or 0.0
    return (turn.chance or 0.0) - turn.cost
