"""The playout kernel: many games side by side, one byte a cell.

`lanes` holds 16 rows of cells and a few rows of bookkeeping, each `LANES` bytes wide:

               game 0 1 2 3 4 ...
    cell 0          1 0 3 0 2
    cell 1          1 2 0 0 5
    ...

A step has no branch and no table, so LLVM turns it into vector code in which one instruction
serves 64 games (AVX-512), 32 (AVX2) or 16 (NEON). A byte also holds tiles far past 32768.
"""

from typing import Any

import numpy as np
from numba import int64, uint8, uint64

from bitboard2048.jit import engine, stream
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, inline, kernel
from bitboard2048.rng import GAMMA, START_DRAWS

LANES = 256
BLOCK = 64  # the loops always cover whole vectors, idle lanes included

# Rows of `lanes` after the cells. PLACE and TILE are the tile that the next step adds first.
CHOICE, PLACE, TILE, EMPTIES, DEAD = (row * LANES for row in range(16, 21))
# Rows of `words`: the two generators' states, and what is needed to report a game.
TILES, AGENT, FOURS, GAME, BEGAN, POTENTIAL = (row * LANES for row in range(6))

Line = tuple[Word, Word, Word, Word]
Grid = tuple[Line, Line, Line, Line]


def new_workspace() -> tuple[Array, Array, Array]:
    """The arrays for one thread."""
    lanes = aligned_zeros(DEAD + LANES, np.uint8)
    return lanes, aligned_zeros(POTENTIAL + LANES, np.uint64), lanes[DEAD:].view(np.uint64)


@inline
def slide(line: Line) -> Line:
    """One line towards its first cell: close the gaps, then merge from the wall."""
    a, b, c, d = line
    zero = uint8(0)
    c, d = (d, zero) if c == 0 else (c, d)
    b, c, d = (c, d, zero) if b == 0 else (b, c, d)
    a, b, c, d = (b, c, d, zero) if a == 0 else (a, b, c, d)
    a, b, c, d = (uint8(a + 1), c, d, zero) if (a == b) & (a != 0) else (a, b, c, d)
    b, c, d = (uint8(b + 1), d, zero) if (b == c) & (b != 0) else (b, c, d)
    c, d = (uint8(c + 1), zero) if (c == d) & (c != 0) else (c, d)
    return a, b, c, d


@inline
def _gives_way(near: Word, far: Word) -> Word:
    """Not 0 if `far` is a tile that can move to `near`. Bytes, as there are few mask registers."""
    return far if min(near, uint8(near ^ far)) == 0 else uint8(0)


@inline
def _open_ways(grid: Grid) -> tuple[Word, Word]:
    """1 or 0: whether the lines can move towards their first cells, and towards their last."""
    backward = forward = uint8(0)
    for a, b, c, d in grid:
        backward = uint8(backward | _gives_way(a, b) | _gives_way(b, c) | _gives_way(c, d))
        forward = uint8(forward | _gives_way(b, a) | _gives_way(c, b) | _gives_way(d, c))
    return min(backward, uint8(1)), min(forward, uint8(1))


@inline
def _transposed_if(wanted: bool, grid: Grid) -> Grid:
    (a, b, c, d), (e, f, g, h), (i, j, k, m), (n, o, p, q) = grid
    return ((a, e, i, n), (b, f, j, o), (c, g, k, p), (d, h, m, q)) if wanted else grid


@inline
def _slide_either(reverse: bool, line: Line) -> Line:
    a, b, c, d = line
    a, b, c, d = slide((d, c, b, a) if reverse else line)
    return (d, c, b, a) if reverse else (a, b, c, d)


@inline
def _load_row(lanes: Array, at: Word, skip: Word, tile: Word) -> tuple[Line, Word]:
    """A row, with `tile` put in the empty cell at which the countdown `skip` reaches 0."""
    a, b, c, d = lanes[at], lanes[at + LANES], lanes[at + 2 * LANES], lanes[at + 3 * LANES]
    a, skip = (tile if skip == 0 else a, uint8(skip - 1)) if a == 0 else (a, skip)
    b, skip = (tile if skip == 0 else b, uint8(skip - 1)) if b == 0 else (b, skip)
    c, skip = (tile if skip == 0 else c, uint8(skip - 1)) if c == 0 else (c, skip)
    d, skip = (tile if skip == 0 else d, uint8(skip - 1)) if d == 0 else (d, skip)
    return (a, b, c, d), skip


@inline
def _store_row(lanes: Array, at: Word, line: Line) -> Word:
    """Store a row and count its empty cells."""
    a, b, c, d = line
    lanes[at], lanes[at + LANES], lanes[at + 2 * LANES], lanes[at + 3 * LANES] = line
    return uint8(uint8(a == 0) + uint8(b == 0) + uint8(c == 0) + uint8(d == 0))


@kernel
def step(lanes: Array, width: Word) -> None:
    """In every lane: add the drawn tile, then play the drawn choice among the legal moves."""
    for lane in range(min(width, LANES)):
        tile = lanes[TILE + lane]
        top, skip = _load_row(lanes, lane, lanes[PLACE + lane], tile)
        upper, skip = _load_row(lanes, lane + 4 * LANES, skip, tile)
        lower, skip = _load_row(lanes, lane + 8 * LANES, skip, tile)
        bottom, skip = _load_row(lanes, lane + 12 * LANES, skip, tile)
        grid = top, upper, lower, bottom

        left, right = _open_ways(grid)
        up, down = _open_ways(_transposed_if(True, grid))
        across = uint8(left + right)
        count = uint8(across + up + down)
        # CHOICE is uniform below 12, which every possible count divides.
        twelfths = uint8(lanes[CHOICE + lane] * count)
        vertical = twelfths >= uint8(12 * across)
        reverse = twelfths >= uint8(12 * (uint8(across + up) if vertical else left))

        a, b, c, d = _transposed_if(vertical, grid)
        a, b = _slide_either(reverse, a), _slide_either(reverse, b)
        c, d = _slide_either(reverse, c), _slide_either(reverse, d)
        a, b, c, d = _transposed_if(vertical, (a, b, c, d))
        lanes[DEAD + lane] = count == 0
        lanes[EMPTIES + lane] = (
            _store_row(lanes, lane, a)
            + _store_row(lanes, lane + 4 * LANES, b)
            + _store_row(lanes, lane + 8 * LANES, c)
            + _store_row(lanes, lane + 12 * LANES, d)
        )


@kernel
def _draw(lanes: Array, words: Array, width: Word, threshold: Word) -> None:
    """In every lane: draw the tile that follows the move just made, and the next choice."""
    for lane in range(min(width, LANES)):
        words[TILES + lane] += uint64(GAMMA)
        drawn = stream.mix(words[TILES + lane])
        exponent = stream.spawn_exponent(drawn, threshold)
        words[FOURS + lane] += exponent - uint64(1)
        lanes[TILE + lane] = exponent
        lanes[PLACE + lane] = stream.pick(drawn, lanes[EMPTIES + lane])
        words[AGENT + lane] += uint64(GAMMA)
        lanes[CHOICE + lane] = stream.pick(stream.mix(words[AGENT + lane]), 12)


@inline
def _potential(exponent: Word) -> Word:
    """What it scores to build a tile from 2s. A game's score follows from this and its 4s."""
    return (uint64(exponent) - uint64(1) << exponent) + uint64(exponent == 0)


@inline
def _begin(lanes: Array, words: Array, lane: Word, bits: Word, seed: Word) -> None:
    potential = uint64(0)
    for cell in range(16):
        exponent = bits >> 4 * cell & uint64(15)
        lanes[cell * LANES + lane] = exponent
        potential += _potential(exponent)
    words[POTENTIAL + lane], words[FOURS + lane] = potential, 0
    words[TILES + lane] = seed + uint64(START_DRAWS) * uint64(GAMMA)
    words[AGENT + lane] = stream.agent_seed(seed) + uint64(GAMMA)
    lanes[CHOICE + lane] = stream.pick(stream.mix(words[AGENT + lane]), 12)
    lanes[TILE + lane] = 0


@inline
def _report(lanes: Array, words: Array, lane: Word, clock: Word, results: Any) -> None:
    scores, moves, boards, largest = results
    bits = potential = top = uint64(0)
    for cell in range(16):
        exponent = uint64(lanes[cell * LANES + lane])
        bits |= min(exponent, uint64(15)) << 4 * cell
        potential += _potential(exponent)
        top = max(top, exponent)
    game = words[GAME + lane]
    fours = words[FOURS + lane] - uint64(lanes[TILE + lane] == 2)  # the last draw was never added
    scores[game] = potential - words[POTENTIAL + lane] - uint64(4) * fours
    moves[game], boards[game], largest[game] = clock - int64(words[BEGAN + lane]), bits, top


@kernel
def play_out(
    workspace: tuple[Array, Array, Array],
    seed: Word,
    first: Word,
    starts: Array,
    thresholds: tuple[Word, Word],
    results: Any,
) -> None:
    """Play games `first` onwards of the run `seed`, one for each entry in the `results` arrays.

    They begin from `starts`, or if that is empty, from new boards.
    """
    lanes, words, dead_by_eights = workspace
    opening_threshold, threshold = thresholds
    total, begun, clock = len(results[0]), 0, 0
    active = min(total, LANES)
    lanes[DEAD : DEAD + LANES] = 1
    while active:
        # A finished game hands its lane to the next game, or at the end, to the last active lane.
        for eight in range((active - 1) // 8, -1, -1):
            if not dead_by_eights[eight]:
                continue
            for lane in range(min(8 * eight + 7, active - 1), 8 * eight - 1, -1):
                if not lanes[DEAD + lane]:
                    continue
                if clock:
                    _report(lanes, words, lane, clock - 1, results)
                if begun < total:
                    own_seed = stream.game_seed(seed, first + uint64(begun))
                    if len(starts):
                        bits = starts[begun]
                    else:
                        bits = engine.opening(own_seed, opening_threshold)
                    _begin(lanes, words, lane, bits, own_seed)
                    words[GAME + lane], words[BEGAN + lane] = begun, clock
                    begun += 1
                else:
                    active -= 1
                    for row in range(0, DEAD, LANES):
                        lanes[row + lane] = lanes[row + active]
                    for row in range(0, len(words), LANES):
                        words[row + lane] = words[row + active]
        width = (active + BLOCK - 1) // BLOCK * BLOCK
        step(lanes, width)
        _draw(lanes, words, width, threshold)
        clock += 1
