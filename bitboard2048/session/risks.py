"""The values of a search, as people read them."""

from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.search.analysis import Analysis

MEANING = "Risk is roughly the chance of losing within 200 moves of strong play."


def percent(share: float) -> str:
    """Two figures or more, down to a thousandth of a per cent."""
    digits = 1 + (share < 0.00995) + (share < 0.000995)
    return f"{share:.{digits}%}"


def risks(found: Analysis) -> dict[Move, tuple[str, str]]:
    """Each legal move's risk, and how much more that is than the best move's."""
    best = max(found.values.values(), default=0)
    return {
        move: (percent(1 - value), "" if move == found.best else f"+{percent(best - value)}")
        for move, value in found.values.items()
    }


def describe_unit(found: Analysis) -> str:
    """For values that are no risks. An exact one has no depth."""
    if found.unit == "chance":
        return "Each figure is the chance of making the goal tile, with perfect play."
    if not found.depth:
        return "Each figure is the mean of the points to come, with perfect play."
    return f"Depth {found.depth}. Each figure is an estimate of the points to come."


def risk_lines(found: Analysis | None) -> list[str]:
    """What to add to a hint: the moves from best to worst, and what the figures mean."""
    if found is None or found.unit is None:
        return []
    if found.unit != "survival":
        form, values = ".2%" if found.unit == "chance" else ",.1f", found.values
        order = sorted(values, key=lambda move: -values[move])
        return [
            ", ".join(f"{MOVE_NAMES[m]} {values[m]:{form}}" for m in order),
            describe_unit(found),
        ]
    texts = risks(found)
    moves = [
        f"{MOVE_NAMES[move]} {texts[move][0]}" + f" ({texts[move][1]})" * (move != found.best)
        for move in sorted(texts, key=lambda move: -found.values[move])
    ]
    return [", ".join(moves), f"Depth {found.depth}. {MEANING}"]
