"""The layout of the packed board: masks that compiled code shares, and conversions.

Cell (row r, column c) is the nibble at bit 4 * (4 * r + c):

     0  4  8 12
    16 20 24 28
    32 36 40 44
    48 52 56 60
"""

from binascii import hexlify
from collections.abc import Iterable

LOW_BITS = 0x1111_1111_1111_1111  # the lowest bit of every cell
LOW_NIBBLES = 0x0F0F_0F0F_0F0F_0F0F  # columns 0 and 2
LOW_BYTES = 0x00FF_00FF_00FF_00FF  # columns 0 and 1
LOW_WORDS = 0x0000_FFFF_0000_FFFF  # rows 0 and 2

# A transpose is two swaps. Each mask marks the cells that trade places with a later one.
#
#    a B c D                  a e c g                  a e i m
#    e f g h     12 bits      b f d h     24 bits      b f j n
#    i J k L    -------->     i m k o    -------->     c g k o
#    m n o p                  j n l p                  d h l p
SWAP_IN_BLOCKS = 0x0000_F0F0_0000_F0F0  # B, D, J and L
SWAP_BLOCKS = 0x0000_0000_FF00_FF00  # the top right 2x2 block


class Bits(int):
    """A packed board. It is an int in every way, except that Numba knows it to be a uint64."""

    __slots__ = ()

    def __reduce__(self) -> tuple[object, ...]:
        return int, (int(self),)  # a user's stored numbers should not need this package


def pack(cells: Iterable[int]) -> int:
    """Return sixteen exponents in reading order, as one integer."""
    return int(bytes(cells).hex()[::-2], 16)  # each byte's low digit, the last cell first


def unpack(bits: int) -> bytes:
    """Return the sixteen exponents, in reading order."""
    return hexlify(bits.to_bytes(8)).translate(_HEX_DIGITS)[::-1]


def face_rows(bits: int) -> list[list[int]]:
    """Return the four rows of face values, with 0 for an empty cell."""
    h, g, f, e, d, c, b, a = bits.to_bytes(8)  # each byte is half of a row
    pairs = _FACE_PAIRS
    return [pairs[a] + pairs[b], pairs[c] + pairs[d], pairs[e] + pairs[f], pairs[g] + pairs[h]]


FACES = (0, *(2**exponent for exponent in range(1, 16)))  # by exponent
_FACE_PAIRS = tuple([FACES[byte & 15], FACES[byte >> 4]] for byte in range(256))
_HEX_DIGITS = bytes.maketrans(b"0123456789abcdef", bytes(range(16)))
