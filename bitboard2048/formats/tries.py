"""One try at a formation's endgame, as the JSON file that practice keeps of it."""

import json
import re
from typing import Any, NamedTuple

from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.errors import FormatError
from bitboard2048.formats.notes import Mistake
from bitboard2048.formats.profile import versioned_json

VERSION = 1
MAX_BYTES = 1_000_000  # which whoever reads the file enforces

MADE, LOST, GIVEN_UP, HELPED, OPEN = RESULTS = ("made", "lost", "given up", "helped", "open")

_LETTERS = "".join(name[0] for name in MOVE_NAMES)
_LAST_TIME = 2**35  # seconds; any platform can write an earlier time as a date


class KeptTry(NamedTuple):
    """What is kept of a try. `str` gives the text of the file.

    The `seed` gives the new tiles, so the `moves` are enough to play it again from its `board`.
    """

    when: float
    endgame: str  # such as "L3 to 512"
    formation: str
    goal: int
    big_spawn: float
    seed: int
    board: str
    moves: tuple[Move, ...]
    result: str  # one of `RESULTS`
    chance: float  # at the start, with perfect play
    cost: float  # the chance that its moves gave away
    mistakes: tuple[Mistake, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the try in plain types, with a letter for each move."""
        moves = "".join(_LETTERS[move] for move in self.moves)
        mistakes = [{"number": m.number, "board": m.board, "cost": m.cost} for m in self.mistakes]
        return self._asdict() | {"moves": moves, "mistakes": mistakes}

    def __str__(self) -> str:
        return json.dumps({"version": VERSION, **self.to_dict()}, indent=1)


def parse_try(content: bytes) -> KeptTry:
    """Return the try in a file."""
    match stored := versioned_json(content, VERSION):
        case {
            "when": float(when),
            "endgame": str(),
            "formation": str(formation),
            "goal": int(goal),
            "big_spawn": float(big_spawn),
            "seed": int(),
            "board": str(),
            "moves": str(letters),
            "result": str(result),
            "chance": float(chance),
            "cost": float(cost),
            "mistakes": list(mistakes),
        }:
            pass
        case _:
            raise FormatError("it does not hold a whole try")
    if result not in RESULTS or not re.fullmatch(f"[{_LETTERS}]*", letters):
        raise FormatError("it has an unknown result or move")
    is_in_range = 0 <= big_spawn <= 1 and 0 <= chance <= 1 and 0 <= cost <= len(letters)
    if not (is_in_range and 0 <= when < _LAST_TIME):
        raise FormatError("a number in it is out of range")
    return KeptTry._make(stored[name] for name in KeptTry._fields)._replace(
        moves=tuple(Move(_LETTERS.index(letter)) for letter in letters),
        mistakes=tuple(_parse_mistake(mistake, formation, goal) for mistake in mistakes),
    )


def _parse_mistake(stored: Any, formation: str, goal: int) -> Mistake:
    match stored:
        case {"number": int(number), "board": str(board), "cost": float(cost)} if 0 <= cost <= 1:
            return Mistake(number, board, cost, formation, goal)
    raise FormatError("a mistake in it is not whole")
