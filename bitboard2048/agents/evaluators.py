"""What compiled search does at its leaves: estimate the score still to come from an afterstate.

There are two kinds of evaluator, the built-in `Features` and an n-tuple `Lookup`. The search is
compiled once for each.
"""

from typing import Any

from numba import float32
from numba.extending import overload

from bitboard2048 import jit
from bitboard2048.agents.features import Features, feature_value
from bitboard2048.jit.compiler import Array, Word, inline
from bitboard2048.ntuple.kernels import Lookup, afterstate_value, find_indexes


def _by_features(evaluator, bits):  # type: ignore[no-untyped-def]
    # The features are symmetric, so up and down are valued as left and right of the transpose.
    weights, turned = evaluator.weights, jit.transpose(bits)
    return (
        _line_move(weights, bits, 0),
        _line_move(weights, bits, 1),
        _line_move(weights, turned, 0),
        _line_move(weights, turned, 1),
    )


@inline
def _line_move(weights: Array, bits: Word, move: int) -> Word:
    after = jit.move(bits, move)
    value = float32(jit.gain(bits, move)) + max(feature_value(weights, after), float32(0))
    return value * float32(after != bits)


def _by_network(evaluator, bits):  # type: ignore[no-untyped-def]
    afterstates, indexes = jit.afterstates(bits), evaluator.indexes[0]
    find_indexes(evaluator, afterstates, indexes)
    return (
        _network_move(evaluator.weights, indexes, bits, 0),
        _network_move(evaluator.weights, indexes, bits, 1),
        _network_move(evaluator.weights, indexes, bits, 2),
        _network_move(evaluator.weights, indexes, bits, 3),
    )


@inline
def _network_move(weights: Array, indexes: Array, bits: Word, move: int) -> Word:
    if jit.move(bits, move) == bits:
        return float32(0)
    return float32(jit.gain(bits, move)) + max(afterstate_value(weights, indexes, move), float32(0))


def move_values(evaluator: Features | Lookup, bits: Word) -> tuple[Word, Word, Word, Word]:
    """Each move's gain plus its afterstate's value, which is never negative; 0 if it is blocked."""
    raise TypeError("move_values can be called only from compiled code")


@overload(move_values, strict=False, jit_options={"forceinline": True, "_nrt": False})  # type: ignore[untyped-decorator]
def _choose_move_values(evaluator: Any, bits: Any) -> Any:
    return _by_features if evaluator.instance_class is Features else _by_network
