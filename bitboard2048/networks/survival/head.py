"""From the sum of a board's rows to its risk.

The second half of the sum gates the first. Their product lets one pattern's meaning depend on
another's, as a sum alone cannot.

    first half  --------- x ---> hidden layer -> leaky ReLU -> + -> sigmoid
    second half -> clip --'  `------------- skip -------------'

Only additions, multiplications and divisions are used, in a fixed order. So every CPU gives the
same bits, and plays the same game.
"""

from typing import Any

from numba import float32

from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.search.evaluator import Terms

DISCOUNT = 0.995  # a loss that is one move further off counts this much less
WIDTH = 32  # of a row
GATED = WIDTH // 2
HIDDEN = 16
LEAK = 0.1
GATE_AT_REST, GATE_TOP = 0.5, 2.0

# Where each part starts in the head's one array. LAYER is [GATED, HIDDEN].
LAYER = 0
LAYER_BIAS = LAYER + GATED * HIDDEN
OUTPUT = LAYER_BIAS + HIDDEN
SKIP = OUTPUT + HIDDEN
BIAS = SKIP + GATED
HEAD_SIZE = BIAS + 1

LOGIT_LIMIT = 16.0  # risks stay over 1e-7
# The search adds up minus the risk, which float32 holds far more finely than 1 less it.
RISK_TERMS = Terms(gains=False, dead=-1.0, floor=-1.0, discount=DISCOUNT)


@helper
def gated(total: Any) -> tuple[Any, Any]:
    """The two halves of a sum, as they are multiplied."""
    signal, control = vectors.halves(total)
    return signal, vectors.minimum(vectors.maximum(control + GATE_AT_REST, 0), GATE_TOP)


@helper
def forward(head: Array, total: Any, active: Array) -> tuple[Word, Any]:
    """The logit of the risk, and the hidden layer. `active` is left holding the products."""
    signal, gate = gated(total)
    first = signal * gate
    vectors.store(active, 0, first)
    a = vectors.load(head, LAYER_BIAS, HIDDEN)
    b = c = d = vectors.spread(float32(0), HIDDEN)
    for at in range(0, GATED, 4):  # four sums, so that the additions overlap
        a = a + vectors.load(head, LAYER + at * HIDDEN, HIDDEN) * active[at]
        b = b + vectors.load(head, LAYER + (at + 1) * HIDDEN, HIDDEN) * active[at + 1]
        c = c + vectors.load(head, LAYER + (at + 2) * HIDDEN, HIDDEN) * active[at + 2]
        d = d + vectors.load(head, LAYER + (at + 3) * HIDDEN, HIDDEN) * active[at + 3]
    hidden = (a + b) + (c + d)
    hidden = vectors.maximum(hidden, hidden * LEAK)
    through = vectors.total(hidden * vectors.load(head, OUTPUT, HIDDEN))
    return through + vectors.total(first * vectors.load(head, SKIP, GATED)) + head[BIAS], hidden


@helper
def sigmoid(logit: Word) -> Word:
    """Libraries round `exp` differently. This is a series for its 64th root, squared six times."""
    x = min(max(float(logit), -LOGIT_LIMIT), LOGIT_LIMIT) * (-1 / 64)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    for _ in range(6):
        power *= power
    return float32(1 / (1 + power))
