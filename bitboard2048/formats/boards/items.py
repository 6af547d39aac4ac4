"""What a search for boards yields: the text of a board, or a move that is named in words."""

import re
from typing import NamedTuple

from bitboard2048.core.moves import Move
from bitboard2048.core.position.cells import Size

_SAMPLE_CHARACTERS = 30_000
_SAMPLE_LINES = 300

_MOVE_WORD = re.compile(r"(?<![a-z])(?:arrow|move|swipe)?(left|right|up|down)(?![a-z])|([←→↑↓])")
_MOVES = {move.name.lower(): move for move in Move} | dict(zip("←→↑↓", Move, strict=True))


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
    return re.search(r"board|position|grid|state|code|start|init|first", name, re.I) is not None


def names_a_later_board(name: str) -> bool:
    """Return whether a key or a column is named like `next_state`, `after_r0c0` or `final`."""
    return re.search(r"next|after|final|last|new|result|^end|^to$", name, re.I) is not None


def moves_named_in(text: str) -> list[Move]:
    """Return the moves that the text names, as in `left`, `Move.UP`, `ArrowDown` or an arrow."""
    return [_MOVES[word or arrow] for word, arrow in _MOVE_WORD.findall(text.lower())]
