"""Many 4x4 games side by side, one byte a cell.

`lanes` holds 16 rows of cells and a few rows of bookkeeping, each `LANES` bytes wide:

               game 0 1 2 3 4 ...
    cell 0          1 0 3 0 2
    cell 1          1 2 0 0 5
    ...

These loops have no branch and no table, so LLVM turns them into vector code in which one
instruction serves 64 games (AVX-512), 32 (AVX2) or 16 (NEON). A byte also holds tiles far past
32768. A move is several short loops, because a CPU overlaps the turns of a long one poorly.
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

# Rows after the cells. A tile goes to the empty cell that has PLACE others before it.
MOVE, EMPTIES, PLACE, TILE, LEGAL, CHOICE, MERGED = (row * LANES for row in range(16, 23))
_SPARE = MERGED + 8 * LANES  # MERGED has the exponents that a move made: two rows for each line
_CELLS = 16 * LANES

AT_ONCE = 32  # lanes whose hashes are in flight together

Line = tuple[Word, Word, Word, Word]
Grid = tuple[Line, Line, Line, Line]


def new_lanes() -> Array:
    return aligned_zeros(_SPARE + _CELLS, np.uint8)


@helper
def _slide(line: Line) -> tuple[Line, tuple[Word, Word]]:
    """One line towards its first cell, and the tiles made: close gaps, then merge from the wall."""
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
    """Two empty cells merge to an empty one, which spares a test."""
    return uint8(tile + min(tile, uint8(1)))


@helper
def _load_row(lanes: Array, at: Word) -> Line:
    return lanes[at], lanes[at + LANES], lanes[at + 2 * LANES], lanes[at + 3 * LANES]


@helper
def _load(lanes: Array, lane: Word) -> Grid:
    top, upper = _load_row(lanes, lane), _load_row(lanes, lane + 4 * LANES)
    return top, upper, _load_row(lanes, lane + 8 * LANES), _load_row(lanes, lane + 12 * LANES)


@helper
def _store_row(lanes: Array, at: Word, line: Line) -> Word:
    """Store a row and count its tiles."""
    a, b, c, d = line
    lanes[at], lanes[at + LANES], lanes[at + 2 * LANES], lanes[at + 3 * LANES] = line
    one = uint8(1)
    return uint8(min(a, one) + min(b, one) + min(c, one) + min(d, one))


@helper
def _transposed_if(wanted: bool, grid: Grid) -> Grid:
    (a, b, c, d), (e, f, g, h), (i, j, k, m), (n, o, p, q) = grid
    return ((a, e, i, n), (b, f, j, o), (c, g, k, p), (d, h, m, q)) if wanted else grid


@helper
def _slide_either(lanes: Array, at: Word, reverse: bool, line: Line, noting: bool) -> Line:
    a, b, c, d = line
    (a, b, c, d), merged = _slide((d, c, b, a) if reverse else line)
    if noting:
        lanes[MERGED + at], lanes[MERGED + LANES + at] = merged
    return (d, c, b, a) if reverse else (a, b, c, d)


@helper
def slide_all(lanes: Array, width: Word, noting: bool) -> None:
    """Play each lane's MOVE and count its EMPTIES. `noting`, a constant, fills MERGED too."""
    use_widest_vectors()
    for lane in range(min(width, LANES)):
        vertical, reverse = lanes[MOVE + lane] > 1, lanes[MOVE + lane] & 1 != 0
        a, b, c, d = _transposed_if(vertical, _load(lanes, lane))
        a = _slide_either(lanes, lane, reverse, a, noting)
        b = _slide_either(lanes, lane + 2 * LANES, reverse, b, noting)
        c = _slide_either(lanes, lane + 4 * LANES, reverse, c, noting)
        d = _slide_either(lanes, lane + 6 * LANES, reverse, d, noting)
        a, b, c, d = _transposed_if(vertical, (a, b, c, d))
        lanes[EMPTIES + lane] = 16 - (
            _store_row(lanes, lane, a)
            + _store_row(lanes, lane + 4 * LANES, b)
            + _store_row(lanes, lane + 8 * LANES, c)
            + _store_row(lanes, lane + 12 * LANES, d)
        )


@helper
def next_draws(states: Array, at: Word) -> Any:
    """Step `AT_ONCE` generators."""
    stepped = vectors.load(states, at, AT_ONCE) + uint64(GAMMA)
    vectors.store(states, at, stepped)
    return stream.mix(stepped)


@helper
def pick_moves(legal: Any, choices: Any) -> Any:
    """A move from each `legal_mask`. `choices` are uniform below 12, which every count divides."""
    ways = equal(legal & 1, 1), equal(legal & 2, 2), equal(legal & 4, 4), equal(legal & 8, 8)
    twelfths = moves = legal & 0
    for way in ways:
        twelfths = twelfths + (choices & way)
    for way in ways[:3]:  # each legal move takes 12, and the one that leaves less than 0 is chosen
        twelfths = twelfths - (way & 12)
        moves = moves - equal(twelfths & 128, 0)
    return moves


@helper
def choose_tiles(lanes: Array, at: Word, drawn: Any, threshold: Word) -> None:
    """Set TILE and PLACE from lane `at` on, by a vector of `AT_ONCE` draws."""
    empties = convert(vectors.load(lanes, EMPTIES + at, AT_ONCE), uint64)
    vectors.store(lanes, PLACE + at, stream.pick_each(drawn, empties))
    vectors.store(lanes, TILE + at, stream.spawn_exponents(drawn, threshold))


@helper
def add_tiles(lanes: Array, width: Word) -> None:
    """Put each lane's TILE in its PLACE."""
    use_widest_vectors()
    for lane in range(min(width, LANES)):
        tile, skip = lanes[TILE + lane], lanes[PLACE + lane]
        for cell in range(16):
            held = lanes[cell * LANES + lane]
            lanes[cell * LANES + lane] = tile if uint8(held | skip) == 0 else held
            skip = uint8(skip + min(held, uint8(1)) - 1)


@helper
def _scan_row(lanes: Array, at: Word, gaps: Any, odd: bool) -> Any:
    """A row's cells, `gaps` with four more bits, and a mask of the games where it has a pair."""
    a, b = vectors.load(lanes, at, BYTES), vectors.load(lanes, at + LANES, BYTES)
    c, d = vectors.load(lanes, at + 2 * LANES, BYTES), vectors.load(lanes, at + 3 * LANES, BYTES)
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
def find_legal(lanes: Array, width: Word) -> None:
    """Set each lane's LEGAL, a `legal_mask`. A pair opens both ways, and a gap beside a tile one.

    Two bytes have a bit for each gap, so that one step compares up to eight cells:

        even   [ row 2 ][ row 0 ]       the lowest bit of a row is its left cell
        odd    [ row 3 ][ row 1 ]
    """
    for at in range(0, width, BYTES):
        none = vectors.spread(uint8(0), BYTES)
        top, even, across = _scan_row(lanes, at, none, False)
        upper, odd, more = _scan_row(lanes, at + 4 * LANES, none, True)
        across, down = across | more, _pairs_between(top, upper)
        lower, even, more = _scan_row(lanes, at + 8 * LANES, even, False)
        across, down = across | more, down | _pairs_between(upper, lower)
        bottom, odd, more = _scan_row(lanes, at + 12 * LANES, odd, True)
        across, down = across | more, down | _pairs_between(lower, bottom)

        # Where a cell differs from the next, the way to whichever is the gap is open.
        beside = (even ^ even >> 1) & 0x77, (odd ^ odd >> 1) & 0x77
        above = even ^ odd, (odd ^ even >> 4) & 0x0F
        blocked = _blocked(across, beside, even, odd) | _blocked(down, above, even, odd) * 4
        vectors.store(lanes, LEGAL + at, blocked ^ 15)


@helper
def _blocked(pairs: Any, differs: tuple[Any, Any], even: Any, odd: Any) -> Any:
    """Bit 0 is set if no tile can move back, and bit 1 if none can move on."""
    back = differs[0] & even | differs[1] & odd
    on = differs[0] & (even ^ 255) | differs[1] & (odd ^ 255)
    return equal(back | pairs, 0) & 1 | equal(on | pairs, 0) & 2


@helper
def take_boards(lanes: Array, boards: Array) -> None:
    """Fill the cells from `LANES` boards of 16 bytes, end to end.

    Riffling four piles together turns the 12 bits of a byte's place by two:

        boards    gggggggg cccc     game and cell
        lanes     cccc gggggggg     four riffles on; two more lead back
    """
    for turn in range(2):
        _riffle_four(lanes[_SPARE:], lanes if turn else boards)
        _riffle_four(lanes, lanes[_SPARE:])


@helper
def give_boards(lanes: Array, boards: Array) -> None:
    """The inverse of `take_boards`."""
    _riffle_four(lanes[_SPARE:], lanes)
    _riffle_four(boards, lanes[_SPARE:])


@helper
def _riffle_four(target: Array, source: Array) -> None:
    use_widest_vectors()
    for at in range(_CELLS // 4):
        for pile in range(4):
            target[4 * at + pile] = source[_CELLS // 4 * pile + at]
