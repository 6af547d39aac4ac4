"""A review as a report in plain text."""

from bitboard2048.core.board import written_rows
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import aligned, board_lines, describe_rules, figure
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.reasons import Outcome
from bitboard2048.review.results import GRADES
from bitboard2048.review.texts import (
    ENDGAME_HEADINGS,
    describe_ending,
    describe_judge,
    describe_repeats,
    describe_turn,
    endgame_cells,
    grade_counts,
)


def headline(game: GradedGame) -> str:
    rules, found = describe_rules(game.record.rules, game.boards[-1].max_tile), game.review
    return f"{rules}: score {figure(found.score)} in {found.moves:,} moves" + (
        " (PARTIAL)" * found.partial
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
