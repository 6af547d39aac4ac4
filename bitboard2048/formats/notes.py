"""The coach's two JSON files: the notes of a game's review, and the results of practice."""

import json
import math
from typing import Any, NamedTuple

from bitboard2048.core.habits import KINDS
from bitboard2048.errors import FormatError
from bitboard2048.formats.profile import versioned_json

NOTES_VERSION = 3
STREAKS_VERSION = 1
MAX_BYTES = 32_000_000  # which whoever reads the files enforces
# Before version 3, accuracy had another formula. Reading adds this to the name of its judge.
EARLIER_SCALE = ", on the earlier scale"

_MOST_OCCASIONS = 2**53


class Mistake(NamedTuple):
    """A move that a review marked, kept so that it can be practised."""

    number: int
    board: str  # before the move, on one line
    cost: float
    formation: str = ""  # if its table was the judge
    goal: int = 0  # if the judge's values were the chance of making this tile


class Lapses(NamedTuple):
    """The `moves` of a game that had the flaw `name`, with the costliest as `examples`."""

    name: str
    moves: tuple[int, ...]
    occasions: int
    cost: float
    examples: tuple[Mistake, ...]


class Notes(NamedTuple):
    """What is kept of a game's reviews. `str` gives the text of the file."""

    moves: int  # a game that has gone on since has more
    accuracies: dict[str, float]  # by the judge's name
    mistakes: tuple[Mistake, ...]
    habits: tuple[Lapses, ...] = ()  # for every flaw, be it a habit in this game or not

    def __str__(self) -> str:
        mistakes = [mistake._asdict() for mistake in self.mistakes]
        habits = [
            lapses._asdict() | {"examples": [example._asdict() for example in lapses.examples]}
            for lapses in self.habits
        ]
        stored = self._asdict() | {"mistakes": mistakes, "habits": habits}
        return json.dumps({"version": NOTES_VERSION, **stored}, indent=1)


class Streak(NamedTuple):
    """How the practice of one position has gone."""

    run: int  # how many times in a row it was passed; negative if it was missed
    when: float


def parse_notes(content: bytes) -> Notes:
    """Return the notes in a file of any version so far."""
    habits: tuple[Lapses, ...] = ()
    match versioned_json(content, NOTES_VERSION):
        case {
            "moves": int(moves),
            "accuracies": dict(accuracies),
            "mistakes": list(stored),
            "habits": list(stored_habits),
        }:
            mistakes = tuple(map(_parse_mistake, stored))
            habits = tuple(map(_parse_lapses, stored_habits))
        case {"version": 2, "moves": int(moves), "accuracies": dict(old), "mistakes": list(stored)}:
            mistakes = tuple(map(_parse_mistake, stored))
            accuracies = {_on_earlier_scale(judge): accuracy for judge, accuracy in old.items()}
        case {"version": 1, "moves": int(moves), "accuracy": accuracy, "mistakes": list(stored)}:
            mistakes = tuple(map(_parse_mistake, stored))
            # The accuracy of a table or a goal is no measure of the whole game.
            is_special = any(mistake.formation or mistake.goal for mistake in mistakes)
            accuracies = {} if is_special else {_on_earlier_scale(""): accuracy}
        case _:
            raise FormatError("it does not hold moves, accuracies, mistakes and habits")
    if not all(isinstance(value, float) and 0 <= value <= 100 for value in accuracies.values()):
        raise FormatError("an accuracy in it is not from 0 to 100")
    return Notes(moves, accuracies, mistakes, habits)


def _on_earlier_scale(judge: str) -> str:
    return (judge or "an unnamed judge") + EARLIER_SCALE


def _parse_lapses(stored: Any) -> Lapses:
    match stored:
        case {
            "name": str(name),
            "moves": list(moves),
            "occasions": int(occasions),
            "cost": float(cost),
            "examples": list(examples),
        } if name in KINDS and 0 <= cost <= len(moves) <= occasions <= _MOST_OCCASIONS:
            if all(isinstance(number, int) for number in moves):
                parsed = tuple(map(_parse_mistake, examples))
                return Lapses(name, tuple(moves), occasions, cost, parsed)
    raise FormatError("a habit in it is not whole")


def _parse_mistake(stored: Any) -> Mistake:
    match stored:
        case {
            "number": int(number),
            "board": str(board),
            "cost": float(cost),
            "formation": str(formation),
            "goal": int(goal),
        } if math.isfinite(cost):
            return Mistake(number, board, cost, formation, goal)
    raise FormatError("a mistake in it is not whole")


def streaks_text(streaks: dict[str, Streak]) -> str:
    """Return the text of `practice.json`."""
    return json.dumps({"version": STREAKS_VERSION, "streaks": streaks})


def parse_streaks(content: bytes) -> dict[str, Streak]:
    """Return the streaks in `practice.json`, by the key of each position."""
    match versioned_json(content, STREAKS_VERSION):
        case {"streaks": dict(streaks)}:
            return {key: _parse_streak(value) for key, value in streaks.items()}
    raise FormatError("it does not hold streaks")


def _parse_streak(stored: Any) -> Streak:
    match stored:
        case [int(run), float(when)]:
            return Streak(run, when)
    raise FormatError("a streak in it is not whole")
