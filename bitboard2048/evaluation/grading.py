"""Grading an agent by its answers to positions whose exact values are known."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from bitboard2048._util import notebook, waiting
from bitboard2048._util.checks import as_instance, as_uint64, check_callback, short_repr
from bitboard2048._util.files import StrPath
from bitboard2048._util.messages import plural
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.calling import (
    Agent,
)
from bitboard2048.agents.names import AgentSpec, build_agent, check_agent
from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.errors import AgentError, InvalidTypeError, InvalidValueError
from bitboard2048.evaluation import intervals, suites
from bitboard2048.evaluation.exam import Exam
from bitboard2048.evaluation.intervals import Interval
from bitboard2048.evaluation.options import checked_waiting
from bitboard2048.evaluation.players.in_flight import InFlightPlayer, check_timeout, time_limit
from bitboard2048.evaluation.suites import Question
from bitboard2048.search.units import Unit

# Each has the positions whose best move leads the next by at least this much.
DIFFICULTIES = {"easy": 0.1, "medium": 0.02, "hard": 0.0}

_WORST_SHOWN = 5
_TIE = 1e-9  # a move that costs less than this is a best move too


class Answer(NamedTuple):
    """One position's answer. An illegal one has no `move`, and costs the best move's value."""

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
    errors: int = 0  # calls that raised or timed out. A position left so has an illegal answer
    first_error: str | None = None

    @property
    def positions(self) -> int:
        """How many were answered."""
        return len(self.answers)

    @property
    def best_rate(self) -> float | None:
        """The share of answers that were a best move."""
        is_best = [answer.move is not None and answer.cost <= _TIE for answer in self.answers]
        return fmean(is_best) if is_best else None

    @property
    def mean_cost(self) -> float | None:
        """The mean cost of an answer."""
        return fmean(answer.cost for answer in self.answers) if self.answers else None

    @property
    def cost_interval(self) -> Interval | None:
        """Student's 95% interval for `mean_cost`, from 0 at the least."""
        interval = intervals.mean_interval(np.array([answer.cost for answer in self.answers]))
        return (max(interval[0], 0.0), interval[1]) if interval else None

    @property
    def illegal(self) -> int:
        """How many answers were no legal move."""
        return sum(answer.move is None for answer in self.answers)

    @property
    def by_difficulty(self) -> dict[str, "Grade"]:
        """The grade on the `easy`, the `medium` and the `hard` positions alone."""
        grades = {}
        for difficulty in DIFFICULTIES:
            if answers := tuple(a for a in self.answers if a.difficulty == difficulty):
                grades[difficulty] = Grade(self.agent, answers, self.unit)
        return grades

    @property
    def worst(self) -> tuple[Answer, ...]:
        """The five costliest answers."""
        wrong = (answer for answer in self.answers if answer.cost > _TIE)
        return tuple(sorted(wrong, key=lambda answer: -answer.cost)[:_WORST_SHOWN])

    def to_dict(self) -> dict[str, Any]:
        """Return everything in plain types, as `grade --json` prints it."""
        return {
            "agent": self.agent,
            "unit": self.unit,
            "partial": self.partial,
            **self._figures(),
            "errors": self.errors,
            "first_error": self.first_error,
            "by_difficulty": {name: part._figures() for name, part in self.by_difficulty.items()},
            "worst": [_answer_dict(answer) for answer in self.worst],
            "costs": [answer.cost for answer in self.answers],
        }

    def _figures(self) -> dict[str, Any]:
        names = ("positions", "best_rate", "mean_cost", "cost_interval", "illegal")
        return {name: getattr(self, name) for name in names}

    def _format_cost(self, cost: float | None) -> str:
        return "-" if cost is None else Unit.of(self.unit).signed(cost)[1:]

    def _table(self) -> list[list[str]]:
        rows = [["", "positions", "best move", "mean cost", "95% interval", "illegal"]]
        for name, part in ({"all": self} | self.by_difficulty).items():
            interval = " to ".join(map(self._format_cost, part.cost_interval or ())) or "-"
            rate, cost = f"{part.best_rate or 0:.1%}", self._format_cost(part.mean_cost)
            rows.append([name, f"{part.positions:,}", rate, cost, interval, f"{part.illegal:,}"])
        return rows

    def _describe(self, answer: Answer) -> str:
        move = "an illegal answer" if answer.move is None else MOVE_NAMES[answer.move]
        return f"{move} cost {self._format_cost(answer.cost)}; {MOVE_NAMES[answer.best]} is best"

    def _describe_errors(self) -> str:
        return f"{plural(self.errors, 'call')} failed. The first: {self.first_error}"

    def __repr__(self) -> str:
        positions, cost = plural(self.positions, "position"), self._format_cost(self.mean_cost)
        return f"<Grade of {self.agent}: {positions}, mean cost {cost}>"

    def _repr_html_(self) -> str:
        worst = (notebook.text(self._describe(a)) + a.board._repr_html_() for a in self.worst[:2])
        errors = notebook.text(self._describe_errors()) if self.errors else ""
        return notebook.text(self.agent) + errors + notebook.table(self._table()) + "".join(worst)


def _answer_dict(answer: Answer) -> dict[str, Any]:
    move, best = None if answer.move is None else MOVE_NAMES[answer.move], MOVE_NAMES[answer.best]
    return answer._asdict() | {"board": answer.board.to_rows(), "move": move, "best": best}


def grade(
    agent: Agent | str | AgentSpec,
    positions: StrPath | Iterable[Board] | None = None,
    *,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
    in_flight: int = 1,
    timeout: float | None = None,
    on_error: str | None = None,
) -> Grade:
    """Ask an agent for one move in each position, as if a game began there, and return its grade.

    By default these are 300 from the endgame tables. `positions` may be boards of a small grid, or
    a file: of what `analyze --each --json` printed, or with a position a line, of a small grid or
    with `x` for locked tiles. Ctrl-C returns the answers so far; an `AgentError` has them in
    `finished`. The last three arguments are as for `evaluate`, but by default an error stops it.
    """
    check_callback(progress, "progress")
    slots, timeout, on_error = checked_waiting(locals())
    source, name = check_agent(agent, timeout)
    seed, questions = as_uint64(seed, "seed"), _questions(positions)
    agent, answers, total, failure = build_agent(source), dict[int, Answer](), len(questions), None
    exam = Exam(name, [question.board for question in questions], seed, on_error or "stop")
    try:
        check_timeout([(source, agent, name)], timeout)
        if InFlightPlayer.suits(source, agent, slots, timeout):
            moves = exam.moves_in_flight(agent, slots, time_limit(source, timeout))
        else:
            moves = exam.moves(agent)
        display = waiting.display.get()(total, "positions")
        with suppress(KeyboardInterrupt), display as advance, closing(moves):
            for index, move in moves:
                answers[index] = _marked(questions[index], move)
                advance(len(answers), "")
                if progress:
                    progress(len(answers), total)
    except AgentError as error:
        failure = error
    finally:
        if close := abilities(agent).close:
            close()
    in_order = tuple(answers[index] for index in sorted(answers))
    is_partial = len(answers) < total
    result = Grade(name, in_order, questions[0].unit, is_partial, exam.errors, exam.first_error)
    if failure:
        failure.finished = (result,)
        raise failure
    return result


def _questions(positions: StrPath | Iterable[Board] | None) -> list[Question]:
    if positions is None:
        return suites.shipped_suite()
    if isinstance(positions, str | os.PathLike):
        questions = suites.read_suite(positions)
    elif isinstance(positions, Iterable):
        questions = suites.solved([as_instance(b, "each position", Board) for b in positions])
    else:
        raise InvalidTypeError(f"positions must be a path or boards, not {short_repr(positions)}")
    if not questions:
        raise InvalidValueError("there is no position with a legal move to grade by")
    if len({question.unit for question in questions}) > 1:
        raise InvalidValueError("the positions' values are in different units")
    return questions


def difficulty_of(values: Iterable[float], unit: str | None) -> str:
    """Return the name in `DIFFICULTIES` of a position whose moves have these values."""
    best, second, *_ = *sorted(values, reverse=True), 0.0
    lead = Unit.of(unit).cost(max(best - second, 0), best, best)
    return next(name for name, least in DIFFICULTIES.items() if lead >= least)


def _marked(question: Question, move: Move | None) -> Answer:
    board, values, unit = question
    best = max(values, key=values.__getitem__)
    cost = values[best] - (min(0, *values.values()) if move is None else values[move])
    return Answer(board, move, best, cost, difficulty_of(values.values(), unit))
