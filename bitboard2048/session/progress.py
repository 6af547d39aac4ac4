"""How a player's results change over time."""

import time
from collections import defaultdict
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

from bitboard2048.core.board import first_goal
from bitboard2048.core.texts import describe_grid, tile_text
from bitboard2048.core.tiles import as_points
from bitboard2048.session.history import Entry
from bitboard2048.session.lessons import notes_of
from bitboard2048.session.store import Store

_BLOCKS = "▁▂▃▄▅▆▇█"
_COLUMNS, _BARS = 4, 20


class Period(NamedTuple):
    """Some games in a row. `endgames` has, for each goal, how many made it and how many tried."""

    began: float
    games: int
    score: float
    accuracy: float | None
    endgames: dict[int, tuple[int, int]]

    def figures(self) -> dict[str, float | None]:
        rates = {
            f"made {tile_text(goal)}": made / tries if tries else None
            for goal, (made, tries) in self.endgames.items()
        }
        return {"mean score": self.score, "accuracy": self.accuracy} | rates


class Progress(NamedTuple):
    """The games on one grid that were finished without help, oldest first."""

    grid: str
    games: list[Entry]
    accuracies: list[float | None]  # of those that were reviewed

    def periods(self, most: int) -> list[Period]:
        count = min(most, len(self.games))
        edges = [len(self.games) * part // count for part in range(count + 1)]
        return [self._period(slice(*pair)) for pair in pairwise(edges)]

    def _period(self, some: slice) -> Period:
        games, known = (
            self.games[some],
            [each for each in self.accuracies[some] if each is not None],
        )
        rules, best = games[0].rules, max(game.max_tile for game in self.games)
        goal, tries = first_goal(rules.rows, rules.cols, rules.base), len(games)
        endgames: dict[int, tuple[int, int]] = {}
        while not endgames or goal <= best * rules.base:
            made = sum(game.max_tile >= goal for game in games)
            endgames[goal], goal, tries = (made, tries), goal * rules.base, made
        score = fmean(as_points(game.score) for game in games)
        return Period(games[0].played, len(games), score, fmean(known) if known else None, endgames)

    def to_dict(self) -> dict[str, Any]:
        periods = [
            period._asdict()
            | {
                "began": time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(period.began)),
                "endgames": [
                    {"goal": goal, "made": made, "tries": tries}
                    for goal, (made, tries) in period.endgames.items()
                ],
            }
            for period in self.periods(_BARS)
        ]
        return {"grid": self.grid, "games": len(self.games), "periods": periods}

    def lines(self) -> list[str]:
        """A table by period, with each row drawn more finely beside it."""
        periods, finer = self.periods(_COLUMNS), [each.figures() for each in self.periods(_BARS)]
        rows = {
            "from": [time.strftime("%Y-%m-%d", time.localtime(each.began)) for each in periods],
            "games": [f"{each.games:,}" for each in periods],
            "mean score": [f"{each.score:,.0f}" for each in periods],
            "accuracy": [
                "-" if each.accuracy is None else f"{each.accuracy:.1f}" for each in periods
            ],
        }
        for goal in periods[0].endgames:
            counts = (each.endgames[goal] for each in periods)
            rows[f"made {tile_text(goal)}"] = [
                f"{made / tries:.0%} of {tries:,}" if tries else "-" for made, tries in counts
            ]
        lines = [f"{self.grid}: {len(self.games):,} finished without help"]
        for name, cells in rows.items():
            bars = _bars(name, [each.get(name) for each in finer])
            lines.append(f"{name:<11}{''.join(f' {cell:>10}' for cell in cells)}  {bars}".rstrip())
        return lines


def _bars(name: str, figures: list[float | None]) -> str:
    top = {"mean score": max(filter(None, figures), default=1), "accuracy": 100}.get(name, 1)
    return "".join(" " if each is None else _BLOCKS[round(7 * each / top)] for each in figures)


def progress(store: Store, entries: list[Entry]) -> list[Progress]:
    """For each grid, most played first. `entries` are newest first."""
    grids: dict[str, list[Entry]] = defaultdict(list)
    for entry in reversed(entries):
        if entry.over and not entry.assisted:
            grids[describe_grid(entry.rules)].append(entry)
    return [
        Progress(grid, games, [_accuracy(store, game) for game in games])
        for grid, games in sorted(grids.items(), key=lambda each: -len(each[1]))
    ]


def _accuracy(store: Store, game: Entry) -> float | None:
    notes = notes_of(store, game)
    return notes.accuracy if notes and notes.moves == game.moves else None
