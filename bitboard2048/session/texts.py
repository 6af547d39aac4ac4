"""Hints and histories in words, for both interfaces."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import describe_rules, figure, tile_text
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.analysis import Analysis, behind, outlook, ranked
from bitboard2048.search.units import Unit

if TYPE_CHECKING:
    from bitboard2048.session.history import Entry, Statistics


def describe_entry(entry: Entry) -> str:
    played = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.played))
    state = "helped" if entry.assisted else "over" if entry.over else "open"
    return (
        f"{played} {describe_rules(entry.rules, entry.max_tile):<11} {figure(entry.score):>9}"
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


SHALLOW = "That is only a glance: the search is on its way."


def value_lines(found: Analysis | None) -> list[str]:
    """What to add to a hint: the outlook, the moves from best to worst, and what figures mean."""
    if found is None or found.unit is None:
        return []
    unit, values, losses = Unit.of(found.unit), found.values, behind(found)
    moves = (
        f"{MOVE_NAMES[move]} {unit.brief(values[move], losses[move])}" for move in ranked(found)
    )
    return [*filter(None, [outlook(found)]), ", ".join(moves), unit.meaning(found.depth)]
