"""Reviewing a game from start to finish: choose its judges, value its moves, and grade them."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bitboard2048._util.checks import as_int, check_callback, short_repr
from bitboard2048._util.files import StrPath
from bitboard2048._util.messages import Message, plural
from bitboard2048.agents.calling import Agent
from bitboard2048.agents.names import AgentSpec, perfect_player
from bitboard2048.core.game import Game
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.formats.games import ChooseMove, load_game
from bitboard2048.formats.record import Record, verify_record
from bitboard2048.review.endgames import (
    Stretch,
    split_by_formation,
    split_by_tile,
    stretch_to_goal,
)
from bitboard2048.review.grades import GradedTurn, finite, grade_turn
from bitboard2048.review.judges import (
    Judge,
    TableJudge,
    choose_judge,
    default_judge,
    describe_solution,
    large_solution,
    move_chooser,
)
from bitboard2048.review.reasons import Reason, explain
from bitboard2048.review.results import GradedEndgame, Review
from bitboard2048.review.valuation import Valuation
from bitboard2048.search.threads import using_cores
from bitboard2048.solver.endgames.formation import Formation, as_formation

AnyAgent = Agent | AgentSpec | None


def review(
    game: Game | Record | StrPath,
    agent: Agent | str | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
    formation: Formation | str | None = None,
    goal: int | None = None,
) -> Review:
    """Grade every move of a `Game`, a `Record`, or the file of a record, save, replay or log.

    `agent` is one that has `values`, or its name. By default it is `exact` on a grid that has been
    solved or whose solution is under 100 MB, and elsewhere `expert`. The table of a `formation`
    grades the endgames that were played in it for `goal`. On a small grid, `goal` alone grades by
    the chance of that tile.

    `progress` is called with the work done and the work in all. Ctrl-C returns what is known so
    far, marked `partial`.
    """
    check_callback(progress, "progress")
    spec = AgentSpec.parse(agent) if isinstance(agent, str) else agent
    goal = None if goal is None else as_int(goal, "goal", 2)
    judge_options = agent_and_goal(spec, formation, goal)
    record = _as_record(game, move_chooser(*judge_options))
    graded = GradedGame(record, spec, formation, goal, progress)
    if spec is None and (cost := large_solution(*judge_options, record.rules)):
        advice = "" if cost.obstacle else f' For that judge, give agent="{perfect_player()}".'
        graded.warnings.append(describe_solution(cost, record.rules) + advice)
    for warning in graded.warnings:
        warnings.warn(warning, stacklevel=2)
    return graded.review


def _as_record(game: object, choose_move: ChooseMove) -> Record:
    if isinstance(game, str | os.PathLike):
        return load_game(game, choose_move)
    if isinstance(game, Game):
        return Record.from_game(game)
    if isinstance(game, Record):
        verify_record(game)
        return game
    raise InvalidTypeError(f"game must be a Game, a Record or a path, not {short_repr(game)}")


def agent_and_goal(
    agent: AnyAgent, formation: Formation | str | None, goal: int | None
) -> tuple[AnyAgent, int | None]:
    """Return the agent and the goal for the moves that no formation's table grades.

    With a formation, the goal is the table's, and the perfect player is the table itself.
    """
    if formation is None:
        return agent, goal
    return None if agent == perfect_player() else agent, None


class GradedGame:
    """A game's `review`, kept with its boards and judges so that it can go on to explain moves.

    The `record` must be a verified one. The other arguments are those of `review`.
    """

    def __init__(
        self,
        record: Record,
        agent: AnyAgent = None,
        formation: Formation | str | None = None,
        goal: int | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.record = record
        self.warnings: list[str] = []  # for the caller to pass on
        self.by_default_judge = False  # whether the agent and goal were as they are by default
        self._valuation = Valuation(record)
        self.boards, self.scores = self._valuation.boards, self._valuation.scores
        self._judge: Judge | None = None
        self._table: TableJudge | None = None
        agent, self._goal = agent_and_goal(agent, formation, goal)
        partial = True
        with suppress(KeyboardInterrupt), using_cores():
            if formation is not None:
                self._table = TableJudge(as_formation(formation), goal, record.rules)
            self._judge = self._choose_judge(agent)
            for share in self._valuation.run(self._judge):
                if progress:
                    progress(round(share * len(record.steps)), len(record.steps))
            partial = False
        self.review = self._build_review(partial)

    def judge_of(self, turn: GradedTurn) -> Judge:
        """Return the judge that graded one of the review's turns."""
        judge = self._table if turn.number in self.review._table_moves else self._judge
        assert judge
        return judge

    def reason(self, turn: GradedTurn) -> Reason:
        """Return why one of the review's turns was worse than the best move."""
        return explain(self.judge_of(turn), self.record.rules, self.boards[turn.number - 1], turn)

    def _choose_judge(self, agent: AnyAgent) -> Judge:
        rules, goal = self.record.rules, self._goal
        judge = choose_judge(agent, goal, rules, self.record.seed, self.record.start)
        if goal and judge.goal != goal:
            if agent is None and large_solution(None, goal, rules):
                template = "{goal} needs this grid's solution, which is large: give {agent:exact}"
                raise InvalidValueError(Message(template))
            raise InvalidValueError(Message("{goal} needs a {formation}, or a small grid"))
        self.by_default_judge = not goal and agent in (None, default_judge(rules))
        return judge

    def _build_review(self, partial: bool) -> Review:
        if self._judge is None:  # Ctrl-C came before it was ready
            return Review((), self.record.score, None, over=False, partial=True)
        review = self._graded_by_agent(self._judge, partial)
        if self._table and not partial:
            stretches = list(split_by_formation(self._table, self.boards, review.turns))
            if stretches:
                return self._regraded_by_table(review, self._table, stretches)
            self.warnings.append(f"no position of this game is in {self._table.name}")
        return self._with_endgames(review, self._judge)

    def _graded_by_agent(self, judge: Judge, partial: bool) -> Review:
        """Return the review of all the moves that have values, as yet without endgames."""
        valuation = self._valuation
        moves, rows = valuation.valued_moves, valuation.values.tolist()
        if valuation.stop_reason:
            graded = plural(moves, "move")
            self.warnings.append(f"the grading stops after {graded}: {valuation.stop_reason}")
        peak = float(np.fmax.reduce(valuation.values, axis=None, initial=-np.inf))
        return Review(
            turns=tuple(
                grade_turn(index + 1, step.move, rows[index], judge.unit, peak)
                for index, step in enumerate(self.record.steps[:moves])
            ),
            score=self.record.score,
            unit=judge.unit.label,
            over=moves == len(self.record.steps) and not self.boards[-1].legal_moves(),
            partial=partial,
            judge=judge.name,
            luck=self._known_luck(moves),
            _stops_early=bool(valuation.stop_reason),
            _judge_is_rough=judge.is_rough,
            _caption=judge.caption,
            _agent_unit=judge.unit,
        )

    def _with_endgames(self, review: Review, judge: Judge) -> Review:
        if not (judge.goal and review.turns):
            stretches = list(split_by_tile(self.boards, review.moves))
        else:
            turns, is_decided = review.turns, review._stops_early
            stretches = [stretch_to_goal(judge, judge.goal, self.boards, turns, is_decided)]
            end = stretches[0].moves.stop
            if self._goal and end < review.moves:  # once the goal is made, any move is as good
                luck = review.luck[:end]
                review = replace(
                    review, turns=turns[:end], luck=luck, over=False, _stops_early=True
                )
        return replace(review, endgames=self._grade_endgames(stretches, judge, review.turns))

    def _regraded_by_table(
        self, review: Review, table: TableJudge, stretches: list[Stretch]
    ) -> Review:
        """Return the review with the table's grades, luck and endgames in place of the agent's."""
        turns = list(review.turns)
        for stretch in stretches:
            first, end = stretch.moves.start, stretch.moves.stop
            exact = np.full_like(self._valuation.values, np.nan)
            exact[first : end + 1] = table.values(self.boards[first : end + 1])
            if stretch.made or end < len(turns):  # it is decided, so its last chance is 1 or 0
                exact[end] = float(stretch.made)
            luck = self._valuation.luck_from(exact, table.unit)
            self._valuation.luck[first:end] = luck[first:end]
            for index in stretch.moves:
                values = exact[index].tolist()
                turns[index] = grade_turn(index + 1, turns[index].played, values, table.unit, 1)
        table_moves = frozenset(index + 1 for stretch in stretches for index in stretch.moves)
        elsewhere = f", and elsewhere {review.judge}" if len(table_moves) < len(turns) else ""
        return replace(
            review,
            turns=tuple(turns),
            luck=self._known_luck(len(turns)),
            unit=table.unit.label,
            judge=table.name + elsewhere,
            endgames=self._grade_endgames(stretches, table, turns),
            _caption=review._caption if elsewhere else table.caption,
            _table_moves=table_moves,
        )

    def _grade_endgames(
        self, stretches: list[Stretch], judge: Judge, turns: Sequence[GradedTurn]
    ) -> tuple[GradedEndgame, ...]:
        endgames = []
        for goal, moves, made in stretches:
            first, end = moves.start, moves.stop
            chance = judge.chance(self.boards[first], goal)
            cost = finite(sum(turn.loss for turn in turns[first:end]))
            luck = _unless_nan(float(self._valuation.luck[first:end].sum()))
            endgames.append(GradedEndgame(goal, first + 1, end, made, chance, cost, luck))
        return tuple(endgames)

    def _known_luck(self, moves: int) -> tuple[float | None, ...]:
        return tuple(map(_unless_nan, self._valuation.luck[:moves].tolist()))


def _unless_nan(number: float) -> float | None:
    return None if math.isnan(number) else number
