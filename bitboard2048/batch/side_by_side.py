"""Games that are stepped together, each with its own move: for environments and batched agents.

A game's cells are bytes, so any rules fit and no tile overflows. A 4x4 board whose tiles are all
under 32768 is packed for the step, and moved as `batch` moves it.
"""

import sys
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.batch import kernels as batch_kernels
from bitboard2048.core.nibbles import LOW_NIBBLES
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.jit import any_size, engine, stream
from bitboard2048.jit.compiler import Array, Word, inline, kernel
from bitboard2048.rng import START_DRAWS

_FLAGS = np.array([[mask >> move & 1 for move in range(4)] for mask in range(16)], np.bool_)


class Games(NamedTuple):
    """The state of every game, one entry each."""

    cells: Array  # [game, cell]
    words: Array  # the same memory as two uint64 a game, or empty if the bitboard does not apply
    packed: tuple[Array, ...]  # scratch: each board before a move, after it, and with its tile
    legal: Array
    seeds: Array
    draws: Array
    scores: Array


def words_of(cells: Array, rules: Rules) -> Array:
    packs = shape_of(rules) == PACKED_SHAPE and sys.byteorder == "little"
    return cells.view(np.uint64) if packs else np.empty((0, 2), np.uint64)


def new_games(count: int, rules: Rules) -> Games:
    cells, (seeds, *packed) = (
        np.zeros((count, rules.rows * rules.cols), np.uint8),
        np.zeros((4, count), np.uint64),
    )
    legal, draws = np.zeros(count, np.uint8), np.zeros(count, np.int64)
    return Games(cells, words_of(cells, rules), tuple(packed), legal, seeds, draws, np.zeros(count))


def first_games(games: Games, count: int) -> Games:
    cells, words, packed, *rest = games
    parts = tuple(each[:count] for each in packed), *(each[:count] for each in rest)
    return Games(cells[:count], words[:count], *parts)  # type: ignore[arg-type]


def as_shown(cells: Array, rows: int, cols: int) -> Array:
    """Boards as batched agents and datasets have them. On 4x4, a tile past 32768 shows as that."""
    if (rows, cols) != (4, 4):
        return cells.reshape(-1, rows, cols).copy()
    boards = np.empty(len(cells), np.uint64)
    cells = np.minimum(cells, 15) if cells.max(initial=0) > 15 else cells
    pack(boards, cells.view("<u8").astype(np.uint64, copy=False))
    return boards


def legal_flags(masks: Array) -> Array:
    """`(n, 4)` bools from `legal_mask`s. Each game's four are fetched as one 32-bit word."""
    flags: Array = _FLAGS.view(np.uint32).take(masks).view(np.bool_)
    return flags.reshape(-1, 4)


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
        if len(start):
            any_size.copy(cells, start)
        else:
            any_size.open_game(cells, games.seeds[game], threshold)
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
            words[game, 0], words[game, 1] = engine.to_bytes(bits)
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
        out[game] = engine.from_bytes(words[game, 0], words[game, 1])


@kernel
def pick_legal(out: Array, masks: Array, seed: Word) -> None:
    """For each row of `masks`, a uniformly random one of its set places; 0 if it has none."""
    for game in range(len(out)):
        a, b, c, d = masks[game, 0], masks[game, 1], masks[game, 2], masks[game, 3]
        skip = int64(stream.pick(stream.draw(seed, game), a + b + c + d))
        out[game] = (int64(skip >= a) + (skip >= a + b) + (skip >= a + b + c)) * (a | b | c | d)
