"""Many 4x4 games side by side, one byte a cell. Each game is a lane of the CPU's vectors.

`rows` holds 16 rows of cells and a few rows of bookkeeping, each `LANES` bytes wide:

               game 0 1 2 3 4 ...
    cell 0          1 0 3 0 2
    cell 1          1 2 0 0 5
    ...

These loops have no branch and no table, so LLVM turns them into vector code in which one
instruction serves 64 games (AVX-512), 32 (AVX2) or 16 (NEON). A byte also holds tiles far past
32768. A move is several short loops, because a CPU overlaps the turns of a long one poorly.

`width` is the number of lanes in use, rounded up to a multiple of `BLOCK`.
"""

from typing import Any

import numpy as np
from numba import uint8, uint16, uint64

from bitboard2048.jit import stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import use_widest_vectors
from bitboard2048.jit.vectors import BYTES, convert, equal
from bitboard2048.rng import GAMMA

LANES = 256
BLOCK = 64  # the loops always cover whole vectors, idle lanes included
AT_ONCE = 32  # lanes whose random draws are made together

# Where the rows after the cells start.
MOVE = 16 * LANES
EMPTIES = 17 * LANES  # how many cells are empty after the slide
PLACE = 18 * LANES  # how many of those come before the new tile's
TILE = 19 * LANES  # the new tile's exponent
LEGAL = 20 * LANES  # a `legal_mask`
MERGED = 21 * LANES  # eight rows: the exponents that the move made, two for each line
_END = 29 * LANES

# The rows of the uint64 array `states`: each game's two SplitMix64 states.
TILE_STATE = 0
AGENT_STATE = LANES

Line = tuple[Word, Word, Word, Word]
Grid = tuple[Line, Line, Line, Line]


def new_lanes() -> Array:
    """Return the `rows` for `LANES` games."""
    return aligned_zeros(_END, np.uint8)


@helper
def _slide(line: Line) -> tuple[Line, tuple[Word, Word]]:
    """Return a line slid towards its first cell, and the two exponents that it made, or 0s."""
    a, b, c, d = line
    zero = uint8(0)
    c, d = (d, zero) if c == 0 else (c, d)
    b, c, d = (c, d, zero) if b == 0 else (b, c, d)
    a, b, c, d = (b, c, d, zero) if a == 0 else (a, b, c, d)
    a, b, c, d, first = (_doubled(a), c, d, zero, _doubled(a)) if a == b else (a, b, c, d, zero)
    b, c, d, second = (_doubled(b), d, zero, _doubled(b)) if b == c else (b, c, d, zero)
    c, d, third = (_doubled(c), zero, _doubled(c)) if c == d else (c, d, zero)
    return (a, b, c, d), (first, uint8(second | third))


@helper
def _doubled(tile: Word) -> Word:
    """Return the exponent of a merged tile. Two empty cells give 0, which spares a test."""
    return uint8(tile + min(tile, uint8(1)))


@helper
def _load_row(rows: Array, at: Word) -> Line:
    return rows[at], rows[at + LANES], rows[at + 2 * LANES], rows[at + 3 * LANES]


@helper
def _load(rows: Array, lane: Word) -> Grid:
    top, upper = _load_row(rows, lane), _load_row(rows, lane + 4 * LANES)
    return top, upper, _load_row(rows, lane + 8 * LANES), _load_row(rows, lane + 12 * LANES)


@helper
def _store_row(rows: Array, at: Word, line: Line) -> Word:
    """Store a row of the board, and return how many tiles it has."""
    a, b, c, d = line
    rows[at], rows[at + LANES], rows[at + 2 * LANES], rows[at + 3 * LANES] = line
    one = uint8(1)
    return uint8(min(a, one) + min(b, one) + min(c, one) + min(d, one))


@helper
def _transposed_if(wanted: bool, grid: Grid) -> Grid:
    (a, b, c, d), (e, f, g, h), (i, j, k, m), (n, o, p, q) = grid
    return ((a, e, i, n), (b, f, j, o), (c, g, k, p), (d, h, m, q)) if wanted else grid


@helper
def _slide_line(rows: Array, at: Word, reverse: bool, line: Line, keep_merges: bool) -> Line:
    """Return a line slid towards either end. Its merges go to MERGED, from `at` on."""
    a, b, c, d = line
    (a, b, c, d), merged = _slide((d, c, b, a) if reverse else line)
    if keep_merges:
        rows[MERGED + at], rows[MERGED + LANES + at] = merged
    return (d, c, b, a) if reverse else (a, b, c, d)


@helper
def slide_all(rows: Array, width: Word, keep_merges: bool) -> None:
    """Play each lane's MOVE and count its EMPTIES. The constant `keep_merges` fills MERGED."""
    use_widest_vectors()
    for lane in range(min(width, LANES)):
        vertical, reverse = rows[MOVE + lane] > 1, rows[MOVE + lane] & 1 != 0
        a, b, c, d = _transposed_if(vertical, _load(rows, lane))
        a = _slide_line(rows, lane, reverse, a, keep_merges)
        b = _slide_line(rows, lane + 2 * LANES, reverse, b, keep_merges)
        c = _slide_line(rows, lane + 4 * LANES, reverse, c, keep_merges)
        d = _slide_line(rows, lane + 6 * LANES, reverse, d, keep_merges)
        a, b, c, d = _transposed_if(vertical, (a, b, c, d))
        rows[EMPTIES + lane] = 16 - (
            _store_row(rows, lane, a)
            + _store_row(rows, lane + 4 * LANES, b)
            + _store_row(rows, lane + 8 * LANES, c)
            + _store_row(rows, lane + 12 * LANES, d)
        )


@helper
def _next_draws(states: Array, at: Word) -> Any:
    """Step `AT_ONCE` random streams, and return a vector of their draws."""
    stepped = vectors.load(states, at, AT_ONCE) + uint64(GAMMA)
    vectors.store(states, at, stepped)
    return stream.mix(stepped)


@helper
def choose_moves(rows: Array, states: Array, width: Word) -> None:
    """Set each lane's MOVE to one of its LEGAL moves, at random.

    A draw picks a number below 12, which 1, 2, 3 and 4 all divide. Multiplied by the count of legal
    moves, it falls in a stretch of 12 for one of them.
    """
    for at in range(0, width, AT_ONCE):
        drawn = _next_draws(states, AGENT_STATE + at)
        vectors.store(rows, MOVE + at, stream.pick_each(drawn, 12))
    for at in range(0, width, BLOCK):
        legal, picks = vectors.load(rows, LEGAL + at, BLOCK), vectors.load(rows, MOVE + at, BLOCK)
        masks = equal(legal & 1, 1), equal(legal & 2, 2), equal(legal & 4, 4), equal(legal & 8, 8)
        rest = moves = legal & 0
        for is_legal in masks:
            rest = rest + (picks & is_legal)
        for is_legal in masks[
            :3
        ]:  # take 12 for each legal move, and stop at the one that goes below 0
            rest = rest - (is_legal & 12)
            moves = moves - equal(rest & 128, 0)
        vectors.store(rows, MOVE + at, moves)


@helper
def choose_tiles(rows: Array, states: Array, width: Word, threshold: Word) -> None:
    """Set each lane's TILE and PLACE, from its EMPTIES and its next draw."""
    for at in range(0, width, AT_ONCE):
        drawn = _next_draws(states, TILE_STATE + at)
        empties = convert(vectors.load(rows, EMPTIES + at, AT_ONCE), uint64)
        vectors.store(rows, PLACE + at, stream.pick_each(drawn, empties))
        vectors.store(rows, TILE + at, stream.spawn_exponents(drawn, threshold))


@helper
def add_tiles(rows: Array, width: Word, cells: Array, size: int, stride: int) -> None:
    """Put each lane's TILE in its PLACE, among `size` rows of `cells` that are `stride` apart."""
    for at in range(0, width, BLOCK):
        tile, skip = vectors.load(rows, TILE + at, BLOCK), vectors.load(rows, PLACE + at, BLOCK)
        for cell in range(size):
            held = vectors.load(cells, cell * stride + at, BLOCK)
            vectors.store(cells, cell * stride + at, held | tile & equal(held | skip, 0))
            skip = skip + equal(held, 0)  # a mask is -1


@helper
def find_places(rows: Array, at: int, cells: Array, size: int, stride: int) -> Any:
    """Return which cell `add_tiles` is about to fill, in each of a `BLOCK` of lanes from `at`."""
    to_pass = vectors.load(rows, PLACE + at, BLOCK) + 1  # empty cells, the chosen one included
    found = to_pass & 0
    for cell in range(size):
        is_empty = equal(vectors.load(cells, cell * stride + at, BLOCK), 0)
        to_pass = to_pass - (vectors.minimum(to_pass, 1) & is_empty)
        found = found + vectors.minimum(to_pass, 1)
    return found


@helper
def _scan_row(rows: Array, at: Word, gaps: Any, odd: bool) -> Any:
    """Return a row's cells, `gaps` with its four bits added, and a mask of games with a pair."""
    a, b = vectors.load(rows, at, BYTES), vectors.load(rows, at + LANES, BYTES)
    c, d = vectors.load(rows, at + 2 * LANES, BYTES), vectors.load(rows, at + 3 * LANES, BYTES)
    empty = equal(a, 0), equal(b, 0), equal(c, 0), equal(d, 0)
    for mask in empty:  # a mean with 0 or 255 shifts that bit in from the top, in one instruction
        gaps = convert(convert(gaps, uint16) + convert(mask, uint16) + 1 >> 1, uint8)
    # Two empty cells are no pair, so on a chessboard's black squares 0 becomes 255.
    a, b, c, d = (a | empty[0], b, c | empty[2], d) if odd else (a, b | empty[1], c, d | empty[3])
    return (a, b, c, d), gaps, equal(a, b) | equal(b, c) | equal(c, d)


@helper
def _pairs_between(upper: Line, lower: Line) -> Any:
    (a, b, c, d), (e, f, g, h) = upper, lower
    return equal(a, e) | equal(b, f) | equal(c, g) | equal(d, h)


@helper
def find_legal(rows: Array, width: Word) -> None:
    """Set each lane's LEGAL. A pair allows both moves along it, and a gap beside a tile one.

    Two bytes have a bit for each gap, so that one step compares up to eight cells:

        even   [ row 2 ][ row 0 ]       the lowest bit of a row is its left cell
        odd    [ row 3 ][ row 1 ]
    """
    for at in range(0, width, BYTES):
        none = vectors.broadcast(uint8(0), BYTES)
        top, even, across = _scan_row(rows, at, none, False)
        upper, odd, pair_in_row = _scan_row(rows, at + 4 * LANES, none, True)
        across, down = across | pair_in_row, _pairs_between(top, upper)
        lower, even, pair_in_row = _scan_row(rows, at + 8 * LANES, even, False)
        across, down = across | pair_in_row, down | _pairs_between(upper, lower)
        bottom, odd, pair_in_row = _scan_row(rows, at + 12 * LANES, odd, True)
        across, down = across | pair_in_row, down | _pairs_between(lower, bottom)

        # Where a cell differs from the next, the way to whichever is the gap is open.
        beside = (even ^ even >> 1) & 0x77, (odd ^ odd >> 1) & 0x77
        above = even ^ odd, (odd ^ even >> 4) & 0x0F
        blocked = _blocked(across, beside, even, odd) | _blocked(down, above, even, odd) * 4
        vectors.store(rows, LEGAL + at, blocked ^ 15)


@helper
def _blocked(pairs: Any, differs: tuple[Any, Any], even: Any, odd: Any) -> Any:
    """Return bit 0 set if nothing can move left (or up), and bit 1 for the opposite move."""
    forward = differs[0] & even | differs[1] & odd
    backward = differs[0] & (even ^ 255) | differs[1] & (odd ^ 255)
    return equal(forward | pairs, 0) & 1 | equal(backward | pairs, 0) & 2
