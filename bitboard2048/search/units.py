"""What a move's value means: how it is written, and how a loss of some of it is weighed."""

from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple


def percent(share: float) -> str:
    """Two figures or more, down to a thousandth of a per cent."""
    digits = 1 + (share < 0.00995) + (share < 0.000995)
    return f"{share:.{digits}%}"


def _number(value: float) -> str:
    return f"{value:,.2f}" if abs(value) < 1e13 else f"{value:.6e}"


def _share(loss: float, whole: float) -> float:
    return (
        loss / 2 / (abs(whole) / 2 + (whole < loss) * loss / 2 + 1e-300)
    )  # halves cannot overflow


class _Definition(NamedTuple):
    label: str | None  # as in `Analysis.unit`
    precise: Callable[[float], str]  # a figure in `analyze`
    brief: Callable[[float], str]  # in a hint
    amount: Callable[[float], str]  # in a review
    cost: Callable[[float, float, float], float]  # see `Unit.cost`
    searched: str = ""  # what a figure means, if a search found it
    solved: str = ""  # and if it is exact
    is_risk: bool = False


class Unit(Enum):
    """Higher values are better in every unit. People read a risk as 1 less the value."""

    HEURISTIC = _Definition(
        None, _number, _number, "{:,.6g}".format, lambda loss, best, peak: _share(loss, best)
    )
    # Few points are left in a game that is nearly lost, and losing those is no blunder.
    POINTS = _Definition(
        "points",
        _number,
        "{:,.1f}".format,
        "{:,.0f} points".format,
        lambda loss, best, peak: _share(loss, peak),
        searched="Each figure is an estimate of the points to come.",
        solved="Each figure is the mean of the points to come, with perfect play.",
    )
    CHANCE = _Definition(
        "chance",
        "{:.4%}".format,
        "{:.2%}".format,
        percent,
        lambda loss, best, peak: loss,
        solved="Each figure is the chance of making the goal tile, with perfect play.",
    )
    SURVIVAL = _Definition(
        "survival",
        percent,
        percent,
        percent,
        lambda loss, best, peak: loss,
        searched="Risk is roughly the chance of losing within 200 moves of strong play.",
        is_risk=True,
    )

    @staticmethod
    def of(label: str | None) -> "Unit":
        return next((unit for unit in Unit if unit.label == label), Unit.HEURISTIC)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return Unit.of, (self.label,)  # its value has functions, which do not pickle

    @property
    def label(self) -> str | None:
        return self.value.label

    @property
    def is_risk(self) -> bool:
        """Whether values lie from 0 to 1, and matter by how far they fall short of 1."""
        return self.value.is_risk

    @property
    def headings(self) -> tuple[str, ...]:
        """What goes over the `columns`, if they need anything."""
        return ("risk", "behind") * self.is_risk

    @property
    def footnote(self) -> str:
        """What a reader of amounts must be told."""
        return self.value.searched * self.is_risk

    def meaning(self, depth: int) -> str:
        """What the figures of an analysis are. An exact one has no depth."""
        if self.value.searched and (depth or not self.value.solved):
            return f"Depth {depth}. {self.value.searched}"
        return self.value.solved

    def columns(self, value: float, behind: float | None) -> tuple[str, ...]:
        """A move's line in a table. `behind` is None for the best one."""
        if self.is_risk:
            return percent(1 - value), "" if behind is None else f"+{percent(behind)}"
        return (self.value.precise(value),)

    def brief(self, value: float, behind: float | None) -> str:
        """The same, for a hint."""
        if self.is_risk:
            return "{} ({})".format(*self.columns(value, behind)).removesuffix(" ()")
        return self.value.brief(value)

    def precise(self, value: float) -> str:
        """A value that stands alone."""
        return self.outcome(value) if self.is_risk else self.value.precise(value)

    def outcome(self, value: float) -> str:
        """The same, rounded for a review."""
        return f"risk {percent(1 - value)}" if self.is_risk else self.value.amount(value)

    def shortfall(self, loss: float) -> str:
        """How a move compares with a better one, in words to go before `than`."""
        return f"{self.value.amount(loss)} {'more risk' if self.is_risk else 'less'}"

    def signed(self, change: float) -> str:
        """A gain or a loss."""
        return "+-"[change < 0] + self.value.amount(abs(change))

    def danger(self, value: float, best: float) -> float:
        """From 0 to 1: the chance of failing, or else the share of the `best` value lost."""
        is_chance = self.is_risk or self is Unit.CHANCE
        return 1 - value if is_chance else _share(min(max(best - value, 0), 1e308), best)

    def cost(self, loss: float, best: float, peak: float) -> float:
        """A loss as a share: of certainty, of the `best` value, or of the game's `peak` one."""
        return self.value.cost(loss, best, peak)

    def risk(self, value: float) -> float:
        """The danger that a value tells of. Where the unit tells of none, it may be the worst."""
        return 1 - value if self.is_risk else 1
