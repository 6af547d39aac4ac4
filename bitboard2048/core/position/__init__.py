"""Read a position from text, in any of the notations that people and programs write.

`decoration` first removes what is no part of the board. The rest is one of three things:

    codes       0x2679015400320001, or one digit or letter for each cell
    literals    [[2, 0], [4, 8]], a printed array or dictionary, or the web game's saved state
    grid        rows of numbers, as in a terminal or a spreadsheet
"""

import re
from typing import NamedTuple

from bitboard2048._util.checks import as_instance, as_int, short_repr
from bitboard2048._util.messages import Message
from bitboard2048.core.position import codes, grid, literals
from bitboard2048.core.position.cells import Rows, Size
from bitboard2048.core.position.decoration import strip_decoration
from bitboard2048.core.tiles import MAX_SIDE, as_base, exponents_from_rows, face_value
from bitboard2048.errors import FormatError, InvalidTypeError, InvalidValueError

MAX_BYTES = 1_000_000
LOCK_PLACEHOLDER = 19  # the exponent that stands for an `x` during parsing; no 4x4 game reaches it

_MAX_EXPONENT = 3000
_MAX_USUAL_EXPONENT = 20
_LONE_X = re.compile(r"(?<![\w#])[xX](?!\w)")
_CODE_WITH_X = re.compile(r"(?!0x[\da-f]+$)(?=.*x)[\da-hx]{16}", re.I)


class Position(NamedTuple):
    """Rows of cells from the top, and a note on how they were read if that could be in doubt."""

    rows: Rows
    note: str = ""


class SeveralPositionsError(FormatError):
    """The text may hold one board on each line."""


def read_position(
    text: str, base: int = 2, size: Size | None = None, exponents: bool = False
) -> Position:
    """Return the face values in `text`, without checking that they are tiles or a rectangle.

    With `exponents`, the text has an exponent in each cell.
    """
    _check_length(text)
    base, size, text = as_base(base), _as_size(size), strip_decoration(text)
    if not text.strip():
        raise FormatError("the position is empty")
    if code := codes.read_code(text.strip(), base, size):
        return Position(*code)
    if (rows := literals.read_literal(text.strip())) is not None:
        rows = grid.choose_reading([rows], size)
    else:
        if size is None:
            _refuse_a_board_on_each_line(text)
        rows = grid.read_grid(text, base, size)
    if as_instance(exponents, "exponents", bool):
        rows = _face_values(rows, base)
    return Position(rows)


def read_exponents(
    text: str, base: int = 2, size: Size | None = None, exponents: bool = False
) -> Position:
    """Return the exponents of the position in `text`, which must be a rectangle of tiles."""
    rows, note = read_position(text, base, size, exponents)
    try:
        return Position(exponents_from_rows(rows, as_base(base)), note)
    except InvalidValueError as error:
        is_rectangle = len(set(map(len, rows))) == 1 and 0 < len(rows[0]) <= MAX_SIDE >= len(rows)
        if exponents or not is_rectangle or max(map(max, rows)) > _MAX_USUAL_EXPONENT:
            raise
        advice = Message("If the cells are exponents, as 3 is for 8, say so with {exponents}")
        raise InvalidValueError(Message.joined(error.args[0], ". ", advice)) from None


def read_with_locks(text: str, size: Size | None, exponents: bool) -> Rows | None:
    """Return the exponents of a 4x4 position with `LOCK_PLACEHOLDER` for each `x`.

    Returns None if the position has no `x`.
    """
    _check_length(text)
    placeholder = str(LOCK_PLACEHOLDER if exponents else 2**LOCK_PLACEHOLDER)
    if _CODE_WITH_X.fullmatch(code := text.strip().lower()):
        cells = [LOCK_PLACEHOLDER if digit == "x" else int(digit, 36) for digit in code]
        replaced = " ".join(str(cell if exponents else face_value(cell, 2)) for cell in cells)
    elif _LONE_X.search(text) and not re.search(rf"\b{placeholder}\b", text):
        replaced = _LONE_X.sub(placeholder, text)
    else:
        return None
    try:
        rows = read_exponents(replaced, 2, size, exponents).rows
        if (len(rows), len(rows[0])) != (4, 4):
            raise FormatError(f"locked tiles are for 4x4, and this is {len(rows)}x{len(rows[0])}")
    except InvalidValueError as error:
        try:
            read_exponents(text, 2, size, exponents)  # the x may be in a title
        except InvalidValueError:
            raise FormatError(str(error).replace(str(2**LOCK_PLACEHOLDER), "x")) from None
        return None
    return rows if any(LOCK_PLACEHOLDER in row for row in rows) else None


def in_reading_order(text: str) -> str:
    """Return a `0x` code as bare digits, which are read from the top left. Other text stays."""
    _check_length(text)
    return codes.hex_digits(strip_decoration(text).strip()) or text


def _check_length(text: str) -> None:
    if len(as_instance(text, "a position", str)) > MAX_BYTES:
        raise FormatError("the position is over the limit of 1 MB")


def _as_size(size: Size | None) -> Size | None:
    if size is None:
        return None
    if not isinstance(size, tuple | list) or len(size) != 2:
        raise InvalidTypeError(f"size must be (rows, cols), not {short_repr(size)}")
    return as_int(size[0], "rows", 1, MAX_SIDE), as_int(size[1], "cols", 1, MAX_SIDE)


def _face_values(exponents: Rows, base: int) -> Rows:
    largest = max(max(row, default=0) for row in exponents)
    reachable = sum(map(len, exponents)) + 1
    if largest > min(_MAX_EXPONENT, max(_MAX_USUAL_EXPONENT, reachable)):
        template = f"{short_repr(largest)} is too large for an exponent: leave out {{exponents}}"
        raise FormatError(Message(template))
    return [[face_value(cell, base) for cell in row] for row in exponents]


def _refuse_a_board_on_each_line(text: str) -> None:
    """Lines of 16 values are more likely 4x4 boards than one grid, unless we printed them."""
    lines = [line for line in text.splitlines() if re.match(r'[\s,;"]*[-\d]', line)]
    first_rows = [re.split(r" *[,;\t] *| +", line.strip(" "), maxsplit=17) for line in lines[:3]]
    if len(lines) < 2 or any(len(row) != 16 for row in first_rows):
        return
    if grid.is_own_notation("\n".join(lines)):
        return
    count = len(lines)
    one_grid = f"one {count}x16 grid, which needs {{size:{count}x16}}"
    if count > MAX_SIDE:
        one_grid = f"a grid, which no {{size}} allows to have over {MAX_SIDE} rows"
    raise SeveralPositionsError(
        Message(f"the text could be {one_grid}, or {count:,} boards of 4x4, one a line")
    )
