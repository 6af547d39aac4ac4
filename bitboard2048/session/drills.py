"""The positions to practise: one that the player gives, a formation's, or past mistakes.

A formation is a pattern of cells on 4x4 whose large tiles are locked: no move may shift them. Its
table has the exact chance of making a goal tile from each position, and so can grade any move.
"""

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
    read_board,
    with_drawn_tile,
)
from bitboard2048.core.habits import KINDS, describe_lapse
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import PACKED_SHAPE, Rules
from bitboard2048.core.tiles import LOCKED_EXPONENT, exponent_of
from bitboard2048.errors import InvalidValueError
from bitboard2048.formats.tries import KeptTry
from bitboard2048.review.choosing import choose_judge
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.habits import is_lapse_of
from bitboard2048.review.judges import Judge, TableJudge
from bitboard2048.session.mistakes import PastMistake, record_answer
from bitboard2048.session.store import Store
from bitboard2048.solver import Formation

# A formation's starting position has a few small tiles beside the locked ones. It stands for what
# is left after a large merge, so more of them are 4s than the one in ten of new tiles.
_START_TILES = 4
_START_SHARE_OF_FOURS = 0.3
_START_CANDIDATES = 8  # random boards, of which the one with the best chance is taken
_RETRY_AFTER = 2  # a mistake that is missed again comes back after this many others
_JUDGE_SEED = 0  # a kept mistake has no seed, and only a judge that plays at random would use one


class Drill(NamedTuple):
    """A position to practise.

    The task is to make the tile `goal`; or with `is_one_move`, just to play a good first move.
    """

    title: str
    rules: Rules
    board: Board
    judge: Judge
    goal: int
    is_one_move: bool = False
    on_answer: Callable[[bool], None] | None = None  # is told whether the first try was good
    objection: Callable[[Move], str] | None = None  # why a first move will not do, or ""


def from_position(
    board: Board,
    rules: Rules,
    agent: AgentSpec | None,
    formation: str | None,
    goal: int | None,
    seed: int,
) -> Iterator[Drill]:
    """Return the one drill of a `board`. With a formation or locked tiles, a table judges it."""
    judge: Judge
    if formation or locked_cells(board):
        _refuse_other_judge(agent)
        # The board's own tiles tell the formation or the goal, where the player named none.
        endgame = with_implied_endgame(perfect_player(goal, formation), board).options
        judge = TableJudge(Formation.parse(endgame["formation"]), endgame["goal"], rules, board)
    else:
        if goal and exponent_of(goal, rules.base) in (None, 0, 1):
            template = "{goal} must be a tile that a merge makes, not {_tile}"
            raise InvalidValueError(Message(template, _tile=short_repr(goal)))
        judge = choose_judge(agent, goal, rules, seed, board)
    if not board.legal_moves():
        raise InvalidValueError(f"no move is legal on {one_line(board)}")
    goal = judge.goal or goal or next_goal(board)
    return iter([Drill(f"Judged by {judge.name}", rules, board, judge, goal)])


def from_formation(
    formation: str, rules: Rules, agent: AgentSpec | None, goal: int | None, seed: int
) -> Iterator[Drill]:
    """Yield random starting positions of a formation, without end."""
    _refuse_other_judge(agent)
    table = TableJudge(Formation.parse(formation), goal, rules)
    # A formation may allow its locked tiles several placements. Play starts from the first.
    locked = table.formation._placements[0].locked  # a bit for each cell
    # Each locked tile has an exponent of its own, so that no two merge.
    cells = tuple(LOCKED_EXPONENT + cell if locked >> cell & 1 else 0 for cell in range(16))
    tiles = max(min(_START_TILES, table.formation.free_cells - 1), 1)
    draws = (rng.draw(seed, index) for index in count())
    threshold = rng.big_threshold(_START_SHARE_OF_FOURS)
    while True:
        boards = [from_cells(cells, PACKED_SHAPE)] * _START_CANDIDATES
        for _ in range(tiles):
            boards = [with_drawn_tile(board, next(draws), threshold)[0] for board in boards]
        best = boards[table.best_values(boards).argmax()]
        yield Drill(table.endgame_name, rules, best, table, table.goal)


def from_kept_try(kept: KeptTry) -> Iterator[Drill]:
    """Return the one drill that a kept try was played in."""
    board, _ = read_board(kept.board, size=(4, 4), locks=True)
    rules = Rules(big_spawn=kept.big_spawn)
    table = TableJudge(Formation.parse(kept.formation), kept.goal, rules, board)
    return iter([Drill(table.endgame_name, rules, board, table, table.goal)])


def _refuse_other_judge(agent: AgentSpec | None) -> None:
    if agent not in (None, perfect_player()):
        raise InvalidValueError(f"an endgame is graded by its table, and not by {agent}")


def from_review(game: GradedGame, moves: int) -> Iterator[Drill]:
    """Yield the position after the first `moves` of a game, then that of each later main error."""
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
        judge: Judge | None
        if locked_cells(past.board):  # which only a table can judge
            if (judge := _table_of(past)) is None:
                store.report("Some mistakes were left out, since their table is not in the cache.")
                continue
        else:
            judge = looking_judges.get((past.rules, past.mistake.goal)) or _judge_of(past, agent)
        if judge.makes_looks:
            looking_judges[past.rules, past.mistake.goal] = judge
        drill = _one_move_drill(title, past.rules, past.board, judge)
        if past.habit:
            objection = partial(_repeats_habit, past, judge)
            drill = drill._replace(title=f"{KINDS[past.habit].task} {title}", objection=objection)
        yield drill._replace(on_answer=partial(on_answer, past))


def _repeats_habit(past: PastMistake, judge: Judge, move: Move) -> str:
    """Return a sentence if `move` is a lapse again, which may cost too little to be marked."""
    is_lapse = is_lapse_of(past.habit, move, judge.verdict(past.board))
    return describe_lapse(past.habit, move) if is_lapse else ""


def _one_move_drill(title: str, rules: Rules, board: Board, judge: Judge) -> Drill:
    return Drill(title, rules, board, judge, judge.goal or next_goal(board), is_one_move=True)


def _judge_of(past: PastMistake, agent: AgentSpec | None) -> Judge:
    """Return `agent` as the judge; or for None, the one that marked the mistake if possible."""
    mistake = past.mistake
    if mistake.formation and agent is None and (table := _table_of(past)):
        return table
    goal = None
    if mistake.goal and not mistake.formation:  # a formation's goal means nothing to an agent
        goal = mistake.goal
    return choose_judge(agent, goal, past.rules, _JUDGE_SEED, past.board)


def _table_of(past: PastMistake) -> TableJudge | None:
    """Return the table that marked a mistake, or None if it is gone and too large to make now."""
    with suppress(InvalidValueError):
        return TableJudge(Formation.parse(past.mistake.formation), past.mistake.goal, past.rules)
    return None


def in_endgame(
    mistakes: list[PastMistake], formation: str | None, goal: int | None
) -> list[PastMistake]:
    """Return the mistakes that were judged in this formation and for this goal. None is any."""
    if formation:
        wanted = Formation.parse(formation)._canonical
        drawings = {past.mistake.formation for past in mistakes if past.mistake.formation}
        fitting = {text for text in drawings if Formation.parse(text)._canonical == wanted}
        mistakes = [past for past in mistakes if past.mistake.formation in fitting]
    mistakes = [past for past in mistakes if goal in (None, past.mistake.goal)]
    if not mistakes:
        raise InvalidValueError("none of the kept mistakes was made in that endgame")
    return mistakes
