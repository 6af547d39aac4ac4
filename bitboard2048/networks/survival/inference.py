"""The network as the search reads it: rows of int8, summed in int16, for a batch of leaves."""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int16, int64, uint64

from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.networks.survival.head import WIDTH, forward, sigmoid
from bitboard2048.networks.survival.inputs import (
    BATCH,
    FEATURES,
    FOURS,
    PATTERNS,
    Inputs,
    new_inputs,
    read_cells,
    read_packed,
)


class Tables(NamedTuple):
    places: Array  # [row]: 256 times where it is kept, plus its scale; 0 if it was pruned
    rows: Array
    pairs: Array  # [byte of the board, its value]: the sum of its two cells' rows
    head: Array
    step: float  # what 1 in the sum stands for


class SurvivalOnPacked(NamedTuple):
    tables: Tables
    inputs: Inputs
    places: Array  # [board, feature]
    active: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        read_packed(self.inputs, boards, count)
        _negative_risks(self, count, values)


class SurvivalOnCells(NamedTuple):
    tables: Tables
    inputs: Inputs
    places: Array
    active: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        read_cells(self.inputs, boards, count)
        _negative_risks(self, count, values)


def new_scratch() -> tuple[Inputs, Array, Array]:
    """What either form needs besides the tables."""
    return new_inputs(), np.zeros((BATCH, FEATURES), np.uint32), np.zeros(WIDTH, np.float32)


@helper
def _negative_risks(form: Any, count: Word, values: Array) -> None:
    """Each step is done for all the boards, so that their waits for memory overlap."""
    tables, rows = form.tables, form.inputs.rows
    for board in range(uint64(count)):
        for feature in range(FOURS, PATTERNS):  # the hashed ones are seldom in the cache
            prefetch(tables.places, rows[uint64(feature * BATCH) + board])
    # Written over `rows`, they would lie 4 KB from the next reads, and a CPU may wait for such.
    for board in range(uint64(count)):
        for feature in range(FEATURES):
            place = tables.places[rows[uint64(feature * BATCH) + board]]
            form.places[board, feature] = place
            prefetch(tables.rows, uint64(place >> 8) * uint64(WIDTH))
    for board in range(uint64(count)):
        total, bits = vectors.spread(int16(0), WIDTH), form.inputs.boards[board]
        for byte in range(8):
            pair = 256 * byte + int64(bits >> 8 * byte & uint64(255))
            total = total + vectors.load(tables.pairs, pair * WIDTH, WIDTH)
        for feature in range(FEATURES):
            place = int64(form.places[board, feature])
            row = vectors.convert(vectors.load(tables.rows, (place >> 8) * WIDTH, WIDTH), int16)
            total = total + row * (place & 255)
        values[board], _ = forward(
            tables.head, vectors.convert(total, float32) * tables.step, form.active
        )
    for board in range(uint64(count)):
        values[board] = -sigmoid(values[board])
