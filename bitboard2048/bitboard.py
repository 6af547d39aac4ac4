"""The 4x4 engine, as plain functions on one 64-bit Python integer.

Cell (row r, column c) is the nibble at bit `4 * (4 * r + c)` and holds the tile's exponent, 0 for
empty. Two 32768s do not merge here; `overflows` tells when that matters.

>>> hex(move(0x2110, 0))        # - 2 2 4  ->  4 4 - -
'0x22'
>>> gain(0x2110, 0)
4
"""

from collections.abc import Sequence
from functools import cache

from bitboard2048 import rng
from bitboard2048._util.checks import as_float, as_uint64
from bitboard2048.core import merge_rule
from bitboard2048.core.moves import as_move
from bitboard2048.core.nibbles import (
    LOW_BITS,
    LOW_BYTES,
    LOW_NIBBLES,
    LOW_WORDS,
    SWAP_BLOCKS,
    SWAP_IN_BLOCKS,
    Bits,
    unpack,
)
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.tables import CAP, DOWN, GAIN, LEFT, LEGAL, RIGHT, UP

__all__ = [
    "afterstates",
    "canonical",
    "count_empty",
    "empty_mask",
    "gain",
    "gains",
    "legal_mask",
    "max_exponent",
    "move",
    "overflows",
    "spawn",
    "transpose",
]

# Every operation on a 64-bit Python int allocates, and shifts and masks are the slowest of them.
# So a board is split into bytes by one call, the tables are indexed as [high byte][low byte], and
# results are joined by + and *. Each byte holds two cells:
#
#     a a b b
#     c c d d        row 0 is [b][a]
#     e e f f        column 0 is [_EVEN[g][e]][_EVEN[c][a]]
#     g g h h

_Table = tuple[Sequence[int], ...]


def _by_bytes(table: Sequence[int]) -> _Table:
    """Return a row table that is indexed as [high byte][low byte]. Tuples are read fastest."""
    return tuple(tuple(table[start : start + 256]) for start in range(0, 65536, 256))


def _column_table(shift: int) -> _Table:
    """Return a table that takes [lower byte][upper byte] to the cell at `shift` in each of them."""
    pairs = [tuple(low << 4 | upper >> shift & 15 for upper in range(256)) for low in range(16)]
    return tuple(pairs[lower >> shift & 15] for lower in range(256))


_BY_DIRECTION: dict[int | str, _Table] = dict(enumerate(map(_by_bytes, (LEFT, RIGHT, UP, DOWN))))
_GAIN, _LEGAL = _by_bytes(GAIN), _by_bytes(LEGAL)
_EVEN, _ODD = _column_table(0), _column_table(4)
_OCCUPANCY = bytes(min(byte & 15, 1) | min(byte >> 4, 1) << 4 for byte in range(256))  # tiles to 1s
_INTS = (int, Bits)


def _checked(bits: int) -> int:
    return bits if type(bits) in _INTS and not bits >> 64 else as_uint64(bits, "bits")


def move(bits: int, direction: int | str) -> int:
    """Return the board after sliding, with no new tile; the same board if the move is blocked."""
    try:
        h, g, f, e, d, c, b, a = bits.to_bytes(8)
        table = _BY_DIRECTION[direction]
        if direction < 2:  # type: ignore[operator]  # a name is not in the table
            return table[b][a] + table[d][c] * 2**16 + (table[f][e] + table[h][g] * 2**16) * 2**32
        return (
            table[_EVEN[g][e]][_EVEN[c][a]]
            + table[_ODD[g][e]][_ODD[c][a]] * 2**4
            + table[_EVEN[h][f]][_EVEN[d][b]] * 2**8
            + table[_ODD[h][f]][_ODD[d][b]] * 2**12
        )
    except (AttributeError, OverflowError, KeyError, TypeError):
        pass  # a NumPy integer, a move's name, or a mistake that the checks below will name
    return move(as_uint64(bits, "bits"), as_move(direction, "direction"))


def gain(bits: int, direction: int | str) -> int:
    """Return the score of a move: the sum of the tiles that it makes."""
    h, g, f, e, d, c, b, a = _checked(bits).to_bytes(8)
    if as_move(direction, "direction") < 2:
        return _GAIN[b][a] + _GAIN[d][c] + _GAIN[f][e] + _GAIN[h][g]
    return (
        _GAIN[_EVEN[g][e]][_EVEN[c][a]]
        + _GAIN[_ODD[g][e]][_ODD[c][a]]
        + _GAIN[_EVEN[h][f]][_EVEN[d][b]]
        + _GAIN[_ODD[h][f]][_ODD[d][b]]
    )


def slide_unchecked(bits: int, direction: int) -> tuple[int, int]:
    """Return `move` and `gain` from one split of the board. The arguments must be valid."""
    h, g, f, e, d, c, b, a = bits.to_bytes(8)
    table = _BY_DIRECTION[direction]
    if direction < 2:
        after = table[b][a] + table[d][c] * 2**16 + (table[f][e] + table[h][g] * 2**16) * 2**32
        return after, _GAIN[b][a] + _GAIN[d][c] + _GAIN[f][e] + _GAIN[h][g]
    up0, up1 = _EVEN[c][a], _ODD[c][a]  # the upper and the lower half of each column
    up2, up3 = _EVEN[d][b], _ODD[d][b]
    low0, low1 = _EVEN[g][e], _ODD[g][e]
    low2, low3 = _EVEN[h][f], _ODD[h][f]
    return (
        table[low0][up0] + table[low1][up1] * 16 + table[low2][up2] * 256 + table[low3][up3] * 4096,
        _GAIN[low0][up0] + _GAIN[low1][up1] + _GAIN[low2][up2] + _GAIN[low3][up3],
    )


def afterstates(bits: int) -> tuple[int, int, int, int]:
    """Return `move` in all four directions, in `Move` order, blocked moves included."""
    return move(bits, 0), move(bits, 1), move(bits, 2), move(bits, 3)


def gains(bits: int) -> tuple[int, int, int, int]:
    """Return `gain` in all four directions, in `Move` order."""
    across, down = gain(bits, 0), gain(bits, 2)
    return across, across, down, down


def legal_mask_unchecked(bits: int) -> int:
    """Return `legal_mask` for a board that is known to be a valid plain int."""
    h, g, f, e, d, c, b, a = bits.to_bytes(8)
    across = _LEGAL[b][a] | _LEGAL[h][g]
    if across != 3:  # two lines often show that both ways are open
        across |= _LEGAL[d][c] | _LEGAL[f][e]
    down = _LEGAL[_EVEN[g][e]][_EVEN[c][a]] | _LEGAL[_ODD[h][f]][_ODD[d][b]]
    if down != 3:
        down |= _LEGAL[_ODD[g][e]][_ODD[c][a]] | _LEGAL[_EVEN[h][f]][_EVEN[d][b]]
    return across + 4 * down


def legal_mask(bits: int) -> int:
    """Return a mask in which bit `d` is set if direction `d` changes the board."""
    return legal_mask_unchecked(_checked(bits))


def empty_mask(bits: int) -> int:
    """Return the lowest bit of each empty cell: `bits | bit` adds a 2, `bits | bit << 1` a 4."""
    bits = _checked(bits)
    bits |= bits >> 2  # fold each cell's four bits into its lowest
    return (bits | bits >> 1) & LOW_BITS ^ LOW_BITS


def count_empty(bits: int) -> int:
    """Return how many cells are empty."""
    return empty_mask(bits).bit_count()


def empty_cells(bits: int) -> bytes:
    """Return the numbers of the empty cells, 0 to 15, in reading order."""
    return _empty_cells(bits.to_bytes(8).translate(_OCCUPANCY))


@cache  # at most 65,536 patterns, in 8 MB
def _empty_cells(occupancy: bytes) -> bytes:
    return bytes([cell for cell, full in enumerate(unpack(int.from_bytes(occupancy))) if not full])


def spawn(bits: int, seed: int, index: int, big_spawn: float = BIG_SPAWN) -> int:
    """Return the board with the tile of draw `index` in the game `seed`. A full board stays."""
    bits, drawn = _checked(bits), rng.draw(seed, index)
    exponent = rng.spawn_exponent(drawn, rng.big_threshold(as_float(big_spawn, "big_spawn")))
    empty = empty_cells(bits)
    return bits | exponent << 4 * empty[rng.pick(drawn, len(empty))] if empty else bits


def max_exponent(bits: int) -> int:
    """Return the exponent of the largest tile; 0 on an empty board."""
    return max(unpack(_checked(bits)))


def transpose(bits: int) -> int:
    """Return the board with rows and columns swapped."""
    bits = _checked(bits)
    # Two swaps, which `nibbles` draws. Multiplying by 0x1001 puts the difference in both places.
    bits ^= ((bits ^ bits >> 12) & SWAP_IN_BLOCKS) * 0x1001
    return bits ^ ((bits ^ bits >> 24) & SWAP_BLOCKS) * 0x1000001


def overflows(bits: int) -> bool:
    """Return whether some move should merge two 32768s, which `move` leaves apart."""
    bits = _checked(bits)
    capped = bits & bits >> 2
    if (capped & capped >> 1 & LOW_BITS).bit_count() < 2:
        return False
    cells = unpack(bits)
    lines = [cells[4 * n : 4 * n + 4] for n in range(4)] + [cells[n::4] for n in range(4)]
    return any(merge_rule.slide(tiles) != merge_rule.slide(tiles, CAP) for tiles in lines)


def canonical(bits: int) -> int:
    """Return the smallest of the board's eight orientations."""
    orientations: list[int] = []
    for turned in (_checked(bits), transpose(bits)):
        mirrored = (turned & LOW_NIBBLES) << 4 | turned >> 4 & LOW_NIBBLES
        mirrored = (mirrored & LOW_BYTES) << 8 | mirrored >> 8 & LOW_BYTES
        for side in (turned, mirrored):
            flipped = (side & LOW_WORDS) << 16 | side >> 16 & LOW_WORDS
            orientations += side, (flipped & 0xFFFF_FFFF) << 32 | flipped >> 32
    return min(orientations)
