"""A review as one web page. The script in page.html only shows the data that is worked out here."""

import html
import json
import math
from importlib import resources
from string import Template
from typing import Any

from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import number_text
from bitboard2048.core.themes import THEMES, label, tile_colours
from bitboard2048.errors import InvalidValueError
from bitboard2048.formats.record import Record
from bitboard2048.review import results
from bitboard2048.review.grades import GRADES, MARKED, GradedTurn, describe_move, outcome_text
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.reasons import Outcome, best_line
from bitboard2048.review.report import headline

MAX_CELLS = 50_000_000  # on all of a game's boards together

_MAX_REASONS = 500
_MAX_GRAPH_POINTS = 400


def check_size(record: Record) -> None:
    """Refuse a game that is too long for a page."""
    cells = record.rules.rows * record.rules.cols
    if len(record.steps) * cells > MAX_CELLS:
        raise InvalidValueError(f"a page holds {MAX_CELLS // cells:,} moves on this grid at most")


def page(game: GradedGame, title: str) -> str:
    """Return the page's HTML. `title` may be any text."""
    template = Template((resources.files(__package__) / "page.html").read_text("utf-8"))
    data = json.dumps(_page_data(game), separators=(",", ":"))
    # Without a raw "<", no text in the data can close its script element.
    return template.substitute(name=html.escape(title), data=data.replace("<", "\\u003c"))


def _tile_code(exponent: int) -> str:
    return chr(ord("0") + exponent)


def _board_code(board: Board) -> str:
    """Return the board with one character a cell, which keeps a long game's page small."""
    return "".join(map(_tile_code, board.exponents))


def _page_data(game: GradedGame) -> dict[str, Any]:
    review, rules = game.review, game.record.rules
    marked = [] if review.partial else [turn for turn in review.turns if turn.grade in MARKED]
    explained = sorted(marked, key=review._cost, reverse=True)[:_MAX_REASONS]
    heights, labels = results.graph_heights(review)
    span = max(math.ceil(review.moves / _MAX_GRAPH_POINTS), 1)  # moves to a point of the graph
    exponents = range(1, max(game.boards[-1].exponents) + 12)  # a best line may go past the game
    moments = [
        (turn.number, results.describe_turn(review, turn), results.describe_repeats(review, turn))
        for turn in results.highlights(review)
    ]
    return {
        "summary": [
            headline(game),
            f"{results.describe_accuracy(review)}.",
            f"{results.describe_ending(review)} {results.describe_judge(review)}",
        ],
        "footnote": review._caption,
        "cols": rules.cols,
        "tiles": {
            _tile_code(e): [label(e, rules.base, 6), *tile_colours(THEMES["light"], e)]
            for e in exponents
        },
        "boards": [_board_code(board) for board in game.boards[: review.moves + 1]],
        "scores": [number_text(score) for score in game.scores[: review.moves + 1]],
        "turns": [describe_move(turn, review._unit_of(turn)) for turn in review.turns],
        "grades": [GRADES.index(turn.grade) for turn in review.turns],
        "graph": [round(max(heights[i : i + span]), 3) for i in range(0, review.moves, span)],
        "span": span,
        "labels": labels,
        "headings": results.ENDGAME_HEADINGS,
        "endgames": [[e.first, results.endgame_row(review, e)] for e in review.endgames],
        "moments": [[number, f"{verdict} {repeats}"] for number, verdict, repeats in moments],
        "reasons": {turn.number: _reason_data(game, turn) for turn in explained},
        "opening": results.opening(review)[0],
    }


def _reason_data(game: GradedGame, turn: GradedTurn) -> dict[str, Any]:
    def side(outcome: Outcome, played: bool) -> list[Any]:
        caption = f"{MOVE_NAMES[outcome.move]}, {outcome_text(turn, judge.unit, played)}"
        return [caption, _board_code(outcome.board), outcome.cell_notes()]

    reason, judge = game.reason(turn), game.judge_of(turn)
    line = best_line(judge, game.record.rules, game.boards[turn.number - 1], turn)
    return {
        "sentence": reason.sentence,
        "legend": reason.legend,
        "sides": [side(reason.played, played=True), side(reason.best, played=False)],
        "line": [[MOVE_NAMES[move], _board_code(board)] for move, board in line],
    }
