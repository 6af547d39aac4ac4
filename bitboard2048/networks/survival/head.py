"""From the sum of a board's rows to its risk.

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
SUM_PER_MOVE = 2 + 2 * BIG_SPAWN  # the mean new tile, with the usual odds
HIDDEN = 16
LEAK = 0.1
GATE_AT_REST, GATE_TOP = 0.5, 2.0

LOGIT_LIMIT = 16.0  # risks stay over 1e-7
# The search adds up minus the risk, which float32 holds far more finely than 1 less it.
RISK_TERMS = Terms(gains=False, dead=-1.0, floor=-1.0, discount=DISCOUNT)


@helper
def gated(total: Any) -> tuple[Any, Any]:
    """The two halves of a sum, as they are multiplied."""
    signal, control = vectors.halves(total)
    return signal, vectors.minimum(vectors.maximum(control + GATE_AT_REST, 0), GATE_TOP)


@helper
def parts(inputs: int) -> tuple[int, int, int, int]:
    """Where the layer's bias, the output, the skip and the last bias start in the head's one array.

    First comes the layer, [inputs, HIDDEN]. It has half as many `inputs` as a row is wide.
    """
    layer_bias = inputs * HIDDEN
    return (
        layer_bias,
        layer_bias + HIDDEN,
        layer_bias + 2 * HIDDEN,
        layer_bias + 2 * HIDDEN + inputs,
    )


def head_size(width: int) -> int:
    return parts(width // 2)[-1] + 1


@helper
def forward(head: Array, total: Any, active: Array) -> tuple[Word, Any]:
    """The logit of the risk, and the hidden layer. `active` is left holding the products."""
    signal, gate = gated(total)
    first, inputs = signal * gate, vectors.lanes(signal)
    layer_bias, output, skip, bias = parts(int64(inputs))
    vectors.store(active, 0, first)
    a = vectors.load(head, layer_bias, HIDDEN)
    b = c = d = vectors.spread(float32(0), HIDDEN)
    for at in range(0, inputs, 4):  # four sums, so that the additions overlap
        a = a + vectors.load(head, at * HIDDEN, HIDDEN) * active[at]
        b = b + vectors.load(head, (at + 1) * HIDDEN, HIDDEN) * active[at + 1]
        c = c + vectors.load(head, (at + 2) * HIDDEN, HIDDEN) * active[at + 2]
        d = d + vectors.load(head, (at + 3) * HIDDEN, HIDDEN) * active[at + 3]
    hidden = (a + b) + (c + d)
    hidden = vectors.maximum(hidden, hidden * LEAK)
    through = vectors.total(hidden * vectors.load(head, output, HIDDEN))
    return through + vectors.total(first * vectors.load(head, skip, inputs)) + head[bias], hidden


@helper
def sigmoid(logit: Word) -> Word:
    """Libraries round `exp` differently. This is a series for its 64th root, squared six times."""
    x = min(max(float(logit), -LOGIT_LIMIT), LOGIT_LIMIT) * (-1 / 64)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    for _ in range(6):
        power *= power
    return float32(1 / (1 + power))
