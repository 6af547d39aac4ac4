"""The strongest player that needs no preparation."""

import math
import os
from dataclasses import replace
from functools import partial

from bitboard2048._util.checks import as_float, as_int, shown
from bitboard2048._util.files import StrPath
from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import Abilities
from bitboard2048.agents.searching import SearchingAgent
from bitboard2048.core.board import Board, next_goal
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import PACKED_SHAPE, Rules
from bitboard2048.core.tiles import exponent_of, makes
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.grids import FULL, Size, check_grid
from bitboard2048.networks.crosses import CrossEvaluator
from bitboard2048.networks.pending_merges import WithPendingMerges
from bitboard2048.networks.small_grids import small_grid_evaluator
from bitboard2048.networks.survival.chance import chance_of
from bitboard2048.networks.survival.network import SurvivalEvaluator, SurvivalNetwork
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.evaluator import Evaluator
from bitboard2048.search.plans import ByEffort, FixedDepth, Plan, table_size
from bitboard2048.search.searcher import ROOMY
from bitboard2048.search.workspace import MAX_DEPTH

_NODES_PER_RISK = 5e4  # at an effort of 1
_CUTOFF = 1e-4


class ExpertAgent(SearchingAgent):
    """Plays the move with the least risk of losing soon, as the survival network sees it.

    A move's value is 1 less its risk, which is roughly the chance of losing within 200 moves.

    By default it searches deeper where the risk is high and the best moves are close, as decided by
    the position alone. Its work grows with `effort`. With `depth`, it searches every move that far
    instead. With `time`, it searches on for that many seconds a move, unless the choice is plain.
    `weights` is a survival network, or its file, to use instead of the one in the package.

    In the usual game, with that network, `analyze` also gives the chance that its default play
    makes `goal`: by default twice the largest tile, and at least 2048. A goal changes no move.

    It plays any rules. Off 4x4 it has `ExpectimaxAgent`'s built-in evaluation: where that is in
    points, it searches every move to depth 5, or on 3x4 to depth 3.
    Threads may share an agent, and run in parallel.
    """

    def __init__(
        self,
        depth: int | None = None,
        time: float | None = None,
        weights: SurvivalNetwork | StrPath | None = None,
        effort: float = 1.0,
        goal: int | None = None,
    ) -> None:
        super().__init__(depth, time)
        self._note_options(ExpertAgent, locals())
        self._effort = as_float(effort, "effort", 1e-6, 1e6)
        if effort != 1 and (depth or time):
            raise InvalidValueError("give effort, or else depth or time, which replace it")
        if not isinstance(weights, SurvivalNetwork | str | os.PathLike | None):
            raise InvalidTypeError(
                f"weights must be a SurvivalNetwork or a path, not {shown(weights)}"
            )
        self._goal = None if goal is None else as_int(goal, "goal", 4)
        if self._goal and not exponent_of(self._goal, 2):
            raise InvalidValueError(Message("{goal} must be a tile, not {_n}", _n=shown(goal)))
        self._network = (
            weights
            if isinstance(weights, SurvivalNetwork | None)
            else SurvivalNetwork.load(weights)
        )

    def analyze(self, board: Board) -> Analysis:
        """The value of each legal move, and where that is known, the chance of the goal."""
        found, shape = self._analysis(board), (board.rows, board.cols, board.base)
        if shape != PACKED_SHAPE or self._network or self._big_spawn != BIG_SPAWN:
            return found
        goal = self._goal or next_goal(board)
        exponent, chance = goal.bit_length() - 1, 0.0
        if found.best is not None:
            after = board.slide(found.best)[0].exponents
            made = makes(exponent, board.exponents, after)
            chance = 1.0 if made else chance_of(exponent, after, 1 - found.values[found.best])
        return replace(found, goal=goal, chance=chance)

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        if type(self).analyze is not ExpertAgent.analyze:  # a subclass plays by its own
            return super()._values(board, moves)
        return dict(self._analysis(board).values)

    def _abilities(self) -> Abilities:
        common = super()._abilities()._replace(is_rough=self._is_rough)
        if self._depth or self._time or self._effort != 1:  # whoever set those wants them used
            return common
        return common._replace(at_depth=partial(ExpertAgent, weights=self._network))

    @classmethod
    def _takes_goal(cls, rules: Rules) -> bool:
        return rules.base == 2

    def _is_rough(self, rules: Rules) -> bool:
        return not self._sees_risks((rules.rows, rules.cols))

    def _check_size(self, size: Size) -> None:
        if self._network:
            check_grid("a survival network", FULL, size)

    def _depths_in_time(self, size: Size) -> list[int | None]:
        return (
            [None] if not self._depth and self._sees_risks(size) else super()._depths_in_time(size)
        )

    def _sees_risks(self, size: Size) -> bool:
        return self._searcher(size).evaluator.unit.is_risk

    def _new_evaluator(self, size: Size) -> Evaluator:
        if size != FULL:
            small = small_grid_evaluator(size)
            return WithPendingMerges(small) if small else CrossEvaluator(size)
        return SurvivalEvaluator(self._network or SurvivalNetwork.load())

    def _plan(self, depth: int | None, size: Size) -> Plan:
        if depth is None and not self._sees_risks(size):
            usual = 5 if size[0] * size[1] <= 9 else 3  # for a like time a move
            depth = max(1, usual + round(math.log(self._effort, 6)))
        if depth is not None:
            return FixedDepth(depth, _CUTOFF, self._big_spawn, table_size(depth))
        effort = self._effort if self._time is None else 1e6
        # The table grows with the effort, as it does with depth.
        entries = table_size(4 + max(0, round(math.log(effort, 4))))
        deepest = MAX_DEPTH if size[0] * size[1] <= ROOMY else 2
        return ByEffort(deepest, effort * _NODES_PER_RISK, self._big_spawn, entries)
