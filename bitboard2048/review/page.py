"""A review as one web page. The script in page.js only shows the data that is worked out here."""

import html
import json
import math
from collections.abc import Iterable
from importlib import resources
from itertools import count
from string import Template
from typing import Any

from bitboard2048.core.board import Board
from bitboard2048.core.habits import Habit, describe_figures, describe_lapse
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
from bitboard2048.review.results import Review
from bitboard2048.search.units import Unit

MAX_CELLS = 50_000_000  # on all of a game's boards together

_MAX_REASONS = 500
_MAX_GRAPH_POINTS = 400
_MAX_TICKS = 5


def check_size(record: Record) -> None:
    """Refuse a game that is too long for a page."""
    cells = record.rules.rows * record.rules.cols
    if len(record.steps) * cells > MAX_CELLS:
        raise InvalidValueError(f"a page holds {MAX_CELLS // cells:,} moves on this grid at most")


def page(game: GradedGame, title: str) -> str:
    """Return the page's HTML. `title` may be any text."""
    frame, style, script = (
        (resources.files(__package__) / f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    data = json.dumps(_page_data(game), separators=(",", ":"))
    # Without a raw "<", no text in the data can close its script element.
    data = data.replace("<", "\\u003c")
    return Template(frame).substitute(
        name=html.escape(title), style=style, data=data, script=script
    )


def _tile_code(exponent: int) -> str:
    return chr(ord("0") + exponent)


def _board_code(board: Board) -> str:
    """Return the board with one character a cell, which keeps a long game's page small."""
    return "".join(map(_tile_code, board.exponents))


def _page_data(game: GradedGame) -> dict[str, Any]:
    review, rules = game.review, game.record.rules
    exponents = range(1, max(game.boards[-1].exponents) + 12)  # a best line may go past the game
    opening_move, why = results.opening(review)
    headings, *rows = results.endgame_table(review) or [()]
    moments = _costliest(review.key_moments)
    return {
        "opening": {"move": opening_move, "why": why},
        "summary": [
            headline(game),
            f"{results.describe_accuracy(review)}.",
            f"{results.describe_ending(review)} {results.describe_judge(review)}",
        ],
        "ending": results.describe_ending(review),
        "footnote": review._caption,
        "rows": rules.rows,
        "cols": rules.cols,
        "tiles": {
            _tile_code(e): [label(e, rules.base, 6), *tile_colours(THEMES["light"], e)]
            for e in exponents
        },
        "boards": [_board_code(board) for board in game.boards[: review.moves + 1]],
        "scores": [number_text(score) for score in game.scores[: review.moves + 1]],
        "turns": [results.describe_verdict(review, turn) for turn in review.turns],
        "grades": [GRADES.index(turn.grade) for turn in review.turns],
        "turningPoint": review.turning_point,
        "habits": [_habit_data(review, habit) for habit in review.habits],
        "graph": _graph_data(review),
        "headings": headings,
        "endgames": [
            {"first": endgame.first, "last": endgame.last, "cells": row}
            for endgame, row in zip(review.endgames, rows, strict=True)
        ],
        "endgameLegend": results.describe_endgames(review),
        "highlights": [_moment_data(review, turn) for turn in results.highlights(review)],
        "moments": [_moment_data(review, turn) for turn in sorted(moments)],
        "puzzles": {turn.number: _puzzle_data(game, turn) for turn in moments},
        "reasons": {turn.number: _reason_data(game, turn) for turn in _to_explain(review)},
    }


def _costliest(turns: Iterable[GradedTurn]) -> list[GradedTurn]:
    return sorted(turns, key=lambda turn: turn.cost, reverse=True)[:_MAX_REASONS]


def _to_explain(review: Review) -> list[GradedTurn]:
    """Return the costliest marked moves, and those that the lesson points at."""
    if review.partial:  # whoever pressed Ctrl-C will not wait for reasons
        return []
    numbers = [review.turning_point, *(habit.example for habit in review.habits)]
    lesson = [review.turns[number - 1] for number in numbers if number]
    marked = _costliest(turn for turn in review.turns if turn.grade in MARKED)
    return sorted({*marked, *(turn for turn in lesson if turn.played != turn.best)})


def _habit_data(review: Review, habit: Habit) -> dict[str, Any]:
    turn = review.turns[habit.example - 1]
    better = f"{MOVE_NAMES[turn.best].title()} was better."
    return {
        "text": habit.text,
        "figures": describe_figures(habit),
        "example": habit.example,
        "caption": f"{describe_lapse(habit.name, turn.played)} {better}",
        "times": len(habit.moves),
        "moves": habit.moves[:_MAX_REASONS],
    }


def _moment_data(review: Review, turn: GradedTurn) -> tuple[int, str]:
    sentences = results.describe_turn(review, turn), results.describe_repeats(review, turn)
    return turn.number, " ".join(sentences).rstrip()


def _graph_data(review: Review) -> dict[str, Any]:
    heights, labels = results.graph_heights(review)
    is_chance = results.tells_chances(review)
    span = max(math.ceil(review.moves / _MAX_GRAPH_POINTS), 1)  # moves to a point of the curve
    # Of its moves, a point shows the one in most danger, so that no dip is lost.
    worst = max if Unit.of(review.unit).is_risk and not is_chance else min
    turns = [*_costliest(review.key_moments), *results.highlights(review)]
    dots = {review.turning_point or 0, *(turn.number for turn in turns)} - {0}
    return {
        "title": results.graph_title(review),
        "heights": [round(worst(heights[i : i + span]), 3) for i in range(0, review.moves, span)],
        "span": span,
        "labels": [*zip((1, 0.75, 0.5, 0.25), labels, strict=True), (0, "0%" if is_chance else "")],
        "ticks": _round_numbers(review.moves),
        "dots": [(number, round(heights[number - 1], 3)) for number in sorted(dots)],
    }


def _round_numbers(moves: int) -> list[int]:
    """Return up to `_MAX_TICKS` evenly spaced move numbers, to label the graph."""
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in steps if moves // step <= _MAX_TICKS)
    return list(range(step, moves + 1, step))


def _puzzle_data(game: GradedGame, turn: GradedTurn) -> dict[str, Any]:
    """Return the grade and the verdict of each move that the reader might try instead."""
    answers = {}
    for move in game.boards[turn.number - 1].legal_moves():
        tried = game.regrade(turn.number, move)
        verdict = describe_move(tried, game.review._unit_of(turn))
        answers[MOVE_NAMES[move]] = (GRADES.index(tried.grade), verdict.replace(" was ", " is ", 1))
    return {"played": MOVE_NAMES[turn.played], "best": MOVE_NAMES[turn.best], "answers": answers}


def _worst_danger(outcome: Outcome, cell: int) -> float:
    dangers = [danger for (at, _), danger in outcome.dangers.items() if at == cell]
    return max(1 if danger is None else danger for danger in dangers)


def _reason_data(game: GradedGame, turn: GradedTurn) -> dict[str, Any]:
    def side(outcome: Outcome, is_played: bool) -> list[Any]:
        caption = f"{MOVE_NAMES[outcome.move]}, {outcome_text(turn, judge.unit, is_played)}"
        notes = {
            cell: (note, round(_worst_danger(outcome, cell), 2))
            for cell, note in outcome.cell_notes().items()
        }
        return [caption, _board_code(outcome.board), notes]

    reason, judge = game.reason(turn), game.judge_of(turn)
    line = best_line(judge, game.record.rules, game.boards[turn.number - 1], turn)
    return {
        "sentence": reason.sentence,
        "legend": reason.legend,
        "played": side(reason.played, is_played=True),
        "best": side(reason.best, is_played=False),
        "line": [[MOVE_NAMES[move], _board_code(board)] for move, board in line],
    }
