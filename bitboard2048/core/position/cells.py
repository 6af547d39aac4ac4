"""Reading one cell."""

import re

from bitboard2048._util.checks import shown
from bitboard2048.core.tiles import MAX_TILE_DIGITS
from bitboard2048.errors import FormatError

Rows = list[list[int]]
Size = tuple[int, int]

# Word processors turn a hyphen into the other dashes.
EMPTY_MARKS = {"", "-", ".", "_", "\N{MIDDLE DOT}", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}"}

_DOTS = {
    dot * count for dot in ".\N{MIDDLE DOT}" for count in (2, *range(4, 13))
}  # 3 leave cells out
_WHOLE = re.compile(r"(0|(?!0)\d+)(?:[.,]0{0,2}|\.0{4,})?")  # 2048, 2048. or 2048.0; not 0002
_GROUPED = re.compile(r"([1-9]\d{0,2}(?:[,.'\N{RIGHT SINGLE QUOTATION MARK}\s]\d{3})+)(?:[.,]00?)?")
THOUSANDS = re.compile(r"(\d+)[kK]")
_SHORT_TILES = {"1", "2", "4", "8", "16", "32", "64", "65", "128", "131"}  # 65536 has two names
_SCIENTIFIC = re.compile(r"(\d)\.?(\d*)[eE]\+?(\d\d?)")  # as NumPy prints floats: 2.048e+03


def cell_value(text: str) -> int | None:
    """The face value in a cell, 0 if it is empty, or None if it holds no whole number."""
    text = text.strip()
    if text in EMPTY_MARKS or text in _DOTS:
        return 0
    if len(text) > MAX_TILE_DIGITS:
        return None
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    if text.endswith(".000") and text[:-4].isdecimal():  # a float, unless the base is 10 or so
        return int(text[:-4] + "000" * (text[:-4].strip("0") == "1"))
    if match := _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", match[1]))
    if match := THOUSANDS.fullmatch(text):
        return 1 << (1000 * int(match[1]) - 1).bit_length() if match[1] in _SHORT_TILES else None
    if match := _SCIENTIFIC.fullmatch(text):
        value, rest = divmod(int(match[1] + match[2]) * 10 ** int(match[3]), 10 ** len(match[2]))
        return None if rest else int(value)
    return None


def read_cells(rows: list[list[str]]) -> Rows:
    """The face values of rows of cells. An error names the row and cell."""
    return [
        [_read_cell(text, row_number, cell_number) for cell_number, text in enumerate(row, 1)]
        for row_number, row in enumerate(rows, 1)
    ]


def _read_cell(text: str, row: int, cell: int) -> int:
    value = cell_value(text)
    if text.strip() in ("x", "X"):
        raise FormatError(
            f"row {row}, cell {cell}: {shown(text.strip())} is a locked tile, which only the "
            "analysis of a 4x4 endgame takes"
        )
    if value is None and text.strip().isdecimal() and len(text.strip()) > MAX_TILE_DIGITS:
        raise FormatError(
            f"row {row}, cell {cell}: the tile is over the limit of {MAX_TILE_DIGITS:,} digits"
        )
    if value is None:
        raise FormatError(
            f"row {row}, cell {cell}: {shown(text.strip())} is neither a tile nor an empty cell "
            "(-, 0, . or _)"
        )
    return value
