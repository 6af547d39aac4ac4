"""The coach's two JSON files: the notes of a game's review, and the results of practice."""

import json
import math
from typing import Any, NamedTuple

from bitboard2048.errors import FormatError
from bitboard2048.formats.profile import versioned_json

NOTES_VERSION = 2
STREAKS_VERSION = 1
MAX_BYTES = 32_000_000  # which whoever reads the files enforces


class Mistake(NamedTuple):
    """A move that a review marked, kept so that it can be practised."""

    number: int
    board: str  # before the move, on one line
    cost: float
    formation: str = ""  # if its table was the judge
    goal: int = 0  # if the judge's values were the chance of making this tile


class Notes(NamedTuple):
    """What is kept of a game's reviews. `str` gives the text of the file."""

    moves: int  # a game that has gone on since has more
    accuracies: dict[str, float]  # by the judge's name, which is "" if it was not recorded
    mistakes: tuple[Mistake, ...]

    def __str__(self) -> str:
        mistakes = [mistake._asdict() for mistake in self.mistakes]
        stored = {"version": NOTES_VERSION, **self._asdict(), "mistakes": mistakes}
        return json.dumps(stored, indent=1)


class Streak(NamedTuple):
    """How the practice of one position has gone."""

    run: int  # how many times in a row it was passed; negative if it was missed
    when: float


def parse_notes(content: bytes) -> Notes:
    """Return the notes in a file of any version so far."""
    match versioned_json(content, NOTES_VERSION):
        case {"moves": int(moves), "accuracies": dict(accuracies), "mistakes": list(stored)}:
            mistakes = tuple(map(_parse_mistake, stored))
        case {"version": 1, "moves": int(moves), "accuracy": accuracy, "mistakes": list(stored)}:
            mistakes = tuple(map(_parse_mistake, stored))
            # The accuracy of a table or a goal is no measure of the whole game.
            is_special = any(mistake.formation or mistake.goal for mistake in mistakes)
            accuracies = {} if is_special else {"": accuracy}
        case _:
            raise FormatError("it does not hold moves, accuracies and mistakes")
    if not all(isinstance(value, float) and 0 <= value <= 100 for value in accuracies.values()):
        raise FormatError("an accuracy in it is not from 0 to 100")
    return Notes(moves, accuracies, mistakes)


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
