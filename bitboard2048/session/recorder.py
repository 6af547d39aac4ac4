"""Writing a record of each game that is played."""

import os
from itertools import count
from pathlib import Path

from bitboard2048._util.signals import uninterrupted
from bitboard2048.core.timeline import Timeline
from bitboard2048.errors import FormatError
from bitboard2048.formats.record import record_of


class Recorder:
    """Writes `game.txt`, then `game-2.txt` and so on, skipping names that are taken."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._count = path, 0
        self._failure: Exception | None = None

    def write(self, timeline: Timeline, aside: bool = False) -> None:
        """Write a game's record. A failure waits for `raise_failure`, so that play goes on.

        One that was played `aside` leaves the first name to the game that is waiting.
        """
        count_before = self._count or aside
        if self._path is None or (not timeline.moves and (count_before or self._path.exists())):
            return  # a game with no moves replaces nothing, and keeps no name from a later one
        path = self._path
        if count_before:  # only the name that was asked for may replace a file
            names = (path.with_stem(f"{path.stem}-{number}") for number in count(count_before + 1))
            path = next(name for name in names if not os.path.lexists(name))
        self._count += bool(timeline.moves) and not aside
        try:
            with uninterrupted():
                record_of(timeline).save(path)
        except (OSError, FormatError) as error:
            self._failure = error

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure
