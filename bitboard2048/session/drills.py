"""What there is to practise: a position, a formation's openings, or the player's own mistakes."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import NamedTuple

from bitboard2048 import rng
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.board import (
    Board,
    from_cells,
    next_goal,
    with_drawn_tile,
)
from bitboard2048.core.rules import PACKED_SHAPE, Rules
from bitboard2048.core.tiles import LOCKED_EXPONENT
from bitboard2048.errors import InvalidValueError
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.judges import Judge, TableJudge, choose_judge
from bitboard2048.session.lessons import Lesson, note_answer
from bitboard2048.session.store import Store
from bitboard2048.solver import Formation

_CANDIDATES = 8  # for an opening, of which the best is taken
_OPENING_TILES = 4
_BACK_AFTER = 2  # other mistakes, once one has been missed again


class Drill(NamedTuple):
    title: str
    rules: Rules
    board: Board
    judge: Judge
    goal: int
    # If the task is to find one move, this hears whether the first answer was good.
    answered: Callable[[bool], None] | None = None


def from_position(title: str, rules: Rules, board: Board, judge: Judge, goal: int | None) -> Drill:
    return Drill(title, rules, board, judge, judge.goal or goal or next_goal(board))


def from_review(game: GradedGame, moves: int) -> Iterator[Drill]:
    """The position after so many `moves`, and then each later key moment."""
    turns = game.review.turns
    for turn in (turns[moves], *(t for t in game.review.key_moments if t.number > moves + 1)):
        title, board = f"Move {turn.number:,} of your game", game.boards[turn.number - 1]
        drill = from_position(title, game.record.rules, board, game.judge_of(turn), None)
        yield drill._replace(answered=lambda passed: None)


def openings(table: TableJudge, rules: Rules, seed: int) -> Iterator[Drill]:
    """As an endgame usually begins: the locked tiles, and the few small ones left by a merge."""
    locked, draws = table.formation._placements[0].locked, map(partial(rng.draw, seed), count())
    cells = tuple((LOCKED_EXPONENT + cell) * (locked >> cell & 1) for cell in range(16))
    tiles, threshold = min(_OPENING_TILES, table.formation.free_cells - 1), rng.big_threshold(0.3)
    while True:
        boards = [from_cells(cells, PACKED_SHAPE)] * _CANDIDATES
        for _ in range(max(tiles, 1)):
            boards = [with_drawn_tile(board, next(draws), threshold)[0] for board in boards]
        board = boards[table.best_values(boards, 0).argmax()]
        yield Drill(table.name.removeprefix("the table of "), rules, board, table, table.goal)


def from_mistakes(store: Store, lessons: list[Lesson], agent: AgentSpec | None) -> Iterator[Drill]:
    waiting = deque(lessons)

    def answered(lesson: Lesson, passed: bool) -> None:
        note_answer(store, lesson, passed)
        if not passed:
            waiting.insert(_BACK_AFTER, lesson)

    while waiting:
        game, rules, mistake, board = lesson = waiting.popleft()
        title = f"Move {mistake.number:,} of {game}, with {len(waiting):,} to come"
        drill = from_position(title, rules, board, _judge_of(lesson, agent), None)
        yield drill._replace(answered=partial(answered, lesson))


def _judge_of(lesson: Lesson, agent: AgentSpec | None) -> Judge:
    rules, mistake = lesson.rules, lesson.mistake
    if mistake.formation and agent is None:
        with suppress(InvalidValueError):  # its table is no longer in the cache
            return TableJudge(Formation.parse(mistake.formation), mistake.goal, rules)
    goal = None if mistake.formation else mistake.goal or None
    return choose_judge(agent, goal, rules, 0, lesson.board)
