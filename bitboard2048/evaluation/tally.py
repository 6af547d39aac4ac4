"""Gathering the results of a run as they come, in any order."""

import numpy as np

from bitboard2048.evaluation.jobs import Played


class Tally:
    """One agent's games, each put straight in its place, so that none is held twice."""

    def __init__(self, games: int) -> None:
        self._done = np.zeros(games, np.bool_)
        self._columns = [np.zeros(games, kind) for kind in (np.int64, np.int32, np.uint8)]
        self._paths: dict[int, bytes] = {}
        self._stopped, self._seconds = 0, 0.0

    def add(self, part: Played) -> None:
        """If Ctrl-C comes in the middle, the part counts whole or not at all."""
        for number, values in enumerate((part.scores, part.moves, part.top_exponents)):
            kind = np.result_type(self._columns[number], values)  # a score may outgrow 64 bits
            self._columns[number] = self._columns[number].astype(kind, copy=False)
            self._columns[number][part.indexes] = values
        self._paths |= part.paths
        self._done[part.indexes] = True
        self._stopped += part.stopped
        self._seconds += part.seconds
        if len(self._paths) > 2:
            kept = np.sort(list(self._paths))
            scores = self._columns[0][kept]
            extremes = int(kept[scores.argmax()]), int(kept[scores.argmin()])
            self._paths = {game: self._paths[game] for game in extremes}

    def played(self) -> Played:
        """The finished games in order, with the moves of the best and the worst."""
        games = slice(None) if self._done.all() else self._done
        indexes = np.arange(len(self._done), dtype=np.int32 if len(self._done) < 2**31 else None)
        scores, moves, tops = (column[games] for column in self._columns)
        return Played(
            indexes[games], scores, moves, tops, self._stopped, self._paths, self._seconds
        )
