"""Read the number in a cell, however it is written, and tell rows of cells from other lines."""

import re

from bitboard2048._util.checks import short_repr
from bitboard2048.core.tiles import MAX_TILE_DIGITS
from bitboard2048.errors import FormatError

Rows = list[list[int]]
Size = tuple[int, int]  # rows, columns

# Word processors turn a hyphen into the other dashes.
EMPTY_MARKS = {"", "-", ".", "_", "\N{MIDDLE DOT}", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}"}
THOUSANDS = re.compile(r"(\d+)[kK]")

# A run of dots is an empty cell too, except that three stand for cells left out.
_DOTS = {dot * count for dot in ".\N{MIDDLE DOT}" for count in range(2, 13) if count != 3}
_WHOLE = re.compile(r"(0|(?!0)\d+)(?:[.,]0{0,2}|\.0{4,})?")  # 2048, 2048. or 2048.0; not 0002
_GROUPED = re.compile(r"([1-9]\d{0,2}(?:[,.'\N{RIGHT SINGLE QUOTATION MARK}\s]\d{3})+)(?:[.,]00?)?")
_TILES_IN_THOUSANDS = {str(2**n): 1024 * 2**n for n in range(8)} | {"65": 65536, "131": 131072}
_SCIENTIFIC = re.compile(r"(\d)\.?(\d*)[eE]\+?(\d\d?)")  # as NumPy prints floats: 2.048e+03
_SEPARATORS = re.compile(r"[\s,;|/\"']+")


def cell_value(text: str) -> int | None:
    """Return the number in a cell: 0 if it is empty, and None if it holds no whole number."""
    text = text.strip()
    if text in EMPTY_MARKS or text in _DOTS:
        return 0
    if len(text) > MAX_TILE_DIGITS:
        return None
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    if text.endswith(".000") and (whole := text[:-4]).isdecimal():
        # 16.000 is a float, but 10.000 is a tile of base 10 with its digits grouped.
        return int(whole) * 1000 if whole.strip("0") == "1" else int(whole)
    if match := _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", match[1]))
    if match := THOUSANDS.fullmatch(text):
        return _TILES_IN_THOUSANDS.get(match[1])
    if match := _SCIENTIFIC.fullmatch(text):
        units, decimals, power = match.groups()
        value, rest = divmod(int(units + decimals) * 10 ** int(power), 10 ** len(decimals))
        return None if rest else int(value)
    return None


def read_cells(rows: list[list[str]]) -> Rows:
    """Return the numbers in rows of cells. A `FormatError` names the row and the cell."""
    return [
        [_read_cell(text.strip(), row_number, number) for number, text in enumerate(row, 1)]
        for row_number, row in enumerate(rows, 1)
    ]


def _read_cell(text: str, row: int, cell: int) -> int:
    if (value := cell_value(text)) is not None:
        return value
    if text in ("x", "X"):
        fault = (
            f"{short_repr(text)} is a locked tile, which only the analysis of a 4x4 endgame takes"
        )
    elif text.isdecimal() and len(text) > MAX_TILE_DIGITS:
        fault = f"the tile is over the limit of {MAX_TILE_DIGITS:,} digits"
    else:
        fault = f"{short_repr(text)} is neither a tile nor an empty cell (-, 0, . or _)"
    raise FormatError(f"row {row}, cell {cell}: {fault}")


def words_in(line: str) -> list[str]:
    """Return the words and numbers of a line, whatever separates them."""
    return [word for word in _SEPARATORS.split(line, 200) if word]


def line_width(line: str) -> int:
    """Return how many cells the line would hold if it were a row."""
    return max(len(words_in(line)), *(line.count(separator) + 1 for separator in ",;\t"))


def are_mostly_cells(words: list[str]) -> bool:
    """Return whether over half of the words are cells, as they are even in a mistyped row."""
    cells = sum(word in ("x", "X") or cell_value(word) is not None for word in words)
    return 2 * cells > len(words)
