"""The shape of a survival network: which patterns of cells pick its rows, and how wide those are.

One rule turns any pattern into a row of its own table. The multiplier either lays the cells side by
side in the top bits, or hashes them:

    board & mask       shifted down       times the multiplier      the top `bits` of that
    . . . .            a b . .
    . a b .     ->     c d . .     ->     d c b a . . . .     ->    dcba
    . c d .            . . . .
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array
from bitboard2048.tensor_file import TensorFile

WIDTHS = (16, 32, 64)
MAX_PATTERNS = 62
MAX_BOOK_BITS = 28
MAX_ROWS = 1 << 24  # the place of a row is kept in three bytes
# Two more tables follow those of the patterns: for which large tiles there are, and for the sum.
SIZE_ROWS, SUM_ROWS = 512, 512


class Pattern(NamedTuple):
    mask: int  # all the bits of its cells
    multiplier: int
    bits: int  # its table has 2**bits rows

    @property
    def shift(self) -> int:
        return (self.mask & -self.mask).bit_length() - 1


def _mask(cells: str) -> int:
    return sum(15 << 4 * int(cell, 16) for cell in cells)


def exact(cells: str) -> Pattern:
    """A row, a column or a square, with a row for each way to fill it. Cells are 0 to f."""
    shifts = [4 * (int(cell, 16) - int(cells[0], 16)) for cell in cells]
    steps = {48 + 4 * place - shift for place, shift in enumerate(shifts)}
    return Pattern(_mask(cells), sum(1 << step for step in steps), 16)


def hashed(cells: str, bits: int, multiplier: int) -> Pattern:
    return Pattern(_mask(cells), multiplier, bits)


class BookPattern(NamedTuple):
    """A large pattern, with too many ways to fill it for each to have a row. See `book`."""

    mask: int
    ranked: int  # 1 to see large tiles by their ranks, or 0 by their sizes up to 2048
    context: int  # the bits of `book.context` that it also sees


class Design(NamedTuple):
    patterns: tuple[Pattern, ...]
    width: int
    book: tuple[BookPattern, ...] = ()
    book_bits: int = 1  # its book has 2**book_bits entries

    @property
    def features(self) -> int:
        """How many rows a board picks."""
        return len(self.patterns) + 2

    @property
    def table_starts(self) -> list[int]:
        """The first row of each feature, and then the number of rows."""
        sizes = [1 << pattern.bits for pattern in self.patterns]
        return list(accumulate([*sizes, SIZE_ROWS, SUM_ROWS], initial=0))

    @property
    def rows(self) -> int:
        return self.table_starts[-1]

    def tensors(self) -> dict[str, Array]:
        """What a file needs to tell it. The width and the size of the book show in the weights."""
        if self == FIRST:
            return {}
        book = np.array(self.book, np.uint64).reshape(-1, 3)
        return {"patterns": np.array(self.patterns, np.uint64), "book_patterns": book}

    @property
    def version(self) -> int:
        """The oldest format that can hold it."""
        return 1 if self == FIRST else 2


_LINES = ("0123", "4567", "89ab", "cdef", "048c", "159d", "26ae", "37bf")
_SQUARES = ("0145", "4589", "89cd", "1256", "569a", "9ade", "2367", "67ab", "abef")
_BLOCKS = ("012456", "123567", "45689a", "5679ab")  # away from the largest tiles, where the play is
_KNUTH = 0x9E3779B1 << 32

# The design of every version 1 file.
FIRST = Design((*map(exact, _LINES + _SQUARES), *(hashed(b, 20, _KNUTH) for b in _BLOCKS)), 32)


_ALL = "0123456789abcdef"
_SIZES, _NEAR_MERGE, _LARGE_COUNT = 511, 24 << 16, 7 << 22  # parts of `book.context`
_BOOK = (
    BookPattern(_mask(_ALL), 1, _SIZES),
    BookPattern(_mask(_ALL), 0, 0),
    BookPattern(_mask("0123456789ab"), 0, _LARGE_COUNT),
    BookPattern(_mask("01245689acde"), 0, 0),
    BookPattern(_mask("01234567"), 0, _LARGE_COUNT | _NEAR_MERGE),
    *(
        BookPattern(_mask(cells), 0, _LARGE_COUNT)
        for cells in ("456789ab", "014589cd", "01245689a")
    ),
)

# What training makes.
LATEST = FIRST._replace(book=_BOOK, book_bits=23)


def read_design(file: TensorFile) -> Design:
    if file.version == 1:
        return FIRST
    count, width = file.length("patterns"), file.length("rows", axis=1)
    if not 1 <= count <= MAX_PATTERNS or width not in WIDTHS:
        raise file.damaged(f"it needs 1 to {MAX_PATTERNS} patterns, and a width of 16, 32 or 64")
    patterns = tuple(map(Pattern._make, file.read("patterns", np.uint64, (count, 3)).tolist()))
    count, bits = file.length("book_patterns"), file.length("book").bit_length() - 1
    if count > MAX_PATTERNS or not 1 <= bits <= MAX_BOOK_BITS:
        raise file.damaged(f"its book needs up to {MAX_PATTERNS} patterns, and 2 to 2**28 entries")
    book = map(BookPattern._make, file.read("book_patterns", np.uint64, (count, 3)).tolist())
    design = Design(patterns, width, tuple(book), bits)
    if not all(each.mask and 1 <= each.bits < 24 for each in patterns) or design.rows > MAX_ROWS:
        raise file.damaged(f"each pattern needs cells and rows, and {MAX_ROWS:,} rows is the limit")
    return design
