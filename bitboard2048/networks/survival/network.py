"""`SurvivalNetwork`, which users load, save and call, and the evaluator that the search uses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_int
from bitboard2048._util.files import StrPath
from bitboard2048.core.board import Board
from bitboard2048.jit.grids import FULL, Size
from bitboard2048.networks.calling import board_values, compiled_value
from bitboard2048.networks.odds import odds_metadata, read_odds
from bitboard2048.networks.survival.book import Book, Pages, read_pages
from bitboard2048.networks.survival.chance import ChanceFit, read_chance_fit
from bitboard2048.networks.survival.head import DISCOUNTS, RISK_TERMS
from bitboard2048.networks.survival.inference import (
    SurvivalOnCells,
    SurvivalOnPacked,
    Tables,
    new_scratch,
    new_tables,
    values_on_stack,
)
from bitboard2048.networks.survival.weights import HEADER_BYTES, Weights, prune, read_weights
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.evaluator import Evaluator
from bitboard2048.search.memo import Memo, with_memo
from bitboard2048.search.units import Unit
from bitboard2048.tensor_file import SURVIVAL, open_tensors, write_tensors

SHIPPED = {FULL: "expert.safetensors", (3, 4): "3x4.safetensors", (4, 3): "3x4.safetensors"}

_MAX_EXPONENT = 17  # the largest that a game can make, so only made-up boards are shrunk


class SurvivalNetwork:
    """The network that `ExpertAgent` plays by. Get one from `load`, or from training."""

    def __init__(
        self,
        _weights: Weights,
        _chance_fit: ChanceFit | None = None,
        _big_spawn: float | None = None,  # the odds that it was trained with, if they are known
    ) -> None:
        self._weights, self._chance_fit, self._big_spawn = _weights, _chance_fit, _big_spawn

    @staticmethod
    def load(path: StrPath | None = None) -> SurvivalNetwork:
        """Read a network's file, or with no `path`, the one that comes with the package."""
        if path is None:
            return shipped_network(FULL)
        file = open_tensors(path, SURVIVAL)
        return SurvivalNetwork(read_weights(file), read_chance_fit(file), read_odds(file))

    def save(self, path: StrPath, max_bytes: int | None = None) -> None:
        """Write all that play needs, atomically.

        A network that would take more than `max_bytes` is pruned to fit. The file then has no
        `chance_fit`, which holds only for the weights that it was fitted to.
        """
        weights = self._weights
        tensors = weights.tensors() | (self._chance_fit.tensors() if self._chance_fit else {})
        file_bytes = HEADER_BYTES + sum(tensor.nbytes for tensor in tensors.values())
        if max_bytes is not None and file_bytes > as_int(max_bytes, "max_bytes"):
            weights = prune(weights, max_bytes)
            tensors = weights.tensors()
        metadata = odds_metadata(self._big_spawn)
        write_tensors(path, SURVIVAL, tensors, metadata, weights.architecture.version)

    @property
    def size(self) -> Size:
        """The rows and columns of its grid. `expert` also plays that grid transposed by it."""
        return self._weights.architecture.size

    @property
    def chance_fit(self) -> ChanceFit | None:
        """What turns its risks into chances of a tile, or None if its file has no such fit."""
        return self._chance_fit

    def values(self, afterstates: ArrayLike | Sequence[Board]) -> NDArray[np.float64]:
        """Return 1 - risk for each afterstate: what `expert` gives the move to it, at depth 1.

        The afterstates are a list of `Board`s, or packed boards on 4x4, or exponents shaped
        `(n, 3, 4)`. No tile may pass 32768.
        """
        return board_values(values_on_stack, self._shared, afterstates, self.size, np.float64)

    def compiled(self) -> Callable[..., Any]:
        """Return `values` as a function for `@njit` code. Threads may share it.

        It takes one packed afterstate, or an array of them, which is faster for each.
        """
        return compiled_value(values_on_stack, self._shared)

    @cached_property
    def _tables(self) -> Tables:
        return new_tables(self._weights)

    @cached_property
    def _shared(self) -> SurvivalOnPacked:
        return SurvivalOnPacked(self._tables, *new_scratch(self._weights.architecture, self.size))

    def __reduce__(self) -> tuple[Any, ...]:
        return SurvivalNetwork, (self._weights, self._chance_fit, self._big_spawn)

    def __repr__(self) -> str:
        return f"<SurvivalNetwork of {len(self._weights.rows):,} rows>"


@cache
def shipped_network(size: Size) -> SurvivalNetwork:
    """Return the network in the package for one of the `SHIPPED` grids."""
    with resources.as_file(resources.files(__package__) / SHIPPED[size]) as path:
        network = SurvivalNetwork.load(path)
    network._big_spawn = BIG_SPAWN
    return network


@cache
def shipped_book() -> Pages:
    """Return the book of moves that was made for the network in the package."""
    with resources.as_file(resources.files(__package__) / "book.safetensors") as path:
        return read_pages(path)


class SurvivalEvaluator(Evaluator):
    """Values the search's leaves with a survival network."""

    unit = Unit.SURVIVAL
    offset = 1.0
    is_costly = True

    def __init__(
        self, network: SurvivalNetwork, size: Size = FULL, pages: Pages | None = None
    ) -> None:
        self.size = size
        if pages:
            self.book = Book(pages, network._shared)
        self.terms = RISK_TERMS._replace(discount=DISCOUNTS[network.size], shrink=_MAX_EXPONENT)
        self._tables, self._architecture = network._tables, network._weights.architecture

    def for_packed(self) -> Memo:
        return with_memo(
            SurvivalOnPacked(self._tables, *new_scratch(self._architecture, self.size))
        )

    def for_cells(self) -> SurvivalOnCells | None:
        if self.size != FULL:  # no game there makes a tile that needs more than four bits
            return None
        return SurvivalOnCells(self._tables, *new_scratch(self._architecture, FULL))
