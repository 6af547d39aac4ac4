"""A game from a file in any of the formats that hold one."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from bitboard2048._util.files import StrPath, decode, read_limited
from bitboard2048._util.pasting import unfenced
from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import FormatError
from bitboard2048.formats import android, save, verse, verse_wrappings
from bitboard2048.formats.record import Record, numbered_lines, verified

MAX_BYTES = save.MAX_BYTES

# Returns the best of the moves, each of which could have led from the board to the next of a log.
ChooseMove = Callable[[Rules, Board, list[Move]], Move]


class Found(NamedTuple):
    record: Record
    kind: str  # as `kind_of_game` tells it
    helped: bool = False


def kind_of_game(text: str) -> str | None:
    """`record`, `save`, `shared game` or `replay`; None if the text is no game."""
    text = _bare(text)
    _, first = next(numbered_lines(text[:10_000].lstrip().lstrip('"')), (0, ""))
    if match := re.match(r"bitboard2048 (record|save) ", first):
        return match[1]
    if android.is_shared_game(text):
        return "shared game"
    return "replay" if verse_wrappings.readings(text) else None


def _bare(text: str) -> str:
    return unfenced(text).lstrip("\N{ZERO WIDTH NO-BREAK SPACE}")


def find_game(content: bytes) -> Found:
    """The game in a record, a save, a shared game or a replay, with every move checked."""
    text = _bare(decode(content))
    verse_wrappings.refuse_other_forms(text)
    kind = kind_of_game(text)
    if kind is None:
        raise FormatError("it is not a record, a save or a 2048verse replay")
    if kind == "replay":
        return Found(_first_replay(verse_wrappings.readings(text)), kind)
    if kind == "shared game":
        return Found(android.parse_shared_game(text), kind)
    if kind == "save":
        record = save.parse_save(text.encode()).record()
    else:
        quoted = text.lstrip()[0] == '"'
        record = Record.parse(text.strip().strip('"') if quoted else text)
    verified(record)
    return Found(record, kind, record.assisted)


def _first_replay(readings: list[str]) -> Record:
    for reading in readings[:-1]:
        with suppress(FormatError):
            return verse.parse_replay(reading)
    return verse.parse_replay(readings[-1])


def find_game_in(path: StrPath) -> Found:
    content = read_limited(path, MAX_BYTES)
    try:
        return find_game(content)
    except FormatError as error:
        raise type(error)(f"{path}: {error}") from None


def load_game(path: StrPath, choose_move: ChooseMove | None = None) -> Record:
    return find_game_in(path).record
