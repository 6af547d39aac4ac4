"""A player's best scores and theme, as JSON."""

import json
from dataclasses import dataclass, field
from typing import Any

from bitboard2048.core.rules import Rules
from bitboard2048.errors import FormatError, NewerVersionError

VERSION = 1
MAX_BYTES = 1_000_000


@dataclass
class Profile:
    best: dict[str, int] = field(default_factory=dict)  # by `best_score_key`
    theme: str = ""

    def __str__(self) -> str:
        return json.dumps({"version": VERSION, "theme": self.theme, "best": self.best}, indent=2)


def best_score_key(rules: Rules) -> str:
    """The text under which a best score is stored. Profiles hold it, so it can never change."""
    key = f"--size {rules.rows}x{rules.cols} --start {rules.start}"
    if rules.base != 2:
        key += f" --base {rules.base}"
    if rules.target != rules.base ** min(11, rules.rows * rules.cols + 1):
        key += f" --target {rules.target}"
    if rules.big_spawn != 0.1:
        key += f" --big-spawn {rules.big_spawn}"
    return key


def versioned_json(content: bytes, version: int) -> Any:
    """The object in a file of the state folder. None if it has no version, or an unknown one."""
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"it is not JSON: {error}") from None
    match stored:
        case {"version": int(found)} if found > version:
            raise NewerVersionError("this file needs a newer bitboard2048")
        case {"version": int(found)} if found == version:
            return stored


def parse_profile(content: bytes) -> Profile:
    match versioned_json(content, VERSION):
        case {"theme": str(theme), "best": dict(best)} if all(
            type(score) is int for score in best.values()
        ):
            return Profile(best, theme)
    raise FormatError("it does not hold a version, a theme and best scores")
