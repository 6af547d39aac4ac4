"""A review as a report in plain text."""

import textwrap

from bitboard2048._util.messages import plural
from bitboard2048.core.board import rows_with_locks
from bitboard2048.core.habits import describe_habit
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import aligned, board_lines, describe_rules, number_text
from bitboard2048.review import results
from bitboard2048.review.grades import SERIOUS
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.reasons import Outcome

_WIDTH = 79


def headline(game: GradedGame) -> str:
    """Return one line with the game's rules, score and length."""
    review, rules = game.review, describe_rules(game.record.rules, game.boards[-1].max_tile)
    partial = " (PARTIAL)" if review.partial else ""
    return f"{rules}: score {number_text(review.score)} in {plural(review.moves, 'move')}{partial}"


def report(game: GradedGame) -> str:
    """Return the report: a summary, the lesson, the table of endgames, and the costliest moves."""
    review = game.review
    lines = [headline(game), results.describe_accuracy(review)]
    if review.judge:
        lines.append(results.describe_judge(review))
    lines += [*_habit_lines(game), *_turning_point_lines(game)]
    if review.endgames:
        lines += ["", *aligned(results.endgame_table(review))]
        lines += _wrap(results.describe_endgames(review))
    legends: set[str] = set()  # each is given once
    shown = results.highlights(review)
    for turn in shown:
        details = board_lines(game.boards[turn.number - 1])
        if turn.grade in SERIOUS and not review.partial:
            played, best, sentence, legend = game.reason(turn)
            for left, right in zip(_draw(played), _draw(best), strict=True):
                details.append(f"{left}    {right}".rstrip())
            details += [sentence, "" if legend in legends else legend]
            legends.add(legend)
        details.append(results.describe_repeats(review, turn))
        lines += ["", results.describe_turn(review, turn), *_indented(details)]
    if more := len(set(review.key_moments) - set(shown)):
        lines += ["", f"The full screen and --json have {plural(more, 'more key moment')}."]
    closing = (results.describe_ending(review), review._caption)
    return "\n".join([*lines, "", *filter(None, closing)])


def _habit_lines(game: GradedGame) -> list[str]:
    """Return each habit with a board that shows it, and the command that drills the first."""
    lines, habits = [], game.review.habits
    for rank, habit in enumerate(habits, 1):
        turn = game.review.turns[habit.example - 1]
        played, best = MOVE_NAMES[turn.played], MOVE_NAMES[turn.best]
        example = f"At move {turn.number:,} you played {played}, and {best} was better:"
        lines += ["", *_wrap(f"Habit {rank}. {describe_habit(habit)}")]
        lines += _indented([example, *board_lines(game.boards[turn.number - 1])])
    if habits:
        lines += ["", f"To drill the first: bitboard2048 practice --habit {habits[0].name}"]
    return lines


def _turning_point_lines(game: GradedGame) -> list[str]:
    """Return the turning point, with its board unless that comes among the costliest moves."""
    review, number = game.review, game.review.turning_point
    if number is None:
        return []
    lines = ["", *_wrap(results.describe_turning_point(review))]
    is_shown_later = review.turns[number - 1] in results.highlights(review)
    return lines if is_shown_later else lines + _indented(board_lines(game.boards[number - 1]))


def _wrap(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH)


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines if line]


def _draw(outcome: Outcome) -> list[str]:
    """Return a title and the afterstate, with its notes in brackets, in lines of one length."""
    cells = [str(tile or "-") for row in rows_with_locks(outcome.board) for tile in row]
    for cell, note in outcome.cell_notes().items():
        cells[cell] = f"({note})"
    cols = outcome.board.cols
    widths = [max(map(len, cells[col::cols])) for col in range(cols)]
    lines = [f"After {MOVE_NAMES[outcome.move]}:"]
    for start in range(0, len(cells), cols):
        lines.append(" ".join(map(str.rjust, cells[start : start + cols], widths)))
    return [line.ljust(max(map(len, lines))) for line in lines]
