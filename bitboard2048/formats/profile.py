"""A player's best scores and theme, as JSON."""

import json
from dataclasses import dataclass, field

from bitboard2048.errors import FormatError, NewerVersionError

VERSION = 1
MAX_BYTES = 1_000_000


@dataclass
class Profile:
    best: dict[str, int] = field(default_factory=dict)  # by the options that give the rules
    theme: str = ""

    def __str__(self) -> str:
        return json.dumps({"version": VERSION, "theme": self.theme, "best": self.best}, indent=2)


def parse_profile(content: bytes) -> Profile:
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"it is not JSON: {error}") from None
    match stored:
        case {"version": int(version)} if version > VERSION:
            raise NewerVersionError("this profile needs a newer bitboard2048")
        case {"version": 1, "theme": str(theme), "best": dict(best)} if all(
            type(score) is int for score in best.values()
        ):
            return Profile(best, theme)
    raise FormatError("it does not hold a version, a theme and best scores")
