"""Read rows of numbers, as people type them and as terminals and spreadsheets show them.

Borders and titles are dropped, but a mistyped row never is. Where blank cells leave the size in
doubt, every reading is listed, and the text is refused unless exactly one of them fits.
"""

import csv
import re

from bitboard2048._util.messages import Message
from bitboard2048.core.position.cells import (
    EMPTY_MARKS,
    THOUSANDS,
    Rows,
    Size,
    cell_value,
    line_width,
    read_cells,
    words_in,
)
from bitboard2048.core.tiles import MAX_SIDE, exponent_of
from bitboard2048.errors import FormatError

BARS = str.maketrans(dict.fromkeys("│┃║┆┊¦", "|"))
QUOTED = re.compile(r'"[^"]*"')

_MAX_LINES = 1000
_MAX_LINE_LENGTH = 100_000
_BORDER = re.compile(r"[-+=:|_~\s\u2500-\u257f]+")
_BORDER_STROKE = re.compile(r"--|__|[+=:~\u2500-\u257f]")  # which no row of empty cells has
_TITLE_WORD = re.compile(r"[^\W\d_]|#|\d{4}-\d\d-\d\d")
_MARKDOWN_RULE = re.compile(r"\s*\|?(\s*-\s*\|)+(\s*-)?\s*")

_Table = list[list[str]]


def read_grid(text: str, base: int, size: Size | None) -> Rows:
    """Return the numbers in the rows of `text`."""
    lines = _row_lines(text, base, size)
    table = _split_cells(lines)
    tables = _with_and_without_padding(table)
    if len(table) == len(table[0]) + 1 > 2:  # a square, if `|-|-|` is Markdown's rule and no row
        header_was_dropped = len(text.strip().splitlines()) > len(lines)
        rule = 0 if header_was_dropped else 1
        if _MARKDOWN_RULE.fullmatch(lines[rule]):
            tables.append(table[:rule] + table[rule + 1 :])
    readings: list[Rows] = []
    for table in tables:
        rows = _without_score(read_cells(table), text, base, size)
        if rows not in readings:
            readings.append(rows)
    return choose_reading(readings, size)


def choose_reading(readings: list[Rows], size: Size | None) -> Rows:
    """Return the one reading that has `size`, or else is a square, or else is a rectangle."""
    readings = [_folded(rows, size) for rows in readings]
    rectangles = [rows for rows in readings if len(set(map(len, rows))) == 1]
    if not rectangles:
        return readings[0]  # the check of its tiles will name the ragged row
    sizes = " or ".join(dict.fromkeys(f"{len(rows)}x{len(rows[0])}" for rows in rectangles))
    if size:
        fitting = [rows for rows in rectangles if (len(rows), len(rows[0])) == size]
        if not fitting:
            raise FormatError(f"the position is {sizes}, but the size is {size[0]}x{size[1]}")
    else:
        fitting = [rows for rows in rectangles if len(rows) == len(rows[0])] or rectangles
    if len(fitting) > 1:
        advice = "Write" if size else "Say which with {size}, or write"
        raise FormatError(
            Message(
                f"the position could be {sizes}: its blank outer rows or columns may be empty "
                f"cells or padding. {advice} every empty cell as 0"
            )
        )
    return fitting[0]


def is_own_notation(text: str) -> bool:
    """Return whether the text could be `str(board)`: cells apart by spaces, and none written 0."""
    return not re.search(r"[,;\t]|(?<!\S)0(?!\S)", text)


def _folded(rows: Rows, size: Size | None) -> Rows:
    """Return a single row as a grid of `size`, or 4x4, if it has that many cells."""
    height, width = size or (4, 4)
    if len(rows) != 1 or len(rows[0]) != height * width:
        return rows
    return [rows[0][start : start + width] for start in range(0, height * width, width)]


def _without_score(rows: Rows, text: str, base: int, size: Size | None) -> Rows:
    """Drop one number that follows a whole board, as in a simple program's save."""
    side = len(rows[0]) if len(rows) > 2 and len(rows[0]) > 2 else 4
    height, width = size or (side, side)
    count, widths = height * width, list(map(len, rows))
    cells = [cell for row in rows for cell in row]
    if width > 1 and widths in ([count, 1], [width] * height + [1]):
        return [cells[start : start + width] for start in range(0, count, width)]
    is_one_line = widths in ([count + 1], [1] * (count + 1))
    if is_one_line and (exponent_of(cells[-1], base) is None or not is_own_notation(text)):
        return [cells[:-1]]
    return rows


def _row_lines(text: str, base: int, size: Size | None) -> list[str]:
    """Return the text of each row."""
    lines = _non_blank(text.translate(BARS).splitlines())
    lines = _without_titles(_without_borders(lines, base), base, size)
    if len(lines) == 1:
        return _non_blank(_split_rows(lines[0], size))
    return _non_blank([row for line in lines for row in line.split("/")])


def _non_blank(lines: list[str]) -> list[str]:
    lines = [line for line in lines if line.strip() or "\t" in line]  # tabs separate blank cells
    if not lines:
        raise FormatError("the position has no rows")
    if len(lines) > _MAX_LINES or max(map(len, lines)) > _MAX_LINE_LENGTH:
        raise FormatError(f"the position is too large: a grid is at most {MAX_SIDE} cells a side")
    return lines


def _split_rows(line: str, size: Size | None) -> list[str]:
    """Return the rows of a position that is written on one line."""
    height, width = size or (4, 4)
    fields = line.split(";")
    if len(fields) - height * width in (0, 1) and all(len(words_in(f)) < 2 for f in fields):
        return [line]  # all of a board's cells, as in 2;0;4;..., and perhaps a score
    if "/" in line or ";" in line:
        return line.split("/" if "/" in line else ";")
    groups = line.strip().strip("|").split("|")
    return groups if all(len(words_in(group)) > 1 for group in groups) else [line]


def _without_borders(lines: list[str], base: int) -> list[str]:
    def is_border(number: int, line: str) -> bool:
        if not (_BORDER.fullmatch(line) and _BORDER_STROKE.search(line)):
            return False
        if len(line.split()) == 1 or (number > 0 and _is_title(lines[number - 1], base)):
            return True
        # With spaces in it, `-- -- --` or `- - = -` may be a row. A frame has it above and below.
        if number in (0, len(lines) - 1) and lines[0].strip() == lines[-1].strip():
            return len(lines) > 2
        return not EMPTY_MARKS & set(words_in(line)) and not re.fullmatch(r"[-_\s]+", line)

    return [line for number, line in enumerate(lines) if not is_border(number, line)]


def _without_titles(lines: list[str], base: int, size: Size | None) -> list[str]:
    """Drop leading lines of words, and any blank fields above them."""
    start = 0
    for number, line in enumerate(lines, 1):
        if _is_title(line, base):
            start = number
        elif words_in(line):
            break
    if start in (0, len(lines)):
        return lines  # if it is all words, the first will be named as a mistake
    title, below = lines[start - 1], lines[start:]
    width = line_width(title)
    completes_a_square = len(below) < width == line_width(below[0]) <= len(lines)
    has_short_words = all(len(word) < 5 or not word.isalpha() for word in words_in(title))
    if not size and completes_a_square and has_short_words:
        return lines[-width:]  # a row such as `NA,NA,NA`, which must be named as a mistake
    return below


def _is_title(line: str, base: int) -> bool:
    """Return whether the line is words with no tile. `2o48 - - -` is a mistyped row instead."""
    words = words_in(line)
    values = (cell_value(word) for word in words if not THOUSANDS.fullmatch(word))  # "Road to 32k"
    if any(value and exponent_of(value, base) for value in values):
        return False
    empty_cells = sum(word in EMPTY_MARKS or word == "0" for word in words)
    return sum(bool(_TITLE_WORD.match(word)) for word in words) > empty_cells


def _split_cells(lines: list[str]) -> _Table:
    """Split every line by the separator that the text uses."""
    if any(line.count('"') % 2 for line in lines):
        return [line.split() for line in lines]  # the stray quote is named when its cell is read
    unquoted = "".join(QUOTED.sub("", line) for line in lines)
    separator = next((separator for separator in "|;\t," if separator in unquoted), None)
    if separator is None:
        return [[cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)] for line in lines]
    if separator == "|" and all(re.fullmatch(r"\s*\|.*\|\s*", line) for line in lines):
        lines = [line.strip()[1:-1] for line in lines]
    table = []
    for line in lines:
        try:
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [""])
        except csv.Error as error:
            raise FormatError(f"the position is not a table: {error}") from None
        table.append([cell for field in fields for cell in _cells_in_field(field.strip())])
    return table


def _cells_in_field(field: str) -> list[str]:
    """Allow mixed separators, as in `2 4, 8 16` or a frame with no bars between its cells."""
    is_one_cell = cell_value(field) is not None and " " not in field
    return [field] if is_one_cell else re.split(r"\s*,\s*|\s+", field)


def _with_and_without_padding(table: _Table) -> list[_Table]:
    """Return the table as it stands, and without blank outer rows or columns."""
    filled_rows = [number for number, row in enumerate(table) if any(row)]
    if not filled_rows or not any("" in row for row in table):
        return [table]
    filled_columns = [column for row in table for column, cell in enumerate(row) if cell]
    columns = slice(min(filled_columns), max(filled_columns) + 1)
    core = [row[columns] for row in table if any(row)]
    if all(map(all, core)) and any(cell_value(cell) == 0 for row in core for cell in row):
        return [core, table]  # its empty cells are spelled out, so the blanks are padding

    first, end, side = filled_rows[0], filled_rows[-1] + 1, len(table[filled_rows[0]])
    whole, inner = table, table[first:end]
    windows = [table[top : top + side] for top in range(max(end - side, 0), first + 1)[:2]]
    squares = [rows for rows in (whole, inner, *windows) if len(rows) == side]
    if not squares:
        narrowed = [[row[columns] for row in rows] for rows in (whole, inner, core)]
        squares = [rows for rows in narrowed if len(rows) == len(rows[0])][:1]
    return [whole, inner, *squares]
