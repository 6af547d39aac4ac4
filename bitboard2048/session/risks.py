"""The values of `expert`, as people read them."""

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


def risk_lines(found: Analysis | None) -> list[str]:
    """What to add to a hint: the moves from best to worst, and what the figures mean."""
    if found is None or found.unit != "survival":
        return []
    texts = risks(found)
    moves = [
        f"{MOVE_NAMES[move]} {texts[move][0]}" + f" ({texts[move][1]})" * (move != found.best)
        for move in sorted(texts, key=lambda move: -found.values[move])
    ]
    return [", ".join(moves), f"Depth {found.depth}. {MEANING}"]
