"""Games, hints, histories and reviews in words, for both interfaces."""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING

from bitboard2048.core.board import Board, written_rows
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.rules import Rules
from bitboard2048.formats.record import Record, verified
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.analysis import Analysis, behind
from bitboard2048.search.units import Unit

if TYPE_CHECKING:
    from bitboard2048.review import GradedTurn, Review
    from bitboard2048.session.history import Entry, Statistics


def figure(number: int) -> str:
    digits = str(number)
    return f"{number:,}" if len(digits) < 16 else f"{digits[0]}.{digits[1:4]}e{len(digits) - 1}"


def tile_text(tile: int) -> str:
    return str(tile) if tile < 10**15 else figure(tile)


def board_lines(board: Board) -> list[str]:
    """The board with its columns in line."""
    rows = written_rows(board)
    width = max(len(str(tile)) for row in rows for tile in row)
    return [" ".join(f"{tile or '-':>{width}}" for tile in row) for row in rows]


def describe_rules(rules: Rules) -> str:
    base = "" if rules.base == 2 else f" base {rules.base}"
    return f"{rules.rows}x{rules.cols}{base} to {tile_text(rules.target)}"


def describe_entry(entry: Entry) -> str:
    played = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.played))
    state = "helped" if entry.assisted else "over" if entry.over else "open"
    return (
        f"{played} {describe_rules(entry.rules):<11} {figure(entry.score):>9}"
        f"  tile {tile_text(entry.max_tile):<5} {entry.moves:>6,} moves {state}"
    )


def describe_statistics(found: Statistics) -> list[str]:
    rules = found.rules
    unusual = ", random start" * (rules.start == "random")
    unusual += f", big tiles {rules.big_spawn:.0%}" * (rules.big_spawn != BIG_SPAWN)
    trend = "" if found.trend is None else f", trend {found.trend:+.0%}"
    rates = [f"{tile_text(tile)}: {rate:.0%}" for tile, rate in found.tile_rates.items()]
    return [
        f"{describe_rules(rules)}{unusual}: {found.games:,} finished without help",
        f"  best {figure(found.best)}, mean {figure(found.mean)}{trend}",
        f"  reached {'  '.join(rates[-6:])}",
    ]


def value_lines(found: Analysis | None) -> list[str]:
    """What to add to a hint: the moves from best to worst, and what the figures mean."""
    if found is None or found.unit is None:
        return []
    unit, values, losses = Unit.of(found.unit), found.values, behind(found)
    order = sorted(values, key=lambda move: -values[move])
    moves = (f"{MOVE_NAMES[move]} {unit.brief(values[move], losses[move])}" for move in order)
    return [", ".join(moves), unit.meaning(found.depth)]


def describe_turn(turn: GradedTurn, unit: str | None) -> str:
    played = f"Move {turn.number:,}: {MOVE_NAMES[turn.played]}"
    if turn.grade == "best":
        return f"{played} was best."
    grade = {"good": "good", "inaccuracy": "an inaccuracy"}.get(turn.grade, f"a {turn.grade}")
    shortfall = Unit.of(unit).shortfall(turn.loss)
    return f"{played} was {grade}: {shortfall} than {MOVE_NAMES[turn.best]}."


def describe_ending(found: Review) -> str:
    if found.fatal:
        return f"The end came from the {found.fatal.grade} at move {found.fatal.number:,}."
    if found.ending:
        return "The end was bad luck: no mistake led straight to it."
    in_part = found.partial or not found._whole
    return "Only part of the game was reviewed." if in_part else "The game is not over."


def grade_counts(found: Review) -> str:
    counts = Counter(turn.grade for turn in found.turns)
    names = {"inaccuracy": "inaccuracies", "mistake": "mistakes", "blunder": "blunders"}
    return ", ".join(
        f"{counts[grade]:,} {grade if counts[grade] == 1 else names.get(grade, grade)}"
        for grade in ("best", "good", *names)
    )


def review_report(found: Review, record: Record) -> str:
    lines = [
        f"{describe_rules(record.rules)}: score {figure(found.score)} in {found.moves:,} moves"
        + " (PARTIAL)" * found.partial,
        f"Accuracy {found.accuracy:.1f}: {grade_counts(found)}",
    ]
    timeline = verified(record)
    for turn in sorted({*found.key_moments, *filter(None, [found.fatal])}):
        timeline.seek(turn.number - 1)
        lines += ["", describe_turn(turn, found.unit)]
        lines += [f"    {line}" for line in board_lines(timeline.board)]
    closing = describe_ending(found), Unit.of(found.unit).footnote
    return "\n".join([*lines, "", *filter(None, closing)])
