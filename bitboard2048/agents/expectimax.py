"""Expectimax to a fixed depth, with the built-in evaluation, a network or a user's function."""

import math
import os
from collections.abc import Callable

import numpy as np
from numba.extending import is_jitted
from numpy.typing import ArrayLike

from bitboard2048._util.checks import as_float, as_instance, as_int, check_callback, shown
from bitboard2048._util.files import StrPath
from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import Abilities
from bitboard2048.agents.searching import SearchingAgent
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import FULL, Size, check_grid
from bitboard2048.networks.crosses import CrossEvaluator
from bitboard2048.networks.features import FEATURES_TOP, FeatureEvaluator
from bitboard2048.networks.ntuple.network import NETWORK_TOP, Network, NetworkEvaluator
from bitboard2048.networks.small_grids import small_grid_evaluator
from bitboard2048.search.evaluator import Evaluator, Terms
from bitboard2048.search.plans import FixedDepth, Plan, table_size
from bitboard2048.search.user_function import UserFunction

DEFAULT_DEPTH = 4


class ExpectimaxAgent(SearchingAgent):
    """Looks `depth` of its own moves ahead (4 by default), averaging over the new tiles.

    With `time`, it searches deeper and deeper for that many seconds a move, up to any `depth`.
    Lines less likely than `cutoff` are not searched further.

    Where a line ends, its afterstate is valued by the built-in evaluation, by `weights` (an n-tuple
    network or its file), or by `evaluate`: a function of the packed afterstate, which runs inside
    the compiled search if it is `@numba.njit`. With `evaluate`, `gains=False` leaves out the moves'
    points, and `dead` is the value of a position with no move. With `params`, an array, it is
    called as `evaluate(bits, params)`, and other numbers in an array like it compile nothing.

    Tiles over `shrink` step down to close the gaps beneath them before a search: by default those
    over 2048, with a network those over 16384, and with `evaluate` none.

    The built-in evaluation is in points from 2x2 to 4x4, and elsewhere is a chance of survival.
    Over 16 cells the default depth is 2, and over 100 it is 1. Threads may share an agent.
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
        gains: bool = True,
        dead: float = 0.0,
        params: ArrayLike | None = None,
    ) -> None:
        super().__init__(depth, time)
        self._note_options(ExpectimaxAgent, locals())
        self._cutoff = as_float(cutoff, "cutoff")
        self._gains = as_instance(gains, "gains", bool)
        self._dead = as_float(dead, "dead", -1e300, 1e300)
        check_callback(evaluate, "evaluate")
        if not isinstance(weights, Network | str | os.PathLike | None):
            raise InvalidTypeError(f"weights must be a Network or a path, not {shown(weights)}")
        if evaluate is not None and weights is not None:
            raise InvalidValueError(Message("give {evaluate} or {weights}, not both"))
        if evaluate is None and (dead or not gains):
            raise InvalidValueError("gains and dead describe an evaluate function, so give one")
        self._params: Array | None = None
        if params is not None:
            self._params = np.array(params, order="C", copy=None, ndmin=1)
            if evaluate is None or self._params.dtype.kind not in "biufcV":
                raise InvalidValueError("params is an array of numbers for an evaluate function")
        self._evaluate = evaluate
        self._network = weights if isinstance(weights, Network | None) else Network.load(weights)
        if shrink is not None:
            self._top = as_int(shrink, "shrink", 16, 32768).bit_length() - 1
            if shrink != 2**self._top:
                raise InvalidValueError(f"shrink must be a tile, such as 4096, not {shrink}")
        elif evaluate is None:
            self._top = FEATURES_TOP if weights is None else NETWORK_TOP
        else:
            self._top = Terms().shrink

    def _abilities(self) -> Abilities:
        if self._evaluate is None:
            return super()._abilities()
        if not is_jitted(self._evaluate):
            return Abilities(analyze=self.analyze)
        return Abilities(
            analyze=self.analyze, batch_values=self.batch_values, play_compiled=self._play_compiled
        )

    def _check_size(self, size: Size) -> None:
        if self._network:
            check_grid("this n-tuple network", self._network.size, size)
        elif self._evaluate is not None:
            check_grid("an evaluation of packed boards", FULL, size)

    def _new_evaluator(self, size: Size) -> Evaluator:
        if self._evaluate is not None:
            terms = Terms(self._gains, self._dead, floor=-math.inf, shrink=self._top)
            return UserFunction(self._evaluate, terms, self._params)
        if self._network is not None:
            return NetworkEvaluator(self._network, self._top)
        if size == FULL:
            return FeatureEvaluator(self._top)
        return small_grid_evaluator(size) or CrossEvaluator(size)

    def _plan(self, depth: int | None, size: Size) -> Plan:
        cells = size[0] * size[1]
        depth = depth or (DEFAULT_DEPTH if cells <= 16 else 2 if cells <= 100 else 1)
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
