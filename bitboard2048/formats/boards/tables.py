"""Find boards in a file that has one, or a few, in each row: CSV, or any lines of text."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby, islice

from bitboard2048._util.messages import Message
from bitboard2048.core import position
from bitboard2048.core.position.cells import EMPTY_MARKS, Size, are_mostly_cells, words_in
from bitboard2048.core.position.grid import QUOTED
from bitboard2048.core.position.literals import NESTED_ROWS
from bitboard2048.errors import FormatError
from bitboard2048.formats.boards.headers import CellColumns, cell_columns, counts_up
from bitboard2048.formats.boards.items import (
    BoardText,
    Item,
    is_tile,
    moves_named_in,
    names_a_board,
    order_of_play,
)

_SAMPLE_ROWS = 50
_BOARDS_OF_A_MOVE = 3  # before it, after the slide, and with the new tile

# A row of the table: one line, unless a quoted field has line breaks in it.
_ROW = re.compile(r'(?:[^\n"]++|(?<![^,;\t\n ])"(?:[^"]++|"")*+"(?= *+(?:[,;\t\n]|\Z))|")*+\n?')
# A Markdown fence or a comment. A spreadsheet's error, such as #N/A, is a damaged board instead.
_COMMENT = re.compile(r"\s*+(?:```\w*\s*$|#(?!N/A|[A-Z/0]+[!?]|#+[,;\t]))")
# A word, a short name, a date, a unit in brackets, or a row and a column as in (0, 1) or 0_1.
_HEADING_WORD = re.compile(
    r"[^\W\d]{2}|[^\W\d][\w\[\]]{0,6}$|\d{4}-\d\d|[\[(]\D*[\])]$|\(\d, ?\d\)$|\d[_-]\d$"
)
_NOTE = re.compile(r"$|[^\W\d]{2}")
_SPACED_ROW = r"(?:\d++[kK]?|[-._xX·])(?: ++(?:\d++[kK]?|[-._xX·])(?![\w.])){1,63}+"
# The notations in which a board can be told from any text around it.
_WHOLE_BOARD = re.compile(
    "|".join(
        [
            r'\{"(?:grid|gameState)": ?[{"].*',
            NESTED_ROWS.pattern,
            r"\{(?:[\s,]*+\{[\d\s,]++\})++[\s,]*+\}",  # as C writes them
            r"\[[\da-fA-F]{16}\]|\b0[xX][\da-fA-F_]++\b|2048verse\.com/p/\w++(?![^\s,;\"/>])",
            rf"(?<![\w/.])(?<!/ ){_SPACED_ROW}(?: *+/ *+{_SPACED_ROW}){{1,63}}+"
            r"(?![^,;\t\"]{0,200}/)(?= *+(?:$|[,;\t\"'(#]|[A-Za-z]{2}))",  # and no mistyped rest
        ]
    )
)
_FLAT_LIST = re.compile(r"[\[(](?:[-\d.\s,]|null|None)++[\])]")


class _Table:
    """Finds the boards in each row, by what the rows before the first board said."""

    def __init__(self, size: Size | None) -> None:
        self.size = size
        self.cells = size[0] * size[1] if size else 16
        self.cell_columns: list[CellColumns] = []
        self.board_columns: list[int] = []  # those that are named like `board`

    def read_heading(self, row: str) -> bool:
        """Return whether a row may come before the boards, and learn the columns from it."""
        fields = _fields(row)
        filled = [field for field in fields if field]
        is_count = len(filled) == 1 and filled[0].isdecimal() and len(filled[0]) < 6
        is_units = set(filled) <= EMPTY_MARKS
        is_words = 2 * sum(bool(_HEADING_WORD.match(field)) for field in filled) >= len(filled)
        is_title = is_words and not self._whole_boards(row, fields)
        if not (is_title or is_count or is_units or counts_up(fields)):
            return False
        self.cell_columns = cell_columns(fields, self.size) or self.cell_columns
        if named := [index for index, name in enumerate(fields) if names_a_board(name)]:
            named.sort(key=lambda index: order_of_play(fields[index]))
            self.board_columns = named if len(fields) > 1 else []
        return True

    def guess_columns(self, rows: list[str]) -> None:
        """With no header, take the first run of columns of tiles that is as long as a board."""
        table = [_fields(row) for row in rows]
        table = [fields for fields in table if len(fields) == len(table[0])]
        count, size = self.cells, self.size or (4, 4)
        if self.cell_columns or len(table[0]) <= count:
            return
        writes_zeros = "0" in table[0]  # and then a blank is no empty cell
        is_tiles = [
            all(map(is_tile, column)) and (all(column) or not writes_zeros)
            for column in zip(*table, strict=True)
        ]
        by_kind = groupby(range(len(is_tiles)), is_tiles.__getitem__)
        runs = [list(run) for holds_tiles, run in by_kind if holds_tiles]
        first = next((run for run in runs if len(run) >= count), [])
        if len(first) != count:
            return
        self.cell_columns = [CellColumns(first, size)]
        # A table of transitions also has, further right, the board that the next row starts from.
        following = [fields[first[0] : first[-1] + 1] for fields in table[1:]]
        for start in range(first[-1] + 1, len(is_tiles) - count + 1):
            if following and following == [fields[start : start + count] for fields in table[:-1]]:
                self.cell_columns.append(CellColumns(range(start, start + count), size))
                break

    def boards(self, line: int, row: str) -> list[BoardText]:
        """Return the boards in a row; none if it is in no form that is known here."""
        fields = _fields(row)
        if self.cell_columns and len(fields) > max(self.cell_columns[0].indexes):
            return [
                BoardText(line, _joined([fields[index] for index in indexes]), size, note)
                for indexes, size, note in self.cell_columns
                if len(fields) > max(indexes)
            ]
        named = [fields[index] for index in self.board_columns if index < len(fields)]
        texts = self._whole_boards("\t".join(named), named) or self._whole_boards(row, fields)
        cells, rest = fields[: self.cells], fields[self.cells :]
        is_flat = len(cells) == self.cells and all(map(_NOTE.match, rest))
        if not texts and is_flat and are_mostly_cells(cells) and re.search(r"\d", row):
            texts = [_joined(cells)]
        return [BoardText(line, text) for text in texts]

    def _whole_boards(self, row: str, fields: list[str]) -> list[str]:
        """Return the boards that are each written in one piece."""
        if boards := _WHOLE_BOARD.findall(row):
            return boards
        lists = [s for s in _FLAT_LIST.findall(row) if len(words_in(s[1:-1])) == self.cells]
        return lists or [field for field in fields if self._is_board(field)]

    def _is_board(self, field: str) -> bool:
        if len(field) == self.cells > 4 and re.fullmatch(r"(?=.*\d)[\da-hx]+", field, re.I):
            return True  # a code
        if len(field) < 7:
            return False
        words = words_in(field)
        has_rows = "\n" in field or "/" in field
        has_enough = len(words) == self.cells or (has_rows and len(words) > 3)
        return has_enough and (are_mostly_cells(words) or "|" in field)

    def unknown_row(self, line: int, row: str) -> BoardText:
        """Return a row in no known form, for the parser to read or to name its fault."""
        count = len(_fields(row))
        if count > self.cells and "/" not in row and not re.search(r"[|;]", row):
            raise FormatError(Message.joined(f"line {line}: ", wrong_count(count, self.cells)))
        return BoardText(line, row.strip()[1:-1] if QUOTED.fullmatch(row.strip()) else row)


def find_boards(text: str, size: Size | None, is_log: bool) -> Iterator[Item]:
    """Yield the boards of each row. Titles, a count, a header and a row of units may come first."""
    table, rows = _read_heading(text, size)
    for line, row in rows:
        boards = table.boards(line, row)
        if is_log:
            if not boards and _is_like_a_board(row):
                boards = [BoardText(line, row)]
            yield from boards[:1]
            yield from moves_named_in(row)
            yield from boards[1:]
        elif len(boards) > _BOARDS_OF_A_MOVE and not (table.cell_columns or table.board_columns):
            raise FormatError(
                f"line {line} holds {len(boards):,} boards, and is not valid JSON: mend that, "
                "or put each board on a line of its own"
            )
        else:
            yield boards[0] if boards else table.unknown_row(line, row)


def is_table(sample: str, size: Size | None) -> bool:
    """Return whether one of the first rows holds a whole board."""
    table, rows = _read_heading(sample, size)
    return any(table.boards(line, row) for line, row in islice(rows, _SAMPLE_ROWS))


def holds_a_board(line: str) -> bool:
    """Return whether a line has a whole board in it, even a mistyped one."""
    return bool(_Table(None).boards(1, line)) or _is_like_a_board(line)


def _is_like_a_board(row: str) -> bool:
    words = words_in(row)
    return len(words) > 5 and are_mostly_cells(words)


def wrong_count(values: int, cells: int) -> Message:
    """Return the message for a row that has too many or too few values."""
    template = f"it has {values} values, not {cells}: for another grid, give {{size}}"
    if values > cells:
        template += "; or for other columns, such as an id, name them in a header"
    return Message(template)


def _read_heading(text: str, size: Size | None) -> tuple[_Table, Iterator[tuple[int, str]]]:
    """Return the table as its heading describes it, and its rows from the first board on."""
    table, rows = _Table(size), _rows(text)
    for line, row in rows:
        if not table.read_heading(row):
            sample = [(line, row), *islice(rows, _SAMPLE_ROWS)]
            if not table.boards(line, row):
                table.guess_columns([row for _, row in sample])
            return table, chain(sample, rows)
    return table, rows


def _rows(text: str) -> Iterator[tuple[int, str]]:
    """Yield each row that is neither blank nor a comment, after the number of its first line."""
    line = 1
    for match in _ROW.finditer(text):
        row = match[0].removesuffix("\n")
        if len(row) > position.MAX_BYTES:
            raise FormatError(f"line {line} is over the limit of 1 MB")
        if row.strip(' \t,;"') and not _COMMENT.match(row):
            yield line, row
        line += row.count("\n") + 1


def _fields(row: str) -> list[str]:
    """Split a row by the separator that it has most of, or else by spaces."""
    separator = max("\t;,", key=QUOTED.sub("", row).count)
    if separator in row or row.startswith('"'):
        with suppress(csv.Error):
            fields = next(csv.reader([row], delimiter=separator, skipinitialspace=True))
            if len(fields) > 1 or QUOTED.fullmatch(row.strip()):
                return [field.strip() for field in fields]
    if row.lstrip().startswith("|"):  # a Markdown table
        return [field.strip() for field in row.strip().strip("|").split("|")]
    return [field.strip('"') for field in row.split()]


def _joined(cells: list[str]) -> str:
    return ",".join(f'"{cell}"' for cell in cells)
