"""The network as the search reads it: rows of int8, summed in int16, for a batch of leaves."""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int16, int64, uint64

from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import on_stack, prefetch
from bitboard2048.networks.survival import book
from bitboard2048.networks.survival.design import Design
from bitboard2048.networks.survival.head import forward, sigmoid
from bitboard2048.networks.survival.inputs import (
    BATCH,
    Inputs,
    count_features,
    new_inputs,
    read_cells,
    read_packed,
)

_AT_ONCE = 32


class Tables(NamedTuple):
    places: Array  # [row]: 256 times where it is kept, plus its scale; 0 if it was pruned
    rows: Array
    pairs: Array  # [byte of the board, its value]: the sum of its two cells' rows
    head: Array
    book: Array
    step: float  # what 1 in the sum stands for
    # These two are `lane_marker`s, so that the loops over them are unrolled.
    width: Any
    from_large: Any  # the features from the first whose places are too many to stay in the cache


class SurvivalOnPacked(NamedTuple):
    tables: Tables
    inputs: Inputs
    keys: book.Keys
    places: Array  # [features * board + feature]
    active: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        read_packed(self.inputs, boards, count)
        _negative_risks(self, count, values)


class SurvivalOnCells(NamedTuple):
    tables: Tables
    inputs: Inputs
    keys: book.Keys
    places: Array
    active: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        read_cells(self.inputs, boards, count)
        _negative_risks(self, count, values)


def new_scratch(design: Design) -> tuple[Inputs, book.Keys, Array, Array]:
    """What either estimator needs besides the tables."""
    places = np.zeros(BATCH * design.features, np.uint32)
    return new_inputs(design), book.new_keys(design), places, np.zeros(design.width, np.float32)


@kernel
def values_on_stack(shared: SurvivalOnPacked, boards: Array, out: Array) -> None:
    """1 less each board's risk, for any number of threads on one estimator."""
    inputs, keys, rows = shared.inputs, shared.keys, len(shared.places)
    some, risks = on_stack(_AT_ONCE, np.uint64), on_stack(_AT_ONCE, np.float32)
    read = on_stack(BATCH, np.uint64), on_stack(rows, np.uint32)
    own = SurvivalOnPacked(
        shared.tables,
        Inputs(inputs.patterns, inputs.features, inputs.sizes_start, inputs.ranks, *read),
        book.Keys(keys.patterns, keys.sizes, keys.shift, on_stack(len(keys.found), np.uint64)),
        on_stack(rows, np.uint32),
        on_stack(len(shared.active), np.float32),
    )
    for first in range(0, len(boards), _AT_ONCE):
        count = min(_AT_ONCE, len(boards) - first)
        for at in range((count + 7) // 8 * 8):
            some[at] = boards[first + min(at, count - 1)]
        read_packed(own.inputs, some, count)
        _negative_risks(own, count, risks)
        for at in range(count):
            out[first + at] = 1.0 + risks[at]


@helper
def _negative_risks(estimator: Any, count: Word, values: Array) -> None:
    """Each step is done for all the boards, so that their waits for memory overlap."""
    tables, inputs, places = estimator.tables, estimator.inputs, estimator.places
    width, features = vectors.lanes(tables.width), count_features(inputs)
    first_large = features - uint64(vectors.lanes(tables.from_large))
    book.find_keys(estimator.keys, inputs, count, tables.book)
    for board in range(uint64(count)):
        for feature in range(first_large, features - uint64(2)):
            prefetch(tables.places, inputs.rows[feature * uint64(BATCH) + board])
    # Written over `rows`, they would lie 4 KB from the next reads, and a CPU may wait for such.
    for board in range(uint64(count)):
        for feature in range(features):
            place = tables.places[inputs.rows[feature * uint64(BATCH) + board]]
            places[board * features + feature] = place
            prefetch(tables.rows, uint64(place >> 8) * uint64(width))
    for board in range(uint64(count)):
        total, bits = vectors.spread(int16(0), width), inputs.boards[board]
        for byte in range(8):
            pair = 256 * byte + int64(bits >> 8 * byte & uint64(255))
            total = total + vectors.load(tables.pairs, pair * width, width)
        for feature in range(features):
            place = int64(places[board * features + feature])
            row = vectors.convert(vectors.load(tables.rows, (place >> 8) * width, width), int16)
            total = total + row * (place & 255)
        values[board], _ = forward(
            tables.head, vectors.convert(total, float32) * tables.step, estimator.active
        )
    for board in range(uint64(count if len(estimator.keys.patterns) else 0)):
        values[board] += float32(book.correction(estimator.keys, tables.book, board) * book.STEP)
    for board in range(uint64(count)):
        values[board] = -sigmoid(values[board])
