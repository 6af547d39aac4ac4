"""What a search found."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from bitboard2048.core.moves import Move


@dataclass(frozen=True)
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
