"""Reviewing a game from start to finish: choose its judges, value its moves, and grade them."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bitboard2048._util.checks import as_int, check_callback, short_repr
from bitboard2048._util.files import StrPath
from bitboard2048._util.messages import Message, plural
from bitboard2048.agents.calling import Agent
from bitboard2048.agents.names import AgentSpec, advising_agent, perfect_player
from bitboard2048.agents.registry import DEEP_ADVISER
from bitboard2048.agents.verdicts import Verdict
from bitboard2048.core.game import Game
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import PACKED_SHAPE, shape_of
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.formats.games import ChooseMove, load_game
from bitboard2048.formats.record import Record, verify_record
from bitboard2048.review.account import make_ledger, settle
from bitboard2048.review.choosing import choose_judge, default_judge, move_chooser
from bitboard2048.review.endgames import (
    Stretch,
    split_by_formation,
    split_by_tile,
    stretch_to_goal,
)
from bitboard2048.review.grades import GradedTurn, accuracy_of, grade_turn
from bitboard2048.review.judges import AgentJudge, Judge, LookingJudge, TableJudge
from bitboard2048.review.lesson import find_lesson
from bitboard2048.review.reasons import Reason, explain
from bitboard2048.review.refining import crowded_runs, look_through
from bitboard2048.review.results import Review
from bitboard2048.review.solutions import describe_solution, large_solution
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
    the chance of that tile. With neither, `deep` judges the 4x4 endgames of five or more large
    tiles, which takes tens of seconds for each; `agent="expert"` goes without.

    `progress` is called with the work done and the work in all. Ctrl-C returns what is known so
    far, marked `partial`.
    """
    check_callback(progress, "progress")
    spec = AgentSpec.parse(agent) if isinstance(agent, str) else agent
    goal = None if goal is None else as_int(goal, "goal", 2)
    judge_options = agent_and_goal(spec, formation, goal)
    record = _as_record(game, move_chooser(*judge_options))
    graded = GradedGame(record, spec, formation, goal, progress)
    graded.refine()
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

    The `record` must be a verified one. The other arguments are those of `review`, which also calls
    `refine`.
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
        self._valuation = valuation = Valuation(record)
        self.boards, self.scores = valuation.boards, valuation.scores
        self.review = Review((), record.score, None, over=False, partial=True)
        self._judge: AgentJudge | None = None
        self._table: TableJudge | None = None
        self._verdicts: list[Verdict] = []  # one for each turn
        self._stretches: list[Stretch] = []
        self._peak = 1.0
        self._crowded_runs: list[range] = []  # that `refine` has still to look at
        may_refine = agent is None and formation is None
        agent, self._goal = agent_and_goal(agent, formation, goal)
        try:
            with using_cores():
                if formation is not None:
                    self._table = TableJudge(as_formation(formation), goal, record.rules)
                self._judge = judge = self._choose_judge(agent)
                for moves in valuation.run(judge):
                    if progress:
                        progress(moves, len(record.steps))
                self.review = self._build_review(judge, partial=False)
        except KeyboardInterrupt:
            if self._judge:
                self.review = self._build_review(self._judge, partial=True)
            return
        if may_refine and shape_of(record.rules) == PACKED_SHAPE and judge.goal_at(record.start):
            self._crowded_runs = crowded_runs(self.boards, self.review.turns)

    @property
    def endgames_to_refine(self) -> int:
        """How many crowded endgames `refine` has still to look at."""
        return len(self._crowded_runs)

    def refine(self) -> None:
        """Have `deep` judge the crowded endgames. `review` is replaced as each one is done.

        Another thread may read the game meanwhile. Ctrl-C keeps what is done, marked `partial`.
        """
        if not self._crowded_runs:
            return
        record, quick_turns = self.record, self.review.turns
        try:
            with using_cores():
                spec, board = advising_agent(DEEP_ADVISER), self.boards[self._crowded_runs[0].start]
                deep = choose_judge(spec, None, record.rules, record.seed, board)
                assert isinstance(deep, LookingJudge)
                while self._crowded_runs:
                    run = self._crowded_runs[0]
                    indices = list(look_through(deep, run, self.boards, quick_turns))
                    self.review = self._regraded_by_look(deep, indices)
                    del self._crowded_runs[0]
        except KeyboardInterrupt:
            self.review = replace(self.review, partial=True)

    def judge_of(self, turn: GradedTurn) -> Judge:
        """Return the judge that gives the verdict on one of the review's turns."""
        judge = self._table if turn.number in self.review._table_moves else self._judge
        assert judge
        return judge

    def regrade(self, number: int, move: Move) -> GradedTurn:
        """Return the grade that any legal move would have got in place of the one numbered so."""
        return grade_turn(number, move, self._verdicts[number - 1], self._peak)

    def reason(self, turn: GradedTurn) -> Reason:
        """Return why one of the review's turns was worse than the best move."""
        return explain(self.judge_of(turn), self.record.rules, self.boards[turn.number - 1], turn)

    def _choose_judge(self, agent: AnyAgent) -> AgentJudge:
        rules, goal = self.record.rules, self._goal
        judge = choose_judge(agent, goal, rules, self.record.seed, self.record.start)
        if goal and judge.goal != goal:
            if agent is None and large_solution(None, goal, rules):
                template = "{goal} needs this grid's solution, which is large: give {agent:exact}"
                raise InvalidValueError(Message(template))
            raise InvalidValueError(Message("{goal} needs a {formation}, or a small grid"))
        self.by_default_judge = not goal and agent in (None, default_judge(rules))
        return judge

    def _build_review(self, judge: Judge, partial: bool) -> Review:
        review, stretches = self._graded_by_agent(judge, partial), []
        if self._table and not partial:
            if stretches := list(split_by_formation(self._table, self.boards, review.turns)):
                review = self._regraded_by_table(review, self._table, stretches)
                judge = self._table
            else:
                self.warnings.append(f"no position of this game is in {self._table.name}")
        if not stretches:
            review, stretches = self._split(review, judge)
        self._stretches = stretches
        accuracy = accuracy_of(
            review.turns, self._verdicts[: review.moves], self._peak, review.over
        )
        return self._summed_up(replace(review, accuracy=accuracy), judge)

    def _graded_by_agent(self, judge: Judge, partial: bool) -> Review:
        """Return the review of all the moves that have values, as yet without endgames."""
        valuation = self._valuation
        moves, rows = valuation.valued_moves, valuation.values.tolist()
        if valuation.stop_reason:
            graded = plural(moves, "move")
            self.warnings.append(f"the grading stops after {graded}: {valuation.stop_reason}")
        self._peak = float(np.fmax.reduce(valuation.values, axis=None, initial=-np.inf))
        self._verdicts = list(map(judge.verdict_from, self.boards[:moves], rows))
        for index in (number - 1 for number in self.record.hinted if number <= moves):
            self._overrule(index, self._verdicts[index], judge, valuation.played[index])
        return Review(
            turns=tuple(map(self.regrade, range(1, moves + 1), valuation.played)),
            score=self.record.score,
            unit=judge.unit.label,
            over=moves == len(self.record.steps) and not self.boards[-1].legal_moves(),
            partial=partial,
            judge=judge.name,
            _stops_early=bool(valuation.stop_reason),
            _judge_is_rough=judge.is_rough,
            _caption=judge.caption,
            _agent_unit=judge.unit,
        )

    def _split(self, review: Review, judge: Judge) -> tuple[Review, list[Stretch]]:
        """Return the endgames, and the review cut short if the goal that was asked for is made."""
        if not (judge.goal and review.turns):
            return review, list(split_by_tile(self.record.rules, self.boards, review.moves))
        stretch = stretch_to_goal(judge, judge.goal, self.boards, review.turns, review._stops_early)
        end = stretch.moves.stop
        if self._goal and end < review.moves:  # once the goal is made, any move is as good
            review = replace(review, turns=review.turns[:end], over=False, _stops_early=True)
        return review, [stretch]

    def _regraded_by_table(
        self, review: Review, table: TableJudge, stretches: list[Stretch]
    ) -> Review:
        """Return the review with the table's grades in place of the agent's."""
        turns, indices = list(review.turns), [i for stretch in stretches for i in stretch.moves]
        boards = [self.boards[index] for index in indices]
        for index, board, row in zip(indices, boards, table.values(boards).tolist(), strict=True):
            self._overrule(index, table.verdict_from(board, row), table)
            turns[index] = self.regrade(index + 1, turns[index].played)
        elsewhere = f", and elsewhere {review.judge}" if len(indices) < len(turns) else ""
        return replace(
            review,
            turns=tuple(turns),
            unit=table.unit.label,
            judge=table.name + elsewhere,
            _caption=review._caption if elsewhere else table.caption,
            _table_moves=frozenset(index + 1 for index in indices),
        )

    def _regraded_by_look(self, deep: LookingJudge, indices: list[int]) -> Review:
        """Return the review with the grades and the chances of the boards that `deep` looked at."""
        assert self._judge
        review, boards, played = self.review, self.boards, self._valuation.played
        moves = [index for index in indices if index < review.moves]
        if not moves:
            return review
        turns = list(review.turns)
        for index in moves:
            if index + 1 not in review._deep_moves:
                usual_hint = self._verdicts[index].advised  # which `analyze` gives, unrecorded
                self._overrule(index, deep.verdict(boards[index]), self._judge, usual_hint)
                turns[index] = self.regrade(index + 1, played[index])
        if deep.was_in_look(boards[-1]):
            self._judge.overrule(deep.verdict(boards[-1]))
        refined = replace(
            review,
            turns=tuple(turns),
            judge=f"{self._judge.name}, and {deep.name} in crowded endgames",
            _deep_moves=review._deep_moves | {index + 1 for index in moves},
        )
        return self._summed_up(refined, self._judge)

    def _overrule(self, index: int, verdict: Verdict, judge: Judge, *hinted: Move) -> None:
        """Replace the verdict on a move. It keeps the moves that were hinted, and gains these."""
        verdict = replace(verdict, hinted=self._verdicts[index].hinted.union(hinted))
        self._verdicts[index] = verdict
        judge.overrule(verdict)

    def _summed_up(self, review: Review, judge: Judge) -> Review:
        """Return the review with what follows from its turns: the accounts and the lesson."""
        luck: list[float | None] = [None] * review.moves
        endgames, boards, turns = [], self.boards, review.turns
        for stretch in self._stretches:
            ledger = None if review.partial else make_ledger(stretch, judge, boards, turns)
            endgames.append(settle(stretch, ledger))
            if ledger:
                luck[stretch.moves.start : stretch.moves.stop] = ledger.luck_of_tiles()
        review = replace(review, endgames=tuple(endgames), luck=tuple(luck))
        fatal = review.fatal.number if review.fatal else None
        values, hinted = self._valuation.values, self.record.hinted
        lesson = find_lesson(boards, turns, values, review._unit, fatal, hinted)
        return replace(review, _lesson=lesson)
