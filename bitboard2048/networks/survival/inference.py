"""Runs a survival network on a batch of afterstates, with rows of int8 that are summed in int16."""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int16, int64, uint64

from bitboard2048.jit import vectors
from bitboard2048.jit.arrays import aligned, aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.grids import Size
from bitboard2048.jit.intrinsics import on_stack, prefetch
from bitboard2048.networks.survival.architecture import Architecture
from bitboard2048.networks.survival.corrections import STEP, Keys, correction, find_keys, new_keys
from bitboard2048.networks.survival.head import forward, sigmoid
from bitboard2048.networks.survival.inputs import (
    BATCH,
    Inputs,
    count_features,
    new_inputs,
    read_cells,
    read_packed,
)
from bitboard2048.networks.survival.weights import Weights

_STACK_BATCH = 32
_CACHED_BITS = 16  # the places of a table this small stay in the CPU's cache


class Tables(NamedTuple):
    """A network's weights, laid out for speed. Threads share them."""

    places: Array  # [row]: its position in `rows` << 8 | its scale, which is 0 if it was pruned
    rows: Array
    cell_pairs: Array  # [byte of the board, its value]: the sum of its two cells' rows
    head: Array
    corrections: Array
    step: float  # what 1 in a sum of rows stands for
    # These two numbers are `lane_marker`s, so that loops over them are unrolled.
    width: Any
    uncached_features: Any  # how many there are from the first large table on


def new_tables(weights: Weights) -> Tables:
    """Lay out a network's weights for inference."""
    architecture = weights.architecture
    # The rows that are read most go side by side, so that they share pages and cache lines.
    order = np.argsort(~weights.experience, kind="stable")
    positions = np.empty(len(order), np.uint32)
    positions[order] = np.arange(len(order), dtype=np.uint32)
    places = np.zeros(architecture.rows, np.uint32)
    places[weights.row_ids] = positions << 8 | weights.scales
    rows = aligned_zeros(weights.rows.size + architecture.width, np.int8)
    kept_rows = rows[: weights.rows.size].reshape(weights.rows.shape)
    weights.rows.take(order, 0, kept_rows, "clip")  # which needs no buffer, as checking would
    patterns = architecture.patterns
    large = [at for at, pattern in enumerate(patterns) if pattern.bits > _CACHED_BITS]
    first_large = min(large, default=len(patterns))
    return Tables(
        places,
        rows,
        aligned(weights.cells[1::2, :, None] + weights.cells[::2, None, :]),
        aligned(weights.head),
        weights.corrections,
        weights.step[0],
        vectors.lane_marker(architecture.width),
        vectors.lane_marker(architecture.features - first_large),
    )


class SurvivalOnPacked(NamedTuple):
    """One thread's estimator for packed boards: the tables, and scratch space."""

    tables: Tables
    inputs: Inputs
    keys: Keys
    places: Array  # [features * board + feature]
    products: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        """Set `values` to minus the risks of the first `count` boards, of at most `BATCH`."""
        read_packed(self.inputs, boards, count)
        _negative_risks(self, count, values)


class SurvivalOnCells(NamedTuple):
    """The same for boards that are rows of exponents, which may pass 32768."""

    tables: Tables
    inputs: Inputs
    keys: Keys
    places: Array
    products: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        read_cells(self.inputs, boards, count)
        _negative_risks(self, count, values)


def new_scratch(architecture: Architecture, size: Size) -> tuple[Inputs, Keys, Array, Array]:
    """Return the fields of either estimator that follow its tables."""
    places = np.zeros(BATCH * architecture.features, np.uint32)
    products = np.zeros(architecture.width, np.float32)
    return new_inputs(architecture, size), new_keys(architecture), places, products


@kernel
def values_on_stack(shared: SurvivalOnPacked, boards: Array, out: Array) -> None:
    """Set `out` to 1 - risk, for any number of packed boards.

    Its scratch space is on the stack, so any number of threads may share one estimator.
    """
    patterns, features, sizes_start, to_rank, turning, _, _ = shared.inputs
    keys, row_count = shared.keys, len(shared.places)
    batch, risks = on_stack(_STACK_BATCH, np.uint64), on_stack(_STACK_BATCH, np.float32)
    turned, rows = on_stack(BATCH, np.uint64), on_stack(row_count, np.uint32)
    estimator = SurvivalOnPacked(
        shared.tables,
        Inputs(patterns, features, sizes_start, to_rank, turning, turned, rows),
        Keys(keys.patterns, keys.to_size, keys.shift, on_stack(len(keys.hashes), np.uint64)),
        on_stack(row_count, np.uint32),
        on_stack(len(shared.products), np.float32),
    )
    for first in range(0, len(boards), _STACK_BATCH):
        count = min(_STACK_BATCH, len(boards) - first)
        for at in range((count + 7) // 8 * 8):  # the last board fills up the last vector
            batch[at] = boards[first + min(at, count - 1)]
        read_packed(estimator.inputs, batch, count)
        _negative_risks(estimator, count, risks)
        for at in range(count):
            out[first + at] = 1.0 + risks[at]


@helper
def _negative_risks(estimator: Any, count: Word, values: Array) -> None:
    """Set `values` to minus the risks of the `count` boards that the estimator's inputs have read.

    Each step is done for all the boards before the next, so that their waits for memory overlap.
    """
    tables, inputs, places = estimator.tables, estimator.inputs, estimator.places
    width, features = vectors.lanes(tables.width), count_features(inputs)
    first_large = features - uint64(vectors.lanes(tables.uncached_features))
    find_keys(estimator.keys, inputs, count, tables.corrections)
    for board in range(uint64(count)):
        for feature in range(first_large, features - uint64(2)):
            prefetch(tables.places, inputs.rows[feature * uint64(BATCH) + board])
    # The places get an array of their own. Written over `inputs.rows`, they would lie 4 KB from
    # the next reads, and a CPU may stall on such a pair of addresses.
    for board in range(uint64(count)):
        for feature in range(features):
            place = tables.places[inputs.rows[feature * uint64(BATCH) + board]]
            places[board * features + feature] = place
            prefetch(tables.rows, uint64(place >> 8) * uint64(width))
    for board in range(uint64(count)):
        total, bits = vectors.broadcast(int16(0), width), inputs.boards[board]
        for byte in range(8):
            pair = 256 * byte + int64(bits >> 8 * byte & uint64(255))
            total = total + vectors.load(tables.cell_pairs, pair * width, width)
        for feature in range(features):
            place = int64(places[board * features + feature])
            row = vectors.convert(vectors.load(tables.rows, (place >> 8) * width, width), int16)
            total = total + row * (place & 255)
        scaled = vectors.convert(total, float32) * tables.step
        values[board], _ = forward(tables.head, scaled, estimator.products)
    if len(estimator.keys.patterns):
        for board in range(uint64(count)):
            values[board] += float32(correction(estimator.keys, tables.corrections, board) * STEP)
    for board in range(uint64(count)):
        values[board] = -sigmoid(values[board])
