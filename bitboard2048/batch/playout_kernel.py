"""Plays random 4x4 games to their ends, in `lanes`.

Starting and scoring one game at a time would waste the vectors. So beside the games in play there
is a reserve of as many new ones, and a game that ends trades places with the next of those. Once
the reserve holds only finished games, they are scored together and new ones are started together.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int32, int64, uint8, uint64

from bitboard2048.batch import lanes
from bitboard2048.batch.lanes import AGENT_STATE, AT_ONCE, BLOCK, LANES, LEGAL, TILE_STATE
from bitboard2048.jit import engine, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import highest_bit, use_widest_vectors
from bitboard2048.rng import START_DRAWS

# The rows of `words` after the two states. Only the reserve uses the last three.
_GAME = 2 * LANES  # its number; one past the last game only fills a place
_STEPS = 3 * LANES  # in play, the step at which it began; once finished, how many it lasted
_BITS = 4 * LANES
_POTENTIAL = 5 * LANES
_MAX_EXPONENT = 6 * LANES

_NEW_GAME_POTENTIAL = -8  # of any two tiles that are 2 or 4


class _Games(NamedTuple):
    """A game in each lane."""

    rows: Array  # of bytes, as in `lanes`
    words: Array


def new_workspace() -> tuple[_Games, ...]:
    """Return one thread's space for `play_out`: the games in play, and the reserve."""
    return tuple(_Games(lanes.new_lanes(), aligned_zeros(7 * LANES, np.uint64)) for _ in range(2))


@helper
def _summarise(reserve: _Games) -> None:
    """Fill in each game's packed board, largest exponent and potential.

    The score is never added up move by move. Building the tile 2**e from 2s scores (e - 1) * 2**e.
    Each new 4 skips 4 points of that, and the board's sum tells how many there were. So:

        potential = the sum over the tiles of (e - 3) * 2**e
        score     = last potential - first potential + 4 * moves
    """
    for at in range(0, LANES, AT_ONCE):
        bits = vectors.broadcast(uint64(0), AT_ONCE)
        potential = vectors.broadcast(int32(0), AT_ONCE)
        largest = vectors.broadcast(uint8(0), AT_ONCE)
        for cell in range(16):
            tiles = vectors.load(reserve.rows, cell * LANES + at, AT_ONCE)
            bits = bits | vectors.convert(vectors.minimum(tiles, 15), uint64) << 4 * cell
            largest = vectors.maximum(largest, tiles)
            wide = vectors.convert(tiles, int32)
            potential = potential + vectors.where_positive(wide, wide - 3 << wide, 0)
        vectors.store(reserve.words, _BITS + at, bits)
        vectors.store(reserve.words, _POTENTIAL + at, potential)
        vectors.store(reserve.words, _MAX_EXPONENT + at, largest)


@helper
def _seed_games(reserve: _Games, run_seed: Word, first: Word, threshold: Word) -> None:
    """Give the reserve the random streams and packed first boards of games `first` onwards."""
    use_widest_vectors()
    words = reserve.words
    for slot in range(LANES):
        seed = stream.game_seed(run_seed, first + uint64(slot))
        words[TILE_STATE + slot] = stream.state_after(seed, START_DRAWS)
        words[AGENT_STATE + slot] = stream.agent_seed(seed)
        words[_BITS + slot] = engine.opening(seed, threshold)


@helper
def _start_games(reserve: _Games, first: int, starts: Array, scores: Array) -> None:
    """Unpack the boards of games `first` onwards, and set each score to minus the potential."""
    words = reserve.words
    for slot in range(min(len(starts) - first, LANES)):
        words[_BITS + slot] = starts[first + slot]
    for at in range(0, LANES, AT_ONCE):
        bits = vectors.load(words, _BITS + at, AT_ONCE)
        for byte in range(8):
            two_cells = vectors.convert(bits >> 8 * byte, uint8)
            vectors.store(reserve.rows, 2 * byte * LANES + at, two_cells & 15)
            vectors.store(reserve.rows, (2 * byte + 1) * LANES + at, two_cells >> 4)
    lanes.find_legal(reserve.rows, LANES)
    if len(starts):
        _summarise(reserve)
    for slot in range(LANES):
        words[_GAME + slot] = first + slot
    for slot in range(min(len(scores) - first, LANES)):
        potential = int64(words[_POTENTIAL + slot]) if len(starts) else _NEW_GAME_POTENTIAL
        scores[first + slot] = -potential


@helper
def _write_results(reserve: _Games, results: Any) -> None:
    scores, moves, boards, max_exponents = results
    words = reserve.words
    _summarise(reserve)
    for slot in range(LANES):
        game, played = words[_GAME + slot], int64(words[_STEPS + slot])
        if int64(game) < len(scores):
            scores[game] += int64(words[_POTENTIAL + slot]) + 4 * played
            moves[game], boards[game] = played, words[_BITS + slot]
            max_exponents[game] = words[_MAX_EXPONENT + slot]


@helper
def _trade(playing: _Games, lane: Word, reserve: _Games, slot: Word, step: Word) -> None:
    """Swap a finished game for a new one."""
    for cell in range(16):
        old, new = uint64(cell * LANES) + lane, uint64(cell * LANES) + slot
        playing.rows[old], reserve.rows[new] = reserve.rows[new], playing.rows[old]
    playing.rows[uint64(LEGAL) + lane] = reserve.rows[uint64(LEGAL) + slot]
    for row in (TILE_STATE, AGENT_STATE, _GAME):
        old, new = uint64(row) + lane, uint64(row) + slot
        playing.words[old], reserve.words[new] = reserve.words[new], playing.words[old]
    old, new = uint64(_STEPS) + lane, uint64(_STEPS) + slot
    playing.words[old], reserve.words[new] = step, step - playing.words[old]


@helper
def _play_move(playing: _Games, width: Word, threshold: Word) -> None:
    rows, words = playing
    lanes.choose_moves(rows, words, width)
    lanes.slide_all(rows, width, False)
    lanes.choose_tiles(rows, words, width, threshold)
    lanes.add_tiles(rows, width, rows, 16, LANES)
    lanes.find_legal(rows, width)


@kernel
def play_out(
    workspace: tuple[_Games, ...],
    seed: Word,
    first: Word,
    starts: Array,
    thresholds: stream.Thresholds,
    results: Any,
) -> None:
    """Play games `first` onwards of the run `seed`, from `starts`, or new boards if it is empty.

    `results` is four arrays with an entry for each game. They get its score, its count of moves,
    its last board and its largest exponent.
    """
    use_widest_vectors()
    playing, reserve = workspace
    total = len(results[0])
    active = min(total, LANES)  # the lanes in use
    started, slot, step = 0, LANES, uint64(0)
    playing.rows[LEGAL : LEGAL + LANES] = 0  # so that every lane begins by taking a game
    playing.words[_GAME : _GAME + LANES] = reserve.words[_GAME : _GAME + LANES] = total
    while active:
        for block in range((active - 1) // BLOCK * BLOCK, -1, -BLOCK):
            finished = ~vectors.nonzero_lanes(vectors.load(playing.rows, LEGAL + block, BLOCK))
            while finished:
                bit = highest_bit(finished)
                finished ^= uint64(1) << uint64(bit)
                lane = block + bit
                if lane >= active:
                    continue
                if slot == LANES:
                    _write_results(reserve, results)
                    _seed_games(reserve, seed, first + uint64(started), thresholds.opening)
                    _start_games(reserve, started, starts, results[0])
                    started, slot = started + LANES, 0
                _trade(playing, uint64(lane), reserve, uint64(slot), step)
                slot += 1
                if started - LANES + slot <= total:  # a real game, which may be lost from the start
                    finished |= uint64(playing.rows[uint64(LEGAL + lane)] == 0) << uint64(bit)
                    continue
                active -= 1  # no game is left for this lane, so the last lane's moves into it
                for row in range(0, LEGAL + 1, LANES):
                    playing.rows[row + lane] = playing.rows[row + active]
                for row in range(0, _BITS, LANES):
                    playing.words[row + lane] = playing.words[row + active]
        _play_move(playing, (active + BLOCK - 1) // BLOCK * BLOCK, thresholds.later)
        step += uint64(1)
    _write_results(reserve, results)
