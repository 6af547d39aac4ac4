"""A survival network as it is played and stored."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_int
from bitboard2048._util.files import StrPath
from bitboard2048.batch.arguments import as_boards
from bitboard2048.jit.arrays import aligned, aligned_zeros
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.vectors import lane_marker
from bitboard2048.networks.compiled import compiled_value
from bitboard2048.networks.survival.chance import ChanceFit, read_chance_fit
from bitboard2048.networks.survival.design import FIRST, Design, read_design
from bitboard2048.networks.survival.head import RISK_TERMS, head_size
from bitboard2048.networks.survival.inference import (
    SurvivalOnCells,
    SurvivalOnPacked,
    Tables,
    new_scratch,
    values_on_stack,
)
from bitboard2048.search.evaluator import Evaluator
from bitboard2048.search.memo import Memo, with_memo
from bitboard2048.search.units import Unit
from bitboard2048.tensor_file import SURVIVAL, TensorFile, open_tensors, write_tensors

_NO_BOOK = np.zeros(2, np.uint32)
_SLICE = 1 << 16
_HEADER_BYTES = 2000
_CACHED_BITS = 16  # the places of a table this small stay in the cache
_LARGEST_TILE = 17  # that a game can make; only made-up boards are shrunk
_BOOK_SHARE = 0.6  # the most that it takes of a file whose size is limited
_LEVELS = 4  # of `experience`, for each doubling


class Weights(NamedTuple):
    """A network's tensors. The first four have an entry for each row that is kept."""

    numbers: Array  # which row it is
    rows: Array  # int8
    scales: Array  # a row stands for `rows * scales * step`
    experience: Array  # how much it has learned from: see `squared_gradients`
    cells: Array  # int16 [cell, tile], in steps
    head: Array
    step: Array  # one float
    book: Array = _NO_BOOK
    design: Design = FIRST

    def tensors(self) -> dict[str, Array]:
        held: tuple[Any, ...] = self[: -2 if self.design == FIRST else -1]
        return dict(zip(self._fields, held, strict=False)) | self.design.tensors()

    def exact_rows(self) -> Array:
        exact: Array = self.rows * (self.scales * self.step)[:, None]
        return exact

    def squared_gradients(self) -> Array:
        """The sum for each row. It sets the row's rate in training, and its claim to be kept."""
        sums: Array = np.exp2(self.experience / np.float32(_LEVELS) - 20)
        return sums


def rounded(
    design: Design, numbers: Array, rows: Array, sums: Array, cells: Array, head: Array, book: Array
) -> Weights:
    """Weights from the floats of training, on the finest scale at which no sum can overflow."""
    tables = np.split(np.abs(rows), np.searchsorted(numbers, design.table_starts))
    peaks = [table.max(axis=0, initial=0) for table in tables]
    bound = (sum(peaks) + np.abs(cells).max(axis=1).sum(axis=0)).max()
    step = np.array([max(bound, 1) / 30_000], np.float32)
    scales = np.ceil(np.abs(rows).max(axis=1) / step / 127).clip(1, 255)
    return Weights(
        numbers.astype(np.uint32),
        np.rint(rows / (scales * step)[:, None]).astype(np.int8),
        scales.astype(np.uint8),
        np.rint(_LEVELS * (np.log2(sums + 2**-20) + 20)).clip(0, 255).astype(np.uint8),
        np.rint(cells / step).astype(np.int16),
        head.copy(),
        step,
        book,
        design,
    )


def _book_within(weights: Weights, most_bytes: float) -> Weights:
    """Halve the book until it fits. Two neighbours become one, and the larger correction stays."""
    book, bits = weights.book, weights.design.book_bits
    while book.nbytes > most_bytes and bits > 1:
        sizes = np.abs(book.astype(np.int16))
        book, bits = np.where(sizes[::2] >= sizes[1::2], book[::2], book[1::2]), bits - 1
    return weights._replace(book=book, design=weights.design._replace(book_bits=bits))


def read_weights(file: TensorFile) -> Weights:
    design, count = read_design(file), file.length("numbers")
    if count > design.rows:
        raise file.damaged(f"it has {count:,} rows, and the limit is {design.rows:,}")
    weights = Weights(
        file.read("numbers", np.uint32, (count,)),
        file.read("rows", np.int8, (count, design.width)),
        file.read("scales", np.uint8, (count,)),
        file.read("experience", np.uint8, (count,)),
        file.read("cells", np.int16, (16, 16, design.width)),
        file.read("head", np.float32, (head_size(design.width),)),
        file.read("step", np.float32, (1,)),
        _NO_BOOK if file.version == 1 else file.read("book", np.uint32, (1 << design.book_bits,)),
        design,
    )
    if weights.numbers.max(initial=0) >= design.rows:
        raise file.damaged("it has a row that no board reads")
    if max(np.abs(weights.head).max(), abs(weights.step[0])) > 1e6:  # or sums could be NaN
        raise file.damaged("its weights are far too large")
    return weights


class SurvivalNetwork:
    """The network that `ExpertAgent` plays by. Get one from `load`, or from training."""

    def __init__(self, _weights: Weights, _chance_fit: ChanceFit | None = None) -> None:
        self._weights, self._chance_fit = _weights, _chance_fit

    @property
    def chance_fit(self) -> ChanceFit | None:
        """What turns its risks into chances of a tile, or None if its file has no such fit."""
        return self._chance_fit

    @staticmethod
    def load(path: StrPath | None = None) -> SurvivalNetwork:
        """Read a network's file, or with no `path`, the one that comes with the package."""
        if path is None:
            return _shipped()
        file = open_tensors(path, SURVIVAL)
        return SurvivalNetwork(read_weights(file), read_chance_fit(file))

    def save(self, path: StrPath, max_bytes: int | None = None) -> None:
        """Write all that play needs, atomically. Rows that matter least go, to fit `max_bytes`.

        The book is halved until it takes no more than three fifths of that.
        Training that resumes from such a file adds no rows, and teaches these to do without them.
        """
        weights, room = self._weights, len(self._weights.numbers)
        if max_bytes is not None:
            others = {name: t for name, t in weights.tensors().items() if name != "book"}
            fixed = _HEADER_BYTES + sum(tensor.nbytes for tensor in list(others.values())[4:])
            spare = as_int(max_bytes, "max_bytes", fixed) - fixed
            weights = _book_within(weights, spare * _BOOK_SHARE)
            room = max(spare - weights.book.nbytes, 0) // (weights.design.width + 6)
        if room < len(weights.numbers):
            loss = weights.squared_gradients() * np.square(weights.exact_rows()).sum(axis=1)
            kept = np.sort(np.argsort(-loss, kind="stable")[:room])
            weights = Weights._make([tensor[kept] for tensor in weights[:4]] + list(weights[4:]))
        tensors = weights.tensors()
        if self._chance_fit and max_bytes is None:
            tensors |= self._chance_fit.tensors()
        write_tensors(path, SURVIVAL, tensors, {}, weights.design.version)

    def values(self, afterstates: ArrayLike) -> NDArray[np.float64]:
        """1 less the risk of each packed board: what `expert` gives the move to it, at depth 1."""
        boards = as_boards(afterstates, "afterstates")
        out = np.empty(len(boards))
        for start in range(0, len(out), _SLICE):
            values_on_stack(self._shared, boards[start : start + _SLICE], out[start:])
        return out

    def compiled(self) -> Callable[..., Any]:
        """`values` for `@njit` code: of a packed afterstate, or faster, of an array of them.

        Threads may share it.
        """
        return compiled_value(values_on_stack, self._shared)

    @cached_property
    def _shared(self) -> SurvivalOnPacked:
        return SurvivalOnPacked(self._tables, *new_scratch(self._weights.design))

    @cached_property
    def _tables(self) -> Tables:
        weights, design = self._weights, self._weights.design
        places = np.zeros(design.rows, np.uint32)
        # The rows that are read most go side by side, so that they share pages and cache lines.
        order = np.argsort(~weights.experience, kind="stable")
        ranks = np.empty(len(order), np.uint32)
        ranks[order] = np.arange(len(order), dtype=np.uint32)
        places[weights.numbers] = ranks << 8 | weights.scales
        rows = aligned_zeros(weights.rows.size + design.width, np.int8)
        kept = rows[: weights.rows.size].reshape(weights.rows.shape)
        weights.rows.take(order, 0, kept, "clip")  # which needs no buffer, as checking would
        pairs = weights.cells[1::2, :, None] + weights.cells[::2, None, :]
        large = [at for at, pattern in enumerate(design.patterns) if pattern.bits > _CACHED_BITS]
        arrays = places, rows, aligned(pairs), aligned(weights.head), weights.book
        from_large = design.features - min(large, default=len(design.patterns))
        counts = map(lane_marker, (design.width, from_large))
        return Tables._make([*arrays, weights.step[0], *counts])

    def __reduce__(self) -> tuple[Any, ...]:
        return SurvivalNetwork, (self._weights, self._chance_fit)

    def __repr__(self) -> str:
        return f"<SurvivalNetwork of {len(self._weights.numbers):,} rows>"


@cache
def _shipped() -> SurvivalNetwork:
    with resources.as_file(resources.files(__package__) / "expert.safetensors") as path:
        return SurvivalNetwork.load(path)


class SurvivalEvaluator(Evaluator):
    unit = Unit.SURVIVAL
    terms = RISK_TERMS._replace(shrink=_LARGEST_TILE)
    offset = 1.0
    is_costly = True

    def __init__(self, network: SurvivalNetwork) -> None:
        self._tables, self._design = network._tables, network._weights.design

    def for_packed(self) -> Memo:
        return with_memo(SurvivalOnPacked(self._tables, *new_scratch(self._design)))

    def for_cells(self) -> SurvivalOnCells:
        return SurvivalOnCells(self._tables, *new_scratch(self._design))
