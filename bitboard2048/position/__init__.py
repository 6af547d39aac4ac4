"""Reading a position from text, in any of the forms that people and programs write."""

import re
from typing import NamedTuple

from bitboard2048.checks import as_instance, as_int, shown
from bitboard2048.errors import FormatError, InvalidTypeError
from bitboard2048.position import literals, table
from bitboard2048.position.cells import Rows, Size
from bitboard2048.tiles import MAX_SIDE, as_base

MAX_BYTES = 1_000_000

_FENCE = re.compile(r"```\w*\r?\n(.*)```", re.S)  # as pasted from a chat or a Markdown page


class Position(NamedTuple):
    """Face values, top row first, and a note on how they were read if that could be in doubt."""

    rows: Rows
    note: str = ""


def read_position(text: str, base: int = 2, size: Size | None = None) -> Position:
    """Find the cells in `text`. Whether they are tiles in a rectangle is for `Board` to check."""
    if len(as_instance(text, "a position", str)) > MAX_BYTES:
        raise FormatError("the position is over the limit of 1 MB")
    base, size = as_base(base), _as_size(size)
    text = text.lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").rstrip("\x1a")
    if fenced := _FENCE.fullmatch(text.strip()):
        text = fenced[1]
    if not text.strip():
        raise FormatError("the position is empty")
    rows, note = literals.read_hex(text.strip(), base, size) or (None, "")
    if rows is None:
        rows = literals.read_brackets(text.strip())
    rows = table.choose([rows] if rows is not None else table.readings(text, base, size), size)
    return Position(rows, note)


def decode(content: bytes) -> str:
    """The text of a file as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252."""
    if content.startswith((b"\xff\xfe\0\0", b"\0\0\xfe\xff")):
        encoding = "utf-32"
    elif content.startswith((b"\xff\xfe", b"\xfe\xff")):
        encoding = "utf-16"
    elif b"\0" in content[:2]:
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        return content.decode("cp1252" if encoding == "utf-8-sig" else encoding, errors="replace")


def _as_size(size: Size | None) -> Size | None:
    if size is None:
        return None
    if not isinstance(size, tuple | list) or len(size) != 2:
        raise InvalidTypeError(f"size must be (rows, cols), not {shown(size)}")
    return as_int(size[0], "rows", 1, MAX_SIDE), as_int(size[1], "cols", 1, MAX_SIDE)
