"""Positions that have `x` for locked tiles. Each is read as a tile that no game reaches."""

import re

from bitboard2048.errors import FormatError

STAND_IN = 19  # its exponent

_LONE_X = re.compile(r"(?<![\w#])[xX](?!\w)")
_CODE = re.compile(r"(?!0x[\da-f]+$)(?=.*x)[\da-hx]{16}", re.I)


def with_stand_ins(text: str, exponents: bool) -> str | None:
    """The text with a number for each `x`; None if it has none."""
    if _CODE.fullmatch(code := text.strip()):
        digits = [STAND_IN if digit in "xX" else int(digit, 36) for digit in code]
        return " ".join(str(digit if exponents else digit and 2**digit) for digit in digits)
    if re.search(rf"\b{STAND_IN if exponents else 2**STAND_IN}\b", text):
        return None  # it could not be told from a locked tile
    replaced, count = _LONE_X.subn(str(STAND_IN if exponents else 2**STAND_IN), text)
    return replaced if count else None


def as_written(error: Exception) -> FormatError:
    """An error about a text `with_stand_ins`, in the terms of the one that was given."""
    return FormatError(str(error).replace(str(2**STAND_IN), "x"))
