"""Positions as people and spreadsheets write them: rows of face values.

Some text can be read in more than one way. `readings` lists them, and `choose` settles on one or
refuses; nothing here guesses.
"""

import csv
import re

from bitboard2048._util.messages import Message
from bitboard2048.core.position.cells import Rows, Size, cell_value, read_cells
from bitboard2048.core.position.finding_rows import row_texts
from bitboard2048.errors import FormatError

Fields = list[list[str]]

_QUOTED = re.compile(r'"[^"]*"')
_MARKDOWN_RULE = re.compile(r"\s*\|?(\s*-\s*\|)+(\s*-)?\s*")


def readings(text: str, base: int, size: Size | None) -> list[Rows]:
    """Every board that the text could mean, the most literal first."""
    lines = row_texts(text, base, size)
    fields = _split(lines)
    tables = _without_padding(fields)
    if len(fields) == len(fields[0]) + 1 > 2:  # a square, if `|-|-|` is Markdown's rule and no row
        rules = [at for at in (0, 1) if _MARKDOWN_RULE.fullmatch(lines[at])]
        headed = len(text.strip().splitlines()) > len(lines)
        tables += [fields[:at] + fields[at + 1 :] for at in rules if at != headed][:1]
    found: list[Rows] = []
    for table in tables:
        if (rows := read_cells(table)) not in found:
            found.append(rows)
    return found


def _split(lines: list[str]) -> Fields:
    """Split every line by the separator that the text uses."""
    if any(len(line.split('"')) % 2 == 0 for line in lines):
        return [line.split() for line in lines]  # the stray quote is named when its cell is read
    bare = [_QUOTED.sub("q", line) for line in lines]
    for separator in "|;\t,":
        if not any(separator in line for line in bare):
            continue
        if separator == "|" and all(re.fullmatch(r"\s*\|.*\|\s*", line) for line in lines):
            lines = [line.strip()[1:-1] for line in lines]
        try:
            fields = [
                next(csv.reader([line], delimiter=separator, skipinitialspace=True), [""])
                for line in lines
            ]
        except csv.Error as error:
            raise FormatError(f"the position is not a table: {error}") from None
        return [_split_further(row) for row in fields]
    return [[cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)] for line in lines]


def _split_further(row: list[str]) -> list[str]:
    """Allow mixed separators, as in `2 4, 8 16` or a frame with no bars between its cells."""
    cells: list[str] = []
    for field in row:
        whole = cell_value(field) is not None and " " not in field.strip()
        cells += [field.strip()] if whole else re.split(r"\s*,\s*|\s+", field.strip())
    return cells


def _without_padding(fields: Fields) -> list[Fields]:
    """The table as it stands, and without the blank outer rows or columns that may be padding."""
    filled = [at for at, row in enumerate(fields) if any(row)]
    if not filled or not any("" in row for row in fields):
        return [fields]
    used = [at for row in fields for at, cell in enumerate(row) if cell]
    columns = slice(min(used), max(used) + 1)
    core = [row[columns] for row in fields if any(row)]
    if all(map(all, core)) and any(cell_value(cell) == 0 for row in core for cell in row):
        return [core, fields]  # its empty cells are spelled out, so the blanks are padding

    first, end, side = filled[0], filled[-1] + 1, len(fields[filled[0]])
    tables = [fields, fields[first:end]]
    tables += [fields[top : top + side] for top in range(max(end - side, 0), first + 1)[:2]]
    squares = [table for table in tables if len(table) == side]
    trimmed = [[row[columns] for row in table] for table in (*tables[:2], core)]
    if not squares:
        squares = [table for table in trimmed if len(table) == len(table[0])][:1]
    return tables[:2] + squares


def _shape(rows: Rows) -> Size | None:
    """The size of a rectangle, or None if the rows are ragged."""
    return (len(rows), len(rows[0])) if len({len(row) for row in rows}) == 1 else None


def _refolded(rows: Rows, size: Size | None) -> Rows:
    """One line of values as a grid: of `size`, or 4x4 if there are 16."""
    height, width = size or (4, 4)
    if len(rows) != 1 or len(rows[0]) != height * width:
        return rows
    return [rows[0][start : start + width] for start in range(0, height * width, width)]


def choose(candidates: list[Rows], size: Size | None) -> Rows:
    """The one reading that has the asked size, or that is square, or that is a rectangle at all."""
    folded = [_refolded(rows, size) for rows in candidates]
    shaped = [(shape, rows) for rows in folded if (shape := _shape(rows))]
    if not shaped:
        return folded[0]  # Board names the ragged row
    names = " or ".join(dict.fromkeys(f"{height}x{width}" for (height, width), _ in shaped))
    if size:
        fitting = [rows for shape, rows in shaped if shape == size]
        if not fitting:
            raise FormatError(f"the position is {names}, but the size is {size[0]}x{size[1]}")
    else:
        squares = [rows for (height, width), rows in shaped if height == width]
        fitting = squares or [rows for _, rows in shaped]
    if len(fitting) > 1:
        cure = "Write" if size else "Say which with {size}, or write"
        raise FormatError(
            Message(
                f"the position could be {names}: its blank outer rows or columns may be empty "
                f"cells or padding. {cure} every empty cell as 0"
            )
        )
    return fitting[0]
