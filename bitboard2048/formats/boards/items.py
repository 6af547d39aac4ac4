"""What a search for boards yields: the text of a board, or a move that is named in words."""

import re
from typing import NamedTuple

from bitboard2048.core.moves import MOVES_BY_NAME, Move
from bitboard2048.core.position.cells import Size, cell_value

_SAMPLE_CHARACTERS = 30_000
_SAMPLE_LINES = 300

_MOVE_WORD = re.compile(r"(?<![a-z])(?:arrow|move|swipe)?(left|right|up|down)(?![a-z])|([←→↑↓])")
_MOVES = MOVES_BY_NAME | dict(zip("←→↑↓", Move, strict=True))


class BoardText(NamedTuple):
    """A board that is still to be parsed."""

    line: int  # where it starts
    text: str
    size: Size | None = None  # if the file's layout tells it
    note: str = ""  # a sentence on how the layout was read, if that could be in doubt


Item = BoardText | Move


def sample_of(text: str) -> str:
    """Return the start of a file, from which its layout is told."""
    return "\n".join(text[:_SAMPLE_CHARACTERS].split("\n")[:_SAMPLE_LINES])


def names_a_board(name: str) -> bool:
    """Return whether a key or a column is named like `board`, `next_state` or `start`."""
    pattern = r"board|position|grid|state|code|start|init|first|^(?:tiles|cells|obs)$"
    return re.search(pattern, name, re.I) is not None


def order_of_play(name: str) -> int:
    """Return -1 for a key or a column like `prev_board`, 1 for one like `next_state`, or else 0."""
    if re.search(r"next|after|final|last|new|result|^end|^to$", name, re.I):
        return 1
    return -1 if re.search(r"prev|before|(?<![a-z])old", name, re.I) else 0


def is_tile(text: str) -> bool:
    """Return whether the text is an empty cell, or a tile in base 2."""
    value = cell_value(text)
    return value is not None and value != 1 and value.bit_count() <= 1


def moves_named_in(text: str) -> list[Move]:
    """Return the moves that the text names, as in `left`, `Move.UP`, `ArrowDown` or an arrow."""
    return [_MOVES[word or arrow] for word, arrow in _MOVE_WORD.findall(text.lower())]
