"""The one random stream: SplitMix64 (Steele, Lea and Flood, 2014), addressed by counter.

Draw `i` depends on the seed and `i` alone, so undo needs no saved state and games can run in any
order. Draws 0 and 1 place a game's starting tiles, and draw `n + 1` the tile after its `n`th move.

    63                             32 31                              0
    [ which empty cell, scaled down ] [ below big_spawn * 2**32: a 4  ]
"""

import os
import struct

from bitboard2048._util.checks import UINT64_MAX, as_uint64

__all__ = ["agent_seed", "draw", "game_seed"]

GAMMA = 0x9E3779B97F4A7C15
MIX_1 = 0xBF58476D1CE4E5B9
MIX_2 = 0x94D049BB133111EB
GAME_SALT = 0x67616D6573656564  # "gameseed"
AGENT_SALT = 0x6167656E74726E67  # "agentrng"
START_DRAWS = 2
BIG_SPAWN = 0.1  # the usual chance that a new tile is a 4
BLOCK = 32  # how many draws `draw_block` makes

# `draw_block` holds its draws side by side in one long integer. Each has 128 bits, so that a
# product has room, and `& _LOW_HALVES` then does for all what `& UINT64_MAX` does for one.
#
#     ... [ 0 | draw 2 ] [ 0 | draw 1 ] [ 0 | draw 0 ]
_ONES = sum(1 << 128 * place for place in range(BLOCK))
_LOW_HALVES = _ONES * UINT64_MAX
_STEPS = sum((place + 1) * GAMMA << 128 * place for place in range(BLOCK))
_split_block = struct.Struct("<" + "Q8x" * BLOCK).unpack


def draw_unchecked(seed: int, index: int) -> int:
    """Return `draw` for arguments that are known to be plain ints."""
    z = (seed + (index + 1) * GAMMA) & UINT64_MAX
    z = (z ^ z >> 30) * MIX_1 & UINT64_MAX
    z = (z ^ z >> 27) * MIX_2 & UINT64_MAX
    return z ^ z >> 31


def draw_block(seed: int, first: int) -> tuple[int, ...]:
    """Return `BLOCK` draws from index `first` on, in a third of the time of single ones."""
    z = (skip_draws(seed, first) * _ONES + _STEPS) & _LOW_HALVES
    z = ((z ^ z >> 30) & _LOW_HALVES) * MIX_1 & _LOW_HALVES
    z = ((z ^ z >> 27) & _LOW_HALVES) * MIX_2 & _LOW_HALVES
    return _split_block((z ^ z >> 31).to_bytes(16 * BLOCK, "little"))


def draw(seed: int, index: int) -> int:
    """Return the 64 random bits at `index` in the stream of `seed`."""
    return draw_unchecked(as_uint64(seed, "seed"), as_uint64(index, "index"))


def skip_draws(seed: int, draws: int) -> int:
    """Return the seed whose stream is that of `seed` without its first `draws`."""
    return seed + draws * GAMMA & UINT64_MAX


def game_seed(seed: int, index: int) -> int:
    """Return the seed of game `index` in a run. Runs on neighbouring seeds share no games."""
    return draw(draw(as_uint64(seed, "seed") ^ GAME_SALT, 0), index)


def agent_seed(seed: int) -> int:
    """Return the seed that an agent gets for the game of `seed`: a stream apart from the tiles'."""
    return draw(as_uint64(seed, "seed") ^ AGENT_SALT, 0)


def as_seed(seed: int | None) -> int:
    """Return `seed`, or for None a fresh one that is short enough to copy from a screen."""
    return int.from_bytes(os.urandom(6)) if seed is None else as_uint64(seed, "seed")


def pick(drawn: int, count: int) -> int:
    """Return which of `count` choices a draw selects."""
    return (drawn >> 32) * count >> 32


def big_threshold(big_spawn: float) -> int:
    """Return the number that the low half of a draw is below with probability `big_spawn`."""
    return int(big_spawn * 4294967296)


def spawn_odds(big_spawn: float) -> tuple[tuple[int, float], ...]:
    """Return each exponent that a new tile can have, with its chance."""
    return tuple(pair for pair in ((1, 1 - big_spawn), (2, big_spawn)) if pair[1])


def spawn_exponent(drawn: int, threshold: int) -> int:
    """Return the exponent of the tile that a draw adds."""
    return 2 if drawn & 0xFFFFFFFF < threshold else 1
