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
from bitboard2048._util import notebook, waiting
from bitboard2048._util.checks import as_instance, as_uint64, check_callback, short_repr
from bitboard2048._util.files import StrPath
from bitboard2048._util.messages import plural
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.calling import (
    Agent,
    ask_about_boards,
    ask_move,
    begin_game,
    is_batched,
    move_or_none,
)
from bitboard2048.agents.names import AgentSpec, build_agent, check_agent
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError, IllegalMoveError, InvalidTypeError, InvalidValueError
from bitboard2048.evaluation import intervals, suites
from bitboard2048.evaluation.intervals import Interval
from bitboard2048.evaluation.players.plain import seeded_globals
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

    def __repr__(self) -> str:
        positions, cost = plural(self.positions, "position"), self._format_cost(self.mean_cost)
        return f"<Grade of {self.agent}: {positions}, mean cost {cost}>"

    def _repr_html_(self) -> str:
        worst = (notebook.text(self._describe(a)) + a.board._repr_html_() for a in self.worst[:2])
        return notebook.text(self.agent) + notebook.table(self._table()) + "".join(worst)


def _answer_dict(answer: Answer) -> dict[str, Any]:
    move, best = None if answer.move is None else MOVE_NAMES[answer.move], MOVE_NAMES[answer.best]
    return answer._asdict() | {"board": answer.board.to_rows(), "move": move, "best": best}


def grade(
    agent: Agent | str | AgentSpec,
    positions: StrPath | Iterable[Board] | None = None,
    *,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Grade:
    """Ask an agent for one move in each position, as if a game began there, and return its grade.

    By default these are 300 from the endgame tables. `positions` may be boards of a small grid, or
    a file: of what `analyze --each --json` printed, or with a position a line, of a small grid or
    with `x` for locked tiles. Ctrl-C returns the answers so far; an `AgentError` has them in
    `finished`.
    """
    check_callback(progress, "progress")
    source, name = check_agent(agent)
    seed, questions = as_uint64(seed, "seed"), _questions(positions)
    agent, answers, total, failure = build_agent(source), list[Answer](), len(questions), None
    try:
        with suppress(KeyboardInterrupt), waiting.display.get()(total, "positions") as advance:
            for question, move in zip(questions, _moves(agent, questions, seed), strict=True):
                answers.append(_marked(question, move))
                advance(len(answers), "")
                if progress:
                    progress(len(answers), total)
    except AgentError as error:
        place = f"position {len(answers) + 1}, {one_line(questions[len(answers)].board)}"
        failure = AgentError(f"{name} failed at {place}: {error}")
        failure.__cause__ = error.__cause__
    finally:
        if close := abilities(agent).close:
            close()
    result = Grade(name, tuple(answers), questions[0].unit, len(answers) < total)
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


def _moves(agent: Agent, questions: list[Question], seed: int) -> Iterator[Move | None]:
    """Yield each answer, or None for an illegal one. A batched agent gets each size at once."""
    asked, all_boards = 0, (question.board for question in questions)
    for shape, same_shape in groupby(all_boards, lambda b: (b.rows, b.cols, b.base)):
        group = list(same_shape)
        for boards in [group] if is_batched(agent) else [[board] for board in group]:
            game_seed = rng.game_seed(seed, asked)
            with seeded_globals(game_seed):
                begin_game(agent, Rules(*shape, start="random"), game_seed)
                moves = _ask(agent, boards)
            asked += len(boards)
            yield from moves


def _ask(agent: Agent, boards: list[Board]) -> list[Move | None]:
    try:
        if not is_batched(agent):
            return [ask_move(agent, boards[0], boards[0].legal_moves())]
        moves = map(move_or_none, ask_about_boards(agent, boards))
    except IllegalMoveError:
        return [None] * len(boards)
    pairs = zip(moves, boards, strict=True)
    return [move if move in board.legal_moves() else None for move, board in pairs]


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
