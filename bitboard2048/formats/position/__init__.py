"""Reading a position from text, in any of the forms that people and programs write."""

import re
from typing import NamedTuple

from bitboard2048._util.checks import as_instance, as_int, shown
from bitboard2048.core.tiles import MAX_SIDE, as_base
from bitboard2048.errors import FormatError, InvalidTypeError
from bitboard2048.formats.position import face_values, literals
from bitboard2048.formats.position.cells import Rows, Size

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
    rows = face_values.choose(
        [rows] if rows is not None else face_values.readings(text, base, size), size
    )
    return Position(rows, note)


def _as_size(size: Size | None) -> Size | None:
    if size is None:
        return None
    if not isinstance(size, tuple | list) or len(size) != 2:
        raise InvalidTypeError(f"size must be (rows, cols), not {shown(size)}")
    return as_int(size[0], "rows", 1, MAX_SIDE), as_int(size[1], "cols", 1, MAX_SIDE)
