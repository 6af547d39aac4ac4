"""Cutting a game into the stretches that were played for each large tile."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bitboard2048.core.board import Board, next_goal
from bitboard2048.jit.compiler import Array
from bitboard2048.review.judges import Judge, TableJudge
from bitboard2048.review.results import GradedEndgame, GradedTurn, finite


class Stretch(NamedTuple):
    goal: int
    moves: range  # counted from 0
    made: bool

    def graded(
        self, judge: Judge, boards: Sequence[Board], turns: Sequence[GradedTurn], luck: Array
    ) -> GradedEndgame:
        first, end = self.moves.start, self.moves.stop
        cost, gift = (
            finite(sum(turn.loss for turn in turns[first:end])),
            float(luck[first:end].sum()),
        )
        chance = judge.chance(boards[first], self.goal)
        return GradedEndgame(
            self.goal, first + 1, end, self.made, chance, cost, gift if gift == gift else None
        )


def by_tile(
    judge: Judge, boards: Sequence[Board], turns: Sequence[GradedTurn], decided: bool
) -> Iterator[Stretch]:
    """Each for the next tile. A judge whose values are the chance of one has that alone.

    It is `decided` if that judge would grade no further.
    """
    first, goal = 0, judge.goal or next_goal(boards[0])
    for at, turn in enumerate(turns):
        last = at == len(turns) - 1
        if judge.goal:
            made = turn.value - turn.loss >= 1 and (
                (last and decided) or judge.wins(goal, *boards[at : at + 2])
            )
        else:
            made = boards[at + 1].max_tile >= goal
        if made or last:
            yield Stretch(goal, range(first, at + 1), made)
            first, goal = at + 1, next_goal(boards[at + 1])
        if made and judge.goal:
            return


def in_formation(
    table: TableJudge, boards: Sequence[Board], turns: Sequence[GradedTurn]
) -> Iterator[Stretch]:
    """Each from a position that the table gives a chance, until it is won or has none."""
    chances, first = table.best_values(boards[: len(turns) + 1], 0), None
    for at, turn in enumerate(turns):
        if first is None and chances[at] and table.may_begin(boards[at]):
            first = at
        if first is not None:
            allowed = table.allows(boards[at], turn.played)
            made = allowed and table.wins(table.goal, boards[at], boards[at].slide(turn.played)[0])
            if made or not (allowed and chances[at + 1]) or at == len(turns) - 1:
                yield Stretch(table.goal, range(first, at + 1), made)
                first = None
