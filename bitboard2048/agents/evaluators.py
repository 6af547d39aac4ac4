"""What compiled search does at its leaves: estimate the score still to come from afterstates.

There are two kinds of evaluator, the built-in `Features` and an n-tuple `Lookup`. The search is
compiled once for each.
"""

from typing import Any

from numba.extending import overload

from bitboard2048.agents.features import Features, feature_values
from bitboard2048.jit.compiler import Array, Word
from bitboard2048.ntuple.kernels import Lookup, network_values


def estimate(evaluator: Features | Lookup, boards: Array, count: Word, values: Array) -> None:
    """Fill the first `count` of `values`, for as many `boards`."""
    raise TypeError("estimate can be called only from compiled code")


@overload(estimate, strict=False, jit_options={"forceinline": True, "_nrt": False})  # type: ignore[untyped-decorator]
def _choose(evaluator: Any, boards: Any, count: Any, values: Any) -> Any:
    chosen = feature_values if evaluator.instance_class is Features else network_values
    return lambda evaluator, boards, count, values: chosen(evaluator, boards, count, values)
