"""The kept tries at formations, a file for each, and how their results change over time."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from bitboard2048._util.checks import short_repr
from bitboard2048._util.files import os_error_text, write_atomically
from bitboard2048._util.messages import plural
from bitboard2048.core.board import read_board
from bitboard2048.core.rules import Rules
from bitboard2048.core.texts import aligned
from bitboard2048.errors import Bitboard2048Error, InvalidValueError
from bitboard2048.formats.tries import GIVEN_UP, LOST, MADE, MAX_BYTES, KeptTry, parse_try
from bitboard2048.session.history import describe_odds
from bitboard2048.session.mistakes import PastMistake
from bitboard2048.session.store import Store

_FOLDER = "tries"
_COUNTED = (MADE, LOST, GIVEN_UP)  # the results that count in a rate
_PERIODS = 4
_MIN_PERIOD_TRIES = 5
_TRIES_LISTED = 10  # of each endgame, in text


class TryLog:
    """The tries in a `store`. A file that cannot be used adds to its messages."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @staticmethod
    def new_id() -> str:
        """Return an id for a new try."""
        return os.urandom(4).hex()

    @cached_property
    def tries(self) -> dict[str, KeptTry]:
        """Every try by its id, oldest first."""
        paths = (self._store.folder / _FOLDER).glob("*.json")
        read = {path.stem: self._store.read(path, MAX_BYTES, parse_try) for path in paths}
        whole = [(try_id, kept) for try_id, kept in read.items() if kept]
        return dict(sorted(whole, key=lambda item: item[1].when))

    def find(self, try_id: str) -> KeptTry:
        """Return the try with this id, or for `last` the latest one."""
        if kept := self.tries.get(self._id_of(try_id)):
            return kept
        raise InvalidValueError(f"no try has the id {short_repr(try_id)}: --results lists them")

    def keep(self, try_id: str, kept: KeptTry) -> None:
        """Write a try, in place of any earlier state of it."""
        self.tries[try_id], path = kept, self._path(try_id)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, str(kept).encode())
        except OSError as error:
            self._store.report(f"Your tries are not kept: {os_error_text(error)}.")

    def delete(self, try_id: str) -> str:
        """Delete a try and its mistakes, and return its line of the list."""
        kept, try_id = self.find(try_id), self._id_of(try_id)
        self._path(try_id).unlink(missing_ok=True)
        del self.tries[try_id]
        return _describe(try_id, kept)

    def record(self, endgame: str, big_spawn: float) -> tuple[int, int]:
        """Return how many tries at an endgame were made, and how many count."""
        results = [
            kept.result
            for kept in self.tries.values()
            if kept.endgame == endgame and kept.big_spawn == big_spawn
        ]
        return results.count(MADE), sum(result in _COUNTED for result in results)

    def results(self) -> list["EndgameResults"]:
        """Return the results of each endgame. The one that was tried last comes last."""
        groups: dict[tuple[str, float], dict[str, KeptTry]] = defaultdict(dict)
        for try_id, kept in self.tries.items():
            groups[kept.endgame, kept.big_spawn][try_id] = kept
        endgames = [EndgameResults(*key, tries) for key, tries in groups.items()]
        return sorted(endgames, key=lambda each: max(kept.when for kept in each.tries.values()))

    def mistakes(self) -> Iterator[PastMistake]:
        """Yield the mistakes of every try, to practise."""
        for try_id, kept in self.tries.items():
            for mistake in kept.mistakes:
                with suppress(Bitboard2048Error):  # someone has edited the file
                    board, _ = read_board(mistake.board, size=(4, 4), locks=True)
                    if board.legal_moves():
                        rules = Rules(big_spawn=kept.big_spawn)
                        yield PastMistake(f"try {try_id}", True, rules, mistake, board)

    def _id_of(self, try_id: str) -> str:
        try_id = try_id.strip().lower()
        return next(reversed(self.tries), try_id) if try_id == "last" else try_id

    def _path(self, try_id: str) -> Path:
        return self._store.folder / _FOLDER / f"{try_id}.json"


class Period(NamedTuple):
    """Some tries in a row, all of which count. The last three figures are means for a try."""

    began: float
    tries: int
    made: int
    chance: float  # with perfect play, from the same starts
    cost: float
    mistakes: float

    @staticmethod
    def of(tries: list[KeptTry]) -> "Period":
        """Return the figures of one try or more."""
        return Period(
            began=tries[0].when,
            tries=len(tries),
            made=sum(kept.result == MADE for kept in tries),
            chance=fmean(kept.chance for kept in tries),
            cost=fmean(kept.cost for kept in tries),
            mistakes=fmean(len(kept.mistakes) for kept in tries),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the period in plain types."""
        return self._asdict() | {"began": _iso_date(self.began)}

    def cells(self) -> dict[str, str]:
        """Return the period's column of the table, by the name of each row."""
        return {
            "from": time.strftime("%Y-%m-%d", time.localtime(self.began)),
            "tries": f"{self.tries:,}",
            "made": f"{self.made / self.tries:.0%}",
            "perfect play": f"{self.chance:.0%}",
            "errors risked": f"{self.cost:.1%}",
            "mistakes a try": f"{self.mistakes:.1f}",
        }


class EndgameResults(NamedTuple):
    """All the tries at one endgame, by their ids and oldest first."""

    endgame: str
    big_spawn: float
    tries: dict[str, KeptTry]

    @property
    def counted(self) -> list[KeptTry]:
        """The tries that were finished or given up without help."""
        return [kept for kept in self.tries.values() if kept.result in _COUNTED]

    def periods(self) -> list[Period]:
        """Return the tries that count, in a few periods of equal length."""
        counted = self.counted
        if not counted:
            return []
        count = min(max(len(counted) // _MIN_PERIOD_TRIES, 1), _PERIODS)
        edges = [len(counted) * part // count for part in range(count + 1)]
        return [Period.of(counted[start:end]) for start, end in pairwise(edges)]

    def to_dict(self) -> dict[str, Any]:
        """Return what `practice --results --json` has for this endgame."""
        return {
            "endgame": self.endgame,
            "big_spawn": self.big_spawn,
            "total": Period.of(self.counted).to_dict() if self.counted else None,
            "periods": [period.to_dict() for period in self.periods()],
            "tries": [
                {"id": try_id} | kept.to_dict() | {"when": _iso_date(kept.when)}
                for try_id, kept in self.tries.items()
            ],
        }

    def lines(self) -> list[str]:
        """Return a title, the latest tries, and a table with a column for each period."""
        odds = describe_odds(Rules(big_spawn=self.big_spawn))
        tries = plural(len(self.tries), "try", "tries")
        lines = [f"{self.endgame}{odds}: {tries}, {len(self.counted):,} decided without help"]
        lines += [f"  {_describe(*item)}" for item in list(self.tries.items())[-_TRIES_LISTED:]]
        columns = [period.cells() for period in self.periods()]
        if len(columns) > 1:
            columns.append(Period.of(self.counted).cells() | {"from": "in all"})
        if columns:
            rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
            lines += ["", *(f"  {line}" for line in aligned(rows))]
        return lines


def _describe(try_id: str, kept: KeptTry) -> str:
    date = time.strftime("%Y-%m-%d %H:%M", time.localtime(kept.when))
    moves, mistakes = plural(len(kept.moves), "move"), plural(len(kept.mistakes), "mistake")
    return f"{try_id}  {date}  {kept.result:<8} {moves:>11} {mistakes:>12}  risked {kept.cost:.1%}"


def _iso_date(when: float) -> str:
    return datetime.fromtimestamp(when, UTC).isoformat(timespec="seconds")
