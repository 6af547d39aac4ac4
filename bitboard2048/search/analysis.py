"""What a search found."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from bitboard2048._util import notebook
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.texts import odds, tile_text
from bitboard2048.search.units import Unit

_NO_RISK = 0.000005  # any less is printed as 0


@dataclass(frozen=True, repr=False)
class Analysis:
    """The value of each legal move in a position; higher is better.

    `unit` is `"points"`, `"survival"`, `"chance"`, or None for a bare heuristic. `depth` counts the
    player's own moves along the longest line searched, and `nodes` the afterstates looked at.
    `chance` is that of making the tile `goal` with the agent's play. Both are None where unknown.
    """

    values: Mapping[Move, float]
    unit: str | None
    depth: int
    nodes: int
    seconds: float
    goal: int | None = None
    chance: float | None = None

    def __post_init__(self) -> None:
        vars(self)["values"] = MappingProxyType(dict(self.values))

    @property
    def best(self) -> Move | None:
        """The move with the highest value; of equals, the first. None if no move is legal."""
        return max(self.values, key=self.values.__getitem__, default=None)

    def __repr__(self) -> str:
        unit = Unit.of(self.unit)
        moves = [f"{MOVE_NAMES[move]} {unit.precise(self.values[move])}" for move in ranked(self)]
        return f"<Analysis at depth {self.depth}: {', '.join(moves) or 'no move'}>"

    def _repr_html_(self) -> str:
        unit, losses = Unit.of(self.unit), behind(self)
        rows = [[MOVE_NAMES[m], *unit.columns(self.values[m], losses[m])] for m in ranked(self)]
        table = notebook.table([["move", *(unit.headings or ["value"])], *rows])
        return notebook.text(outlook(self)) + table + notebook.text(unit.meaning(self.depth))

    def __hash__(self) -> int:
        return hash((frozenset(self.values.items()), self.unit, self.depth, self.nodes))

    def __reduce__(self) -> tuple[Any, ...]:
        rest = self.unit, self.depth, self.nodes, self.seconds, self.goal, self.chance
        return Analysis, (dict(self.values), *rest)


def behind(found: Analysis) -> dict[Move, float | None]:
    """How much less each move is worth than the best, for which it is None."""
    best = found.best
    top = found.values[best] if best is not None else 0
    return {move: None if move == best else top - value for move, value in found.values.items()}


def ranked(found: Analysis) -> list[Move]:
    return sorted(found.values, key=lambda move: -found.values[move])


def outlook(found: Analysis | None) -> str:
    """What a player wants to know first, if the values themselves do not tell it."""
    if found is None or not found.values or not Unit.of(found.unit).is_risk:
        return ""
    safe = "Every move is safe." * (1 - min(found.values.values()) < _NO_RISK)
    if found.goal is None or found.chance is None:
        return safe
    return f"Chance of making {tile_text(found.goal)}: {odds(found.chance)}. {safe}".strip()
