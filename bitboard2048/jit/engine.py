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
    HAS_FAST_BMI2,
    column_down,
    column_up,
    deposit,
    extract,
    highest_bit,
    popcount,
    row_gain,
    row_left,
    row_legal,
    row_right,
    select,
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
    """Return `transpose` of a uint64, or of a vector of them, with no conversion."""
    return swap(swap(bits, uint64(SWAP_IN_BLOCKS), uint64(12)), uint64(SWAP_BLOCKS), uint64(24))


@inline
def transpose(bits: Word) -> Word:
    """Return the board with rows and columns swapped."""
    return transpose_unchecked(word(bits))


@helper
def mirror(bits: Word) -> Word:
    """Return the board with left and right swapped."""
    return swap(swap(bits, uint64(LOW_NIBBLES), uint64(4)), uint64(LOW_BYTES), uint64(8))


@helper
def flip(bits: Word) -> Word:
    """Return the board with top and bottom swapped."""
    return swap(bits << 32 | bits >> 32, uint64(LOW_WORDS), uint64(16))


@helper
def square(bits: Word, row: int, col: int) -> Word:
    """Return the 2x2 square whose top left is at a cell, as 16 bits in reading order."""
    if HAS_FAST_BMI2:
        return extract(bits >> 16 * row, uint64(0x00FF_00FF) << 4 * col)
    pairs = bits >> 4 * col & uint64(LOW_BYTES)
    return (pairs | pairs >> 8) >> 16 * row & uint64(0xFFFF)


@inline
def symmetries(bits: Word) -> tuple[Word, ...]:
    """Return the board's eight orientations, in `Symmetry` order."""
    bits = word(bits)
    mirrored, swapped = mirror(bits), transpose(bits)
    turned = mirror(swapped)
    return bits, mirrored, flip(bits), flip(mirrored), swapped, flip(swapped), turned, flip(turned)


@inline
def canonical(bits: Word) -> Word:
    """Return the smallest of the board's eight orientations."""
    return min(symmetries(bits))


@helper
def _rows(bits: Word) -> tuple[Word, Word, Word, Word]:
    """Return each row in the low 16 bits of a word."""
    return bits, bits >> 16, bits >> 32, bits >> 48


@helper
def column(bits: Word, col: Word) -> Word:
    """Return a column as a row, in the low 16 bits of a word."""
    if HAS_FAST_BMI2:
        return extract(bits, uint64(_COLUMN) << uint64(4 * col))
    return transpose_unchecked(bits) >> uint64(16 * col)


@helper
def _columns(bits: Word) -> tuple[Word, Word, Word, Word]:
    return column(bits, 0), column(bits, 1), column(bits, 2), column(bits, 3)


@helper
def _up_and_down(line: Word) -> tuple[Word, Word]:
    """Return a line moved up and moved down, each as column 0."""
    if HAS_FAST_BMI2:  # the row tables are smaller, and already in the CPU's cache
        return deposit(row_left(line), uint64(_COLUMN)), deposit(row_right(line), uint64(_COLUMN))
    return column_up(line), column_down(line)


@inline
def afterstates(bits: Word) -> tuple[Word, Word, Word, Word]:
    """Return the board after each move, in `Move` order. A blocked move leaves it the same."""
    rows = word(bits)
    left = right = up = down = uint64(0)
    for line in range(4):
        left |= row_left(rows >> 16 * line) << 16 * line
        right |= row_right(rows >> 16 * line) << 16 * line
        above, below = _up_and_down(column(rows, line))
        up, down = up | above << 4 * line, down | below << 4 * line
    return left, right, up, down


@helper
def _checked_direction(direction: Word) -> Word:
    if word(direction) > uint64(3):
        raise ValueError("direction must be 0 (left), 1 (right), 2 (up) or 3 (down)")
    return int64(word(direction))


@inline
def move(bits: Word, direction: Word) -> Word:
    """Return the board after sliding, with no new tile. A blocked move leaves it the same."""
    left, right, up, down = afterstates(bits)  # for a constant direction, three are dropped
    number = _checked_direction(direction)
    return select(number > 1, select(number & 1, down, up), select(number & 1, right, left))


@helper
def _gain_of(lines: tuple[Word, Word, Word, Word]) -> Word:
    a, b, c, d = lines
    return int64(row_gain(a) + row_gain(b) + row_gain(c) + row_gain(d))


@inline
def gains(bits: Word) -> tuple[Word, Word, Word, Word]:
    """Return the score of each move, in `Move` order."""
    across, down = _gain_of(_rows(word(bits))), _gain_of(_columns(word(bits)))
    return across, across, down, down


@inline
def gain(bits: Word, direction: Word) -> Word:
    """Return the score of a move: the sum of the tiles that its merges make."""
    across, _, down, _ = gains(bits)
    return int64(select(_checked_direction(direction) > 1, down, across))


@helper
def slides_with_tile(
    bits: Word, without_tile: tuple[Word, Word, Word], tile: Word, direction: int
) -> tuple[Word, Word, Word]:
    """Return `bits | tile` moved in `direction` (left or up), moved the other way, and the gain.

    `without_tile` has the same three for `bits`, so only the new tile's line is looked up.
    """
    tile_shift = uint64(highest_bit(tile))
    row_shift, column_shift = tile_shift & uint64(48), tile_shift & uint64(12)
    if direction == 0:
        shift, line_mask = row_shift, uint64(0xFFFF)
        old_line, line = bits >> row_shift, (bits | tile) >> row_shift
        forward, backward = row_left(line), row_right(line)
    else:
        shift, line_mask = column_shift, uint64(_COLUMN)
        old_line = column(bits, column_shift >> 2)
        line = old_line | tile >> row_shift + column_shift << (row_shift >> 2)
        forward, backward = _up_and_down(line)
    other_lines = ~(line_mask << shift)
    return (
        without_tile[0] & other_lines | forward << shift,
        without_tile[1] & other_lines | backward << shift,
        without_tile[2] + int64(row_gain(line) - row_gain(old_line)),
    )


@helper
def _legal_of(lines: tuple[Word, Word, Word, Word]) -> Word:
    a, b, c, d = lines
    return row_legal(a) | row_legal(b) | row_legal(c) | row_legal(d)


@inline
def legal_mask(bits: Word) -> Word:
    """Return a mask in which bit `d` is set if direction `d` changes the board."""
    return int64(_legal_of(_rows(word(bits))) | _legal_of(_columns(word(bits))) << 2)


@inline
def empty_mask(bits: Word) -> Word:
    """Return the lowest bit of each empty cell: `bits | bit` adds a 2, `bits | bit << 1` a 4."""
    filled = word(bits) | word(bits) >> 2
    return ~(filled | filled >> 1) & uint64(LOW_BITS)


@inline
def count_empty(bits: Word) -> Word:
    """Return how many cells are empty."""
    return popcount(empty_mask(bits))


@inline
def max_exponent(bits: Word) -> Word:
    """Return the exponent of the largest tile, or 0 for an empty board."""
    largest = uint64(0)
    for cell in range(16):
        largest = max(largest, word(bits) >> 4 * cell & uint64(15))
    return int64(largest)


@helper
def add_tile(bits: Word, drawn: Word, threshold: Word) -> Word:
    """Return the board with the new tile that a draw selects.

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
    """Return the board with the tile that draw `index` of game `seed` adds, if it has room."""
    if not 0 <= big_spawn <= 1:
        raise ValueError("big_spawn must be from 0 to 1")
    drawn, threshold = stream.draw(seed, index), stream.big_threshold(big_spawn)
    if not HAS_FAST_BMI2:
        return add_tile(word(bits), drawn, threshold)
    # Deposit the tile among the low two bits of the empty cells. This is shorter than `add_tile`,
    # but does not vectorise.
    empty = empty_mask(bits)
    tile = stream.spawn_exponent(drawn, threshold) << (stream.pick(drawn, popcount(empty)) << 1)
    return word(bits) | deposit(tile, empty * uint64(3))


@helper
def opening(seed: Word, threshold: Word) -> Word:
    """Return the first board of a game. A threshold of 0 gives two 2s."""
    first = add_tile(uint64(0), stream.draw(seed, 0), threshold)
    return add_tile(first, stream.draw(seed, 1), threshold)


@inline
def overflows(bits: Word) -> bool:
    """Return whether the rules would merge two 32768s in some move. `move` leaves them apart."""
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
