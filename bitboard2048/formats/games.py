"""A game from a file in any of the formats that hold one."""

import re

from bitboard2048._util.files import StrPath, decode, read_limited
from bitboard2048.errors import FormatError
from bitboard2048.formats import save, verse
from bitboard2048.formats.record import Record, numbered_lines, record_of, verified

MAX_BYTES = save.MAX_BYTES

_WRAPPING = re.compile(r"""[\s\ufeff]*(```\w*\r?\n|"?)""")  # a chat's fence, a spreadsheet's quotes


def kind_of_game(text: str) -> str | None:
    """`record`, `save` or `replay`, by how the text begins; None if it is no game."""
    if verse.is_replay(_unwrapped(text)):
        return "replay"
    _, first = next(numbered_lines(_unwrapped(text)[:10_000]), (0, ""))
    match = re.match(r"bitboard2048 (record|save) ", first)
    return match[1] if match else None


def _unwrapped(text: str) -> str:
    opening = _WRAPPING.match(text)
    assert opening
    inside = text[opening.end() :]
    return (
        inside.rstrip().removesuffix("```" if "`" in opening[1] else '"') if opening[1] else inside
    )


def parse_game(content: bytes) -> Record:
    """The game in a record, a save or a 2048verse replay, with every move checked."""
    text = decode(content)
    kind = kind_of_game(text)
    if kind is None:
        raise FormatError("it is not a record, a save or a 2048verse replay")
    if kind == "replay":
        return verse.parse_replay(_unwrapped(text))
    if kind == "save":
        record = record_of(save.parse_save(text.encode()).timeline)
    else:
        record = Record.parse(text if text.lstrip()[0] not in '`"' else _unwrapped(text))
    verified(record)
    return record


def load_game(path: StrPath) -> Record:
    content = read_limited(path, MAX_BYTES)
    try:
        return parse_game(content)
    except FormatError as error:
        raise type(error)(f"{path}: {error}") from None
