"""The searching agents."""

import os
import time as clock
from collections.abc import Iterator
from typing import Any

import numpy as np

from bitboard2048.agents import grid_search
from bitboard2048.agents.base import BuiltInAgent
from bitboard2048.agents.features import FEATURES_TOP, built_in_weights, new_features
from bitboard2048.agents.search import MAX_DEPTH, Search
from bitboard2048.agents.shrink import shrunk
from bitboard2048.board import Board
from bitboard2048.checks import as_float, as_int, shown
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.files import StrPath
from bitboard2048.moves import Move
from bitboard2048.ntuple.kernels import new_lookup
from bitboard2048.ntuple.network import Network
from bitboard2048.rules import Rules

DEFAULT_DEPTH = 4
_NETWORK_TOP = 14  # training seldom reaches 32768, so a network plays better without one


class ExpectimaxAgent(BuiltInAgent):
    """Looks `depth` of its own moves ahead (4 by default), averaging over the new tiles.

    With `time`, it searches deeper and deeper for that many seconds a move, up to any `depth`.
    Lines less likely than `cutoff` are not searched further. `weights` is an n-tuple network, or
    its file, to use instead of the built-in evaluation. Tiles over `shrink` step down to close the
    gaps beneath them before a search: by default those over 2048, or with a network, over 16384.

    4x4 is searched by compiled code, in any base. Other sizes get a slower search in Python, whose
    default depth is what it can do promptly. One agent serves one thread at a time.
    """

    def __init__(
        self,
        depth: int | None = None,
        time: float | None = None,
        cutoff: float = 1e-4,
        weights: Network | StrPath | None = None,
        shrink: int | None = None,
    ) -> None:
        self._depth = None if depth is None else as_int(depth, "depth", 1, MAX_DEPTH)
        self._time = None if time is None else as_float(time, "time", 1e-6, 86400)
        self._cutoff = as_float(cutoff, "cutoff")
        if not isinstance(weights, Network | str | os.PathLike | None):
            raise InvalidTypeError(f"weights must be a Network or a path, not {shown(weights)}")
        self._network = weights if isinstance(weights, Network | None) else Network.load(weights)
        self._top = FEATURES_TOP if weights is None else _NETWORK_TOP
        if shrink is not None:
            self._top = as_int(shrink, "shrink", 16, 32768).bit_length() - 1
            if shrink != 2**self._top:
                raise InvalidValueError(f"shrink must be a tile, such as 4096, not {shrink}")
        self._search: Search | None = None

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`."""
        super().start_game(rules, seed)
        self._check_size(rules.rows, rules.cols)

    def _check_size(self, rows: int, cols: int) -> None:
        if self._network is not None and (rows, cols) != (4, 4):
            raise InvalidValueError(f"an n-tuple network plays 4x4 only, not {rows}x{cols}")

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        self._check_size(board.rows, board.cols)
        if self._time is None:
            *_, values = self._run(board, self._depth)
        else:
            values = self._deepen(board, self._time)
        assert values is not None
        return dict(zip(moves, values, strict=False))

    def _deepen(self, board: Board, seconds: float) -> list[float] | None:
        """The values from the deepest search that finishes in time; depth 1 always does."""
        *_, values = self._run(board, 1)
        deadline = clock.perf_counter() + seconds
        for depth in range(2, (self._depth or MAX_DEPTH) + 1):
            for result in self._run(board, depth):
                values = result or values
                if clock.perf_counter() > deadline:
                    return values
        return values

    def _run(self, board: Board, depth: int | None) -> Iterator[list[float] | None]:
        cells = board.exponents
        if (board.rows, board.cols) == (4, 4):
            ahead = depth or DEFAULT_DEPTH
            if bits := shrunk(np.array(cells, np.int64), self._top, ahead):
                return self._compiled().run(bits, ahead, self._cutoff, self._big_spawn)
        depth = depth or grid_search.default_depth(cells)
        return grid_search.search(cells, board.cols, depth, self._cutoff, self._big_spawn)

    def _compiled(self) -> Search:
        if self._search is None:
            network = self._network
            self._search = Search(
                new_features(built_in_weights())
                if network is None
                else new_lookup(network.patterns, network.weights)
            )
        return self._search

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_search": None}  # scratch space, which a copy makes anew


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
                "the ntuple agent needs --weights FILE, as written by `bitboard2048 train`"
            )
        depth = 1 if depth is None and time is None else depth
        super().__init__(depth, time, cutoff, weights, shrink)
