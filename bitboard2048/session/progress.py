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
from bitboard2048.formats.notes import EARLIER_SCALE, Notes
from bitboard2048.session.habits import HabitHistory, habit_histories, lapse_counts
from bitboard2048.session.history import Entry, describe_odds
from bitboard2048.session.mistakes import read_notes
from bitboard2048.session.store import Store

_BLOCKS = "▁▂▃▄▅▆▇█"
_TABLE_PERIODS = 4
_FINE_PERIODS = 20


class Period(NamedTuple):
    """Some games in a row.

    `endgames` has, for each goal, how many made it and how many tried. `habits` has, for each
    name, the lapses and the occasions.
    """

    began: float
    games: int
    score: float
    accuracy: float | None
    endgames: dict[int, tuple[int, int]]
    habits: dict[str, tuple[int, int]]

    def figures(self) -> dict[str, float | None]:
        """Return the mean score, the accuracy, and the rate of each goal and habit, by name."""
        rates = {name: part / whole if whole else None for name, (part, whole) in self._counts()}
        return {"mean score": self.score, "accuracy": self.accuracy} | rates

    def cells(self) -> dict[str, str]:
        """Return the period's column of the table, by the name of each row."""
        cells = {
            "from": time.strftime("%Y-%m-%d", time.localtime(self.began)),
            "games": f"{self.games:,}",
            "mean score": f"{self.score:,.0f}",
            "accuracy": "-" if self.accuracy is None else f"{self.accuracy:.1f}",
        }
        for name, (part, whole) in self._counts():
            cells[name] = f"{part / whole:.0%} of {whole:,}" if whole else "-"
        return cells

    def to_dict(self) -> dict[str, Any]:
        """Return the period in plain types."""
        began = datetime.fromtimestamp(self.began, UTC).isoformat(timespec="seconds")
        endgames = [
            {"goal": goal, "made": made, "tries": tries}
            for goal, (made, tries) in self.endgames.items()
        ]
        habits = [
            {"name": name, "lapses": lapses, "occasions": occasions}
            for name, (lapses, occasions) in self.habits.items()
        ]
        return self._asdict() | {"began": began, "endgames": endgames, "habits": habits}

    def _counts(self) -> list[tuple[str, tuple[int, int]]]:
        goals = [(f"made {tile_text(goal)}", counts) for goal, counts in self.endgames.items()]
        return [*goals, *self.habits.items()]


class Progress(NamedTuple):
    """The games that the player finished without help on one grid at one odds, oldest first."""

    games: list[Entry]
    judge: str | None  # the one judge whose accuracies these are
    accuracies: list[float | None]  # for each game; None if that judge has not reviewed it
    notes: list[Notes | None]  # for each game; None if it has not been reviewed
    habits: list[HabitHistory]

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
            "habits": [habit.to_dict() for habit in self.habits],
        }

    def lines(self) -> list[str]:
        """Return a table with a column for each period, and a finer bar chart beside each row."""
        columns = [period.cells() for period in self.periods(_TABLE_PERIODS)]
        fine = [period.figures() for period in self.periods(_FINE_PERIODS)]
        judged = f"; accuracy by {self.judge}" if self.judge else ""
        lines = [f"{self.grid}: {len(self.games):,} finished without help{judged}"]
        width = max(len(cell) for column in columns for cell in column.values())
        for name in columns[0]:
            cells = "".join(f" {column[name]:>{width}}" for column in columns)
            bars = _bars(name, [figures.get(name) for figures in fine])
            lines.append(f"{name:<11}{cells}  {bars}".rstrip())
        for habit in self.habits:
            lines += ["", *habit.lines()]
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
        notes = [game_notes for game_notes in self.notes[start:end] if game_notes]
        habits = {habit.name: lapse_counts(notes, habit.name) for habit in self.habits}
        accuracy = fmean(known) if known else None
        return Period(games[0].played, len(games), score, accuracy, endgames, habits)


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


def overall_habits(groups: list[Progress]) -> list[HabitHistory]:
    """Return the habits over the games of every grid together."""
    games = [pair for group in groups for pair in zip(group.games, group.notes, strict=True)]
    return habit_histories(sorted(games, key=lambda pair: pair[0].played))


def _progress_of(store: Store, games: list[Entry]) -> Progress:
    notes = [read_notes(store, game.path) for game in games]
    notes = [
        n if n and n.moves == game.moves else None for n, game in zip(notes, games, strict=True)
    ]
    by_judge = [game_notes.accuracies if game_notes else {} for game_notes in notes]
    # Two judges' accuracies cannot be compared, so take those of the one with the most games.
    counts = Counter(judge for known in reversed(by_judge) for judge in known)
    judge = max(counts, key=lambda j: (not j.endswith(EARLIER_SCALE), counts[j]), default="")
    accuracies = [known.get(judge) for known in by_judge]
    habits = habit_histories(zip(games, notes, strict=True))
    return Progress(games, judge or None, accuracies, notes, habits)
