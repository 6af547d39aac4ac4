"""The list of a person's saved games, and statistics over them.

Each game is a save in one of three folders. An SQLite index remembers a summary of each save, with
its size and time, so that a listing reads only those that changed. It can be deleted at any time.
"""

import json
import os
import sqlite3
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import asdict, astuple
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bitboard2048._util.checks import printable, short_repr
from bitboard2048.core.rules import Rules
from bitboard2048.core.texts import describe_rules, number_text, tile_text
from bitboard2048.errors import InvalidValueError, UnreachableTargetWarning
from bitboard2048.formats.games import load_game
from bitboard2048.formats.record import Record
from bitboard2048.formats.save import SavedGame
from bitboard2048.rng import BIG_SPAWN

OPEN = "games"  # the player's games that a start may resume
CLOSED = "history"  # the player's other games
IMPORTED = "imported"  # games from files, which the player has not claimed as their own

_TREND_GAMES = 10
_INDEX = "history.sqlite"
_TABLE = "summaries_1"  # a release that needs other columns takes another name


class Entry(NamedTuple):
    """One game of the history. `played` is the time at which it last changed."""

    id: str
    path: Path
    played: float
    rules: Rules
    score: int
    max_tile: int
    moves: int
    over: bool
    assisted: bool
    mine: bool

    @property
    def is_own_work(self) -> bool:
        """Whether the player played it, and without help. No other game counts for them."""
        return self.mine and not self.assisted

    def record(self) -> Record:
        """Read the whole game from its file."""
        return load_game(self.path)

    def to_dict(self) -> dict[str, Any]:
        """Return the game as `history --json` lists it."""
        names = ("id", "score", "max_tile", "moves", "over", "assisted", "mine")
        date = datetime.fromtimestamp(self.played, UTC).isoformat(timespec="seconds")
        fields = {name: getattr(self, name) for name in names}
        return fields | {"date": date, "rules": _rules_dict(self.rules)}

    def describe(self) -> str:
        """Return one line, in columns that line up with other games'."""
        if not self.mine:
            state = "not yours"
        elif self.assisted:
            state = "helped"
        else:
            state = "over" if self.over else "open"
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.played))
        moves = "move" if self.moves == 1 else "moves"
        return (
            f"{date} {describe_rules(self.rules, self.max_tile):<11} {number_text(self.score):>9}"
            f"  tile {tile_text(self.max_tile):<5} {self.moves:>6,} {moves:<5} {state}"
        )


class Statistics(NamedTuple):
    """Figures for the games under one set of rules that the player finished without help."""

    rules: Rules
    games: int
    best: int
    mean: int
    tile_rates: dict[int, float]  # for each tile, the share of games that reached at least it
    trend: float | None  # the mean score of the latest games over that of the ones before, less 1

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as `history --json` lists them."""
        return self._asdict() | {"rules": _rules_dict(self.rules)}

    def lines(self) -> list[str]:
        """Return the figures as three lines of text."""
        start = ", random start" if self.rules.start == "random" else ""
        title = describe_rules(self.rules) + start + describe_odds(self.rules)
        trend = "" if self.trend is None else f", trend {self.trend:+.0%}"
        rates = [f"{tile_text(tile)}: {rate:.0%}" for tile, rate in self.tile_rates.items()]
        return [
            f"{title}: {self.games:,} finished without help",
            f"  best {number_text(self.best)}, mean {number_text(self.mean)}{trend}",
            f"  reached {'  '.join(rates[-6:])}",
        ]


def describe_odds(rules: Rules) -> str:
    """Return a clause such as ", big tiles 20%", or "" for the usual odds."""
    return "" if rules.big_spawn == BIG_SPAWN else f", big tiles {100 * rules.big_spawn:g}%"


def statistics(entries: list[Entry]) -> list[Statistics]:
    """Return the figures for each set of rules, most played first. `entries` are newest first."""
    by_rules = defaultdict(list)
    for entry in entries:
        if entry.over and entry.is_own_work:
            by_rules[entry.rules].append(entry)
    return [_statistics_of(games) for games in sorted(by_rules.values(), key=len, reverse=True)]


def _statistics_of(games: list[Entry]) -> Statistics:
    scores = [game.score for game in games]
    tiles = [game.max_tile for game in games]
    rates = {tile: sum(top >= tile for top in tiles) / len(tiles) for tile in sorted(set(tiles))}
    span = min(_TREND_GAMES, len(scores) // 2)
    latest, earlier = sum(scores[:span]), sum(scores[span : 2 * span])
    trend = latest / earlier - 1 if span > 1 and earlier else None
    mean = (sum(scores) + len(scores) // 2) // len(scores)  # in integers: a score may be huge
    return Statistics(games[0].rules, len(games), max(scores), mean, rates, trend)


def find_game(entries: list[Entry], game_id: str) -> Entry:
    """Return the game with this id, or with this name of its file."""
    for entry in entries:
        if game_id.lower() in (entry.id.lower(), entry.path.stem.lower()):
            return entry
    raise InvalidValueError(f"no game in the history has the id {short_repr(game_id)}")


def list_games(folder: Path, read: Callable[[Path], SavedGame | None]) -> list[Entry]:
    """Return every game that has a move, newest first. `read` opens a save that is not indexed."""
    saves, indexed = list(_saves(folder)), _read_index(folder)
    new_rows, entries = {}, []
    for name, status in saves:
        stamp, summary = indexed.pop(name, ("", ""))
        if stamp != _stamp(status):
            if (game := read(folder / name)) is None:
                continue
            summary = _summary(game)
            new_rows[name] = (_stamp(status), summary)
        rules, *figures = json.loads(summary)
        if rules:
            path = folder / name
            game_id, mine = printable(path.stem), path.parent.name != IMPORTED
            fields = (game_id, path, status.st_mtime, _parse_rules(rules), *figures, mine)
            entries.append(Entry._make(fields))
    _write_index(folder, new_rows, removed=list(indexed))
    entries.sort(key=lambda entry: (entry.played, entry.id), reverse=True)
    return _with_short_ids(entries)


def index_game(folder: Path, path: Path, game: SavedGame) -> None:
    """Index a save that was just written, so that no listing has to read it."""
    with suppress(OSError):
        name = path.relative_to(folder).as_posix()
        _write_index(folder, {name: (_stamp(path.stat()), _summary(game))}, removed=[])


def _with_short_ids(entries: list[Entry]) -> list[Entry]:
    """Shorten each id to the random end of its file's name, unless another game has that too."""
    endings = [entry.id.rpartition("-")[2] for entry in entries]
    counts = Counter(endings)
    return [
        entry._replace(id=ending) if counts[ending] == 1 else entry
        for entry, ending in zip(entries, endings, strict=True)
    ]


def _summary(game: SavedGame) -> str:
    """Return what the index holds of a game: an `Entry`'s fields from `rules` to `assisted`."""
    timeline = game.timeline
    if not timeline.steps:
        return json.dumps([None])
    rules = json.dumps(astuple(timeline.rules))
    figures = (timeline.score, timeline.board.max_tile, timeline.moves, timeline.over)
    return json.dumps([rules, *figures, "assisted" in game.flags])


@cache  # thousands of games share a few sets of rules
def _parse_rules(fields: str) -> Rules:
    with warnings.catch_warnings(action="ignore", category=UnreachableTargetWarning):
        return Rules(*json.loads(fields))


@cache
def _rules_dict(rules: Rules) -> dict[str, Any]:
    return asdict(rules)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def _saves(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield each save's path within `folder`, and its status."""
    for subfolder in (OPEN, CLOSED, IMPORTED):
        with suppress(OSError), os.scandir(folder / subfolder) as files:
            for file in files:
                if file.name.endswith(".save"):
                    with suppress(OSError):  # another process may have just moved it
                        yield f"{subfolder}/{file.name}", file.stat()


def _connect(folder: Path) -> sqlite3.Connection:
    return sqlite3.connect(folder / _INDEX, timeout=1)


def _read_index(folder: Path) -> dict[str, tuple[str, str]]:
    """Return each indexed save's stamp and summary. A damaged index is deleted."""
    if (folder / _INDEX).exists():
        try:
            with closing(_connect(folder)) as index:
                rows = index.execute(f"SELECT name, stamp, summary FROM {_TABLE}")
                return {name: (stamp, summary) for name, stamp, summary in rows}
        except sqlite3.OperationalError:
            pass  # it is busy, or has no table yet
        except sqlite3.DatabaseError:
            with suppress(OSError):
                (folder / _INDEX).unlink()
    return {}


def _write_index(folder: Path, new_rows: dict[str, tuple[str, str]], removed: list[str]) -> None:
    # SQLite takes only UTF-8, and a file's name may be any bytes.
    rows = [(name, *row) for name, row in new_rows.items() if name.isprintable()]
    if rows or removed:
        with suppress(sqlite3.Error), closing(_connect(folder)) as index, index:
            index.execute(
                f"CREATE TABLE IF NOT EXISTS {_TABLE} (name TEXT PRIMARY KEY, stamp, summary)"
            )
            index.executemany(f"REPLACE INTO {_TABLE} VALUES (?, ?, ?)", rows)
            index.executemany(f"DELETE FROM {_TABLE} WHERE name = ?", [(name,) for name in removed])
