"""Calling an estimator through a function pointer, so that one compiled search serves them all."""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from bitboard2048.jit.closures import call_closure, close_over
from bitboard2048.jit.compiler import Array, Word, kernel
from bitboard2048.search.evaluator import estimate

_CLOSURE_BYTES = 4096


class Indirect(NamedTuple):
    """An estimator that calls whichever one `bind` has given it."""

    address: Array  # one integer: the address of the compiled `estimate`
    closure: Array  # a copy of the estimator's fields

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        call_closure(self.address[0], self.closure, (boards, uint64(count), values))


def new_indirect() -> Indirect:
    """Return an indirect estimator, which must be bound before it is used."""
    return Indirect(np.zeros(1, np.intp), np.zeros(_CLOSURE_BYTES, np.uint8))


@kernel
def bind(indirect: Indirect, estimator: Any, boards: Array, values: Array) -> None:
    """Point `indirect` at `estimator`, which the caller must keep alive.

    Only the types of `boards` and `values` are used.
    """
    arguments = boards, uint64(0), values
    indirect.address[0] = close_over(estimate, estimator, indirect.closure, arguments)
