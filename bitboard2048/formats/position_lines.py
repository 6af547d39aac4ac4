"""A file of positions, one a line, perhaps as a table that has other columns too."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby

from bitboard2048._util.messages import Message, prefixed
from bitboard2048.core.board import Board, read_board
from bitboard2048.core.position.cells import Size
from bitboard2048.errors import Bitboard2048Error, FormatError

MAX_BYTES = 32_000_000

_QUOTED = re.compile(r'"[^"]*"')
# A Markdown fence, or a comment; but a spreadsheet's error, such as #N/A, is a damaged board.
_ASIDE = re.compile(r"\s*(?:```\w*\s*$|#(?!N/A|[A-Z/0]+[!?]|#+[,;\t]))")
_WHOLE_POSITION = re.compile(r"board|position|grid|state|code", re.I)
_NO_CELL = re.compile(
    r"|(?:\w+[ _])?(?:id|index|name|label|notes?|comments?|score|move|date)", re.I
)
_NOTE = re.compile(r"$|[^\W\d]{2}")

_Columns = list[int] | None  # those that hold the position, if a header has told


def read_each(
    text: str,
    base: int,
    size: Size | None,
    exponents: bool,
    top_left_first: bool = False,
    on_note: Callable[[str], object] = len,
) -> Iterator[Board]:
    """Every line's board. Titles, a header and a row of units may come first."""

    def read(position: str) -> Board:
        board, note = read_board(position, base, size, exponents, True, top_left_first)
        if size is None and board.rows == 1:
            raise _wrong_count(board.cols, 16)
        on_note(note)
        return board

    cells = size[0] * size[1] if size else 16
    in_heading, headed, columns = True, False, None
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip(' \t,;"\x1a') or _ASIDE.match(line):
            continue
        try:
            board = None if in_heading and _counts_up(line) else _board(line, columns, cells, read)
        except Bitboard2048Error as error:
            if not (in_heading and _is_heading(line)):
                raise FormatError(prefixed(f"line {number}: ", error)) from None
            board = None
        if board is None:
            headed, columns = True, _position_columns(_fields(line), cells) or columns
        elif any(board.exponents) or not (in_heading and headed):  # or it is a row of units
            in_heading = False
            yield board


def _board(line: str, columns: _Columns, cells: int, read: Callable[[str], Board]) -> Board:
    fields = _fields(line)
    if columns and len(fields) > columns[-1]:
        return read(_joined([fields[at] for at in columns]))
    if len(fields) > cells and all(map(_NOTE.match, fields[cells:])):
        with suppress(Bitboard2048Error):
            return read(_joined(fields[:cells]))
    try:
        return read(line.strip()[1:-1] if _QUOTED.fullmatch(line.strip()) else line)
    except Bitboard2048Error:
        if len(fields) > 1 and all(map(_NOTE.match, fields[1:])):
            return read(fields[0])
        if len(fields) > cells and "/" not in line:
            raise _wrong_count(len(fields), cells) from None
        raise


def _wrong_count(values: int, cells: int) -> FormatError:
    cure = "; or for other columns, such as an id, name them in a header" * (values > cells)
    return FormatError(
        Message(f"it has {values} values, not {cells}: for another grid, give {{size}}{cure}")
    )


def _joined(fields: list[str]) -> str:
    return fields[0] if len(fields) == 1 else ",".join(f'"{field}"' for field in fields)


def _fields(line: str) -> list[str]:
    separator = max("\t;,", key=_QUOTED.sub("", line).count)
    with suppress(csv.Error):
        if separator in line:
            row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            return [field.strip() for field in row]
    return [field.strip('"') for field in line.split()]


def _counts_up(line: str) -> bool:
    """Whether the fields number the columns, as pandas does by default."""
    fields = [field for field in _fields(line) if not _NO_CELL.fullmatch(field)]
    counts = ([str(first + at) for at in range(len(fields))] for first in (0, 1))
    return len(fields) > 3 and fields in counts


def _is_heading(line: str) -> bool:
    """Mostly words. A mistyped board is mostly numbers."""
    fields = list(filter(None, _fields(line)))
    word = r"[^\W\d]{2}|[^\W\d]\w{0,5}$|\d{4}-\d\d|[\[(]\D*[\])]$"
    return 2 * sum(bool(re.match(word, field)) for field in fields) >= len(fields)


def _position_columns(names: list[str], cells: int) -> _Columns:
    """A run of like names, one for each cell; those left by other columns; or a whole position."""
    shapes = (re.sub(r"\d+", "0", re.sub(r"^[A-Za-z](?=\d*$)", "a", name)) for name in names)
    runs = [[at for at, _ in run] for _, run in groupby(enumerate(shapes), lambda pair: pair[1])]
    others = [at for at, name in enumerate(names) if not _NO_CELL.fullmatch(name)]
    whole = [at for at, name in enumerate(names) if _WHOLE_POSITION.fullmatch(name)]
    if len(fitting := [run for run in runs if len(run) == cells]) == 1 or len(others) == cells:
        return fitting[0] if fitting else others
    if len(names) > 1 and len(whole) == 1 and len(others) < cells:
        return whole
    return others if len(others) == 1 < len(names) and others[0] == len(names) - 1 else None
