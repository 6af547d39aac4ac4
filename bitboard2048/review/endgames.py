"""Cutting a game into endgames: the stretches of moves that were played for each large tile."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bitboard2048.core.board import Board, next_goal
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import floor_exponent
from bitboard2048.review.grades import CERTAIN, GradedTurn
from bitboard2048.review.judges import Judge, TableJudge


class Stretch(NamedTuple):
    """The moves that were played for the tile `goal`, and whether they made it."""

    goal: int
    moves: range  # counted from 0
    made: bool


def split_by_tile(rules: Rules, boards: Sequence[Board], moves: int) -> Iterator[Stretch]:
    """Yield a stretch for each new largest tile in a game's first `moves`, if it can be made."""
    first, goal = 0, next_goal(boards[0])
    for end in range(1, moves + 1):
        made = boards[end].max_tile >= goal
        if made or (end == moves and _can_be_made(goal, boards[first], rules)):
            yield Stretch(goal, range(first, end), made)
            first, goal = end, next_goal(boards[end])


def _can_be_made(goal: int, board: Board, rules: Rules) -> bool:
    """Return whether the grid has room to build a tile, or the board has all its parts already."""
    exponent = floor_exponent(goal, board.base)
    largest = len(board.exponents) + (1 if rules.big_spawn else 0)
    return (
        exponent <= largest or sum(1 << tile for tile in board.exponents if tile) >= 1 << exponent
    )


def stretch_to_goal(
    judge: Judge, goal: int, boards: Sequence[Board], turns: Sequence[GradedTurn], is_decided: bool
) -> Stretch:
    """Return the one stretch of a judge whose values are the chance of `goal`.

    `is_decided` says that the judge stopped after the last turn, because its endgame was over.
    """
    for end, turn in enumerate(turns, 1):
        is_certain = turn.value - turn.loss > CERTAIN
        is_final = is_decided and end == len(turns)
        if is_certain and (is_final or judge.makes_goal(goal, boards[end - 1], boards[end])):
            return Stretch(goal, range(end), True)
    return Stretch(goal, range(len(turns)), False)


def split_by_formation(
    table: TableJudge, boards: Sequence[Board], turns: Sequence[GradedTurn]
) -> Iterator[Stretch]:
    """Yield each stretch from a position that the table gives a chance, until it is won or lost."""
    chances = table.best_values(boards[: len(turns) + 1])
    first = None
    for index, turn in enumerate(turns):
        board = boards[index]
        if first is None and chances[index] and table.may_begin(board):
            first = index
        if first is None:
            continue
        allowed = table.allows(board, turn.played)
        made = allowed and table.makes_goal(table.goal, board, board.slide(turn.played)[0])
        lost = not (allowed and chances[index + 1])
        if made or lost or index == len(turns) - 1:
            yield Stretch(table.goal, range(first, index + 1), made)
            first = None
