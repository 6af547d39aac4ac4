"""A network as a function for users' `@njit` code."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from bitboard2048.jit.compiler import Array, Word, for_users
from bitboard2048.jit.intrinsics import on_stack


def compiled_value(fill: Callable[[Any, Array, Array], None], network: Any) -> Callable[..., Any]:
    """`fill(network, boards, out)` is a kernel whose scratch space is on its own stack."""

    def value(afterstate: Word) -> Any:
        return _value(fill, network, afterstate)

    return for_users(value)


def _value(fill: Any, network: Any, afterstate: Word) -> Any:
    """Compiled code alone calls this."""


@overload(_value, strict=False)  # type: ignore[untyped-decorator]
def _choose(fill: Any, network: Any, afterstate: Word) -> Any:
    if isinstance(afterstate, numba.types.Integer):
        return _of_one
    is_row = isinstance(afterstate, numba.types.Array) and afterstate.ndim == 1
    return _of_many if is_row and afterstate.dtype in (numba.uint64, numba.int64) else None


def _of_one(fill: Any, network: Any, afterstate: Word) -> Any:
    boards, out = on_stack(1, np.uint64), on_stack(1, np.float64)
    boards[0] = afterstate
    fill(network, boards, out)
    return out[0]


def _of_many(fill: Any, network: Any, afterstate: Word) -> Any:
    out = np.empty(len(afterstate))
    fill(network, np.ascontiguousarray(afterstate).view(np.uint64), out)
    return out
