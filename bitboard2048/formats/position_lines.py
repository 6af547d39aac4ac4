"""A file of positions, one a line."""

import re
from collections.abc import Iterator

from bitboard2048._util.messages import Message, prefixed
from bitboard2048.core.board import Board, read_board
from bitboard2048.core.position.cells import Size
from bitboard2048.errors import Bitboard2048Error, FormatError

MAX_BYTES = 32_000_000

_SEPARATOR = re.compile(r"[,;\t]")
# A Markdown fence, or a comment; but a spreadsheet's error, such as #N/A, is a damaged board.
_ASIDE = re.compile(r"\s*(?:```\w*\s*$|#(?!N/A|[A-Z/0]+[!?]|#+[,;\t]))")


def read_each(text: str, base: int, size: Size | None, exponents: bool) -> Iterator[Board]:
    """Every line's board. Titles and a header may come first, and a column of row numbers."""
    in_heading, numbered = True, False
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip(' \t,;"\x1a') or _ASIDE.match(line):
            continue
        cells = _SEPARATOR.split(line, 1)[-1] if numbered else line
        if cells.count('"') == 2 and (bare := cells.strip()).startswith('"') and bare.endswith('"'):
            cells = bare[1:-1]  # a whole position in one field
        try:
            board, _ = read_board(cells, base, size, exponents, locks=True)
        except Bitboard2048Error as error:
            if not (in_heading and _is_heading(line)):
                raise FormatError(prefixed(f"line {number}: ", error)) from None
            numbered = _has_index_column(line)
            continue
        if in_heading and _counts_up(line):
            continue
        if size is None and board.rows == 1:
            template = (
                f"line {number} has {board.cols} values, not 16: for another grid, give {{size}}"
            )
            raise FormatError(Message(template))
        in_heading = False
        yield board


def _fields(line: str) -> list[str]:
    fields = _SEPARATOR.split(line) if _SEPARATOR.search(line) else line.split()
    return [field.strip(' "') for field in fields]


def _counts_up(line: str) -> bool:
    """Whether the fields number the columns, as pandas does by default."""
    fields = list(filter(None, _fields(line)))
    counts = ([str(first + at) for at in range(len(fields))] for first in (0, 1))
    return len(fields) > 3 and fields in counts


def _is_heading(line: str) -> bool:
    """Mostly words. A mistyped board is mostly numbers."""
    fields = list(filter(None, _fields(line)))
    words = sum(bool(re.match(r"[^\W\d]{2}|[^\W\d]\w{0,5}$|\d{4}-\d\d", field)) for field in fields)
    return 2 * words >= len(fields) or _counts_up(line)


def _has_index_column(header: str) -> bool:
    first, *rest = _fields(header)
    return all(rest) and bool(rest) and first.lower() in ("", "id", "index")
