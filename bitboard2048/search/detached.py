"""An estimator behind a pointer. One compiled search then serves every evaluator."""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from bitboard2048.jit.closures import call_closure, close_over
from bitboard2048.jit.compiler import Array, Word, kernel
from bitboard2048.search.evaluator import estimate

_ROOM = 4096  # bytes


class Detached(NamedTuple):
    address: Array  # of one integer, which `attach` fills
    room: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        call_closure(self.address[0], self.room, (boards, uint64(count), values))


def new_detached() -> Detached:
    return Detached(np.zeros(1, np.intp), np.zeros(_ROOM, np.uint8))


@kernel
def attach(detached: Detached, estimator: Any, boards: Array, values: Array) -> None:
    """`boards` and `values` only show their types. The caller must keep `estimator` alive."""
    others = boards, uint64(0), values
    detached.address[0] = close_over(estimate, estimator, detached.room, others)
