"""The 65,536-entry row tables, built at import. They are shared: do not write to them.

A row is four exponents in 16 bits, its first (left or top) cell in the lowest nibble.

    LEFT[row], RIGHT[row]   the row after that move
    UP[row], DOWN[row]      the same, stood on end as column 0 of a board
    GAIN[row]               the score of either move, which is the same
    LEGAL[row]              bit 0 if LEFT changes the row, bit 1 if RIGHT does
"""

from __future__ import annotations

import sys
from array import array

__all__ = ["DOWN", "GAIN", "LEFT", "LEGAL", "RIGHT", "UP"]

CAP = 15  # two 32768s stay apart: their sum would need a fifth bit
_ROWS = 65536

# A loop over the rows would take ten times as long as the rest of the import. So a table is built
# from planes. A plane is 65,536 bytes that hold one cell of the result for every row, and slices,
# `translate` and long integers can work on all of it at once.


def _slide_all(length: int) -> tuple[list[bytes], array[int]]:
    """Slide every line of `length` cells towards its highest nibble.

    Returns a plane for each cell of the result, from the wall outwards, and the gains. The two
    cells at the wall decide the first tile, and the rest is a slice of a shorter table:

        - b rest   ->   slide(b rest)              a a rest   ->   a+1, slide(rest)
        a - rest   ->   slide(a rest)              a b rest   ->   a, slide(b rest)
    """
    if length < 2:
        return [bytes(range(16))] * length, array("I", [0] * 16**length)
    size = 16 ** (length - 2)
    rest, rest_gains = _slide_all(length - 2)
    short, short_gains = _slide_all(length - 1)
    starting = [[plane[tile * size :][:size] for plane in short] for tile in range(16)]
    blocks, gains, empty = [], array("I"), bytes(size)
    for a in range(16):
        for b in range(16):
            if a == b and 0 < a < CAP:
                blocks.append([bytes([a + 1]) * size, *rest, empty])
                gains.extend([gain + (2 << a) for gain in rest_gains])
            else:
                head = b or a
                tail = starting[head]
                blocks.append([bytes([a]) * size, *tail] if a and b else [*tail, empty])
                gains += short_gains[head * size : (head + 1) * size]
    return [b"".join(parts) for parts in zip(*blocks, strict=True)], gains


def _mirrored(plane: bytes) -> bytes:
    """Return the plane indexed by the reversed row: swap the index's bytes, and their nibbles."""
    for _ in range(2):
        plane = b"".join([plane[(byte & 15) << 4 | byte >> 4 :: 256] for byte in range(256)])
    return b"".join([plane[byte::256] for byte in range(256)])


def _nibble_pairs(low: bytes, high: bytes) -> bytes:
    """Return two planes as one, with a cell of `low` and a cell of `high` in each byte."""
    return (int.from_bytes(low) | int.from_bytes(high) << 4).to_bytes(_ROWS)


def _interleave(typecode: str, planes: list[bytes]) -> array[int]:
    """Return a table whose entries hold a byte from each plane, evenly spaced from the low end."""
    table = array(typecode)
    raw = bytearray(_ROWS * table.itemsize)
    for place, plane in enumerate(planes):
        raw[place * table.itemsize // len(planes) :: table.itemsize] = plane
    table.frombytes(raw)
    if sys.byteorder == "big":
        table.byteswap()
    return table


def _build() -> list[array[int]]:
    """Return LEFT, RIGHT, UP, DOWN, GAIN and LEGAL."""
    from_wall, gains = _slide_all(4)
    left, right = [_mirrored(plane) for plane in from_wall], from_wall[::-1]
    unmoved = bytes(range(256)) * 256, b"".join([bytes([byte]) * 256 for byte in range(256)])
    rows, legal = [], 0
    for bit, cells in enumerate((left, right)):
        halves = [_nibble_pairs(*cells[:2]), _nibble_pairs(*cells[2:])]
        rows.append(_interleave("H", halves))
        for half, before in zip(halves, unmoved, strict=True):
            changes = (int.from_bytes(half) ^ int.from_bytes(before)).to_bytes(_ROWS)
            legal |= int.from_bytes(changes.translate(bytes([0] + [1 << bit] * 255)))
    columns = [_interleave("Q", cells) for cells in (left, right)]
    return [*rows, *columns, gains, array("B", legal.to_bytes(_ROWS))]


LEFT, RIGHT, UP, DOWN, GAIN, LEGAL = _build()
