"""A player's habits over many games: whether they are fading, and the positions that drill them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from bitboard2048._util.checks import short_repr
from bitboard2048.core.habits import KINDS, MOST_HABITS, Habit, describe_figures, habits_among
from bitboard2048.errors import InvalidValueError
from bitboard2048.formats.notes import Lapses, Notes
from bitboard2048.session.history import Entry
from bitboard2048.session.mistakes import (
    PastMistake,
    in_practice_order,
    lapses_in,
    read_notes,
    with_boards,
)
from bitboard2048.session.store import Store

if TYPE_CHECKING:
    from bitboard2048.review.grading import GradedGame

WORST = "worst"  # stands for the name of the costliest habit

_CLEAR_CHANGE = 2  # in standard errors
_TRENDS = {"fading": "It is fading", "growing": "It is growing", "steady": "No change is clear"}


class HabitHistory(NamedTuple):
    """A habit over several games, oldest first.

    The `moves` of `total` run on from game to game, and its `cost` is the mean of a game.
    `rates` are the shares of occasions with a lapse, in the earlier and the later half of the
    games. `trend` is a key of `_TRENDS`. Both are None until each half has an occasion.
    """

    total: Habit
    games: list[tuple[str, Lapses]]  # by id
    rates: tuple[float, float] | None
    trend: str | None

    @property
    def name(self) -> str:
        """The habit's name."""
        return self.total.name

    def to_dict(self) -> dict[str, Any]:
        """Return the habit as `history --progress --json` lists it."""
        games = [
            {
                "id": game_id,
                "moves": list(game.moves),
                "occasions": game.occasions,
                "cost": game.cost,
            }
            for game_id, game in self.games
        ]
        figures = self.total.to_dict() | {"trend": self.trend, "games": games}
        del figures["example"]  # a number alone names no move among several games
        return figures

    def lines(self) -> list[str]:
        """Return the habit, its figures, its trend and the command that drills it."""
        lines = [describe_figures(self.total, len(self.games))]
        if self.trend and self.rates:
            halves = "{:.0%} of the time in your earlier games, {:.0%} since".format(*self.rates)
            lines.append(f"{_TRENDS[self.trend]}: {halves}.")
        lines.append(f"To drill it: bitboard2048 practice --habit {self.name}")
        return [f"{self.name}: {self.total.text}", *(f"  {line}" for line in lines)]


def habit_histories(games: Iterable[tuple[Entry, Notes | None]]) -> list[HabitHistory]:
    """Return up to three habits of some games, which come oldest first. The costliest leads.

    A habit of only the earlier or the later half counts too, so that one which is gone still shows.
    """
    reviewed = [(game.id, notes) for game, notes in games if notes and notes.habits]
    every = [notes for _, notes in reviewed]
    earlier, later = every[: len(every) // 2], every[len(every) // 2 :]
    names = {habit.name for part in (every, earlier, later) for habit in _habits_of(part)}
    histories = [
        HabitHistory(
            _total(every, name),
            [(game_id, lapses) for game_id, notes in reviewed for lapses in _named([notes], name)],
            *_trend(_named(earlier, name), _named(later, name)),
        )
        for name in KINDS
        if name in names
    ]
    return sorted(histories, key=lambda history: -history.total.cost)[:MOST_HABITS]


def lapse_counts(games: Sequence[Notes], name: str) -> tuple[int, int]:
    """Return how many lapses of one flaw some games have, and how many occasions."""
    total = _total(games, name)
    return len(total.moves), total.occasions


def _named(games: Sequence[Notes], name: str) -> list[Lapses]:
    return [lapses for notes in games for lapses in notes.habits if lapses.name == name]


def _total(games: Sequence[Notes], name: str) -> Habit:
    parts = _named(games, name)
    moves = tuple(number for part in parts for number in part.moves)
    cost = fmean(part.cost for part in parts) if parts else 0.0
    return Habit(name, KINDS[name].text, moves, sum(part.occasions for part in parts), cost)


def _habits_of(games: Sequence[Notes]) -> tuple[Habit, ...]:
    return habits_among([_total(games, name) for name in KINDS], sum(game.moves for game in games))


def _trend(
    earlier: list[Lapses], later: list[Lapses]
) -> tuple[tuple[float, float] | None, str | None]:
    if not all(any(game.occasions for game in half) for half in (earlier, later)):
        return None, None
    (before, variance_before), (after, variance_after) = _rate(earlier), _rate(later)
    if abs(after - before) <= _CLEAR_CHANGE * math.sqrt(variance_before + variance_after):
        return (before, after), "steady"
    return (before, after), "fading" if after < before else "growing"


def _rate(games: list[Lapses]) -> tuple[float, float]:
    """Return the share of occasions with a lapse, and its variance.

    Lapses come in runs, so the variance is that between games, unless a coin's would be larger.
    """
    lapses, occasions = sum(len(g.moves) for g in games), sum(g.occasions for g in games)
    rate, smoothed = lapses / occasions, (lapses + 1) / (occasions + 2)
    squares = sum((len(game.moves) - rate * game.occasions) ** 2 for game in games)
    between_games = squares * len(games) / max(len(games) - 1, 1) / occasions**2
    return rate, max(between_games, smoothed * (1 - smoothed) / occasions)


def check_habit(name: str) -> None:
    """Refuse a name that is neither a habit's nor `WORST`."""
    if name not in (WORST, *KINDS):
        names = ", ".join(KINDS)
        raise InvalidValueError(f"no habit is called {short_repr(name)}: give {WORST}, or {names}")


def lapses_to_practise(store: Store, name: str, game: GradedGame | None) -> list[PastMistake]:
    """Return the positions at which a habit showed, in one `game` or else in all that are kept.

    `WORST` is the costliest habit in the player's own games, or if none is reviewed, in the others.
    """
    if game:
        notes = Notes(game.review.moves, {}, (), lapses_in(game))
        sources = [("the game", True, game.record.rules, notes)]
    else:
        sources = [
            (f"game {entry.id}", entry.mine, entry.rules, kept)
            for entry in store.entries()
            if (kept := read_notes(store, entry.path)) and kept.habits
        ]
    if not sources:
        raise InvalidValueError("no habit is known yet: `review` a game first")
    where = "that game" if game else "your reviewed games"
    if name == WORST:
        own = [notes for _, mine, _, notes in sources if mine]
        if not (habits := _habits_of(own or [notes for *_, notes in sources])):
            raise InvalidValueError(f"no habit shows in {where}: try --mistakes")
        name = habits[0].name
    past = [
        mistake._replace(habit=name)
        for game_name, mine, rules, notes in sources
        for lapses in _named([notes], name)
        for mistake in with_boards(lapses.examples, game_name, mine, rules)
    ]
    if not past:
        raise InvalidValueError(f"no move in {where} {KINDS[name].lapse} without need")
    return in_practice_order(store, past)
