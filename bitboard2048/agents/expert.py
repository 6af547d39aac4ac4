"""The agent `expert`: the default player, which is strong and needs no preparation."""

import math
import os
from dataclasses import replace
from functools import partial

from bitboard2048._util.checks import as_float, as_int, short_repr
from bitboard2048._util.files import StrPath
from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import Abilities
from bitboard2048.agents.searching import SearchingAgent
from bitboard2048.core.board import Board, next_goal
from bitboard2048.core.moves import Move, Symmetry
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import exponent_of, makes_tile
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.grids import FULL, Size, check_grid
from bitboard2048.networks.neighbours import NeighbourEvaluator
from bitboard2048.networks.pending_merges import WithPendingMerges
from bitboard2048.networks.small_grids import small_grid_evaluator
from bitboard2048.networks.survival.book import Pages, read_pages
from bitboard2048.networks.survival.chance import ChanceFit
from bitboard2048.networks.survival.network import (
    SHIPPED,
    SurvivalEvaluator,
    SurvivalNetwork,
    shipped_book,
    shipped_network,
)
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.evaluator import Evaluator
from bitboard2048.search.plans import ByEffort, FixedDepth, Plan, table_size
from bitboard2048.search.searcher import MAX_CELLS_FOR_ANY_DEPTH
from bitboard2048.search.workspace import MAX_DEPTH

_NODES_PER_RISK = 5e4  # at an effort of 1
_RATED_DEPTH = 5  # at that effort, on a grid whose values are ratings
_MAX_EFFORT = 1e6
_CUTOFF = 1e-4  # in a search to a fixed depth, less likely lines end


class ExpertAgent(SearchingAgent):
    """Plays the move with the least risk of losing soon, as the survival network sees it.

    A move's value is 1 less its risk, which is roughly the chance of losing within 200 moves,
    or 70 on 3x4.

    By default it searches deeper where the risk is high and the best moves are close. That depends
    on the position alone, and the work grows with `effort`. With `depth`, it searches every move
    that far instead. With `time`, it searches on for that many seconds a move, unless the choice is
    plain. `weights` is a survival network, or its file, to use instead of the one in the package.

    In crowded endgames on 4x4 it plays from a book, whose moves were found by looking to the end.
    `book` is False for none, or a book's file. The one in the package serves only its own network.

    With the usual tiles on 4x4 and 3x4, `analyze` also gives the chance that its default play
    makes `goal`: by default twice the largest tile, and at least 2048, or 1024 on 3x4. A goal
    changes no move.

    It plays any rules. Off 4x4 and 3x4 it uses `ExpectimaxAgent`'s built-in evaluation, and where
    that is in points, it searches every move to depth 5. With other odds of new tiles
    than its evaluation was fitted to, the depth is at least 3, or 2 on a grid of over 16 cells.
    Threads may share an agent, and search in parallel.
    """

    def __init__(
        self,
        depth: int | None = None,
        time: float | None = None,
        weights: SurvivalNetwork | StrPath | None = None,
        effort: float = 1.0,
        goal: int | None = None,
        book: bool | StrPath = True,
    ) -> None:
        self._note_options(ExpertAgent, locals())
        self._effort = as_float(effort, "effort", 1e-6, _MAX_EFFORT)
        if effort != 1 and (depth or time):
            raise InvalidValueError("give effort, or else depth or time, which replace it")
        self._goal = None if goal is None else as_int(goal, "goal", 4)
        if self._goal and not exponent_of(self._goal, 2):
            raise InvalidValueError(Message("{goal} must be a tile, not {_n}", _n=short_repr(goal)))
        if isinstance(weights, str | os.PathLike):
            weights = SurvivalNetwork.load(weights)
        if not isinstance(weights, SurvivalNetwork | None):
            raise InvalidTypeError(
                f"weights must be a SurvivalNetwork or a path, not {short_repr(weights)}"
            )
        self._network = weights  # None for the shipped one, which is loaded when it is needed
        if not isinstance(book, bool | str | os.PathLike):
            raise InvalidTypeError(f"book must be True, False or a path, not {short_repr(book)}")
        self._book_option = book
        self._pages = None if isinstance(book, bool) else read_pages(book)
        super().__init__(depth, time, BIG_SPAWN if weights is None else weights._big_spawn)

    def analyze(self, board: Board) -> Analysis:
        """Return the value of each legal move and, where it is known, the chance of the goal."""
        analysis = super().analyze(board)
        if self._chance_fit(board) is None:
            return analysis
        goal, best = self._goal or next_goal(board), analysis.best
        if best is None:
            return replace(analysis, goal=goal, chance=0.0)
        after, _ = board.slide(best)
        if makes_tile(goal.bit_length() - 1, board.exponents, after.exponents):
            return replace(analysis, goal=goal, chance=1.0)
        chance = self._chance_after(after, 1 - analysis.values[best], goal)
        return replace(analysis, goal=goal, chance=chance)

    def _chance_after(self, afterstate: Board, risk: float, goal: int) -> float | None:
        """See `Abilities.chance_after`."""
        if not (fit := self._chance_fit(afterstate)):
            return None
        if afterstate.cols != 4:
            afterstate = afterstate.transform(Symmetry.TRANSPOSE)
        return fit.chance(goal.bit_length() - 1, afterstate.exponents, risk)

    def _chance_fit(self, board: Board) -> ChanceFit | None:
        """Return the formula for the chance, which was fitted to games under the usual rules."""
        size = board.rows, board.cols
        if size not in SHIPPED or board.base != 2 or self._big_spawn != BIG_SPAWN:
            return None
        return (self._network or shipped_network(size)).chance_fit

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        if type(self).analyze is not ExpertAgent.analyze:  # a subclass plays by its own analysis
            return super()._values(board, moves)
        return dict(super().analyze(board).values)  # play need not wait for the chance

    def _abilities(self) -> Abilities:
        common = (
            super()._abilities()._replace(is_rough=self._is_rough, chance_after=self._chance_after)
        )
        if self._depth or self._time or self._effort != 1:  # whoever set those wants them used
            return common
        return common._replace(
            at_depth=partial(ExpertAgent, weights=self._network, book=self._book_option)
        )

    @classmethod
    def _takes_goal(cls, rules: Rules) -> bool:
        return rules.base == 2

    def _is_rough(self, rules: Rules) -> bool:
        return not self._values_are_risks((rules.rows, rules.cols))

    def _values_are_risks(self, size: Size) -> bool:
        return self._searcher(size).evaluator.unit.is_risk

    def _check_size(self, size: Size) -> None:
        if self._network and size[::-1] != self._network.size:
            check_grid("this survival network", self._network.size, size)

    def _timed_depths(self, size: Size) -> list[int | None]:
        if self._depth is None and self._values_are_risks(size):
            return [None]  # a search by effort deepens by itself
        return super()._timed_depths(size)

    def _new_evaluator(self, size: Size) -> Evaluator:
        if size in SHIPPED:
            network = self._network or shipped_network(size)
            return SurvivalEvaluator(network, size, self._book_for(size))
        small_network = small_grid_evaluator(size)
        return WithPendingMerges(small_network) if small_network else NeighbourEvaluator(size)

    def _book_for(self, size: Size) -> Pages | None:
        if size != FULL:
            return None
        uses_shipped = self._book_option is True and self._network is None
        return shipped_book() if uses_shipped else self._pages

    def _plan(self, depth: int | None, size: Size) -> Plan:
        if depth is None and self._values_are_risks(size):
            return self._plan_by_effort(size)
        if depth is None:
            depth = _RATED_DEPTH + round(math.log(self._effort, 6))  # a move more costs 6 times
        depth = max(depth, self._least_depth(size))
        return FixedDepth(depth, _CUTOFF, self._big_spawn, table_size(depth))

    def _plan_by_effort(self, size: Size) -> ByEffort:
        effort = self._effort if self._time is None else _MAX_EFFORT
        # The table grows with the effort, as it does with the depth.
        like_depth = 4 + max(0, round(math.log(effort, 4)))
        return ByEffort(
            depth=MAX_DEPTH if size[0] * size[1] <= MAX_CELLS_FOR_ANY_DEPTH else 2,
            effort=effort * _NODES_PER_RISK,
            big_spawn=self._big_spawn,
            table_size=table_size(like_depth),
            least_depth=self._least_depth(size),
        )
