"""A review in words."""

import math
from collections import Counter

from bitboard2048._util import notebook
from bitboard2048.core.board import written_rows
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import aligned, board_lines, describe_rules, figure, odds, tile_text
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.reasons import Outcome
from bitboard2048.review.results import GRADES, GradedEndgame, GradedTurn, Review
from bitboard2048.search.units import Unit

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


def headline(game: GradedGame) -> str:
    rules, found = describe_rules(game.record.rules, game.boards[-1].max_tile), game.review
    return f"{rules}: score {figure(found.score)} in {found.moves:,} moves" + (
        " (PARTIAL)" * found.partial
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


def report(game: GradedGame) -> str:
    found = game.review
    lines = [headline(game), f"Accuracy {found.accuracy:.1f}: {grade_counts(found)}"]
    lines += [describe_judge(found)] * bool(found.judge)
    if found.endgames:
        rows = [ENDGAME_HEADINGS, *(endgame_cells(found, each) for each in found.endgames)]
        lines += ["", *aligned(rows)]
    legend = ""
    for turn in sorted({*found.key_moments, *filter(None, [found.fatal])}):
        lines += ["", describe_turn(found, turn)]
        lines += [f"    {line}" for line in board_lines(game.boards[turn.number - 1])]
        remarks = [describe_repeats(found, turn)]
        if turn.grade in GRADES[3:] and not found.partial:
            played, best, sentence, legend = game.reason(turn)
            pair = zip(_drawn(played), _drawn(best), strict=True)
            lines += [f"    {left}    {right}".rstrip() for left, right in pair]
            remarks.insert(0, sentence)
        lines += [f"    {remark}" for remark in remarks if remark]
    closing = describe_ending(found), found._unit.footnote, legend
    return "\n".join([*lines, "", *filter(None, closing)])


def _drawn(outcome: Outcome) -> list[str]:
    notes, cols = outcome.notes(), outcome.board.cols
    tiles = [tile for row in written_rows(outcome.board) for tile in row]
    cells = [f"({notes[at]})" if at in notes else str(tile or "-") for at, tile in enumerate(tiles)]
    widths = [max(map(len, cells[col::cols])) for col in range(cols)]
    rows = [" ".join(map(str.rjust, cells[at:], widths)) for at in range(0, len(cells), cols)]
    lines = [f"After {MOVE_NAMES[outcome.move]}:", *rows]
    return [line.ljust(max(map(len, lines))) for line in lines]
