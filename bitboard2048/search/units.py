"""The units that a move's value can have: how each is written, and how a loss in it is weighed."""

from enum import Enum


def percent(share: float) -> str:
    """Return a share as a percentage with at least two digits, down to 0.001%."""
    if share < 0.000995:
        return f"{share:.3%}"
    if share < 0.00995:
        return f"{share:.2%}"
    return f"{share:.1%}"


def _share(loss: float, whole: float) -> float:
    """Return `loss / whole`, kept to at most 1 even if `whole` is small or negative."""
    # Both are halved, so that the sum of two very large values cannot overflow.
    half_whole = abs(whole) / 2
    if whole < loss:
        half_whole += loss / 2
    return loss / 2 / (half_whole + 1e-300)


class Unit(Enum):
    """What a value measures. Higher values are better in every unit."""

    HEURISTIC = None  # a user's evaluation, whose scale is unknown
    POINTS = "points"  # the expected points to come if exact, and otherwise a rating on that scale
    CHANCE = "chance"  # the chance of making the goal tile
    SURVIVAL = "survival"  # 1 less the risk of losing soon; people are shown the risk

    @staticmethod
    def of(label: str | None) -> "Unit":
        """Return the unit that `Analysis.unit` names. An unknown one is a heuristic."""
        return next((unit for unit in Unit if unit.label == label), Unit.HEURISTIC)

    @property
    def label(self) -> str | None:
        """Its name in `Analysis.unit` and in JSON."""
        label: str | None = self.value
        return label

    @property
    def is_risk(self) -> bool:
        """Whether values lie from 0 to 1, and matter by how far they fall short of 1."""
        return self is Unit.SURVIVAL

    @property
    def headings(self) -> tuple[str, ...]:
        """The headings of `columns`, if they need any."""
        return ("risk", "behind") if self.is_risk else ()

    def caption(self, exact: bool = False, other_odds: bool = False) -> str:
        """Return the sentence that tells a reader what figures in this unit mean, or "".

        `exact` is for the values of perfect play. `other_odds` is for those of an evaluation that
        was fitted to other odds of new tiles than the game has.
        """
        perfect_play = ", with perfect play" if exact else ""
        if self is Unit.CHANCE:
            return f"Each figure is the chance of making the goal tile{perfect_play}."
        if self is Unit.POINTS and exact:
            return f"Each figure is the expected score from here on{perfect_play}."
        if self is Unit.POINTS:
            return "These points only compare the moves, and do not predict the score."
        if self is Unit.SURVIVAL and other_odds:
            return "These risks only compare the moves, as they were fitted to other odds."
        if self is Unit.SURVIVAL:
            return "Risk is roughly the chance of losing soon, with strong play."
        return ""

    def precise(self, value: float) -> str:
        """Return a value as `analyze` writes it."""
        if self.is_risk:
            return f"risk {percent(1 - value)}"
        if self is Unit.CHANCE:
            return f"{value:.4%}"
        return f"{value:,.2f}" if abs(value) < 1e13 else f"{value:.6e}"

    def columns(self, value: float, behind: float | None) -> tuple[str, ...]:
        """Return a move's cells in a table. `behind` is its loss, or None for the best move."""
        if not self.is_risk:
            return (self.precise(value),)
        return percent(1 - value), "" if behind is None else f"+{percent(behind)}"

    def brief(self, value: float, behind: float | None) -> str:
        """Return the same as `columns`, in the shorter form of a hint."""
        if self.is_risk:
            risk, extra_risk = self.columns(value, behind)
            return f"{risk} ({extra_risk})" if extra_risk else risk
        if self is Unit.CHANCE:
            return f"{value:.2%}"
        return f"{value:,.1f}" if self is Unit.POINTS else self.precise(value)

    def amount(self, difference: float) -> str:
        """Return a difference between values, rounded as in a review."""
        if self is Unit.HEURISTIC:
            return f"{difference:,.6g}"
        if self is Unit.POINTS:
            return "1 point" if round(difference) == 1 else f"{difference:,.0f} points"
        return percent(difference)

    def outcome(self, value: float) -> str:
        """Return a value, rounded as in a review."""
        return self.precise(value) if self.is_risk else self.amount(value)

    def shortfall(self, loss: float) -> str:
        """Return how a move compares with a better one, in words to go before "than"."""
        return f"{self.amount(loss)} {'more risk' if self.is_risk else 'less'}"

    def signed(self, change: float) -> str:
        """Return a gain or a loss, with its sign."""
        return ("-" if change < 0 else "+") + self.amount(abs(change))

    def danger(self, value: float, best: float) -> float:
        """Return the chance of failing, or else the share of the `best` value that is lost."""
        if self in (Unit.CHANCE, Unit.SURVIVAL):
            return 1 - value
        return _share(min(max(best - value, 0), 1e308), best)

    def cost(self, loss: float, best: float, peak: float) -> float:
        """Return a move's loss as a share from 0 to 1, by which the move is graded.

        A heuristic's loss is a share of the `best` move's value. A loss of points is a share of the
        game's `peak` value: few points are left in a game that is nearly lost, and losing those is
        no blunder.
        """
        if self is Unit.HEURISTIC:
            return _share(loss, best)
        return _share(loss, peak) if self is Unit.POINTS else loss

    def risk(self, value: float) -> float:
        """Return the risk in a value. A unit that measures none gives the worst, which is 1."""
        return 1 - value if self.is_risk else 1
