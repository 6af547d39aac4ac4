"""Writing games as records, without ever replacing the record of another game."""

import os
from dataclasses import replace
from itertools import count
from pathlib import Path

from bitboard2048._util.signals import uninterrupted
from bitboard2048.errors import FormatError
from bitboard2048.formats.record import Record


def save_record(record: Record, path: Path) -> Path:
    """Write a record to `path`, or beside it if that is another game's. Returns where.

    In place of `game.txt`, it takes the first free name of `game-2.txt`, `game-3.txt` and so on.
    A file that is no record is replaced, so the caller must have checked that it may be.
    """
    if path.exists() and _holds_another_game(path, record):
        path = _next_free_name(path)
    record.save(path)
    return path


def _holds_another_game(path: Path, record: Record) -> bool:
    """Return whether the file is a record, and not just this same game at an earlier move."""
    try:
        old = Record.load(path)
    except FormatError:  # it may be a damaged record, or one from a newer version
        with path.open("rb") as file:
            return b"bitboard2048 record" in file.read(100)
    beginning = replace(record, steps=record.steps[: len(old.steps)], score=old.score)
    return bool(old.steps) and old != beginning


def _next_free_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(name for name in names if not os.path.lexists(name))


class Recorder:
    """Writes each game of a run for `--record`. With no `path` it writes nothing.

    Play goes on whatever happens, so the interface reports `messages` and `failure` at its end.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.messages: list[str] = []
        self.failure: Exception | None = None

    def write(self, record: Record, is_side_game: bool = False) -> None:
        """Write one game. A side game leaves the name that was asked for to the main one."""
        if self.path is None or (not record.steps and self.path.exists()):
            return
        try:
            with uninterrupted():
                if is_side_game:
                    record.save(written := _next_free_name(self.path))
                else:
                    written = save_record(record, self.path)
        except (OSError, FormatError) as error:
            self.failure = error
            return
        if written != self.path:
            self.messages.append(f"Wrote {written}, since {self.path} is for another game.")
