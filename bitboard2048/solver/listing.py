"""What the cache folder holds."""

import re
from pathlib import Path
from typing import NamedTuple

from bitboard2048.solver.cache import cache_folder
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.formation import Formation
from bitboard2048.solver.endgames.store import UNFINISHED
from bitboard2048.tensor_file import unchecked_notes

_GRID = re.compile(r"(\d+x\d+)-(?:exponent(\d+)|score-base(\d+))-(\w+)-(.+)\.v\d+")


class Cached(NamedTuple):
    path: Path
    bytes: int
    finished: bool
    options: str  # of the `solve` command that makes it; empty if its file does not tell


def cached() -> list[Cached]:
    """Every solution and table, whole or not. None is checked."""
    found = []
    for path in cache_folder().glob("*.v*.*"):
        if path.suffix in (".safetensors", UNFINISHED) and path.is_file():
            found.append(
                Cached(path, path.stat().st_size, path.suffix != UNFINISHED, _options(path))
            )
    return sorted(found, key=lambda each: each.options)


def _options(path: Path) -> str:
    if grid := _GRID.fullmatch(path.stem):
        size, exponent, base, start, big_spawn = grid.groups()
        aim = f" --goal {2 ** int(exponent[:3])}" if exponent else f" --base {base}" * (base != "2")
        start = f" --start {start}" * (start != "random")
        return f"--size {size}{aim}{start}" + f" --big-spawn {big_spawn}" * (big_spawn != "0.1")
    try:
        notes = unchecked_notes(path)
        formation = Formation.parse(notes["formation"])
        return Endgame.of(formation, notes["goal"], float(notes["big_spawn"])).options()
    except (OSError, ValueError, TypeError, KeyError):
        return ""
