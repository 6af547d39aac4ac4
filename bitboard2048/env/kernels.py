"""The compiled steps of the vector environment.

A game's cells are bytes, so any rules fit and no tile overflows. A 4x4 board whose tiles are all
under 32768 is packed for the step, and moved as `batch` moves it.
"""

from typing import NamedTuple

from numba import int64, uint64

from bitboard2048.batch import kernels as batch_kernels
from bitboard2048.core.nibbles import LOW_BYTES, LOW_NIBBLES, LOW_WORDS
from bitboard2048.jit import any_size, engine, stream
from bitboard2048.jit.compiler import Array, Word, inline, kernel
from bitboard2048.rng import START_DRAWS


class Games(NamedTuple):
    """The state of every game, one entry each."""

    cells: Array  # [game, cell]
    words: Array  # the same memory as two uint64 a game, or empty if the bitboard does not apply
    packed: tuple[Array, ...]  # scratch: each board before a move, after it, and with its tile
    legal: Array
    seeds: Array
    draws: Array
    scores: Array


@inline
def _squeeze(eight: Word) -> Word:
    """Eight bytes to eight nibbles: 0h0g0f0e0d0c0b0a -> 00hg00fe00dc00ba -> ... -> hgfedcba."""
    eight = (eight | eight >> 4) & uint64(LOW_BYTES)
    eight = (eight | eight >> 8) & uint64(LOW_WORDS)
    return (eight | eight >> 16) & uint64(0xFFFF_FFFF)


@inline
def _spread(half: Word) -> Word:
    """The inverse of `_squeeze`."""
    half = (half | half << 16) & uint64(LOW_WORDS)
    half = (half | half << 8) & uint64(LOW_BYTES)
    return (half | half << 4) & uint64(LOW_NIBBLES)


@inline
def _packed(words: Array, game: Word) -> Word:
    return _squeeze(words[game, 0]) | _squeeze(words[game, 1]) << 32


@inline
def _fits(words: Array, game: Word) -> bool:
    """Whether every exponent is under 15: adding 1 to each then carries into no high nibble."""
    ones = uint64(0x0101_0101_0101_0101)
    return bool((words[game, 0] + ones | words[game, 1] + ones) & ~uint64(LOW_NIBBLES) == 0)


@kernel
def deal(games: Games, chosen: Array, start: Array, cols: int, threshold: Word) -> None:
    """Begin the `chosen` games from their seeds: at `start`, or if that is empty, anew."""
    for game in chosen:
        cells = games.cells[game]
        for cell in range(len(cells)):
            cells[cell] = start[cell] if len(start) else 0
        for index in range(0 if len(start) else START_DRAWS):
            any_size.add_tile(cells, stream.draw(games.seeds[game], index), threshold)
        games.legal[game] = any_size.legal_mask(cells, cols)
        games.draws[game], games.scores[game] = START_DRAWS, 0


@kernel
def next_seeds(seeds: Array, run_seeds: Array, resets: Array, chosen: Array) -> None:
    for game in chosen:
        resets[game] += 1
        seeds[game] = stream.game_seed(run_seeds[game], resets[game])


@kernel
def step(
    games: Games,
    moves: Array,
    resting: Array,
    cols: int,
    threshold: Word,
    points: Array,
    rewards: Array,
    blocked: Array,
) -> None:
    """Play each game's move, except where `resting`. `rewards` and `blocked` start as zeros."""
    words, (before, slid, spawned) = games.words, games.packed
    if len(words):  # vector code, for all games at once, whether or not they use the result
        pack(before, words)
        batch_kernels.move(slid, before, moves)
        batch_kernels.spawn(spawned, slid, games.seeds, games.draws, threshold)
    for game in range(len(moves)):
        move = int64(moves[game])
        if resting[game]:
            continue
        if not games.legal[game] >> move & 1:
            blocked[game] = True
            continue
        if len(words) and _fits(words, game):
            bits, (across, _, down, _) = spawned[game], engine.gains(before[game])
            words[game, 0], words[game, 1] = (
                _spread(bits & uint64(0xFFFF_FFFF)),
                _spread(bits >> 32),
            )
            rewards[game] = gain = across + (down - across) * (move >> 1)  # without a branch
            exact = gain < 32768  # or this move may have made two 32768s
            games.legal[game] = (
                engine.legal_mask(bits) if exact else any_size.legal_mask(games.cells[game], cols)
            )
        else:
            cells = games.cells[game]
            rewards[game] = any_size.slide(cells, cols, move, points)
            any_size.add_tile(cells, stream.draw(games.seeds[game], games.draws[game]), threshold)
            games.legal[game] = any_size.legal_mask(cells, cols)
        games.draws[game] += 1
        games.scores[game] += rewards[game]


@kernel
def pack(out: Array, words: Array) -> None:
    for game in range(len(out)):
        out[game] = _packed(words, game)


@kernel
def pick_legal(out: Array, masks: Array, seed: Word) -> None:
    """For each row of `masks`, a uniformly random one of its set places; 0 if it has none."""
    for game in range(len(out)):
        a, b, c, d = masks[game, 0], masks[game, 1], masks[game, 2], masks[game, 3]
        skip = int64(stream.pick(stream.draw(seed, game), a + b + c + d))
        out[game] = (int64(skip >= a) + (skip >= a + b) + (skip >= a + b + c)) * (a | b | c | d)
