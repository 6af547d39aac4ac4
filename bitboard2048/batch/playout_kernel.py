"""Random games to their ends, in `lanes`.

A game that ends trades places with one that waits on the bench. Once all of those have come in, the
bench holds only finished games. They are scored together, and the next ones are dealt together.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int32, int64, uint8, uint64

from bitboard2048.batch import lanes
from bitboard2048.batch.lanes import AT_ONCE, BLOCK, CHOICE, LANES, LEGAL, MOVE, next_draws
from bitboard2048.jit import engine, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import highest_bit, use_widest_vectors
from bitboard2048.rng import GAMMA, START_DRAWS

# Rows of `words`: the states of a game's two generators, its number, and when it began or how long
# it lasted. The rest are for the bench.
_TILES, _AGENT, _GAME, _CLOCK, _BITS, _TERMS, _TOP, _END = (row * LANES for row in range(8))


class _Side(NamedTuple):
    """A game in each lane. One whose number is past the last only fills a place."""

    rows: Array
    words: Array


def new_workspace() -> tuple[_Side, ...]:
    """The games in play, and the bench."""
    return tuple(_Side(lanes.new_lanes(), aligned_zeros(_END, np.uint64)) for _ in range(2))


@helper
def _sum_up(bench: _Side) -> None:
    """Fill each game's packed board, its largest exponent, and its terms.

    Building a tile from 2s scores (e - 1) * 2**e. A new 4 skips 4 points of that, and the board's
    sum tells how many there were. So a game scores the growth of the terms (e - 3) * 2**e, plus 4
    for each move.
    """
    for at in range(0, LANES, AT_ONCE):
        bits, terms = vectors.spread(uint64(0), AT_ONCE), vectors.spread(int32(0), AT_ONCE)
        top = vectors.spread(uint8(0), AT_ONCE)
        for cell in range(16):
            tiles = vectors.load(bench.rows, cell * LANES + at, AT_ONCE)
            bits = bits | vectors.convert(vectors.minimum(tiles, 15), uint64) << 4 * cell
            wide, top = vectors.convert(tiles, int32), vectors.maximum(top, tiles)
            terms = terms + vectors.where_positive(wide, wide - 3 << wide, 0)
        vectors.store(bench.words, _BITS + at, bits)
        vectors.store(bench.words, _TERMS + at, terms)
        vectors.store(bench.words, _TOP + at, top)


@helper
def _deal(bench: _Side, seed: Word, first: Word, threshold: Word) -> None:
    """Give the bench the generators and first boards of games `first` onwards."""
    use_widest_vectors()
    words = bench.words
    for seat in range(LANES):
        own_seed = stream.game_seed(seed, first + uint64(seat))
        words[_TILES + seat] = own_seed + uint64(START_DRAWS) * uint64(GAMMA)
        words[_AGENT + seat] = stream.agent_seed(own_seed)
        words[_BITS + seat] = engine.opening(own_seed, threshold)


@helper
def _seat(bench: _Side, dealt: int, starts: Array, scores: Array) -> None:
    """Lay out the boards of games `dealt` onwards, and take their terms from their scores."""
    words = bench.words
    for seat in range(min(len(starts) - dealt, LANES)):
        words[_BITS + seat] = starts[dealt + seat]
    for at in range(0, LANES, AT_ONCE):
        bits = vectors.load(words, _BITS + at, AT_ONCE)
        for byte in range(8):
            two = vectors.convert(bits >> 8 * byte, uint8)
            vectors.store(bench.rows, 2 * byte * LANES + at, two & 15)
            vectors.store(bench.rows, (2 * byte + 1) * LANES + at, two >> 4)
    lanes.find_legal(bench.rows, LANES)
    if len(starts):
        _sum_up(bench)
    for seat in range(LANES):
        words[_GAME + seat] = dealt + seat
    for seat in range(min(len(scores) - dealt, LANES)):
        scores[dealt + seat] = -int64(words[_TERMS + seat]) if len(starts) else 8  # two small tiles


@helper
def _report(bench: _Side, results: Any) -> None:
    (scores, moves, boards, largest), words = results, bench.words
    _sum_up(bench)
    for seat in range(LANES):
        game, played = words[_GAME + seat], int64(words[_CLOCK + seat])
        if int64(game) < len(scores):
            scores[game] += int64(words[_TERMS + seat]) + 4 * played
            moves[game], boards[game] = played, words[_BITS + seat]
            largest[game] = words[_TOP + seat]


@helper
def _trade(field: _Side, lane: Word, bench: _Side, seat: Word, clock: Word) -> None:
    for cell in range(16):
        ours, theirs = uint64(cell * LANES) + lane, uint64(cell * LANES) + seat
        field.rows[ours], bench.rows[theirs] = bench.rows[theirs], field.rows[ours]
    field.rows[uint64(LEGAL) + lane] = bench.rows[uint64(LEGAL) + seat]
    for row in (_TILES, _AGENT, _GAME):
        ours, theirs = uint64(row) + lane, uint64(row) + seat
        field.words[ours], bench.words[theirs] = bench.words[theirs], field.words[ours]
    ours, theirs = uint64(_CLOCK) + lane, uint64(_CLOCK) + seat
    field.words[ours], bench.words[theirs] = clock, clock - field.words[ours]


@helper
def _step(field: _Side, width: Word, threshold: Word) -> None:
    rows, words = field
    for at in range(0, width, AT_ONCE):
        vectors.store(rows, CHOICE + at, stream.pick_each(next_draws(words, _AGENT + at), 12))
    for at in range(0, width, BLOCK):
        legal, choices = (
            vectors.load(rows, LEGAL + at, BLOCK),
            vectors.load(rows, CHOICE + at, BLOCK),
        )
        vectors.store(rows, MOVE + at, lanes.pick_moves(legal, choices))
    lanes.slide_all(rows, width, False)
    for at in range(0, width, AT_ONCE):
        lanes.choose_tiles(rows, at, next_draws(words, _TILES + at), threshold)
    lanes.add_tiles(rows, width)
    lanes.find_legal(rows, width)


@kernel
def play_out(
    workspace: tuple[_Side, ...],
    seed: Word,
    first: Word,
    starts: Array,
    thresholds: stream.Thresholds,
    results: Any,
) -> None:
    """Play games `first` onwards of the run `seed`, one for each entry in the `results` arrays.

    They begin from `starts`, or if that is empty, from new boards.
    """
    use_widest_vectors()
    (field, bench), total = workspace, len(results[0])
    active, dealt, seat, clock = min(total, LANES), 0, LANES, uint64(0)
    field.rows[LEGAL : LEGAL + LANES] = 0
    field.words[_GAME : _GAME + LANES] = bench.words[_GAME : _GAME + LANES] = total
    while active:
        for block in range((active - 1) // BLOCK * BLOCK, -1, -BLOCK):
            over = ~vectors.nonzero_lanes(vectors.load(field.rows, LEGAL + block, BLOCK))
            while over:
                place = highest_bit(over)
                over ^= uint64(1) << uint64(place)
                lane = block + place
                if lane >= active:
                    continue
                if seat == LANES:
                    _report(bench, results)
                    _deal(bench, seed, first + uint64(dealt), thresholds.opening)
                    _seat(bench, dealt, starts, results[0])
                    dealt, seat = dealt + LANES, 0
                _trade(field, uint64(lane), bench, uint64(seat), clock)
                seat += 1
                if dealt - LANES + seat <= total:  # it may be lost from the start
                    over |= uint64(field.rows[uint64(LEGAL + lane)] == 0) << uint64(place)
                    continue
                active -= 1
                for row in range(0, CHOICE, LANES):
                    field.rows[row + lane] = field.rows[row + active]
                for row in range(0, _BITS, LANES):
                    field.words[row + lane] = field.words[row + active]
        _step(field, (active + BLOCK - 1) // BLOCK * BLOCK, thresholds.later)
        clock += uint64(1)
    _report(bench, results)
