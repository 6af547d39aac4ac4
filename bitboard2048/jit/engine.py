"""The functions of `bitboard2048.bitboard`, compiled.

Numba turns uint64 mixed with a signed integer into another type, and passes a small Python int as
int64. So every function casts on entry, and every constant is wrapped in `uint64`.
"""

from numba import int64, uint64

from bitboard2048.core.nibbles import (
    LOW_BITS,
    LOW_BYTES,
    LOW_NIBBLES,
    LOW_WORDS,
    SWAP_BLOCKS,
    SWAP_IN_BLOCKS,
)
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Word, helper, inline
from bitboard2048.jit.intrinsics import (
    can_deposit,
    column_down,
    column_up,
    deposit,
    either,
    extract,
    highest_bit,
    popcount,
    row_gain,
    row_left,
    row_legal,
    row_right,
    word,
)
from bitboard2048.rng import BIG_SPAWN

_COLUMN = 0x000F_000F_000F_000F


@helper
def swap(bits: Word, mask: Word, distance: Word) -> Word:
    """Exchange the bits under `mask` with those `distance` places higher."""
    difference = (bits ^ bits >> distance) & mask
    return bits ^ difference ^ difference << distance


@helper
def transpose_unchecked(bits: Word) -> Word:
    """`transpose` of a uint64, or of a vector of them."""
    return swap(swap(bits, uint64(SWAP_IN_BLOCKS), uint64(12)), uint64(SWAP_BLOCKS), uint64(24))


@inline
def transpose(bits: Word) -> Word:
    """The board with rows and columns swapped."""
    return transpose_unchecked(word(bits))


@helper
def mirror(bits: Word) -> Word:
    """The board with left and right swapped."""
    return swap(swap(bits, uint64(LOW_NIBBLES), uint64(4)), uint64(LOW_BYTES), uint64(8))


@helper
def flip(bits: Word) -> Word:
    """The board with top and bottom swapped."""
    return swap(bits << 32 | bits >> 32, uint64(LOW_WORDS), uint64(16))


@helper
def squares(bits: Word, strip: int) -> Word:
    """The three squares in two neighbouring columns. One shift lays each in its own 16 bits.

    a b . .        a b c d
    c d . .   ->   c d e f
    e f . .        e f g h
    g h . .        g h . .
    """
    pairs = bits >> 4 * strip & uint64(LOW_BYTES)
    return pairs | pairs >> 8


@inline
def symmetries(bits: Word) -> tuple[Word, ...]:
    """The board's eight orientations, in `Symmetry` order."""
    bits = word(bits)
    mirrored, turned = mirror(bits), transpose(bits)
    back = mirror(turned)
    return bits, mirrored, flip(bits), flip(mirrored), turned, flip(turned), back, flip(back)


@inline
def canonical(bits: Word) -> Word:
    """The smallest of the board's eight orientations."""
    return min(symmetries(bits))


@helper
def _rows(bits: Word) -> tuple[Word, Word, Word, Word]:
    """Each row, in the low 16 bits of a word."""
    return bits, bits >> 16, bits >> 32, bits >> 48


@helper
def _column(bits: Word, column: Word) -> Word:
    """A column as a row, in the low 16 bits of a word."""
    if can_deposit():
        return extract(bits, uint64(_COLUMN) << uint64(4 * column))
    return transpose_unchecked(bits) >> uint64(16 * column)


@helper
def _columns(bits: Word) -> tuple[Word, Word, Word, Word]:
    return _column(bits, 0), _column(bits, 1), _column(bits, 2), _column(bits, 3)


@helper
def _both_on_end(line: Word) -> tuple[Word, Word]:
    """A line moved up and down, as column 0. The rows' tables are smaller, and already cached."""
    if can_deposit():
        return deposit(row_left(line), uint64(_COLUMN)), deposit(row_right(line), uint64(_COLUMN))
    return column_up(line), column_down(line)


@inline
def afterstates(bits: Word) -> tuple[Word, Word, Word, Word]:
    """`move` in all four directions, in `Move` order, blocked moves included."""
    rows = word(bits)
    left = right = up = down = uint64(0)
    for line in range(4):
        left |= row_left(rows >> 16 * line) << 16 * line
        right |= row_right(rows >> 16 * line) << 16 * line
        above, below = _both_on_end(_column(rows, line))
        up, down = up | above << 4 * line, down | below << 4 * line
    return left, right, up, down


@helper
def _direction(direction: Word) -> Word:
    if word(direction) > uint64(3):
        raise ValueError("direction must be 0 (left), 1 (right), 2 (up) or 3 (down)")
    return int64(word(direction))


@inline
def move(bits: Word, direction: Word) -> Word:
    """The board after sliding, with no new tile; the same board if the move is blocked."""
    left, right, up, down = afterstates(bits)  # for a constant direction, three are dropped
    way = _direction(direction)
    return either(way > 1, either(way & 1, down, up), either(way & 1, right, left))


@helper
def _gain_of(lines: tuple[Word, Word, Word, Word]) -> Word:
    a, b, c, d = lines
    return int64(row_gain(a) + row_gain(b) + row_gain(c) + row_gain(d))


@inline
def gains(bits: Word) -> tuple[Word, Word, Word, Word]:
    """`gain` in all four directions, in `Move` order."""
    across, down = _gain_of(_rows(word(bits))), _gain_of(_columns(word(bits)))
    return across, across, down, down


@inline
def gain(bits: Word, direction: Word) -> Word:
    """The score of a move: the sum of the tiles that it makes."""
    across, _, down, _ = gains(bits)
    return int64(either(_direction(direction) > 1, down, across))


@helper
def both_ways(
    bits: Word, known: tuple[Word, Word, Word], tile: Word, back: int
) -> tuple[Word, Word, Word]:
    """`move` by `back` (left or up) and its opposite, and the `gain`, of `bits | tile`.

    Those of `bits` are `known`, so only the tile's line is looked up.
    """
    at = uint64(highest_bit(tile))
    row, column = at & uint64(48), at & uint64(12)  # as shifts
    if back == 0:
        shift, lane, before, line = row, uint64(0xFFFF), bits >> row, (bits | tile) >> row
        near, far = row_left(line), row_right(line)
    else:
        shift, lane, before = column, uint64(_COLUMN), _column(bits, column >> 2)
        line = before | tile >> row + column << (row >> 2)
        near, far = _both_on_end(line)
    kept, more = ~(lane << shift), int64(row_gain(line) - row_gain(before))
    return known[0] & kept | near << shift, known[1] & kept | far << shift, known[2] + more


@helper
def _legal_of(lines: tuple[Word, Word, Word, Word]) -> Word:
    a, b, c, d = lines
    return row_legal(a) | row_legal(b) | row_legal(c) | row_legal(d)


@inline
def legal_mask(bits: Word) -> Word:
    """Bit `d` is set if direction `d` changes the board."""
    return int64(_legal_of(_rows(word(bits))) | _legal_of(_columns(word(bits))) << 2)


@inline
def empty_mask(bits: Word) -> Word:
    """The lowest bit of each empty cell: `bits | bit` adds a 2, and `bits | bit << 1` a 4."""
    filled = word(bits) | word(bits) >> 2
    return ~(filled | filled >> 1) & uint64(LOW_BITS)


@inline
def count_empty(bits: Word) -> Word:
    """How many cells are empty."""
    return popcount(empty_mask(bits))


@inline
def max_exponent(bits: Word) -> Word:
    """The exponent of the largest tile; 0 on an empty board."""
    largest = uint64(0)
    for cell in range(16):
        largest = max(largest, word(bits) >> 4 * cell & uint64(15))
    return int64(largest)


@helper
def add_tile(bits: Word, drawn: Word, threshold: Word) -> Word:
    """The board with the tile that a draw selects.

    One multiplication counts the empty cells before each cell. The chosen cell is the empty one
    whose count equals the pick:

        empty       1 0 1 1 0 1 ...
        before      0 1 1 2 3 3 ...
        pick = 2          ^
    """
    empty = empty_mask(bits)
    before = (empty << 4) * uint64(LOW_BITS)
    chosen = empty & empty_mask(before ^ stream.pick(drawn, popcount(empty)) * uint64(LOW_BITS))
    return bits | chosen * stream.spawn_exponent(drawn, threshold)


@inline
def spawn(bits: Word, seed: Word, index: Word, big_spawn: float = BIG_SPAWN) -> Word:
    """The board with the tile that draw `index` of the game `seed` adds. A full board stays."""
    if not 0 <= big_spawn <= 1:
        raise ValueError("big_spawn must be from 0 to 1")
    drawn, threshold = stream.draw(seed, index), stream.big_threshold(big_spawn)
    if not can_deposit():
        return add_tile(word(bits), drawn, threshold)
    # Shorter than `add_tile`, though no vector can do it. Each empty cell offers its low two bits.
    empty = empty_mask(bits)
    tile = stream.spawn_exponent(drawn, threshold) << (stream.pick(drawn, popcount(empty)) << 1)
    return word(bits) | deposit(tile, empty * uint64(3))


@helper
def opening(seed: Word, threshold: Word) -> Word:
    """The first board of a game. A threshold of 0 gives the small start."""
    first = add_tile(uint64(0), stream.draw(seed, 0), threshold)
    return add_tile(first, stream.draw(seed, 1), threshold)


@inline
def overflows(bits: Word) -> bool:
    """Whether some move would merge two 32768s under the rules, which `move` leaves apart."""
    if count_empty(~word(bits)) < 2:  # the inverse of a 32768 is an empty cell
        return False
    for rows in (word(bits), transpose(bits)):
        previous = uint64(0)
        for cell in range(16):
            tile = rows >> 4 * cell & uint64(15)
            if cell % 4 and tile == previous == 15:
                return True
            if tile or cell % 4 == 0:
                previous = tile
    return False


@helper
def _squeeze(eight: Word) -> Word:
    """Eight bytes to eight nibbles: 0h0g0f0e0d0c0b0a -> 00hg00fe00dc00ba -> ... -> hgfedcba."""
    eight = (eight | eight >> 4) & uint64(LOW_BYTES)
    eight = (eight | eight >> 8) & uint64(LOW_WORDS)
    return (eight | eight >> 16) & uint64(0xFFFF_FFFF)


@helper
def from_bytes(upper: Word, lower: Word) -> Word:
    """The board whose two halves are given with a byte for each cell."""
    return _squeeze(upper) | _squeeze(lower) << 32
