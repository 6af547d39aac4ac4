"""Grading an agent by its answers to positions whose exact values are known."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from bitboard2048 import rng
from bitboard2048._util import notebook
from bitboard2048._util.checks import as_instance, as_uint64, check_callback, shown
from bitboard2048._util.files import StrPath
from bitboard2048.agents.calling import Agent, ask_batch, ask_move, begin_game, is_batched
from bitboard2048.agents.names import AgentSpec, built, named
from bitboard2048.batch.side_by_side import as_shown
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError, IllegalMoveError, InvalidTypeError, InvalidValueError
from bitboard2048.evaluation import intervals, suites
from bitboard2048.evaluation.games import close_agent
from bitboard2048.evaluation.intervals import Interval
from bitboard2048.evaluation.jobs import seeded_globals
from bitboard2048.evaluation.suites import Question
from bitboard2048.search.units import Unit

# By the least lead of the best move over the next.
DIFFICULTIES = {"easy": 0.1, "medium": 0.02, "hard": 0.0}

_WORST = 5
_TIE = 1e-9


class Answer(NamedTuple):
    """`move` is None for an illegal answer, which costs all of the best move's value."""

    board: Board
    move: Move | None
    best: Move
    cost: float
    difficulty: str


@dataclass(frozen=True, repr=False)
class Grade:
    """An agent's answers. A cost is the best exact value less that of the move, in `unit`."""

    agent: str
    answers: tuple[Answer, ...]
    unit: str | None
    partial: bool = False  # whether some positions were not asked

    @property
    def positions(self) -> int:
        """How many were answered."""
        return len(self.answers)

    @property
    def best_rate(self) -> float | None:
        """The share of answers that were a best move."""
        right = [each.move is not None and each.cost <= _TIE for each in self.answers]
        return fmean(right) if right else None

    @property
    def mean_cost(self) -> float | None:
        """The mean cost of an answer."""
        return fmean(each.cost for each in self.answers) if self.answers else None

    @property
    def cost_interval(self) -> Interval | None:
        """Student's 95% interval for `mean_cost`, from 0 at the least."""
        found = intervals.mean_interval(np.array([each.cost for each in self.answers]))
        return found and (max(found[0], 0.0), found[1])

    @property
    def illegal(self) -> int:
        """How many answers were no legal move."""
        return sum(each.move is None for each in self.answers)

    @property
    def by_difficulty(self) -> dict[str, "Grade"]:
        """The grade on the `easy`, the `medium` and the `hard` positions alone."""
        parts = {k: tuple(a for a in self.answers if a.difficulty == k) for k in DIFFICULTIES}
        return {name: Grade(self.agent, some, self.unit) for name, some in parts.items() if some}

    @property
    def worst(self) -> tuple[Answer, ...]:
        """The five costliest answers."""
        wrong = (each for each in self.answers if each.cost > _TIE)
        return tuple(sorted(wrong, key=lambda each: -each.cost)[:_WORST])

    def to_dict(self) -> dict[str, Any]:
        """What `grade --json` prints."""

        def figures(of: Grade) -> dict[str, Any]:
            names = ("positions", "best_rate", "mean_cost", "cost_interval", "illegal")
            return {name: getattr(of, name) for name in names}

        def plain(answer: Answer) -> dict[str, Any]:
            move = None if answer.move is None else MOVE_NAMES[answer.move]
            named = {"board": answer.board.to_rows(), "move": move, "best": MOVE_NAMES[answer.best]}
            return answer._asdict() | named

        return (
            {"agent": self.agent, "unit": self.unit, "partial": self.partial}
            | figures(self)
            | {
                "by_difficulty": {name: figures(each) for name, each in self.by_difficulty.items()},
                "worst": list(map(plain, self.worst)),
                "costs": [answer.cost for answer in self.answers],
            }
        )

    def _amount(self, cost: float | None) -> str:
        return "-" if cost is None else Unit.of(self.unit).signed(cost)[1:]

    def _rows(self) -> list[list[str]]:
        rows = [["", "positions", "best move", "mean cost", "95% interval", "illegal"]]
        for name, each in ({"all": self} | self.by_difficulty).items():
            span = " to ".join(map(self._amount, each.cost_interval or ())) or "-"
            rate, cost = f"{each.best_rate or 0:.1%}", self._amount(each.mean_cost)
            rows.append([name, f"{each.positions:,}", rate, cost, span, f"{each.illegal:,}"])
        return rows

    def _describe(self, answer: Answer) -> str:
        move = "an illegal answer" if answer.move is None else MOVE_NAMES[answer.move]
        return f"{move} cost {self._amount(answer.cost)}; {MOVE_NAMES[answer.best]} is best"

    def __repr__(self) -> str:
        cost = self._amount(self.mean_cost)
        return f"<Grade of {self.agent}: {self.positions} positions, mean cost {cost}>"

    def _repr_html_(self) -> str:
        worst = (notebook.text(self._describe(a)) + a.board._repr_html_() for a in self.worst[:2])
        return notebook.text(self.agent) + notebook.table(self._rows()) + "".join(worst)


def grade(
    agent: Agent | str | AgentSpec,
    positions: StrPath | Iterable[Board] | None = None,
    *,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Grade:
    """Ask an agent for one move in each position, as if a game began there.

    By default these are 300 from the endgame tables. `positions` may be boards of a small grid, or
    a file: of what `analyze --each --json` printed, or with a position a line, of a small grid or
    with `x` for locked tiles. Ctrl-C returns the answers so far; an `AgentError` has them in
    `finished`.
    """
    check_callback(progress, "progress")
    (given, name), seed, questions = named(agent), as_uint64(seed, "seed"), _questions(positions)
    player, answers, failure = built(given), list[Answer](), None
    try:
        with suppress(KeyboardInterrupt):
            for question, move in zip(questions, _moves(player, questions, seed), strict=True):
                answers.append(_marked(question, move))
                if progress:
                    progress(len(answers), len(questions))
    except AgentError as error:
        place = f"position {len(answers) + 1}, {one_line(questions[len(answers)].board)}"
        failure = AgentError(f"{name} failed at {place}: {error}")
        failure.__cause__ = error.__cause__
    finally:
        close_agent(player)
    found = Grade(name, tuple(answers), questions[0].unit, len(answers) < len(questions))
    if failure:
        failure.finished = (found,)
        raise failure
    return found


def _questions(positions: StrPath | Iterable[Board] | None) -> list[Question]:
    if positions is None:
        return suites.shipped_suite()
    if isinstance(positions, str | os.PathLike):
        questions = suites.read_suite(positions)
    elif isinstance(positions, Iterable):
        questions = suites.solved([as_instance(b, "each position", Board) for b in positions])
    else:
        raise InvalidTypeError(f"positions must be a path or boards, not {shown(positions)}")
    if not questions:
        raise InvalidValueError("there is no position with a legal move to grade by")
    if len({question.unit for question in questions}) > 1:
        raise InvalidValueError("the positions' values are in different units")
    return questions


def _moves(agent: Agent, questions: list[Question], seed: int) -> Iterator[Move | None]:
    shapes = groupby(
        enumerate(questions), lambda q: (q[1].board.rows, q[1].board.cols, q[1].board.base)
    )
    for shape, numbered in shapes:
        rules, some = Rules(*shape, start="random"), list(numbered)
        for group in [some] if is_batched(agent) else ([each] for each in some):
            game_seed = rng.game_seed(seed, group[0][0])
            with seeded_globals(rng.agent_seed(game_seed)):
                begin_game(agent, rules, game_seed)
                moves = _ask(agent, [question.board for _, question in group])
            yield from moves


def _ask(agent: Agent, boards: list[Board]) -> list[Move | None]:
    if not is_batched(agent):
        with suppress(IllegalMoveError):
            return [ask_move(agent, boards[0], boards[0].legal_moves())]
        return [None]
    cells = np.minimum([board.exponents for board in boards], 255).astype(np.uint8)
    legal = [board.legal_moves() for board in boards]
    flags = np.array([[move in each for move in MOVES] for each in legal])
    moves = ask_batch(agent, as_shown(cells, boards[0].rows, boards[0].cols), flags, forgiving=True)
    return [MOVES[m] if m in each else None for m, each in zip(moves.tolist(), legal, strict=True)]


def difficulty_of(values: Iterable[float], unit: str | None) -> str:
    top, second, *_ = *sorted(values, reverse=True), 0.0
    lead = Unit.of(unit).cost(max(top - second, 0), top, top)
    return next(name for name, least in DIFFICULTIES.items() if lead >= least)


def _marked(question: Question, move: Move | None) -> Answer:
    board, values, unit = question
    best = max(values, key=values.__getitem__)
    cost = values[best] - (min(0, *values.values()) if move is None else values[move])
    return Answer(board, move, best, cost, difficulty_of(values.values(), unit))
