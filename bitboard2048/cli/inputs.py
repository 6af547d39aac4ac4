"""The files that arguments name, and keeping outputs off them."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bitboard2048._util.files import StrPath, as_path, decode, read_limited
from bitboard2048.errors import FormatError, InvalidValueError
from bitboard2048.formats.record import Record


def read_input(name: str, limit: int) -> bytes:
    """A file's bytes, or for `-` standard input's."""
    if name != "-":
        return read_limited(name, limit)
    content = sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
    if len(content) > limit:
        raise FormatError(f"the input is over the limit of {limit // 10**6} MB")
    return content


def position_text(argument: str) -> str:
    """The text of a POSITION: the argument itself, a file's, or for `-` standard input's."""
    from bitboard2048.core.position import MAX_BYTES

    # Path.exists would raise on long text. A row of empty cells such as "./." is no folder.
    if argument == "-" or (argument.strip("./") and os.path.exists(argument)):  # noqa: PTH110
        return decode(read_input(argument, MAX_BYTES))
    suffix = Path(argument).suffix[1:]
    if (suffix.isalpha() and len(suffix) < 6) or re.fullmatch(r"[a-z]*[i-z][a-z/]*", argument):
        raise InvalidValueError(f"there is no file {argument}")
    return argument


def named_game(name: str) -> Record:
    """The game in a GAME: a file, standard input, a replay's own text, or a history id."""
    from bitboard2048.formats import games

    if name == "-":
        return games.parse_game(read_input(name, games.MAX_BYTES))
    if os.path.exists(as_path(name)):  # noqa: PTH110
        return games.load_game(name)
    if re.match(r"\d+x\d+-[^_.]*_[^.]+$", name):
        return games.parse_game(name.encode(errors="replace"))
    from bitboard2048.session.history import find_game
    from bitboard2048.session.store import Store, state_folder

    try:
        entry = find_game(Store(state_folder()).entries(), name)
    except InvalidValueError:
        raise InvalidValueError(
            f"cannot read {name:.200}: there is no such file, and no such id in `history`"
        ) from None
    return games.load_game(entry.path)


def refuse_overwriting(
    outputs: Iterable[Path | None], inputs: Iterable[StrPath | None], agents: Iterable[str | None]
) -> None:
    """Refuse an output that is one of `inputs`, or a file named in one of `agents`."""
    read = [os.fspath(each) for each in inputs if each]
    for agent in filter(None, agents):
        for part in re.split(r",\s*\w+=", agent):
            place = part.rpartition(":")[0].strip()
            read += [part.strip(), place, place.replace(".", "/") + ".py"]
        if agent.startswith("exec:"):
            with suppress(ValueError):  # that is reported when it is run
                read += shlex.split(re.sub(r",\s*timeout=\S+$", "", agent.removeprefix("exec:")))
    for out in filter(None, outputs):
        for name in read:
            if _same_file(out, name):
                raise InvalidValueError(f"cannot write {out}: this run reads that file")


def _same_file(first: StrPath, second: StrPath) -> bool:
    try:
        return as_path(first).samefile(as_path(second))
    except (OSError, ValueError):
        return False
