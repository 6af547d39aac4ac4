"""The strongest player that needs no preparation."""

import copy
import math
import os

from bitboard2048._util.checks import as_float, as_instance, shown
from bitboard2048._util.files import StrPath
from bitboard2048.agents.expectimax import ExpectimaxAgent
from bitboard2048.agents.searching import SearchingAgent
from bitboard2048.core.board import Board
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.networks.survival.network import SurvivalEvaluator, SurvivalNetwork
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.evaluator import Evaluator
from bitboard2048.search.memory import MAX_DEPTH
from bitboard2048.search.plans import ByEffort, FixedDepth, Plan, table_size

_NODES_PER_RISK = 1e5  # at an effort of 1
_CUTOFF = 1e-4


class ExpertAgent(SearchingAgent):
    """Plays the move with the least risk of losing soon, as the survival network sees it.

    A move's value is 1 less its risk, which is roughly the chance of losing within 200 moves.

    By default it searches deeper where the risk is high and the best moves are close, as decided by
    the position alone. Its work grows with `effort`. With `depth`, it searches every move that far
    instead. With `time`, it searches on for that many seconds a move, unless the choice is plain.
    `weights` is a survival network, or its file, to use instead of the one in the package.

    It plays 4x4 in any base and with tiles of any size. On other grids it plays as
    `ExpectimaxAgent` does. Threads may share an agent, and run in parallel.
    """

    def __init__(
        self,
        depth: int | None = None,
        time: float | None = None,
        weights: SurvivalNetwork | StrPath | None = None,
        effort: float = 1.0,
    ) -> None:
        super().__init__(depth, time)
        self._effort = as_float(effort, "effort", 1e-6, 1e6)
        if effort != 1 and (depth or time):
            raise InvalidValueError("give effort, or else depth or time, which replace it")
        self._other_grids = ExpectimaxAgent(depth, time)
        if not isinstance(weights, SurvivalNetwork | str | os.PathLike | None):
            raise InvalidTypeError(
                f"weights must be a SurvivalNetwork or a path, not {shown(weights)}"
            )
        self._network = (
            weights
            if isinstance(weights, SurvivalNetwork | None)
            else SurvivalNetwork.load(weights)
        )

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`."""
        super().start_game(rules, seed)
        self._other_grids.start_game(rules, seed)

    def analyze(self, board: Board) -> Analysis:
        """The value of each legal move, with its unit and what the search took."""
        if (as_instance(board, "board", Board).rows, board.cols) == (4, 4):
            return super().analyze(board)
        self._check_size(board.rows, board.cols)
        return self._other_grids.analyze(board)

    def _check_size(self, rows: int, cols: int) -> None:
        if self._network and (rows, cols) != (4, 4):
            raise InvalidValueError(f"a survival network plays 4x4 only, not {rows}x{cols}")

    def _depths_in_time(self) -> list[int | None]:
        return super()._depths_in_time() if self._depth else [None]

    def _new_evaluator(self) -> Evaluator:
        return SurvivalEvaluator(self._network or SurvivalNetwork.load())

    def _plan(self, depth: int | None) -> Plan:
        if depth is not None:
            return FixedDepth(depth, _CUTOFF, self._big_spawn, table_size(depth))
        effort = self._effort if self._time is None else 1e6
        # The table grows with the effort, as it does with depth.
        size = table_size(4 + max(0, round(math.log(effort, 4))))
        return ByEffort(MAX_DEPTH, effort * _NODES_PER_RISK, self._big_spawn, size)


def at_depth(agent: object, depth: int) -> ExpertAgent | None:
    """A twin that searches every move to `depth`, if this is an expert with default settings."""
    if type(agent) is not ExpertAgent or agent._depth or agent._time or agent._effort != 1:
        return None
    twin = copy.copy(agent)
    twin._depth, twin._search = depth, agent._searcher
    return twin
