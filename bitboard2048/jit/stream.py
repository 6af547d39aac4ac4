"""The random stream of `bitboard2048.rng`, compiled."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048 import rng
from bitboard2048.core.rules import Rules
from bitboard2048.jit.compiler import Word, helper, inline
from bitboard2048.jit.intrinsics import word
from bitboard2048.rng import AGENT_SALT, GAME_SALT, GAMMA, MIX_1, MIX_2


@helper
def mix(state: Word) -> Word:
    """The draw for a SplitMix64 state, which is `seed + (index + 1) * GAMMA`."""
    z = (state ^ state >> 30) * uint64(MIX_1)
    z = (z ^ z >> 27) * uint64(MIX_2)
    return z ^ z >> 31


@inline
def draw(seed: Word, index: Word) -> Word:
    """The 64 random bits at `index` in the stream of `seed`."""
    return mix(word(seed) + (word(index) + uint64(1)) * uint64(GAMMA))


@inline
def game_seed(seed: Word, index: Word) -> Word:
    """The seed of game `index` in a run."""
    return draw(draw(word(seed) ^ uint64(GAME_SALT), 0), index)


@inline
def agent_seed(seed: Word) -> Word:
    return draw(word(seed) ^ uint64(AGENT_SALT), 0)


# The spawn's three rules are `rng`'s own functions, compiled. These only fix the types.
_pick = inline(rng.pick)
_big_threshold = inline(rng.big_threshold)
_spawn_exponent = inline(rng.spawn_exponent)


@inline
def pick(drawn: Word, count: Word) -> Word:
    return _pick(word(drawn), word(count))


@inline
def big_threshold(big_spawn: float) -> Word:
    return uint64(_big_threshold(float(big_spawn)))


@inline
def spawn_exponent(drawn: Word, threshold: Word) -> Word:
    return uint64(_spawn_exponent(int64(drawn), int64(threshold)))


@helper
def pick_each(drawn: Any, counts: Any) -> Any:
    """`pick` on a vector of draws."""
    return _pick(drawn, counts)


@helper
def spawn_exponents(drawn: Any, threshold: Word) -> Any:
    """`spawn_exponent` on a vector of draws: under the threshold, the difference is negative."""
    return ((drawn & 0xFFFFFFFF) - threshold >> 63) + 1


class Thresholds(NamedTuple):
    """The odds of new tiles, as compiled code takes them: each is a `big_threshold`."""

    opening: Word  # of a game's first two tiles
    later: Word


def thresholds(rules: Rules) -> Thresholds:
    later = np.uint64(rng.big_threshold(rules.big_spawn))
    return Thresholds(later if rules.start == "random" else np.uint64(0), later)
