"""The settings of a game."""

import re
import warnings
from dataclasses import dataclass

from bitboard2048._util.checks import as_choice, as_float, as_int, short_repr
from bitboard2048._util.lazy import top_level
from bitboard2048.core.tiles import MAX_SIDE, MAX_TILE, as_base, exponent_of, floor_exponent
from bitboard2048.errors import InvalidValueError, UnreachableTargetWarning
from bitboard2048.rng import BIG_SPAWN

STARTS = ("small", "random")
PACKED_SHAPE = (4, 4, 2)  # the rows, columns and base that the bitboard holds


@top_level
@dataclass(frozen=True, init=False)
class Rules:
    """The grid, the base, the winning tile and the odds of new tiles.

    `target` defaults to `base**11`, or to the largest tile the grid can hold if that is smaller.
    `big_spawn` is the chance that a new tile is `base**2` rather than `base`. With `start="small"`
    both starting tiles are `base`; with `"random"` they are drawn like any other.

    >>> Rules(rows=2, cols=2).target
    32
    """

    rows: int
    cols: int
    base: int
    target: int
    big_spawn: float
    start: str

    def __init__(
        self,
        rows: int = 4,
        cols: int = 4,
        base: int = 2,
        target: int | None = None,
        big_spawn: float = BIG_SPAWN,
        start: str = "small",
    ) -> None:
        vars(self).update(  # as the class is frozen
            rows=as_int(rows, "rows", 1, MAX_SIDE),
            cols=as_int(cols, "cols", 1, MAX_SIDE),
            base=as_base(base),
            big_spawn=as_float(big_spawn, "big_spawn"),
            start=as_choice(start, "start", STARTS),
        )
        if self.rows * self.cols < 2:
            raise InvalidValueError("a game needs at least two cells, and 1x1 has one")
        vars(self)["target"] = default_target(self) if target is None else _as_target(self, target)


def default_target(rules: Rules) -> int:
    """Return `base**11`, or the largest tile that the grid can hold if that is smaller."""
    target: int = rules.base ** min(11, rules.rows * rules.cols + 1)
    return target


def _as_target(rules: Rules, chosen: int) -> int:
    """Return a user's target, which must be a tile that only a merge can make."""
    base, target = rules.base, as_int(chosen, "target", 1)
    if target > MAX_TILE:
        raise InvalidValueError(f"target is too large: it is {short_repr(target)}")
    largest_start = base**2 if rules.start == "random" and rules.big_spawn else base
    exponent = exponent_of(target, base)
    if exponent is None and target > base:
        below = base ** floor_exponent(target, base)
        raise InvalidValueError(
            f"target {short_repr(target)} is no power of {base}: "
            f"the nearest are {short_repr(below)} and {short_repr(below * base)}"
        )
    if exponent is None or target <= largest_start:
        raise InvalidValueError(
            f"target {target} could be met by a starting tile: "
            f"choose {largest_start * base} or more"
        )
    reach = rules.rows * rules.cols + (rules.big_spawn > 0)
    if exponent > reach and target != default_target(rules):
        warnings.warn(
            f"target {short_repr(target)} is out of reach: the largest tile on "
            f"{rules.rows}x{rules.cols} is {short_repr(base**reach)}",
            UnreachableTargetWarning,
            stacklevel=3,
        )
    return target


def shape_of(rules: Rules) -> tuple[int, int, int]:
    """Return the rows, columns and base: all that a board takes from its rules."""
    return rules.rows, rules.cols, rules.base


def parse_size(text: str) -> tuple[int, int]:
    """Return the rows and columns in `4` or `3x5`."""
    sides = [side.strip() for side in re.split("[xX\N{MULTIPLICATION SIGN}]", text)]
    if len(sides) > 2 or not all(side.isdecimal() and len(side) < 10 for side in sides):
        raise InvalidValueError(
            f"size must look like 4 or 3x5 (rows x columns), not {short_repr(text)}"
        )
    rows, cols = (as_int(int(n), "a side of the grid", 1, MAX_SIDE) for n in (sides[0], sides[-1]))
    return rows, cols
