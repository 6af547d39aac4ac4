"""The small dense network that turns the sum of a board's rows into the logit of its risk.

The second half of the sum gates the first. Their product lets one pattern's meaning depend on
another's, as a sum alone cannot.

    first half  --------- x ---> hidden layer -> leaky ReLU -> + -> sigmoid
    second half -> clip --'  `------------- skip -------------'

Only additions, multiplications and divisions are used, in a fixed order. So every CPU gives the
same bits, and plays the same game.
"""

from typing import Any

from numba import float32, int64

from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.evaluator import Terms

DISCOUNT = 0.995  # a loss that is one move further off counts this much less
DISCOUNTS = {(4, 4): DISCOUNT, (3, 4): 0.985}  # by grid. A 3x4 game is decided sooner
SUM_PER_MOVE = 2 + 2 * BIG_SPAWN  # the mean new tile, with the usual odds
HIDDEN = 16
LEAK = 0.1
GATE_OFFSET, GATE_MAX = 0.5, 2.0

LOGIT_LIMIT = 16.0  # risks stay over 1e-7
# The search maximises minus the risk, which float32 holds far more finely than 1 - risk.
RISK_TERMS = Terms(gains=False, dead=-1.0, floor=-1.0, discount=DISCOUNT)


@helper
def signal_and_gate(total: Any) -> tuple[Any, Any]:
    """Return the first half of a sum of rows, and the clipped second half that multiplies it."""
    signal, control = vectors.halves(total)
    return signal, vectors.minimum(vectors.maximum(control + GATE_OFFSET, 0), GATE_MAX)


@helper
def head_offsets(inputs: int) -> tuple[int, int, int, int]:
    """Return where each part but the first starts, in the one array that holds the head.

        [ hidden layer, inputs x HIDDEN ] [ its bias ] [ output ] [ skip ] [ the last bias ]

    `inputs` is half the width of a row.
    """
    hidden_bias = inputs * HIDDEN
    output = hidden_bias + HIDDEN
    skip = output + HIDDEN
    return hidden_bias, output, skip, skip + inputs


def head_size(width: int) -> int:
    """Return how many weights the head has, for rows of this width."""
    return head_offsets(width // 2)[-1] + 1


@helper
def forward(head: Array, total: Any, products: Array) -> tuple[Word, Any]:
    """Return the logit and the hidden layer, for the vector `total` that is a board's sum of rows.

    The array `products` is left holding signal * gate, which training needs.
    """
    signal, gate = signal_and_gate(total)
    gated, inputs = signal * gate, vectors.lanes(signal)
    hidden_bias, output, skip, bias = head_offsets(int64(inputs))
    vectors.store(products, 0, gated)
    a = vectors.load(head, hidden_bias, HIDDEN)
    b = c = d = vectors.broadcast(float32(0), HIDDEN)
    for at in range(0, inputs, 4):  # four sums, so that the additions overlap
        a = a + vectors.load(head, at * HIDDEN, HIDDEN) * products[at]
        b = b + vectors.load(head, (at + 1) * HIDDEN, HIDDEN) * products[at + 1]
        c = c + vectors.load(head, (at + 2) * HIDDEN, HIDDEN) * products[at + 2]
        d = d + vectors.load(head, (at + 3) * HIDDEN, HIDDEN) * products[at + 3]
    hidden = (a + b) + (c + d)
    hidden = vectors.maximum(hidden, hidden * LEAK)
    from_hidden = vectors.total(hidden * vectors.load(head, output, HIDDEN))
    from_skip = vectors.total(gated * vectors.load(head, skip, inputs))
    return from_hidden + from_skip + head[bias], hidden


@helper
def sigmoid(logit: Word) -> Word:
    """Return 1 / (1 + exp(-logit)), with the logit clipped to `LOGIT_LIMIT`.

    Libraries round `exp` differently, so this takes a series for its 64th root and squares that.
    """
    x = min(max(float(logit), -LOGIT_LIMIT), LOGIT_LIMIT) * (-1 / 64)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    for _ in range(6):
        power *= power
    return float32(1 / (1 + power))
