"""Random games to their ends, in `lanes`. A game that ends hands its lane to the next."""

from typing import Any

import numpy as np
from numba import int64, uint8, uint64

from bitboard2048.batch.lanes import (
    AT_ONCE,
    BLOCK,
    CHOICE,
    LANES,
    LEGAL,
    MOVE,
    add_tiles,
    choose_tiles,
    find_legal,
    new_lanes,
    slide_all,
)
from bitboard2048.jit import engine, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import highest_bit, use_widest_vectors
from bitboard2048.rng import GAMMA, START_DRAWS

# Rows of `words`. For each lane: the two generators' states, its game and when that began.
# Then for each of the next games: the same states, and its first board.
TILES, AGENT, GAME, BEGAN, NEXT_TILES, NEXT_AGENT, NEXT_BITS, _END = (r * LANES for r in range(8))

# Building a tile from 2s scores (e - 1) * 2**e. A new 4 skips 4 points of that, and the board's sum
# tells how many there were. So a game scores the growth of these terms, plus 4 for each move.
_SCORE_TERMS = np.array([0] + [exponent - 3 << exponent for exponent in range(1, 32)])


def new_workspace() -> tuple[Array, Array]:
    return new_lanes(), aligned_zeros(_END, np.uint64)


@helper
def _next_draws(words: Array, at: Word) -> Any:
    states = vectors.load(words, at, AT_ONCE) + uint64(GAMMA)
    vectors.store(words, at, states)
    return stream.mix(states)


@helper
def _choose(lanes: Array, words: Array, width: Word) -> None:
    """Draw each lane's MOVE from its LEGAL ones."""
    use_widest_vectors()
    for at in range(0, width, AT_ONCE):
        vectors.store(lanes, CHOICE + at, stream.pick_each(_next_draws(words, AGENT + at), 12))
    for lane in range(min(width, LANES)):
        legal = lanes[LEGAL + lane]
        first = uint8(legal & 1)
        second = uint8(first + (legal >> 1 & 1))
        third = uint8(second + (legal >> 2 & 1))
        # CHOICE is uniform below 12, which every possible count divides.
        twelfths = uint8(lanes[CHOICE + lane] * uint8(third + (legal >> 3)))
        lanes[MOVE + lane] = (
            uint8(twelfths >= uint8(12 * first))
            + uint8(twelfths >= uint8(12 * second))
            + uint8(twelfths >= uint8(12 * third))
        )


@helper
def _deal_ahead(words: Array, seed: Word, first: Word, threshold: Word) -> None:
    """Prepare games `first` onwards all at once, which vectorises."""
    use_widest_vectors()
    for game in range(LANES):
        own_seed = stream.game_seed(seed, first + uint64(game))
        words[NEXT_TILES + game] = own_seed + uint64(START_DRAWS) * uint64(GAMMA)
        words[NEXT_AGENT + game] = stream.agent_seed(own_seed)
        words[NEXT_BITS + game] = engine.opening(own_seed, threshold)


@helper
def _begin(lanes: Array, lane: Word, bits: Word) -> Word:
    """Set a lane's board. Returns its score terms."""
    terms = 0
    for cell in range(16):
        exponent = bits >> 4 * cell & uint64(15)
        lanes[uint64(cell * LANES) + lane] = exponent
        terms += _SCORE_TERMS[exponent]
    lanes[LEGAL + lane] = engine.legal_mask(bits)
    if engine.overflows(bits):
        find_legal(lanes, LANES)
    return terms


@helper
def _report(lanes: Array, lane: Word, game: Word, played: Word, results: Any) -> None:
    scores, moves, boards, largest = results
    bits, top, terms = uint64(0), uint64(0), 0
    for cell in range(16):
        exponent = uint64(lanes[uint64(cell * LANES) + lane])
        bits |= min(exponent, uint64(15)) << 4 * cell
        terms += _SCORE_TERMS[exponent]
        top = max(top, exponent)
    scores[game] += terms + 4 * played
    moves[game], boards[game], largest[game] = played, bits, top


@kernel
def play_out(
    workspace: tuple[Array, Array],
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
    lanes, words = workspace
    opening_threshold, threshold = thresholds
    total, begun, clock = len(results[0]), 0, 0
    active = min(total, LANES)
    lanes[: LEGAL + LANES], words[GAME : GAME + LANES] = 0, total  # no lane has a game yet
    while active:
        for block in range((active - 1) // BLOCK * BLOCK, -1, -BLOCK):
            over = ~vectors.nonzero_lanes(vectors.load(lanes, LEGAL + block, BLOCK))
            while over:
                place = highest_bit(over)
                over ^= uint64(1) << uint64(place)
                lane = uint64(block + place)
                if block + place >= active:
                    continue
                if int64(words[GAME + lane]) < total:
                    played = clock - int64(words[BEGAN + lane])
                    _report(lanes, lane, words[GAME + lane], played, results)
                if begun < total:
                    ahead = uint64(begun % LANES)
                    if not ahead:
                        _deal_ahead(words, seed, first + uint64(begun), opening_threshold)
                    bits = starts[begun] if len(starts) else words[NEXT_BITS + ahead]
                    results[0][begun] = -_begin(lanes, lane, bits)
                    words[TILES + lane] = words[NEXT_TILES + ahead]
                    words[AGENT + lane] = words[NEXT_AGENT + ahead]
                    words[GAME + lane], words[BEGAN + lane] = begun, clock
                    begun += 1
                    over |= uint64(lanes[LEGAL + lane] == 0) << uint64(place)  # lost from the start
                else:
                    active -= 1
                    for row in range(0, CHOICE, LANES):
                        lanes[row + lane] = lanes[row + active]
                    for row in range(0, NEXT_TILES, LANES):
                        words[row + lane] = words[row + active]
        width = (active + BLOCK - 1) // BLOCK * BLOCK
        _choose(lanes, words, width)
        slide_all(lanes, width, False)
        for at in range(0, width, AT_ONCE):
            choose_tiles(lanes, at, _next_draws(words, TILES + at), threshold)
        add_tiles(lanes, width)
        find_legal(lanes, width)
        clock += 1
