"""Every game that a person has kept, and statistics over them.

The saves are the truth. An SQLite index remembers the summary of each, by its size and time, so
that listing reads none that is unchanged. The index can be deleted at any time.
"""

import json
import os
import sqlite3
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import astuple
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bitboard2048._util.checks import printable, shown
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError, UnreachableTargetWarning
from bitboard2048.formats.save import SavedGame

OPEN, CLOSED = "games", "history"  # the folders of games in progress, and of those left behind

_TREND_GAMES = 10
_TABLE = "summaries_1"  # a later release that needs other columns takes another name


class Entry(NamedTuple):
    """A kept game. `played` is when it last changed."""

    id: str
    path: Path
    played: float
    rules: Rules
    score: int
    max_tile: int
    moves: int
    over: bool
    assisted: bool


class Statistics(NamedTuple):
    """Of the games under one set of rules that were played to the end without help."""

    rules: Rules
    games: int
    best: int
    mean: int
    tile_rates: dict[int, float]  # the share that reached at least each tile
    trend: float | None  # the latest games' mean over that of as many before them, less 1


def summary_of(game: SavedGame) -> str:
    line = game.timeline
    figures = (line.score, line.board.max_tile, line.moves, line.over, "assisted" in game.flags)
    return json.dumps([json.dumps(astuple(line.rules)), *figures] if line.steps else [None])


def list_games(folder: Path, read: Callable[[Path], SavedGame | None]) -> list[Entry]:
    """Every game that has a move, newest first. `read` is called for saves that are not indexed."""
    files, known = list(_saves(folder)), _read_index(folder)
    fresh, entries = {}, []
    for name, stamp, played in files:
        old_stamp, summary = known.pop(name, ("", ""))
        if old_stamp != stamp:
            if (game := read(folder / name)) is None:
                continue
            fresh[name] = (stamp, summary := summary_of(game))
        rules, *figures = json.loads(summary)
        if rules:
            stem = printable(name.partition("/")[2].removesuffix(".save"))
            entries.append(Entry(stem, folder / name, played, _rules(rules), *figures))
    _write_index(folder, fresh, gone=list(known))
    return _with_short_ids(sorted(entries, key=lambda e: (e.played, e.id), reverse=True))


def note_game(folder: Path, path: Path, game: SavedGame) -> None:
    """Index a save that was just written, so that no listing has to read it."""
    with suppress(OSError):
        name = path.relative_to(folder).as_posix()
        _write_index(folder, {name: (_stamp(path.stat()), summary_of(game))}, gone=[])


def find_game(entries: list[Entry], name: str) -> Entry:
    for entry in entries:
        if name.lower() in (entry.id.lower(), entry.path.stem.lower()):
            return entry
    raise InvalidValueError(f"no game in the history has the id {shown(name)}")


def statistics(entries: list[Entry]) -> list[Statistics]:
    """For each set of rules, most played first. `entries` are newest first."""
    groups = defaultdict(list)
    for entry in entries:
        if entry.over and not entry.assisted:
            groups[entry.rules].append(entry)
    found = []
    for rules, games in sorted(groups.items(), key=lambda group: -len(group[1])):
        scores, tiles = [game.score for game in games], [game.max_tile for game in games]
        rates = {tile: sum(t >= tile for t in tiles) / len(tiles) for tile in sorted(set(tiles))}
        span = min(_TREND_GAMES, len(scores) // 2)
        earlier = sum(scores[span : 2 * span])
        trend = sum(scores[:span]) / earlier - 1 if span > 1 and earlier else None
        mean = (sum(scores) + len(scores) // 2) // len(scores)  # a score may outgrow a float
        found.append(Statistics(rules, len(games), max(scores), mean, rates, trend))
    return found


def _with_short_ids(entries: list[Entry]) -> list[Entry]:
    """The random end of a file's name is enough, unless another has it too."""
    counts: dict[str, int] = defaultdict(int)
    for entry in entries:
        counts[entry.id.rpartition("-")[2]] += 1
    return [
        entry._replace(id=short) if counts[short := entry.id.rpartition("-")[2]] == 1 else entry
        for entry in entries
    ]


@cache
def _rules(fields: str) -> Rules:
    with warnings.catch_warnings(action="ignore", category=UnreachableTargetWarning):
        return Rules(*json.loads(fields))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def _saves(folder: Path) -> Iterator[tuple[str, str, float]]:
    for shelf in (OPEN, CLOSED):
        with suppress(OSError), os.scandir(folder / shelf) as files:
            for file in files:
                if file.name.endswith(".save"):
                    with suppress(OSError):  # another process may have just moved it
                        status = file.stat()
                        yield f"{shelf}/{file.name}", _stamp(status), status.st_mtime


def _index(folder: Path) -> sqlite3.Connection:
    return sqlite3.connect(folder / "history.sqlite", timeout=1)


def _read_index(folder: Path) -> dict[str, tuple[str, str]]:
    if (folder / "history.sqlite").exists():
        try:
            with closing(_index(folder)) as index:
                rows = index.execute(f"SELECT name, stamp, summary FROM {_TABLE}")
                return {name: (stamp, summary) for name, stamp, summary in rows}
        except sqlite3.OperationalError:
            pass  # it is busy, or has no table yet
        except sqlite3.DatabaseError:
            with suppress(OSError):
                (folder / "history.sqlite").unlink()
    return {}


def _write_index(folder: Path, fresh: dict[str, tuple[str, str]], gone: list[str]) -> None:
    fresh = {name: row for name, row in fresh.items() if name.isprintable()}  # SQLite takes UTF-8
    if fresh or gone:
        with suppress(sqlite3.Error), closing(_index(folder)) as index, index:
            index.execute(
                f"CREATE TABLE IF NOT EXISTS {_TABLE} (name TEXT PRIMARY KEY, stamp, summary)"
            )
            rows = [(name, *row) for name, row in fresh.items()]
            index.executemany(f"REPLACE INTO {_TABLE} VALUES (?, ?, ?)", rows)
            index.executemany(f"DELETE FROM {_TABLE} WHERE name = ?", [(name,) for name in gone])
