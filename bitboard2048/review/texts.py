"""A review in words."""

from __future__ import annotations

import math
from collections import Counter
from typing import TYPE_CHECKING

from bitboard2048._util import notebook
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import odds, tile_text
from bitboard2048.search.units import Unit

if TYPE_CHECKING:
    from bitboard2048.review.results import GradedEndgame, GradedTurn, Review

ENDGAME_HEADINGS = ("Endgame", "Moves", "Chance", "Moves cost", "Luck", "Result")


def describe_move(turn: GradedTurn, unit: Unit) -> str:
    played = MOVE_NAMES[turn.played]
    if turn.grade == "best":
        return f"{played} was best."
    grade = {"good": "good", "inaccuracy": "an inaccuracy"}.get(turn.grade, f"a {turn.grade}")
    return f"{played} was {grade}: {unit.shortfall(turn.loss)} than {MOVE_NAMES[turn.best]}."


def describe_turn(found: Review, turn: GradedTurn) -> str:
    return f"Move {turn.number:,}: {describe_move(turn, found._unit_of(turn))}"


def describe_repeats(found: Review, moment: GradedTurn) -> str:
    others = [f"{turn.number:,}" for turn in found._ideas.get(moment, ()) if turn != moment]
    return f"The same at move{'s' * (len(others) > 1)} {'; '.join(others)}." * bool(others)


def describe_ending(found: Review) -> str:
    if found.fatal:
        return f"The end came from the {found.fatal.grade} at move {found.fatal.number:,}."
    if found.ending:
        return "The end was bad luck: no mistake led straight to it."
    in_part = found.partial or not found._whole
    return "Only part of the game was reviewed." if in_part else "The game is not over."


def describe_judge(found: Review) -> str:
    is_rough = found._unit is Unit.POINTS and found.judge.startswith("expert")
    return f"Judged by {found.judge}{', which on this grid marks some good moves' * is_rough}."


def grade_counts(found: Review) -> str:
    counts = Counter(turn.grade for turn in found.turns)
    names = {"inaccuracy": "inaccuracies", "mistake": "mistakes", "blunder": "blunders"}
    return ", ".join(
        f"{counts[grade]:,} {grade if counts[grade] == 1 else names.get(grade, grade)}"
        for grade in ("best", "good", *names)
    )


def endgame_cells(found: Review, endgame: GradedEndgame) -> tuple[str, ...]:
    """Under `ENDGAME_HEADINGS`."""
    goal, first, last, made, chance, cost, luck = endgame
    unit, goes_on = Unit.of(found.unit), last == found.moves and not found.over
    return (
        tile_text(goal),
        f"{first:,} to {last:,}",
        "" if chance is None else odds(chance),
        unit.signed(cost)[1:],
        "" if luck is None else unit.signed(luck),
        "made" if made else "open" if goes_on else "lost",
    )


def describe_endgame(found: Review, endgame: GradedEndgame) -> str:
    goal, _, chance, cost, luck, result = endgame_cells(found, endgame)
    figures = {"chance": chance, "moves cost": cost, "luck": luck}
    return f"For {goal}: {', '.join(f'{k} {v}' for k, v in figures.items() if v)}; {result}"


def curve(found: Review) -> tuple[list[float], list[str]]:
    """A height of up to 1 after each move, and a label for each quarter from the top down."""
    after = [turn.value - turn.loss for turn in found.turns]
    if Unit.of(found.unit).is_risk:  # each quarter is a factor of ten
        heights = [1 + math.log10(max(1 - value, 1e-4)) / 4 for value in after]
        return heights, ["100%", "10%", "1%", "0.1%"]
    low, high = min(after, default=0) / 2, max(after, default=0) / 2  # halves cannot overflow
    return [(value / 2 - low) / (high - low or 1) for value in after], ["high", "", "", "low"]


def review_html(found: Review) -> str:
    rows = [ENDGAME_HEADINGS, *(endgame_cells(found, each) for each in found.endgames)]
    moments = [describe_turn(found, turn) for turn in found.key_moments]
    return (
        notebook.text(f"Accuracy {found.accuracy:.1f}: {grade_counts(found)}.")
        + notebook.table(rows)
        + notebook.text("\n".join([*moments, describe_ending(found)]))
    )
