"""The agents `expectimax` and `ntuple`, which search every move to a fixed depth."""

import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import is_jitted
from numpy.typing import ArrayLike

from bitboard2048._util.checks import as_float, as_instance, as_int, check_callback, short_repr
from bitboard2048._util.files import StrPath
from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import Abilities
from bitboard2048.agents.searching import SearchingAgent
from bitboard2048.core.board import Shape
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.grids import FULL, Size, check_grid
from bitboard2048.networks.features import FEATURES_SHRINK_EXPONENT, FeatureEvaluator
from bitboard2048.networks.neighbours import NeighbourEvaluator
from bitboard2048.networks.ntuple.network import NETWORK_SHRINK_EXPONENT, Network, NetworkEvaluator
from bitboard2048.networks.small_grids import small_grid_evaluator
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.evaluator import Evaluator, Terms
from bitboard2048.search.level_searcher import LevelSearcher
from bitboard2048.search.plans import FixedDepth, Plan, table_size
from bitboard2048.search.searcher import AnySearcher
from bitboard2048.search.user_arrays import new_level_searcher
from bitboard2048.search.user_errors import UserEvaluation
from bitboard2048.search.user_function import UserFunction

DEFAULT_DEPTH = 4


class ExpectimaxAgent(SearchingAgent):
    """Looks `depth` of its own moves ahead, averaging over the new tiles.

    The default depth is 4, but 2 on a grid of over 16 cells and 1 on one of over 100. With `time`,
    it searches deeper and deeper for that many seconds a move, up to any `depth`. Lines less likely
    than `cutoff` are not searched further. Threads may share an agent.

    The afterstate at the end of a line is valued by one of these:

    - the built-in evaluation: in points from 2x2 to 4x4, and a chance of survival elsewhere;
    - `weights`: an n-tuple network, or its file;
    - `evaluate_board`: a function of a `Board`;
    - `evaluate_batch`: a function of an array of distinct boards, such as a neural network. They
      are packed on 4x4, and otherwise, or past 32768, uint8 exponents of shape `(n, rows, cols)`;
    - `evaluate`: a function of a packed 4x4 board, which runs at compiled speed if it is
      `@numba.njit`.

    With such a function, `gains=False` leaves out the moves' points, and `dead` is the value of a
    position with no move. An array given as `params` is its second argument, and another array of
    the same shape and type needs no new compiling.

    If the game's odds of new tiles are not those that the evaluation was fitted to, the depth is at
    least 3, or 2 on a grid of over 16 cells.

    Before a search, tiles over `shrink` step down to close the gaps beneath them. The default is
    2048, or 16384 with a network. With a function of your own, no tile does by default.
    """

    def __init__(
        self,
        depth: int | None = None,
        time: float | None = None,
        cutoff: float = 1e-4,
        weights: Network | StrPath | None = None,
        shrink: int | None = None,
        *,
        evaluate: Callable[..., float] | None = None,
        evaluate_board: Callable[..., float] | None = None,
        evaluate_batch: Callable[..., ArrayLike] | None = None,
        gains: bool = True,
        dead: float = 0.0,
        params: ArrayLike | None = None,
    ) -> None:
        self._note_options(ExpectimaxAgent, locals())
        self._cutoff = as_float(cutoff, "cutoff")
        gains = as_instance(gains, "gains", bool)
        dead = as_float(dead, "dead", -1e300, 1e300)
        if not isinstance(weights, Network | str | os.PathLike | None):
            raise InvalidTypeError(
                f"weights must be a Network or a path, not {short_repr(weights)}"
            )
        functions = {
            "evaluate": evaluate,
            "evaluate_board": evaluate_board,
            "evaluate_batch": evaluate_batch,
        }
        self._own = _own_evaluation(functions, weights is not None, params)
        if self._own is None and (dead or not gains):
            raise InvalidValueError("gains and dead describe an evaluate function, so give one")
        self._gains, self._dead = gains, dead
        self._network = weights if isinstance(weights, Network | None) else Network.load(weights)
        self._level_searchers: dict[Shape, LevelSearcher] = {}

        if self._own is not None:
            fitted_big_spawn, default_top = None, Terms().shrink
        elif self._network is not None:
            fitted_big_spawn, default_top = self._network._big_spawn, NETWORK_SHRINK_EXPONENT
        else:
            fitted_big_spawn, default_top = BIG_SPAWN, FEATURES_SHRINK_EXPONENT
        super().__init__(depth, time, fitted_big_spawn)
        self._top = default_top if shrink is None else _shrink_exponent(shrink)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_level_searchers": {}}

    def _abilities(self) -> Abilities:
        if self._own is None:
            return super()._abilities()
        offered = Abilities(analyze=self.analyze)
        if self._own.option == "evaluate" and is_jitted(self._own.function):
            return offered._replace(
                batch_values=self.batch_values, play_compiled=self._play_compiled
            )
        if self._own.option == "evaluate_batch" and self._time is None:
            return offered._replace(
                batch_values=self.batch_values, games_at_once=self._games_at_once
            )
        return offered

    def _games_at_once(self, rules: Rules) -> int:
        """Return enough games to give the function thousands of boards: 1024, 128, 16, 2 or 1.

        With more, they would all end later, and a run would be harder to share among workers.
        """
        depth = self._plan(self._depth, (rules.rows, rules.cols)).depth
        return max(1024 >> 3 * (depth - 1), 1)

    def _check_size(self, size: Size) -> None:
        if self._network:
            check_grid("this n-tuple network", self._network.size, size)
        elif self._own and self._own.option == "evaluate" and size != FULL:
            raise InvalidValueError(
                "an evaluation of packed boards plays 4x4 only, not {}x{}. On any grid, give a "
                "function of a Board as evaluate_board=, or one of an array of boards as "
                "evaluate_batch=".format(*size)
            )

    def _searcher_for(self, shape: Shape) -> AnySearcher:
        if self._own is None or self._own.option == "evaluate":
            return super()._searcher_for(shape)
        if shape not in self._level_searchers:
            self._level_searchers[shape] = new_level_searcher(
                self._own._replace(shape=shape), self._own_terms(), self._time is not None
            )
        return self._level_searchers[shape]

    def _own_terms(self) -> Terms:
        return Terms(self._gains, self._dead, floor=-math.inf, shrink=self._top)

    def _new_evaluator(self, size: Size) -> Evaluator:
        if self._own is not None:
            return UserFunction(self._own, self._own_terms())
        if self._network is not None:
            return NetworkEvaluator(self._network, self._top)
        if size == FULL:
            return FeatureEvaluator(self._top)
        return small_grid_evaluator(size) or NeighbourEvaluator(size)

    def _plan(self, depth: int | None, size: Size) -> Plan:
        depth = max(depth or _default_depth(size), self._least_depth(size))
        return FixedDepth(depth, self._cutoff, self._big_spawn, table_size(depth))


class NTupleAgent(ExpectimaxAgent):
    """Plays by a trained n-tuple network: at depth 1, unless told to search."""

    def __init__(
        self,
        weights: Network | StrPath | None = None,
        depth: int | None = None,
        time: float | None = None,
        cutoff: float = 1e-4,
        shrink: int | None = None,
    ) -> None:
        if weights is None:
            raise InvalidValueError(
                Message("the ntuple agent needs {weights}: a network from training, or its file")
            )
        depth = 1 if depth is None and time is None else depth
        super().__init__(depth, time, cutoff, weights, shrink)
        self._note_options(NTupleAgent, locals())


def _own_evaluation(
    functions: dict[str, Any], has_weights: bool, params: ArrayLike | None
) -> UserEvaluation | None:
    """Check the options that take a user's function, and return the one that was given, if any."""
    given = [option for option, function in functions.items() if function is not None]
    for option in given:
        check_callback(functions[option], option)
    rivals = [*given, "weights"] if has_weights else given
    if len(rivals) > 1:
        raise InvalidValueError(Message(f"give {{{rivals[0]}}} or {{{rivals[1]}}}, not both"))
    arrays = () if params is None else (np.array(params, order="C", copy=None, ndmin=1),)
    if arrays and (not given or arrays[0].dtype.kind not in "biufcV"):
        raise InvalidValueError("params is an array of numbers for an evaluate function")
    return UserEvaluation(functions[given[0]], arrays, given[0]) if given else None


def _default_depth(size: Size) -> int:
    cells = size[0] * size[1]
    if cells <= 16:
        return DEFAULT_DEPTH
    return 2 if cells <= 100 else 1


def _shrink_exponent(shrink: int) -> int:
    """Check the option `shrink`, and return its exponent."""
    exponent = as_int(shrink, "shrink", 16, 32768).bit_length() - 1
    if shrink != 2**exponent:
        raise InvalidValueError(f"shrink must be a tile, such as 4096, not {shrink}")
    return exponent
