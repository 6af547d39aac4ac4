"""The network in floats, and one step of its learning.

Each row has a rate of its own, which falls as its squared gradients add up (Adagrad): a rare
pattern learns much from one board, and a common one little. The head learns by Adam, in batches.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint64

from bitboard2048.jit import stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.networks.survival.book import Keys, find_keys, new_keys
from bitboard2048.networks.survival.design import Design
from bitboard2048.networks.survival.head import (
    GATE_TOP,
    HIDDEN,
    LEAK,
    forward,
    gated,
    head_size,
    parts,
    sigmoid,
)
from bitboard2048.networks.survival.inputs import (
    BATCH,
    Inputs,
    count_features,
    new_inputs,
    read_packed,
)
from bitboard2048.training.survival import book

HEAD_RATE = 0.0006  # as a share of the rows' rate

_FLOOR = 0.002  # below about this risk, errors stop being scaled up
_AHEAD = 2  # boards whose rows are on their way from memory


class Common(NamedTuple):
    """The weights that every board changes. Threads would fight over them, so each has a copy."""

    head: Array
    cells: Array
    cell_sums: Array  # of squared gradients
    momentum: Array
    variance: Array


def new_common(width: int) -> Common:
    sizes = (head_size(width), 256 * width, 256, head_size(width), head_size(width))
    return Common(*(aligned_zeros(size, np.float32) for size in sizes))


class Model(NamedTuple):
    """The network as one thread sees it, with scratch space."""

    rows: Array  # these and their sums of squared gradients are shared, without locks
    row_sums: Array
    entries: Array  # of the book, which is shared too
    common: Common
    inputs: Inputs
    keys: Keys
    lessons: Array  # how many boards it has learned from
    gradient: Array  # of the head, summed over the batch so far
    transposed: Array  # the head's layer, as [HIDDEN, inputs]
    active: Array
    scratch: Array
    width: Any  # a `lane_marker`


def new_model(design: Design, rows: Array, row_sums: Array, entries: Array) -> Model:
    width = design.width
    sizes = (head_size(width), HIDDEN * width // 2, width // 2, design.features + 32)
    gradient, transposed, active, scratch = (aligned_zeros(size, np.float32) for size in sizes)
    common, inputs, marker = new_common(width), new_inputs(design), vectors.lane_marker(width)
    own = common, inputs, new_keys(design), np.zeros(1, np.uint64)
    return Model(rows, row_sums, entries, *own, gradient, transposed, active, scratch, marker)


@helper
def _row(model: Model, board: int, feature: int) -> Word:
    return int64(model.inputs.rows[uint64(feature) * uint64(BATCH) + uint64(board)])


@helper
def _cell(model: Model, board: int, cell: int) -> Word:
    return 16 * cell + int64(model.inputs.boards[uint64(board)] >> 4 * cell & uint64(15))


@helper
def _fetch(model: Model, board: int, with_sums: bool) -> None:
    width = vectors.lanes(model.width)
    for feature in range(count_features(model.inputs)):
        row = _row(model, board, feature)
        for line in range(0, width, 16):
            prefetch(model.rows, row * width + line)
        if with_sums:
            prefetch(model.row_sums, row)


@helper
def _sum(model: Model, board: int) -> Any:
    width = vectors.lanes(model.width)
    rows = cells = vectors.spread(float32(0), width)
    for feature in range(count_features(model.inputs)):
        rows = rows + vectors.load(model.rows, _row(model, board, feature) * width, width)
    for cell in range(16):
        cells = cells + vectors.load(model.common.cells, _cell(model, board, cell) * width, width)
    return rows + cells


@kernel
def find_risks(model: Model, boards: Array, count: int, risks: Array) -> None:
    """Fill the first `count` of `risks`. `boards` is read on to a multiple of 8."""
    read_packed(model.inputs, boards, count)
    find_keys(model.keys, model.inputs, count, model.entries)
    for board in range(-_AHEAD, count):
        if board + _AHEAD < count:
            _fetch(model, board + _AHEAD, False)
        if board >= 0:
            risks[board], _ = forward(model.common.head, _sum(model, board), model.active)
    for board in range(uint64(count)):
        risks[board] += book.correction(model.keys, model.entries, board)
    for board in range(uint64(count)):
        risks[board] = sigmoid(risks[board])


@helper
def backward(model: Model, total: Any, hidden: Any, error: Word) -> Any:
    """Add `error` times the logit's gradient to the head's. Returns its gradient in the sum."""
    head, gradient = model.common.head, model.gradient
    signal, gate = gated(total)
    inputs = vectors.lanes(signal)
    layer_bias_at, output_at, skip_at, bias_at = parts(int64(inputs))
    output = vectors.load(head, output_at, HIDDEN)
    by_hidden = vectors.where_positive(hidden, output, output * LEAK)
    gradient[bias_at] += error
    vectors.add_to(gradient, output_at, hidden * error)
    vectors.add_to(gradient, skip_at, vectors.load(model.active, 0, inputs) * error)
    vectors.add_to(gradient, layer_bias_at, by_hidden * error)
    for at in range(inputs):
        vectors.add_to(gradient, at * HIDDEN, by_hidden * error * model.active[at])
    vectors.store(model.scratch, 0, by_hidden)
    even, odd = vectors.load(head, skip_at, inputs), vectors.spread(float32(0), inputs)
    for at in range(0, HIDDEN, 2):
        even = even + vectors.load(model.transposed, at * inputs, inputs) * model.scratch[at]
        odd = (
            odd + vectors.load(model.transposed, (at + 1) * inputs, inputs) * model.scratch[at + 1]
        )
    by_product = even + odd
    unclipped = gate * (vectors.spread(float32(GATE_TOP), inputs) - gate)
    return vectors.joined(
        by_product * gate, vectors.where_positive(unclipped, by_product * signal, 0)
    )


@helper
def _move_rows(model: Model, board: int, gradient: Any, rate: Word) -> None:
    width, features = vectors.lanes(gradient), int64(count_features(model.inputs))
    size, steps = vectors.total(gradient * gradient), model.scratch
    cell_sums = model.common.cell_sums
    for feature in range(uint64(features)):
        row = uint64(_row(model, board, feature))
        model.row_sums[row] = steps[feature] = model.row_sums[row] + size
    for cell in range(16):
        row = uint64(_cell(model, board, cell))
        cell_sums[row] = steps[uint64(features + cell)] = cell_sums[row] + size
    for at in range(0, features + 16, 8):
        roots = vectors.sqrt(vectors.load(steps, at, 8) + 1)
        vectors.store(steps, at, vectors.spread(rate, 8) / roots)
    for feature in range(count_features(model.inputs)):
        vectors.add_to(model.rows, _row(model, board, feature) * width, gradient * steps[feature])
    for cell in range(16):
        vectors.add_to(
            model.common.cells,
            _cell(model, board, cell) * width,
            gradient * steps[uint64(features + cell)],
        )


@kernel
def learn(model: Model, boards: Array, targets: Array, count: int, rate: float) -> None:
    """Move the rows of each board towards its target risk, and add to the head's gradient."""
    read_packed(model.inputs, boards, count)
    find_keys(model.keys, model.inputs, count, model.entries)
    for board in range(-_AHEAD, count):
        if board + _AHEAD < count:
            _fetch(model, board + _AHEAD, True)
        if board >= 0:
            total = _sum(model, board)
            logit, hidden = forward(model.common.head, total, model.active)
            risk = sigmoid(logit + book.correction(model.keys, model.entries, board))
            miss, spread = targets[board] - risk, risk * (1 - risk) + _FLOOR
            # In units of the target's own noise, so that safe boards are learned finely too.
            error = float32(miss / np.sqrt(spread))
            _move_rows(model, board, backward(model, total, hidden, error) * error, float32(rate))
            model.lessons[0] += uint64(1)
            drawn, worse = stream.draw(model.lessons[0], 0), max(risk, targets[board])
            book.learn(model.keys, model.entries, board, miss / spread, worse, rate, drawn)


@kernel
def move_head(model: Model, rate: float) -> None:
    """Take one step of Adam along the summed gradient, and clear that."""
    head, _, _, momentum, squares = model.common
    for at in range(len(head)):
        gradient, model.gradient[at] = model.gradient[at], 0
        momentum[at] += float32(0.1) * (gradient - momentum[at])
        squares[at] += float32(0.001) * (gradient * gradient - squares[at])
        head[at] += float32(rate * HEAD_RATE) * momentum[at] / np.sqrt(squares[at] + float32(1e-9))
    inputs = len(model.active)
    for at in range(inputs):
        for unit in range(HIDDEN):
            model.transposed[unit * inputs + at] = head[at * HIDDEN + unit]
