"""A review as one web page. Its script only shows what is worked out here."""

import html
import json
from importlib import resources
from string import Template
from typing import Any

from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import figure
from bitboard2048.core.themes import THEMES, label, tile_colours
from bitboard2048.errors import InvalidValueError
from bitboard2048.formats.record import Record
from bitboard2048.review import texts
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.reasons import best_line
from bitboard2048.review.report import headline
from bitboard2048.review.results import GRADES, GradedTurn

MAX_CELLS = 50_000_000  # on all of a game's boards

_FIRST_LETTER = 48  # a board is a letter for each exponent
_MOST_REASONS = 500
_BARS = 400


def check_size(record: Record) -> None:
    cells = record.rules.rows * record.rules.cols
    if len(record.steps) * cells > MAX_CELLS:
        raise InvalidValueError(f"a page holds {MAX_CELLS // cells:,} moves on this grid at most")


def page(game: GradedGame, name: str) -> str:
    """`name` is the user's, and stays text."""
    template = Template((resources.files(__package__) / "page.html").read_text("utf-8"))
    data = json.dumps(_data(game), separators=(",", ":")).replace("<", "\\u003c")
    return template.substitute(name=html.escape(name), data=data)


def _letters(board: Board) -> str:
    return "".join([chr(_FIRST_LETTER + exponent) for exponent in board.exponents])


def _data(game: GradedGame) -> dict[str, Any]:
    found, rules = game.review, game.record.rules
    marked = [turn for turn in found.turns if turn.grade in GRADES[2:] and not found.partial]
    moments = sorted({*found.key_moments, *filter(None, [found.fatal])})
    explained = sorted(marked, key=found._cost, reverse=True)[:_MOST_REASONS]
    heights, labels = texts.curve(found)
    span = -(-found.moves // _BARS) or 1
    largest = max(game.boards[-1].exponents) + 12  # a best line may go further than the game
    worst = found.fatal or max(moments, key=found._cost, default=None)
    return {
        "summary": [
            headline(game),
            f"Accuracy {found.accuracy:.1f}: {texts.grade_counts(found)}.",
            f"{texts.describe_ending(found)} {texts.describe_judge(found)}",
        ],
        "footnote": found._unit.footnote,
        "cols": rules.cols,
        "tiles": {
            chr(_FIRST_LETTER + e): [label(e, rules.base, 6), *tile_colours(THEMES["light"], e)]
            for e in range(1, largest)
        },
        "boards": list(map(_letters, game.boards[: found.moves + 1])),
        "scores": list(map(figure, game.scores[: found.moves + 1])),
        "turns": [texts.describe_move(turn, found._unit_of(turn)) for turn in found.turns],
        "grades": [GRADES.index(turn.grade) for turn in found.turns],
        "graph": [round(max(heights[at : at + span]), 3) for at in range(0, found.moves, span)],
        "span": span,
        "labels": labels,
        "headings": texts.ENDGAME_HEADINGS,
        "endgames": [[each.first, texts.endgame_cells(found, each)] for each in found.endgames],
        "moments": [
            [
                turn.number,
                f"{texts.describe_turn(found, turn)} {texts.describe_repeats(found, turn)}",
            ]
            for turn in moments
        ],
        "reasons": {turn.number: _reason(game, turn) for turn in explained},
        "opening": worst.number if worst else 1,
    }


def _reason(game: GradedGame, turn: GradedTurn) -> dict[str, Any]:
    reason, judge = game.reason(turn), game.judge_of(turn)
    line = best_line(judge, game.record.rules, game.boards[turn.number - 1], turn)
    return {
        "sentence": reason.sentence,
        "legend": reason.legend,
        "sides": [
            [
                f"{MOVE_NAMES[side.move]}, {judge.unit.outcome(value)}",
                _letters(side.board),
                side.notes(),
            ]
            for side, value in ((reason.played, turn.value - turn.loss), (reason.best, turn.value))
        ],
        "line": [[MOVE_NAMES[move], _letters(board)] for move, board in line],
    }
