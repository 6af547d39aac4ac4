"""Gathering the results of a run as they come, in any order."""

import numpy as np

from bitboard2048.evaluation.jobs import Played
from bitboard2048.jit.compiler import Array

_KINDS = {"scores": np.int64, "moves": np.int32, "tops": np.uint8}
_PATH_BYTES = 32_000_000  # past this, only the best and the worst game keep theirs
_ENTRY_BYTES = 150


class Tally:
    """One agent's games, each put straight in its place, so that none is held twice."""

    def __init__(self, games: range) -> None:
        self._first, self._done = games.start, np.zeros(len(games), np.bool_)
        self._columns: dict[str, Array] = {n: np.zeros(len(games), k) for n, k in _KINDS.items()}
        self._paths: dict[int, bytes] = {}
        self._path_bytes, self.seconds = 0, 0.0

    def add(self, part: Played) -> None:
        """If Ctrl-C comes in the middle, the part counts whole or not at all."""
        places = part.indexes - self._first if self._first else part.indexes
        for name, values in part.columns.items():
            if name not in self._columns:
                self._columns[name] = np.zeros(len(self._done), values.dtype)
            kind = np.result_type(self._columns[name], values)  # a score may outgrow 64 bits
            self._columns[name] = self._columns[name].astype(kind, copy=False)
            self._columns[name][places] = values
        self._paths |= part.paths
        self._done[places] = True
        self.seconds += part.seconds
        self._path_bytes += sum(map(len, part.paths.values())) + _ENTRY_BYTES * len(part.paths)
        if self._path_bytes > _PATH_BYTES:
            kept = np.sort(list(self._paths))
            scores = self._columns["scores"][kept - self._first]
            extremes = int(kept[scores.argmax()]), int(kept[scores.argmin()])
            self._paths = {game: self._paths[game] for game in extremes}

    def has_first(self, count: int) -> bool:
        return bool(count <= len(self._done) and self._done[count - 1] and self._done[:count].all())

    def played(self, count: int | None = None) -> Played:
        """The finished games in order, or the first `count`, with their share of the time."""
        games = slice(count) if count or self._done.all() else self._done
        end, moves = self._first + (count or len(self._done)), self._columns["moves"]
        indexes = np.arange(self._first, end, dtype=np.int32 if end < 2**31 else None)
        share = moves[games].sum() / max(moves.sum(), 1) if count else 1
        columns = {name: column[games] for name, column in self._columns.items()}
        return Played(indexes[games], columns, self._paths, self.seconds * float(share))
