"""A survival network's weights as they are stored: quantised to integers, and perhaps pruned."""

from typing import NamedTuple

import numpy as np

from bitboard2048._util.checks import as_int
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.survival.architecture import VERSION_1, Architecture, read_architecture
from bitboard2048.networks.survival.head import head_size
from bitboard2048.tensor_file import TensorFile

HEADER_BYTES = 2000  # more than a file's header takes

_MAX_SUM = 30_000  # in steps: a board's sum of rows must fit in int16
_MAX_CORRECTION_SHARE = 0.6  # of a pruned file
_LEVELS = 4  # of `experience`, for each doubling


class Weights(NamedTuple):
    """A network's tensors. The first four have an entry for each kept row; other rows are zero."""

    row_ids: Array  # which of the architecture's rows it is
    rows: Array  # int8
    scales: Array  # a row stands for `rows * scales * step`
    experience: Array  # the logarithm of its `squared_gradients`, in a byte
    cells: Array  # int16 [cell, tile, width], in steps
    head: Array
    step: Array  # one float
    corrections: Array
    architecture: Architecture

    def tensors(self) -> dict[str, Array]:
        """Return the tensors of the network's file, under their names there."""
        tensors = {
            "numbers": self.row_ids,
            "rows": self.rows,
            "scales": self.scales,
            "experience": self.experience,
            "cells": self.cells,
            "head": self.head,
            "step": self.step,
        }
        if self.architecture == VERSION_1:
            return tensors
        if self.architecture.version >= 3:
            tensors["size"] = np.array(self.architecture.size, np.uint8)
        correction_patterns = np.array(self.architecture.correction_patterns, np.uint64)
        return tensors | {
            "book": self.corrections,
            "patterns": np.array(self.architecture.patterns, np.uint64),
            "book_patterns": correction_patterns.reshape(-1, 3),
        }

    def float_rows(self) -> Array:
        """Return the numbers that the kept rows stand for."""
        rows: Array = self.rows * (self.scales * self.step)[:, None]
        return rows

    def squared_gradients(self) -> Array:
        """Return each row's sum of squared gradients, which tells how much training has used it."""
        sums: Array = np.exp2(self.experience / np.float32(_LEVELS) - 20)
        return sums


def quantise(
    architecture: Architecture,
    row_ids: Array,
    rows: Array,
    squared_gradients: Array,
    cells: Array,
    head: Array,
    corrections: Array,
) -> Weights:
    """Return `Weights` for the floats of training, with the finest step that cannot overflow."""
    tables = np.split(np.abs(rows), np.searchsorted(row_ids, architecture.table_starts))
    peaks = [table.max(axis=0, initial=0) for table in tables]
    largest_sum = (sum(peaks) + np.abs(cells).max(axis=1).sum(axis=0)).max()
    step = np.array([max(largest_sum, 1) / _MAX_SUM], np.float32)
    scales = np.ceil(np.abs(rows).max(axis=1) / step / 127).clip(1, 255)
    experience = _LEVELS * (np.log2(squared_gradients + 2**-20) + 20)
    return Weights(
        row_ids.astype(np.uint32),
        np.rint(rows / (scales * step)[:, None]).astype(np.int8),
        scales.astype(np.uint8),
        np.rint(experience).clip(0, 255).astype(np.uint8),
        np.rint(cells / step).astype(np.int16),
        head.copy(),
        step,
        corrections,
        architecture,
    )


def prune(weights: Weights, max_bytes: int) -> Weights:
    """Return weights whose file fits in `max_bytes`, by dropping what matters least."""
    fixed_bytes = HEADER_BYTES + sum(
        tensor.nbytes
        for name, tensor in weights.tensors().items()
        if name not in ("numbers", "rows", "scales", "experience", "book")
    )
    spare_bytes = as_int(max_bytes, "max_bytes", fixed_bytes) - fixed_bytes

    # Halve the correction table. Two neighbours become one entry, and the larger correction stays.
    corrections, bits = weights.corrections, weights.architecture.correction_bits
    while corrections.nbytes > spare_bytes * _MAX_CORRECTION_SHARE and bits > 1:
        sizes = np.abs(corrections.astype(np.int16))
        corrections = np.where(sizes[::2] >= sizes[1::2], corrections[::2], corrections[1::2])
        bits -= 1

    # Dropping a row costs about its squared length times its squared gradients.
    row_bytes = weights.architecture.width + 6  # with its id, its scale and its experience
    row_count = max(spare_bytes - corrections.nbytes, 0) // row_bytes
    costs = weights.squared_gradients() * np.square(weights.float_rows()).sum(axis=1)
    kept = np.sort(np.argsort(-costs, kind="stable")[:row_count])
    return weights._replace(
        row_ids=weights.row_ids[kept],
        rows=weights.rows[kept],
        scales=weights.scales[kept],
        experience=weights.experience[kept],
        corrections=corrections,
        architecture=weights.architecture._replace(correction_bits=bits),
    )


def read_weights(file: TensorFile) -> Weights:
    """Return the weights in a network's file, checked so that no kernel can read out of bounds."""
    architecture, count = read_architecture(file), file.length("numbers")
    if count > architecture.rows:
        raise file.damaged(f"it has {count:,} rows, and the limit is {architecture.rows:,}")
    entries = 1 << architecture.correction_bits
    if file.version == 1:
        corrections = np.zeros(entries, np.uint32)
    else:
        corrections = file.read("book", np.uint32, (entries,))
    weights = Weights(
        file.read("numbers", np.uint32, (count,)),
        file.read("rows", np.int8, (count, architecture.width)),
        file.read("scales", np.uint8, (count,)),
        file.read("experience", np.uint8, (count,)),
        file.read("cells", np.int16, (16, 16, architecture.width)),
        file.read("head", np.float32, (head_size(architecture.width),)),
        file.read("step", np.float32, (1,)),
        corrections,
        architecture,
    )
    if weights.row_ids.max(initial=0) >= architecture.rows:
        raise file.damaged("it has a row that no board reads")
    if max(np.abs(weights.head).max(), abs(weights.step[0])) > 1e6:  # or sums could be NaN
        raise file.damaged("its weights are far too large")
    return weights
