"""The shape of a survival network: which patterns of cells pick its rows, and how wide those are.

Each pattern has a table of rows, and one rule turns the tiles in its cells into a row of that
table. The multiplier either lays the cells side by side in the top bits, or hashes them:

    board & mask       shifted down       times the multiplier      the top `bits` of that
    . . . .            a b . .
    . a b .     ->     c d . .     ->     d c b a . . . .     ->    dcba
    . c d .            . . . .

Two more tables follow those of the patterns: one for which large tiles there are, and one for the
sum of the tiles. A *feature* is any of these tables, so a board picks one row for each feature.
Cells are numbered 0 to f in reading order. A 3x4 board is turned to lie in cells 4 to f.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from bitboard2048.jit.grids import FULL, Size
from bitboard2048.rng import GAMMA
from bitboard2048.tensor_file import TensorFile

WIDTHS = (16, 32, 64)
MAX_PATTERNS = 62
MAX_CORRECTION_BITS = 28
MAX_ROWS = 1 << 24  # inference keeps the position of a row in three bytes
SIZE_ROWS = 512  # a row for each set of the tiles from 128 to 32768
SUM_ROWS = 512


class Pattern(NamedTuple):
    """Some cells whose tiles together pick one row."""

    mask: int  # all the bits of its cells
    multiplier: int
    bits: int  # its table has 2**bits rows

    @property
    def shift(self) -> int:
        """The position of the lowest bit of its first cell."""
        return (self.mask & -self.mask).bit_length() - 1


class CorrectionPattern(NamedTuple):
    """A large pattern, with too many ways to fill it for each to have a row. See `corrections`."""

    mask: int
    by_rank: int  # 1 to see large tiles by their ranks, or 0 to see their sizes, up to 2048
    context_mask: int  # the bits of the board's context that it also sees


class Architecture(NamedTuple):
    """Everything about a network but the values of its weights."""

    patterns: tuple[Pattern, ...]
    width: int  # the numbers in a row
    correction_patterns: tuple[CorrectionPattern, ...] = ()
    correction_bits: int = 1  # the correction table has 2**correction_bits entries
    size: Size = FULL  # its grid. It also plays that grid transposed

    @property
    def features(self) -> int:
        """How many rows a board picks."""
        return len(self.patterns) + 2

    @property
    def table_starts(self) -> list[int]:
        """The first row of each feature's table, and then the number of rows."""
        sizes = [1 << pattern.bits for pattern in self.patterns]
        return list(accumulate([*sizes, SIZE_ROWS, SUM_ROWS], initial=0))

    @property
    def rows(self) -> int:
        """The number of rows in all the tables."""
        return self.table_starts[-1]

    @property
    def version(self) -> int:
        """The oldest version of the file format that can hold it."""
        return 1 if self == VERSION_1 else 2 if self.size == FULL else 3


def _mask(cells: str) -> int:
    return sum(15 << 4 * int(cell, 16) for cell in cells)


def exact_pattern(cells: str) -> Pattern:
    """Return the pattern of a line or a 2x2 square, with a row for each way to fill it."""
    shifts = [4 * (int(cell, 16) - int(cells[0], 16)) for cell in cells]
    steps = {48 + 4 * place - shift for place, shift in enumerate(shifts)}
    return Pattern(_mask(cells), sum(1 << step for step in steps), 16)


def hashed_pattern(cells: str, bits: int) -> Pattern:
    """Return a pattern of any cells, whose tiles are hashed into 2**bits rows."""
    # Knuth's multiplicative hash. The shorter multiplier sees only a span of eight cells.
    is_short = int(cells[-1], 16) - int(cells[0], 16) < 8
    return Pattern(_mask(cells), 0x9E3779B1 << 32 if is_short else GAMMA, bits)


_LINES = ("0123", "4567", "89ab", "cdef", "048c", "159d", "26ae", "37bf")
_SQUARES = ("0145", "4589", "89cd", "1256", "569a", "9ade", "2367", "67ab", "abef")
_BLOCKS = ("012456", "123567", "45689a", "5679ab")  # away from the largest tiles, where the play is

# The architecture of every file of version 1. It has no corrections.
VERSION_1 = Architecture(
    (*map(exact_pattern, _LINES + _SQUARES), *(hashed_pattern(cells, 20) for cells in _BLOCKS)), 32
)

# Parts of a board's context, which `corrections` draws.
_SIZES, _NEAR_MERGE, _LARGE_COUNT = 511, 24 << 16, 7 << 22

# What training makes.
DEFAULT = VERSION_1._replace(
    correction_patterns=(
        CorrectionPattern(_mask("0123456789abcdef"), 1, _SIZES),
        CorrectionPattern(_mask("0123456789abcdef"), 0, 0),
        CorrectionPattern(_mask("0123456789ab"), 0, _LARGE_COUNT),
        CorrectionPattern(_mask("01245689acde"), 0, 0),
        CorrectionPattern(_mask("01234567"), 0, _LARGE_COUNT | _NEAR_MERGE),
        CorrectionPattern(_mask("456789ab"), 0, _LARGE_COUNT),
        CorrectionPattern(_mask("014589cd"), 0, _LARGE_COUNT),
        CorrectionPattern(_mask("01245689a"), 0, _LARGE_COUNT),
    ),
    correction_bits=23,
)

_LARGE_3X4 = ("456789ab", "4589cd", "45689acde", "45678c", "5679ab", "45689a")
DEFAULT_3X4 = Architecture(
    (
        *(exact_pattern(cells) for cells in _LINES + _SQUARES if cells[0] >= "4"),
        *(hashed_pattern(cells, 17) for cells in _LARGE_3X4),
    ),
    16,
    size=(3, 4),
)
DEFAULTS = {FULL: DEFAULT, DEFAULT_3X4.size: DEFAULT_3X4}


def read_architecture(file: TensorFile) -> Architecture:
    """Return the architecture of the network in a file, or raise if it is past the limits."""
    if file.version == 1:
        return VERSION_1
    width, correction_bits = file.length("rows", axis=1), file.length("book").bit_length() - 1
    if not 1 <= file.length("patterns") <= MAX_PATTERNS or width not in WIDTHS:
        raise file.damaged(f"it needs 1 to {MAX_PATTERNS} patterns, and a width of 16, 32 or 64")
    corrections_fit = 1 <= correction_bits <= MAX_CORRECTION_BITS
    if file.length("book_patterns") > MAX_PATTERNS or not corrections_fit:
        raise file.damaged(f"its book needs up to {MAX_PATTERNS} patterns, and 2 to 2**28 entries")

    def triples(name: str) -> list[list[int]]:
        return list(file.read(name, np.uint64, (file.length(name), 3)).tolist())

    patterns = tuple(map(Pattern._make, triples("patterns")))
    correction_patterns = tuple(map(CorrectionPattern._make, triples("book_patterns")))
    rows, cols = file.read("size", np.uint8, (2,)).tolist() if file.version >= 3 else FULL
    if (rows, cols) not in DEFAULTS:
        raise file.damaged(f"its grid must be 4x4 or 3x4, not {rows}x{cols}")
    architecture = Architecture(patterns, width, correction_patterns, correction_bits, (rows, cols))
    patterns_fit = all(pattern.mask and 1 <= pattern.bits < 24 for pattern in patterns)
    if not patterns_fit or architecture.rows > MAX_ROWS:
        raise file.damaged(f"each pattern needs cells and rows, and {MAX_ROWS:,} rows is the limit")
    return architecture
