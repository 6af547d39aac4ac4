"""The survival network in floats, and its gradient descent.

Each row has a rate of its own, which falls as its squared gradients add up (Adagrad): a rare
pattern learns much from one board, and a common one little. The head learns by Adam, in batches.
Gradients here are already multiplied by target - risk, so they are added to the weights.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint64

from bitboard2048.jit import stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.networks.survival.architecture import Architecture
from bitboard2048.networks.survival.corrections import Keys, find_keys, new_keys
from bitboard2048.networks.survival.head import (
    GATE_MAX,
    HIDDEN,
    LEAK,
    forward,
    head_offsets,
    head_size,
    sigmoid,
    signal_and_gate,
)
from bitboard2048.networks.survival.inputs import (
    BATCH,
    Inputs,
    count_features,
    new_inputs,
    read_packed,
)
from bitboard2048.training.survival import corrections

_HEAD_RATE = 0.0006  # as a share of the rows' rate
_MIN_VARIANCE = 0.002  # below about this risk, errors stop being scaled up
_PREFETCHED = 2  # boards whose rows are on their way from memory


class DenseWeights(NamedTuple):
    """The weights that every board changes. Threads would fight over them, so each has a copy.

    The names of the fields are also those of a checkpoint's tensors.
    """

    head: Array
    cells: Array  # a row for each cell and tile
    cell_sums: Array  # of each such row's squared gradients
    momentum: Array  # Adam's two running means, for the head
    variance: Array


def new_dense_weights(width: int) -> DenseWeights:
    """Return zeros, for rows of this width."""
    sizes = (head_size(width), 256 * width, 256, head_size(width), head_size(width))
    return DenseWeights(*(aligned_zeros(size, np.float32) for size in sizes))


class Model(NamedTuple):
    """The network as one thread sees it. Threads share the first three fields, without locks."""

    rows: Array
    row_sums: Array  # of each row's squared gradients
    corrections: Array
    dense: DenseWeights
    inputs: Inputs
    keys: Keys
    updates: Array  # one number: how many boards it has learned from
    head_gradient: Array  # summed over the batch so far
    transposed: Array  # the head's hidden layer, as [HIDDEN, inputs]
    products: Array  # left by `forward`
    scratch: Array
    width: Any  # a `lane_marker`


def new_model(architecture: Architecture, rows: Array, row_sums: Array, entries: Array) -> Model:
    """Return one thread's model of the shared arrays. Its dense weights are still to be set."""
    width = architecture.width
    return Model(
        rows,
        row_sums,
        entries,
        new_dense_weights(width),
        new_inputs(architecture),
        new_keys(architecture),
        updates=np.zeros(1, np.uint64),
        head_gradient=aligned_zeros(head_size(width), np.float32),
        transposed=aligned_zeros(HIDDEN * width // 2, np.float32),
        products=aligned_zeros(width // 2, np.float32),
        scratch=aligned_zeros(architecture.features + 32, np.float32),
        width=vectors.lane_marker(width),
    )


@helper
def _feature_row(model: Model, board: int, feature: int) -> Word:
    return int64(model.inputs.rows[uint64(feature) * uint64(BATCH) + uint64(board)])


@helper
def _cell_row(model: Model, board: int, cell: int) -> Word:
    return 16 * cell + int64(model.inputs.boards[uint64(board)] >> 4 * cell & uint64(15))


@helper
def _prefetch_rows(model: Model, board: int, with_sums: bool) -> None:
    width = vectors.lanes(model.width)
    for feature in range(count_features(model.inputs)):
        row = _feature_row(model, board, feature)
        for line in range(0, width, 16):
            prefetch(model.rows, row * width + line)
        if with_sums:
            prefetch(model.row_sums, row)


@helper
def _sum_rows(model: Model, board: int) -> Any:
    width = vectors.lanes(model.width)
    rows = cells = vectors.broadcast(float32(0), width)
    for feature in range(count_features(model.inputs)):
        rows = rows + vectors.load(model.rows, _feature_row(model, board, feature) * width, width)
    for cell in range(16):
        row = _cell_row(model, board, cell)
        cells = cells + vectors.load(model.dense.cells, row * width, width)
    return rows + cells


@kernel
def predict(model: Model, boards: Array, count: int, risks: Array) -> None:
    """Set `risks` for `count` boards, up to `BATCH`. `boards` is read on to a multiple of 8."""
    read_packed(model.inputs, boards, count)
    find_keys(model.keys, model.inputs, count, model.corrections)
    for board in range(-_PREFETCHED, count):
        if board + _PREFETCHED < count:
            _prefetch_rows(model, board + _PREFETCHED, False)
        if board >= 0:
            risks[board], _ = forward(model.dense.head, _sum_rows(model, board), model.products)
    for board in range(uint64(count)):
        risks[board] += corrections.correction(model.keys, model.corrections, board)
    for board in range(uint64(count)):
        risks[board] = sigmoid(risks[board])


@helper
def backward(model: Model, total: Any, hidden: Any, error: Word) -> Any:
    """Backpropagate the `forward` that was just made for `total`, and gave `hidden`.

    Adds `error` times the logit's gradient to `head_gradient`. Returns the logit's gradient with
    respect to `total`. Below, `d_x` is its gradient with respect to x.
    """
    head, gradient = model.dense.head, model.head_gradient
    signal, gate = signal_and_gate(total)
    inputs = vectors.lanes(signal)
    hidden_bias_at, output_at, skip_at, bias_at = head_offsets(int64(inputs))
    output = vectors.load(head, output_at, HIDDEN)
    d_hidden = vectors.where_positive(hidden, output, output * LEAK)
    gradient[bias_at] += error
    vectors.add_to(gradient, output_at, hidden * error)
    vectors.add_to(gradient, skip_at, vectors.load(model.products, 0, inputs) * error)
    vectors.add_to(gradient, hidden_bias_at, d_hidden * error)
    for at in range(inputs):
        vectors.add_to(gradient, at * HIDDEN, d_hidden * error * model.products[at])

    layer, d_units = model.transposed, model.scratch
    vectors.store(d_units, 0, d_hidden)
    even, odd = vectors.load(head, skip_at, inputs), vectors.broadcast(float32(0), inputs)
    for unit in range(0, HIDDEN, 2):  # two sums, so that the additions overlap
        even = even + vectors.load(layer, unit * inputs, inputs) * d_units[unit]
        odd = odd + vectors.load(layer, (unit + 1) * inputs, inputs) * d_units[unit + 1]
    d_products = even + odd
    unclipped = gate * (vectors.broadcast(float32(GATE_MAX), inputs) - gate)  # positive where it is
    d_gate = vectors.where_positive(unclipped, d_products * signal, 0)
    return vectors.joined(d_products * gate, d_gate)


@helper
def _update_rows(model: Model, board: int, gradient: Any, rate: Word) -> None:
    """Add `gradient` to each of a board's rows, times rate / sqrt(1 + its squared gradients)."""
    width, features = vectors.lanes(gradient), int64(count_features(model.inputs))
    squared, steps = vectors.total(gradient * gradient), model.scratch
    cells, cell_sums = model.dense.cells, model.dense.cell_sums
    for feature in range(uint64(features)):
        row = uint64(_feature_row(model, board, feature))
        model.row_sums[row] = steps[feature] = model.row_sums[row] + squared
    for cell in range(16):
        row = uint64(_cell_row(model, board, cell))
        cell_sums[row] = steps[uint64(features + cell)] = cell_sums[row] + squared
    for at in range(0, features + 16, 8):  # from sums to step sizes, eight at a time
        roots = vectors.sqrt(vectors.load(steps, at, 8) + 1)
        vectors.store(steps, at, vectors.broadcast(rate, 8) / roots)
    for feature in range(count_features(model.inputs)):
        start = _feature_row(model, board, feature) * width
        vectors.add_to(model.rows, start, gradient * steps[feature])
    for cell in range(16):
        start = _cell_row(model, board, cell) * width
        vectors.add_to(cells, start, gradient * steps[uint64(features + cell)])


@kernel
def learn(model: Model, boards: Array, targets: Array, count: int, rate: float) -> None:
    """Move the rows and corrections of `count` boards towards their target risks.

    The head only gathers its gradient, until `update_head`.
    """
    keys, entries = model.keys, model.corrections
    read_packed(model.inputs, boards, count)
    find_keys(keys, model.inputs, count, entries)
    for board in range(-_PREFETCHED, count):
        if board + _PREFETCHED < count:
            _prefetch_rows(model, board + _PREFETCHED, True)
        if board >= 0:
            total = _sum_rows(model, board)
            logit, hidden = forward(model.dense.head, total, model.products)
            risk = sigmoid(logit + corrections.correction(keys, entries, board))
            miss, variance = targets[board] - risk, risk * (1 - risk) + _MIN_VARIANCE
            # In units of the target's own noise, so that safe boards are learned finely too.
            error = float32(miss / np.sqrt(variance))
            _update_rows(model, board, backward(model, total, hidden, error) * error, float32(rate))
            model.updates[0] += uint64(1)
            random, higher_risk = stream.draw(model.updates[0], 0), max(risk, targets[board])
            corrections.learn(keys, entries, board, miss / variance, higher_risk, rate, random)


@kernel
def update_head(model: Model, rate: float) -> None:
    """Take one step of Adam along `head_gradient`, clear that, and refresh `transposed`."""
    head, momentum, variance = model.dense.head, model.dense.momentum, model.dense.variance
    for at in range(len(head)):
        gradient, model.head_gradient[at] = model.head_gradient[at], 0
        momentum[at] += float32(0.1) * (gradient - momentum[at])
        variance[at] += float32(0.001) * (gradient * gradient - variance[at])
        deviation = np.sqrt(variance[at] + float32(1e-9))
        head[at] += float32(rate * _HEAD_RATE) * momentum[at] / deviation
    inputs = len(model.products)
    for at in range(inputs):
        for unit in range(HIDDEN):
            model.transposed[unit * inputs + at] = head[at * HIDDEN + unit]


@kernel
def learn_all(model: Model, boards: Array, targets: Array, rate: float) -> None:
    """Learn from some whole batches of boards, with a step of the head after each."""
    for first in range(0, len(boards), BATCH):
        learn(model, boards[first:], targets[first:], BATCH, rate)
        update_head(model, rate)
