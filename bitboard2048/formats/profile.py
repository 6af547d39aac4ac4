"""A player's best scores and theme, as JSON."""

import json
from dataclasses import dataclass, field
from typing import Any

from bitboard2048.core.rules import Rules
from bitboard2048.errors import FormatError, NewerVersionError

VERSION = 1
MAX_BYTES = 1_000_000  # which whoever reads the file enforces


@dataclass
class Profile:
    """What is kept of a player apart from their games. `str` gives the text of the file."""

    best: dict[str, int] = field(default_factory=dict)  # by `best_score_key`
    theme: str = ""

    def __str__(self) -> str:
        return json.dumps({"version": VERSION, "theme": self.theme, "best": self.best}, indent=2)


def best_score_key(rules: Rules) -> str:
    """Return the key of the best score under `rules`. Profiles hold it, so it can never change."""
    key = f"--size {rules.rows}x{rules.cols} --start {rules.start}"
    if rules.base != 2:
        key += f" --base {rules.base}"
    if rules.target != rules.base ** min(11, rules.rows * rules.cols + 1):
        key += f" --target {rules.target}"
    if rules.big_spawn != 0.1:
        key += f" --big-spawn {rules.big_spawn}"
    return key


def versioned_json(content: bytes, newest: int) -> Any:
    """Return the object in a JSON file whose `version` is 1 to `newest`, or None if it has none."""
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"it is not JSON: {error}") from None
    match stored:
        case {"version": int(version)} if version > newest:
            raise NewerVersionError("this file needs a newer bitboard2048")
        case {"version": int(version)} if version >= 1:
            return stored


def parse_profile(content: bytes) -> Profile:
    """Return the profile in the bytes of `profile.json`."""
    match versioned_json(content, VERSION):
        case {"theme": str(theme), "best": dict(best)} if all(
            type(score) is int for score in best.values()
        ):
            return Profile(best, theme)
    raise FormatError("it does not hold a version, a theme and best scores")
