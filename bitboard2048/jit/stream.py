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
    """Return the draw for a SplitMix64 state, which is `seed + (index + 1) * GAMMA`."""
    z = (state ^ state >> 30) * uint64(MIX_1)
    z = (z ^ z >> 27) * uint64(MIX_2)
    return z ^ z >> 31


@inline
def draw(seed: Word, index: Word) -> Word:
    """Return the 64 random bits at `index` in the stream of `seed`."""
    return mix(word(seed) + (word(index) + uint64(1)) * uint64(GAMMA))


@helper
def state_after(seed: Word, draws: Word) -> Word:
    """Return the SplitMix64 state of the stream of `seed` once it has made that many draws."""
    return seed + uint64(draws) * uint64(GAMMA)


@inline
def game_seed(seed: Word, index: Word) -> Word:
    """Return the seed of game `index` in the run that has `seed`."""
    return draw(draw(word(seed) ^ uint64(GAME_SALT), 0), index)


@inline
def agent_seed(seed: Word) -> Word:
    """Return the seed of the agent's own choices in the game that has `seed`."""
    return draw(word(seed) ^ uint64(AGENT_SALT), 0)


# The rules of a new tile are `rng`'s own functions, compiled. The wrappers only fix the types.
_pick = inline(rng.pick)
_big_threshold = inline(rng.big_threshold)
_spawn_exponent = inline(rng.spawn_exponent)


@inline
def pick(drawn: Word, count: Word) -> Word:
    """Return the number below `count` that a draw selects."""
    return _pick(word(drawn), word(count))


@inline
def big_threshold(big_spawn: float) -> Word:
    """Return the chance of a big new tile as the integer that `spawn_exponent` takes."""
    return uint64(_big_threshold(float(big_spawn)))


@inline
def spawn_exponent(drawn: Word, threshold: Word) -> Word:
    """Return the exponent of the new tile that a draw selects: 1 or 2."""
    return uint64(_spawn_exponent(int64(drawn), int64(threshold)))


@helper
def pick_each(drawn: Any, counts: Any) -> Any:
    """Return `pick` of each lane of a vector of draws."""
    return _pick(drawn, counts)


@helper
def spawn_exponents(drawn: Any, threshold: Word) -> Any:
    """Return `spawn_exponent` of each lane of a vector of draws."""
    is_big = (drawn & 0xFFFFFFFF) - threshold >> 63  # the sign of the difference
    return is_big + 1


class Thresholds(NamedTuple):
    """The odds of new tiles, each as a `big_threshold`."""

    opening: Word  # of a game's first two tiles
    later: Word


def thresholds(rules: Rules) -> Thresholds:
    """Return the odds of new tiles under some rules, as compiled code takes them."""
    later = np.uint64(rng.big_threshold(rules.big_spawn))
    return Thresholds(later if rules.start == "random" else np.uint64(0), later)
