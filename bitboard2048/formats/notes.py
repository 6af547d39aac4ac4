"""What the coach keeps, as JSON: the notes of a review, and how its mistakes were practised."""

import json
import math
from typing import Any, NamedTuple

from bitboard2048.errors import FormatError
from bitboard2048.formats.profile import versioned_json

VERSION = 1
MAX_BYTES = 32_000_000


class Mistake(NamedTuple):
    number: int
    board: str  # before the move, on one line
    cost: float
    formation: str = ""  # if its table was the judge
    goal: int = 0  # if the judge's values were the chance of it


class Notes(NamedTuple):
    moves: int  # a game that has gone on since has more
    accuracy: float
    mistakes: tuple[Mistake, ...]

    def __str__(self) -> str:
        mistakes = [mistake._asdict() for mistake in self.mistakes]
        return json.dumps({"version": VERSION} | self._asdict() | {"mistakes": mistakes}, indent=1)


class Streak(NamedTuple):
    run: int  # how often in a row it was passed, or under 0, missed
    when: float


def parse_notes(content: bytes) -> Notes:
    match versioned_json(content, VERSION):
        case {"moves": int(moves), "accuracy": float(accuracy), "mistakes": list(mistakes)} if (
            0 <= accuracy <= 100
        ):
            return Notes(moves, accuracy, tuple(map(_mistake, mistakes)))
    raise FormatError("it does not hold moves, an accuracy and mistakes")


def _mistake(stored: Any) -> Mistake:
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
    return json.dumps({"version": VERSION, "streaks": streaks})


def parse_streaks(content: bytes) -> dict[str, Streak]:
    match versioned_json(content, VERSION):
        case {"streaks": dict(streaks)}:
            return {key: _streak(value) for key, value in streaks.items()}
    raise FormatError("it does not hold streaks")


def _streak(stored: Any) -> Streak:
    match stored:
        case [int(run), float(when)]:
            return Streak(run, when)
    raise FormatError("a streak in it is not whole")
