"""How a player's results change over time, for `history --progress`."""

import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

from bitboard2048.core.board import first_goal
from bitboard2048.core.texts import describe_grid, tile_text
from bitboard2048.core.tiles import as_points
from bitboard2048.session.history import Entry, describe_odds
from bitboard2048.session.mistakes import read_notes
from bitboard2048.session.store import Store

_BLOCKS = "▁▂▃▄▅▆▇█"
_TABLE_PERIODS = 4
_FINE_PERIODS = 20
_UNNAMED_JUDGE = ""  # version 1 of the notes does not say who judged


class Period(NamedTuple):
    """Some games in a row. `endgames` has, for each goal, how many made it and how many tried."""

    began: float
    games: int
    score: float
    accuracy: float | None
    endgames: dict[int, tuple[int, int]]

    def figures(self) -> dict[str, float | None]:
        """Return the mean score, the accuracy and each goal's rate of success, by name."""
        rates = {
            f"made {tile_text(goal)}": made / tries if tries else None
            for goal, (made, tries) in self.endgames.items()
        }
        return {"mean score": self.score, "accuracy": self.accuracy} | rates

    def cells(self) -> dict[str, str]:
        """Return the period's column of the table, by the name of each row."""
        cells = {
            "from": time.strftime("%Y-%m-%d", time.localtime(self.began)),
            "games": f"{self.games:,}",
            "mean score": f"{self.score:,.0f}",
            "accuracy": "-" if self.accuracy is None else f"{self.accuracy:.1f}",
        }
        for goal, (made, tries) in self.endgames.items():
            cells[f"made {tile_text(goal)}"] = f"{made / tries:.0%} of {tries:,}" if tries else "-"
        return cells

    def to_dict(self) -> dict[str, Any]:
        """Return the period in plain types."""
        began = datetime.fromtimestamp(self.began, UTC).isoformat(timespec="seconds")
        endgames = [
            {"goal": goal, "made": made, "tries": tries}
            for goal, (made, tries) in self.endgames.items()
        ]
        return self._asdict() | {"began": began, "endgames": endgames}


class Progress(NamedTuple):
    """The games that the player finished without help on one grid at one odds, oldest first."""

    games: list[Entry]
    judge: str | None  # the one judge whose accuracies these are
    accuracies: list[float | None]  # for each game; None if that judge has not reviewed it

    @property
    def grid(self) -> str:
        """The grid, with the odds of new tiles if they are unusual."""
        return describe_grid(self.games[0].rules) + describe_odds(self.games[0].rules)

    def periods(self, most: int) -> list[Period]:
        """Return the games in up to `most` periods of equal length."""
        count = min(most, len(self.games))
        edges = [len(self.games) * part // count for part in range(count + 1)]
        return [self._period(start, end) for start, end in pairwise(edges)]

    def to_dict(self) -> dict[str, Any]:
        """Return what `history --progress --json` has for this grid."""
        rules = self.games[0].rules
        return {
            "grid": describe_grid(rules),
            "big_spawn": rules.big_spawn,
            "judge": self.judge,
            "games": len(self.games),
            "periods": [period.to_dict() for period in self.periods(_FINE_PERIODS)],
        }

    def lines(self) -> list[str]:
        """Return a table with a column for each period, and a finer bar chart beside each row."""
        columns = [period.cells() for period in self.periods(_TABLE_PERIODS)]
        fine = [period.figures() for period in self.periods(_FINE_PERIODS)]
        judged = f"; accuracy by {self.judge}" if self.judge else ""
        lines = [f"{self.grid}: {len(self.games):,} finished without help{judged}"]
        for name in columns[0]:
            cells = "".join(f" {column[name]:>10}" for column in columns)
            bars = _bars(name, [figures.get(name) for figures in fine])
            lines.append(f"{name:<11}{cells}  {bars}".rstrip())
        return lines

    def _period(self, start: int, end: int) -> Period:
        games, rules = self.games[start:end], self.games[0].rules
        largest_ever = max(game.max_tile for game in self.games)
        goal, tries = first_goal(rules.rows, rules.cols, rules.base), len(games)
        endgames: dict[int, tuple[int, int]] = {}
        while not endgames or goal <= largest_ever * rules.base:
            made = sum(game.max_tile >= goal for game in games)
            endgames[goal] = (made, tries)
            goal, tries = goal * rules.base, made  # a game that made one tile tries for the next
        known = [accuracy for accuracy in self.accuracies[start:end] if accuracy is not None]
        score = fmean(as_points(game.score) for game in games)
        return Period(games[0].played, len(games), score, fmean(known) if known else None, endgames)


def _bars(name: str, figures: list[float | None]) -> str:
    """Return a bar for each figure of one row. A rate is full at 1."""
    tops = {"mean score": max(filter(None, figures), default=1), "accuracy": 100}
    scale = (len(_BLOCKS) - 1) / tops.get(name, 1)
    return "".join(" " if figure is None else _BLOCKS[round(figure * scale)] for figure in figures)


def progress(store: Store, entries: list[Entry]) -> list[Progress]:
    """Return the progress on each grid and odds, most played first. `entries` are newest first."""
    groups = defaultdict(list)
    for entry in reversed(entries):
        if entry.over and entry.is_own_work:
            groups[describe_grid(entry.rules), entry.rules.big_spawn].append(entry)
    return [_progress_of(store, games) for games in sorted(groups.values(), key=len, reverse=True)]


def _progress_of(store: Store, games: list[Entry]) -> Progress:
    """Two judges' accuracies cannot be compared, so take those of the one with the most games."""
    by_judge = []
    for game in games:
        notes = read_notes(store, game.path)
        by_judge.append(notes.accuracies if notes and notes.moves == game.moves else {})
    counts = Counter(judge for known in reversed(by_judge) for judge in known if judge)
    judge = max(counts, key=lambda name: counts[name], default=_UNNAMED_JUDGE)
    accuracies = [known.get(judge, known.get(_UNNAMED_JUDGE)) for known in by_judge]
    return Progress(games, judge or None, accuracies)
