"""Valuing every move of a game: all of them cheaply, then again where the grade is in doubt."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

import numpy as np

from bitboard2048._util.checks import as_int, check_callback, shown
from bitboard2048._util.files import StrPath
from bitboard2048._util.messages import Message
from bitboard2048.agents.calling import Agent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.game import Game
from bitboard2048.errors import InvalidTypeError, InvalidValueError, OutsideEndgameError
from bitboard2048.formats.games import load_game
from bitboard2048.formats.record import Record, verified
from bitboard2048.jit.compiler import Array
from bitboard2048.review import endgames
from bitboard2048.review.judges import Judge, TableJudge, choose_judge
from bitboard2048.review.reasons import Reason, explain
from bitboard2048.review.results import THRESHOLDS, GradedEndgame, GradedTurn, Review, graded_turn
from bitboard2048.search.threads import using_cores
from bitboard2048.search.units import Unit
from bitboard2048.solver.endgames.formation import Formation, as_formation

# Each depth after the screening, with the most moves in a hundred that may get it, and how far a
# loss may yet move, as a share of the risk. A short game is allowed as many as one of 10,000 moves.
_SCREENING_DEPTH = 2
_DEEPER = ((3, 50, 0.3), (4, 8, 0.15), (5, 1, 0.08))
# A slim mistake is under this share of its risk, and often vanishes at this depth. The last figure
# is the most moves in a thousand that may get it.
_SLIM_SHARE, _SLIM_DEPTH, _SLIM_LIMIT = 0.3, 7, 1
_CHUNK = 64
_NO_RISK = 1e-5  # from one such position to another, luck is not worth the search


def review(
    game: Game | Record | StrPath,
    agent: Agent | str | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
    formation: Formation | str | None = None,
    goal: int | None = None,
) -> Review:
    """Grade every move of a game, a record, or the file of a record, save or 2048verse replay.

    `agent` is one that has `values`, or its name. By default it is `exact` on a grid that has up to
    nine cells or has been solved, and elsewhere `expert`. The table of a `formation` grades the
    endgames that were played in it for `goal`. On a small grid, `goal` alone grades by its chance.

    `progress` is called with the work done and the work in all. Ctrl-C returns what is known so
    far, marked `partial`.
    """
    check_callback(progress, "progress")
    chosen = AgentSpec.parse(agent) if isinstance(agent, str) else agent
    return GradedGame(_as_record(game), chosen, formation, goal, progress).review


def _as_record(game: object) -> Record:
    if isinstance(game, str | os.PathLike):
        return load_game(game)
    if isinstance(game, Game | Record):
        return Record.from_game(game) if isinstance(game, Game) else game
    raise InvalidTypeError(f"game must be a Game, a Record or a path, not {shown(game)}")


class GradedGame:
    """A `review` with its boards and its judges, so that it can go on to say why."""

    def __init__(
        self,
        record: Record,
        agent: Agent | AgentSpec | None = None,
        formation: Formation | str | None = None,
        goal: int | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        verified(record)
        self.record, game, steps = (
            record,
            Game(record.rules, record.seed, record.start),
            record.steps,
        )
        self.boards, self.scores = [game.board], [0]  # before each move, and at the end
        for move, spawn, _ in steps:
            game.play(move, spawn)
            self.boards.append(game.board)
            self.scores.append(game.score)
        self.reason = cache(self._reason)
        self._played = np.array([step.move for step in steps], np.intp)
        self._values, self._luck = np.full((len(steps) + 1, 4), np.nan), np.zeros(len(steps))
        self.is_usual = self._ends_at_goal = False  # the first: whether no judge was asked for
        self._judge: Judge | None = None
        self._table: TableJudge | None = None
        self._whole, partial, goal = True, True, None if goal is None else as_int(goal, "goal", 2)
        with suppress(KeyboardInterrupt), using_cores():
            if formation is not None:
                self._table, goal = TableJudge(as_formation(formation), goal, record.rules), None
                agent = None if agent == AgentSpec("exact", {}) else agent  # that is the table
            self.is_usual, self._ends_at_goal = agent is None and not goal, bool(goal)
            self._judge = choose_judge(agent, goal, record.rules, record.seed, record.start)
            if goal and self._judge.goal != goal:
                raise InvalidValueError(Message("{goal} needs a {formation}, or a small grid"))
            for share in self._work(self._judge):
                if progress:
                    progress(round(share * len(steps)), len(steps))
            partial = False
        self.review = self._review(game.over, partial)

    def judge_of(self, turn: GradedTurn) -> Judge:
        judge = self._table if turn.number in self.review._by_table else self._judge
        assert judge
        return judge

    def _reason(self, turn: GradedTurn) -> Reason:
        return explain(self.judge_of(turn), self.record.rules, self.boards[turn.number - 1], turn)

    def _work(self, judge: Judge) -> Iterator[float]:
        """Fill in the values and the luck, and tell now and then what share is done."""
        everything = np.arange(len(self._played))
        if not judge.deepens:
            yield from self._ask_about_each(judge)
            self._luck = self._surprises(self._values, judge.unit)
            return
        passes, hundreds = 3 + len(_DEEPER), max(len(everything) // 100, 100)
        yield from (s / passes for s in self._search(judge, _SCREENING_DEPTH, everything))
        for done, (depth, limit, slack) in enumerate(_DEEPER, 1):
            chosen = self._in_doubt(slack)[: hundreds * limit]
            yield from ((done + share) / passes for share in self._search(judge, depth, chosen))
        if len(self.boards[0].exponents) <= 16:  # a larger grid takes too long
            slim = self._slim_mistakes()[: hundreds * _SLIM_LIMIT // 10]
            yield from ((passes - 2 + s) / passes for s in self._search(judge, _SLIM_DEPTH, slim))
        yield from ((passes - 1 + share) / passes for share in self._compare_tiles(judge))
        yield 1

    def _ask_about_each(self, judge: Judge) -> Iterator[float]:
        moves = len(self._played)
        for at in range(moves + (judge.unit is not Unit.HEURISTIC)):  # the end is for the luck
            try:
                self._values[at] = judge.values([self.boards[at]], 0)[0]
            except OutsideEndgameError as error:  # the endgame is over, and the game goes on
                if at < moves:
                    self._whole = False
                    warnings.warn(f"only the first {at:,} moves are graded: {error}", stacklevel=5)
                return
            yield min(1, (at + 1) / max(moves, 1))

    def _search(self, judge: Judge, depth: int, chosen: Array) -> Iterator[float]:
        for start in range(0, len(chosen), _CHUNK):
            some = chosen[start : start + _CHUNK].tolist()
            self._values[some] = judge.values([self.boards[at] for at in some], depth)
            yield min(1, (start + _CHUNK) / len(chosen))

    def _in_doubt(self, slack: float) -> Array:
        """The moves that a deeper search might take across a threshold, likeliest first."""
        loss, risk = self._losses_and_risks()
        doubt = slack * risk + 1e-9
        distance = np.abs(loss[:, None] - np.array(THRESHOLDS)).min(axis=1) / doubt
        distance[loss >= THRESHOLDS[1]] = distance[loss >= THRESHOLDS[1]].clip(max=0.5)
        order: Array = np.argsort(distance, kind="stable")[: np.count_nonzero(distance < 1)]
        return order

    def _slim_mistakes(self) -> Array:
        """The slimmest first."""
        loss, risk = self._losses_and_risks()
        slim = np.flatnonzero((loss.round(3) >= THRESHOLDS[1]) & (loss < _SLIM_SHARE * risk))
        order: Array = slim[np.argsort(loss[slim] / risk[slim], kind="stable")]
        return order

    def _losses_and_risks(self) -> tuple[Array, Array]:
        """Of the moves played. The best move's loss is under 0."""
        own = self._own(self._values)
        others = np.where(np.arange(4) == self._played[:, None], np.nan, self._values[:-1])
        return np.fmax.reduce(others, axis=1, initial=-np.inf) - own, 1 - own

    def _own(self, values: Array) -> Array:
        own: Array = values[np.arange(len(self._played)), self._played]
        return own

    def _surprises(self, values: Array, unit: Unit) -> Array:
        """Luck: what each move came to be worth once its tile was known, less what it was worth."""
        if unit is Unit.HEURISTIC:
            return np.full(len(self._played), np.nan)
        later = np.fmax.reduce(values[1:], axis=1)
        if not self.boards[-1].legal_moves():
            later[-1:] = np.nan_to_num(later[-1:])
        gains = np.diff(np.array(self.scores, float)) if unit is Unit.POINTS else 0
        luck: Array = np.nan_to_num(later + gains - self._own(values))
        return luck

    def _compare_tiles(self, judge: Judge) -> Iterator[float]:
        """Luck, where values are of many depths: the tile that came beside all that might have."""
        chosen = np.flatnonzero(1 - self._own(self._values) > _NO_RISK).tolist()
        big_spawn = self.record.rules.big_spawn
        for start in range(0, len(chosen), 8 * _CHUNK):
            owners, boards, weights = [], [], []
            for at in chosen[start : start + 8 * _CHUNK]:
                after, _ = self.boards[at].slide(self.record.steps[at].move)
                for board, chance in [(self.boards[at + 1], -1.0), *after.spawns(big_spawn)]:
                    owners.append(at)
                    boards.append(board)
                    weights.append(-chance)
            np.add.at(self._luck, owners, np.array(weights) * judge.best_values(boards, 1))
            yield start / len(chosen)

    def _review(self, over: bool, partial: bool) -> Review:
        judge, table, found = self._judge, self._table, list[GradedEndgame]()
        unit, name = (judge.unit, judge.name) if judge else (Unit.HEURISTIC, "")
        moves = int(np.isnan(np.append(self._own(self._values), np.nan)).argmax())
        peak = float(np.fmax.reduce(self._values, axis=None, initial=-np.inf))
        steps, rows = self.record.steps[:moves], self._values.tolist()
        turns = [
            graded_turn(at + 1, step.move, rows[at], unit, peak) for at, step in enumerate(steps)
        ]
        by_table: set[int] = set()
        if table and not partial:
            stretches = list(endgames.in_formation(table, self.boards, turns))
            self._regrade(table, stretches, turns)
            by_table = {at + 1 for each in stretches for at in each.moves}
            found = [each.graded(table, self.boards, turns, self._luck) for each in stretches]
            if by_table:
                name = table.name + f", and elsewhere {name}" * (len(by_table) < moves)
            else:
                warnings.warn(f"no position of this game is in {table.name}", stacklevel=4)
        if judge and not by_table:
            stretches = list(endgames.by_tile(judge, self.boards, turns, not self._whole))
            if self._ends_at_goal and stretches and stretches[0].moves.stop < moves:
                moves, self._whole = stretches[0].moves.stop, False  # any later move is as good
                del turns[moves:]
            found = [each.graded(judge, self.boards, turns, self._luck) for each in stretches]
        return Review(
            tuple(turns),
            self.record.score,
            (Unit.CHANCE if by_table else unit).label,
            over and moves == len(self._played),
            partial,
            judge=name,
            endgames=tuple(found),
            luck=tuple(each if each == each else None for each in self._luck[:moves].tolist()),
            _whole=self._whole,
            _by_table=frozenset(by_table),
            _agent_unit=unit,
        )

    def _regrade(
        self, table: TableJudge, stretches: list[endgames.Stretch], turns: list[GradedTurn]
    ) -> None:
        for stretch in stretches:
            first, end = stretch.moves.start, stretch.moves.stop
            exact = np.full_like(self._values, np.nan)
            exact[first : end + 1] = table.values(self.boards[first : end + 1], 0)
            exact[end] = stretch.made if stretch.made or end < len(turns) else exact[end]
            self._luck[first:end] = self._surprises(exact, table.unit)[first:end]
            for at in stretch.moves:
                turns[at] = graded_turn(at + 1, turns[at].played, exact[at].tolist(), table.unit, 1)
