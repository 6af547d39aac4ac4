"""The result of analysing one position, and the sentences that go with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from math import isnan
from types import MappingProxyType
from typing import Any

from bitboard2048._util import notebook
from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.texts import chance_text, tile_text
from bitboard2048.search.units import Unit

_NO_RISK = 0.000005  # any less is printed as 0


@dataclass(frozen=True, repr=False)
class Analysis:
    """The value of each legal move in a position; higher is better.

    `unit` is `"points"`, `"survival"`, `"chance"`, or None for a user's evaluation. `depth` counts
    the player's own moves along the longest line searched, and `nodes` the afterstates looked at.
    A depth of 0 means that the values are exact. Only then are points an expected score.

    `chance` is that of making the tile `goal` with the agent's play, and `at_least` is a chance
    that its play was measured to reach. Each is None where it is unknown. `other_odds` is True if
    the agent's evaluation was fitted to other odds of new tiles than the game has.

    `plan` has the positions in which the large tiles are likeliest to start merging, each with the
    share of games in which they lie so. `note` tells a reader of any limit on how far it looked.
    """

    values: Mapping[Move, float]
    unit: str | None
    depth: int
    nodes: int
    seconds: float
    goal: int | None = None
    chance: float | None = None
    at_least: float | None = None
    other_odds: bool = False
    plan: tuple[tuple[Board, float], ...] = ()
    note: str = ""

    def __post_init__(self) -> None:
        vars(self)["values"] = MappingProxyType(dict(self.values))

    @property
    def best(self) -> Move | None:
        """The move with the highest value, or the first of equals. None if no move is legal."""
        return max(self.values, key=self.values.__getitem__, default=None)

    def __repr__(self) -> str:
        unit = Unit.of(self.unit)
        moves = [f"{MOVE_NAMES[move]} {unit.precise(self.values[move])}" for move in ranked(self)]
        return f"<Analysis at depth {self.depth}: {', '.join(moves) or 'no move'}>"

    def _repr_html_(self) -> str:
        unit, losses = Unit.of(self.unit), behind(self)
        rows = [["move", *(unit.headings or ["value"])]]
        for move in ranked(self):
            rows.append([MOVE_NAMES[move], *unit.columns(self.values[move], losses[move])])
        return notebook.text(outlook(self)) + notebook.table(rows) + notebook.text(caption(self))

    def __hash__(self) -> int:
        return hash((frozenset(self.values.items()), self.unit, self.depth, self.nodes))

    def __reduce__(self) -> tuple[Any, ...]:
        # A mapping proxy cannot be pickled.
        others = [getattr(self, field.name) for field in fields(self)[1:]]
        return Analysis, (dict(self.values), *others)


def by_move(values: Sequence[float], offset: float = 0.0) -> dict[Move, float]:
    """Return the values of the legal moves, from four that have NaN for a blocked move."""
    pairs = zip(MOVES, values, strict=True)
    return {move: value + offset for move, value in pairs if not isnan(value)}


def behind(analysis: Analysis) -> dict[Move, float | None]:
    """Return how much less each move is worth than the best move, which itself gets None."""
    best, best_value = analysis.best, max(analysis.values.values(), default=0)
    return {
        move: None if move == best else best_value - value
        for move, value in analysis.values.items()
    }


def ranked(analysis: Analysis) -> list[Move]:
    """Return the moves from the best to the worst."""
    return sorted(analysis.values, key=lambda move: -analysis.values[move])


def outlook(analysis: Analysis | None) -> str:
    """Return the headline over the values: the goal's chance, and whether all is safe."""
    if analysis is None or not analysis.values or analysis.depth == 0:
        return ""  # exact values speak for themselves
    sentences = []
    if analysis.goal is not None and analysis.chance is not None:
        sentences.append(_chance_sentence(analysis.goal, analysis.chance, analysis.at_least))
    is_safe = Unit.of(analysis.unit).is_risk and 1 - min(analysis.values.values()) < _NO_RISK
    if is_safe and not analysis.other_odds:
        sentences.append("Every move is safe.")
    return " ".join(sentences)


def _chance_sentence(goal: int, chance: float, at_least: float | None) -> str:
    if at_least is None:
        return f"Chance of making {tile_text(goal)}: {chance_text(chance)}."
    if at_least == 1:
        return f"{tile_text(goal)} can be made now."
    estimate = "over 99.9%" if chance > 0.999 else f"{chance:.1%}"
    rounded_down = int(at_least * 1000) / 1000  # so that it stays true
    return (
        f"Chance of making {tile_text(goal)}: {estimate}, "
        f"and at least {rounded_down:.1%} in test games."
    )


def caption(analysis: Analysis) -> str:
    """Return the line under the values: how deep the search went, and what the figures mean."""
    if not analysis.values:
        return ""
    exact = analysis.depth == 0
    meaning = Unit.of(analysis.unit).caption(exact, analysis.other_odds)
    if exact or not meaning:
        return meaning
    if analysis.note:
        return f"{meaning} {analysis.note}"
    if analysis.other_odds:
        return f"Depth {analysis.depth}, with this game's odds. {meaning}"
    return f"Depth {analysis.depth}. {meaning}"
