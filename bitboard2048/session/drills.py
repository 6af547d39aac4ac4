"""The positions to practise: one that the player gives, a formation's, or past mistakes."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import NamedTuple

from bitboard2048 import rng
from bitboard2048._util.checks import short_repr
from bitboard2048._util.messages import Message
from bitboard2048.agents.advice import with_implied_endgame
from bitboard2048.agents.names import AgentSpec, perfect_player
from bitboard2048.core.board import (
    Board,
    from_cells,
    locked_cells,
    next_goal,
    one_line,
    with_drawn_tile,
)
from bitboard2048.core.rules import PACKED_SHAPE, Rules
from bitboard2048.core.tiles import LOCKED_EXPONENT, exponent_of
from bitboard2048.errors import InvalidValueError
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.judges import Judge, TableJudge, choose_judge
from bitboard2048.session.mistakes import PastMistake, record_answer
from bitboard2048.session.store import Store
from bitboard2048.solver import Formation

_OPENING_TILES = 4
_OPENING_BIG_SPAWN = 0.3
_OPENING_CANDIDATES = 8  # random boards, of which the best becomes the opening
_RETRY_AFTER = 2  # other mistakes, when one has been missed again


class Drill(NamedTuple):
    """A position to practise. The task is to make the tile `goal`, or else to find one move."""

    title: str
    rules: Rules
    board: Board
    judge: Judge
    goal: int
    is_one_move: bool = False
    on_answer: Callable[[bool], None] | None = None  # is told whether the first try was good


def from_position(
    board: Board | None,
    rules: Rules,
    agent: AgentSpec | None,
    formation: str | None,
    goal: int | None,
    seed: int,
) -> Iterator[Drill]:
    """Return the one drill of a `board`; or with no board, endless openings of a `formation`.

    A formation, or a board that has locked tiles, is judged by its table.
    """
    judge: Judge
    if board and not formation and not locked_cells(board):
        if goal and (exponent_of(goal, rules.base) or 0) < 2:
            template = "{goal} must be a tile that a merge makes, not {_tile}"
            raise InvalidValueError(Message(template, _tile=short_repr(goal)))
        judge = choose_judge(agent, goal, rules, seed, board)
    elif agent not in (None, perfect_player()):
        raise InvalidValueError(f"an endgame is graded by its table, and not by {agent}")
    elif board:
        endgame = with_implied_endgame(perfect_player(goal, formation), board).options
        judge = TableJudge(Formation.parse(endgame["formation"]), endgame["goal"], rules, board)
    else:
        return _openings(TableJudge(Formation.parse(formation or ""), goal, rules), rules, seed)
    if not board.legal_moves():
        raise InvalidValueError(f"no move is legal on {one_line(board)}")
    goal = judge.goal or goal or next_goal(board)
    return iter([Drill(f"Judged by {judge.name}", rules, board, judge, goal)])


def from_review(game: GradedGame, moves: int) -> Iterator[Drill]:
    """Yield the position after so many `moves`, and then each later key moment."""
    later = [turn for turn in game.review.key_moments if turn.number > moves + 1]
    for turn in (game.review.turns[moves], *later):
        title, board = f"Move {turn.number:,} of your game", game.boards[turn.number - 1]
        yield _one_move_drill(title, game.record.rules, board, game.judge_of(turn))


def from_mistakes(
    store: Store, mistakes: list[PastMistake], agent: AgentSpec | None
) -> Iterator[Drill]:
    """Yield a drill for each mistake. Answers are stored, and a missed one soon comes back."""
    waiting = deque(mistakes)
    looking_judges: dict[tuple[Rules, int], Judge] = {}  # kept, since a look may serve again

    def on_answer(past: PastMistake, passed: bool) -> None:
        record_answer(store, past, passed)
        if not passed:
            waiting.insert(_RETRY_AFTER, past)

    while waiting:
        past = waiting.popleft()
        title = f"Move {past.mistake.number:,} of {past.game_name}, with {len(waiting):,} to come"
        judge = looking_judges.get((past.rules, past.mistake.goal)) or _judge_of(past, agent)
        if judge.makes_looks:
            looking_judges[past.rules, past.mistake.goal] = judge
        drill = _one_move_drill(title, past.rules, past.board, judge)
        yield drill._replace(on_answer=partial(on_answer, past))


def _one_move_drill(title: str, rules: Rules, board: Board, judge: Judge) -> Drill:
    return Drill(title, rules, board, judge, judge.goal or next_goal(board), is_one_move=True)


def _judge_of(past: PastMistake, agent: AgentSpec | None) -> Judge:
    """Return `agent` as the judge; or for None, the one that marked the mistake if possible."""
    mistake = past.mistake
    if mistake.formation and agent is None:
        with suppress(InvalidValueError):  # its table is no longer in the cache
            return TableJudge(Formation.parse(mistake.formation), mistake.goal, past.rules)
    goal = None if mistake.formation else mistake.goal or None
    return choose_judge(agent, goal, past.rules, 0, past.board)


def _openings(table: TableJudge, rules: Rules, seed: int) -> Iterator[Drill]:
    """Yield boards as an endgame usually begins: the locked tiles, and a few small ones."""
    locked = table.formation._placements[0].locked  # a bit for each cell
    # Each locked tile has an exponent of its own, so that no two merge.
    cells = tuple(LOCKED_EXPONENT + cell if locked >> cell & 1 else 0 for cell in range(16))
    tiles = max(min(_OPENING_TILES, table.formation.free_cells - 1), 1)
    draws = (rng.draw(seed, index) for index in count())
    threshold = rng.big_threshold(_OPENING_BIG_SPAWN)
    while True:
        boards = [from_cells(cells, PACKED_SHAPE)] * _OPENING_CANDIDATES
        for _ in range(tiles):
            boards = [with_drawn_tile(board, next(draws), threshold)[0] for board in boards]
        best = boards[table.best_values(boards).argmax()]
        yield Drill(table.endgame_name, rules, best, table, table.goal)
