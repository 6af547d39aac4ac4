"""Valuing every move of a game: all of them cheaply, then again where the grade is in doubt."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from bitboard2048._util.checks import check_callback, shown
from bitboard2048._util.files import StrPath
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.advice import ask_analysis
from bitboard2048.agents.base import Agent, ask_values, begin_game
from bitboard2048.agents.expert import ExpertAgent
from bitboard2048.agents.names import make_agent
from bitboard2048.agents.searching import AnalyzingAgent
from bitboard2048.core.board import Board, from_cells, one_line, packs
from bitboard2048.core.game import Game
from bitboard2048.core.moves import MOVES
from bitboard2048.errors import AgentError, InvalidTypeError, InvalidValueError, OutsideEndgameError
from bitboard2048.formats.games import load_game
from bitboard2048.formats.record import Record
from bitboard2048.jit.compiler import Array
from bitboard2048.review.results import THRESHOLDS, GradedTurn, Review, grade_of
from bitboard2048.search.units import Unit

# Each depth after the screening, with the most moves in a hundred that may get it, and how far a
# loss may yet move, as a share of the risk. A short game is allowed as many as one of 10,000 moves.
_SCREENING_DEPTH = 2
_DEEPER = ((3, 50, 0.3), (4, 8, 0.15), (5, 1, 0.08))
_CHUNK = 64


def review(
    game: Game | Record | StrPath,
    agent: Agent | str | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> Review:
    """Grade every move of a game, a record, or the file of a record, save or 2048verse replay.

    `agent` is one that has `values`, or its name; by default, `expert`. `progress` is called with
    the work done and the work in all. Ctrl-C returns what is known so far, marked `partial`.
    """
    check_callback(progress, "progress")
    record = _as_record(game)
    agent = (
        make_agent(agent) if isinstance(agent, str) else ExpertAgent() if agent is None else agent
    )
    if not hasattr(agent, "values"):
        raise InvalidValueError("a review needs an agent that has values(board), and this has none")
    final = record.replay()
    grader = _Grader(record, agent)
    partial = True
    with suppress(KeyboardInterrupt):
        for share in grader.work():
            if progress:
                progress(round(share * len(record.steps)), len(record.steps))
        partial = False
    turns = tuple(grader.turns())
    over = final.over and len(turns) == final.moves
    return Review(
        turns, record.score, grader.unit.label, over, partial, _whole=not grader.stopped_early
    )


def _as_record(game: object) -> Record:
    if isinstance(game, str | os.PathLike):
        return load_game(game)
    if isinstance(game, Game | Record):
        return Record.from_game(game) if isinstance(game, Game) else game
    raise InvalidTypeError(f"game must be a Game, a Record or a path, not {shown(game)}")


class _Grader:
    def __init__(self, record: Record, agent: Agent) -> None:
        self._record, self._agent = record, agent
        self._boards, game = [], Game(record.rules, record.seed, record.start)
        for move, spawn, _ in record.steps:
            self._boards.append(game.board)
            game.play(move, spawn)
        self._played = np.array([step.move for step in record.steps], np.intp)
        self._values = np.full((len(self._boards), 4), np.nan)
        self.unit, self.stopped_early = Unit.HEURISTIC, False

    def work(self) -> Iterator[float]:
        """Fill in the values, and tell now and then what share of the work is done."""
        rules, agent = self._record.rules, self._agent
        begin_game(agent, rules, self._record.seed)
        if found := ask_analysis(agent, self._record.start):
            self.unit = Unit.of(found.unit)
        at_depth = abilities(agent).at_depth
        if at_depth is None or not self.unit.is_risk:
            yield from self._ask_about_each()
            return
        screening = at_depth(_SCREENING_DEPTH)
        passes, everything = 1 + len(_DEEPER), np.arange(len(self._boards))
        yield from (share / passes for share in self._search(screening, everything))
        for done, (depth, limit, slack) in enumerate(_DEEPER, 1):
            chosen = self._in_doubt(slack)[: max(len(everything), 10_000) * limit // 100]
            yield from ((done + share) / passes for share in self._search(at_depth(depth), chosen))
        yield 1

    def _ask_about_each(self) -> Iterator[float]:
        for at, board in enumerate(self._boards):
            try:
                self._values[at] = _values_by_move(self._agent, board, self.unit)
            except OutsideEndgameError as error:  # the endgame is over, and the game goes on
                self.stopped_early = True
                warnings.warn(f"only the first {at:,} moves are graded: {error}", stacklevel=4)
                return
            yield (at + 1) / len(self._boards)

    def _search(self, agent: AnalyzingAgent, chosen: Array) -> Iterator[float]:
        begin_game(agent, self._record.rules, self._record.seed)
        for start in range(0, len(chosen), _CHUNK):
            packed = {}
            for at in chosen[start : start + _CHUNK].tolist():
                board = self._boards[at]
                board = from_cells(board.exponents, (board.rows, board.cols, 2))  # any base will do
                if packs(board):
                    packed[at] = board.bits
                else:
                    self._values[at] = _values_by_move(agent, board, self.unit)
            self._values[list(packed)] = agent.batch_values(list(packed.values()))
            yield min(1, (start + _CHUNK) / len(chosen))

    def _in_doubt(self, slack: float) -> Array:
        """The moves that a deeper search might take across a threshold, likeliest first."""
        own = self._values[np.arange(len(self._played)), self._played]
        others = np.where(np.arange(4) == self._played[:, None], np.nan, self._values)
        loss = np.fmax.reduce(others, axis=1, initial=-np.inf) - own  # under 0 for the best move
        doubt = slack * (1 - own) + 1e-9
        distance = np.abs(loss[:, None] - np.array(THRESHOLDS)).min(axis=1) / doubt
        distance[loss >= THRESHOLDS[1]] = distance[loss >= THRESHOLDS[1]].clip(max=0.5)
        order: Array = np.argsort(distance, kind="stable")[: np.count_nonzero(distance < 1)]
        return order

    def turns(self) -> Iterator[GradedTurn]:
        peak = float(np.fmax.reduce(self._values, axis=None, initial=-np.inf))
        for number, (move, values) in enumerate(zip(self._played, self._values, strict=True), 1):
            if np.isnan(values[move]):
                return  # Ctrl-C came before this one
            value = float(np.nanmax(values))
            loss = min(value - float(values[move]), sys.float_info.max)
            best = MOVES[np.nanargmax(values) if loss else move]
            grade = grade_of(self.unit.cost(loss, value, peak))
            yield GradedTurn(number, MOVES[move], best, loss, grade, value)


def _values_by_move(agent: Agent, board: Board, unit: Unit) -> list[float]:
    try:
        values = ask_values(agent, board)
        if unit is Unit.CHANCE:  # a move that is not allowed loses the endgame
            values = dict.fromkeys(board.legal_moves(), 0.0) | values
        if len(values) < len(board.legal_moves()):
            raise AgentError("the agent's values() left a legal move without a finite value")
    except AgentError as error:
        raise AgentError(f"{error}\n  board: {one_line(board)}") from error
    return [values.get(move, np.nan) for move in MOVES]
