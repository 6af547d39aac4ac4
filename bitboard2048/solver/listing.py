"""Lists the solutions and tables in the cache folder."""

import re
from pathlib import Path
from typing import NamedTuple

from bitboard2048.solver.cache import UNFINISHED, cache_folder
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.formation import Formation
from bitboard2048.tensor_file import is_from_newer_release, unchecked_metadata

_GRID_NAME = re.compile(r"(\d+x\d+)-(?:exponent(\d{1,3})|score-base(\d+))-(\w+)-(.+)\.v\d+")


class CachedFile(NamedTuple):
    """A solution or a table in the cache."""

    path: Path
    bytes: int
    finished: bool
    options: str  # of the `solve` command that makes it; empty if the file does not tell
    newer: bool  # it was made by a newer release


def cached_files() -> list[CachedFile]:
    """Return every solution and table, finished or not. Their contents are not checked."""
    files = []
    for path in cache_folder().glob("*.v*.*"):
        if path.suffix in (".safetensors", UNFINISHED) and path.is_file():
            size, finished = path.stat().st_size, path.suffix != UNFINISHED
            options = _grid_options(path) or _endgame_options(path)
            files.append(CachedFile(path, size, finished, options, is_from_newer_release(path)))
    return sorted(files, key=lambda file: file.options)


def _grid_options(path: Path) -> str:
    if not (match := _GRID_NAME.fullmatch(path.stem)):
        return ""
    size, exponent, base, start, big_spawn = match.groups()
    options = f"--size {size}"
    if exponent:
        options += f" --goal {2 ** int(exponent)}"
    elif base != "2":
        options += f" --base {base}"
    if start != "random":
        options += f" --start {start}"
    if big_spawn != "0.1":
        options += f" --big-spawn {big_spawn}"
    return options


def _endgame_options(path: Path) -> str:
    metadata = unchecked_metadata(path)
    try:
        formation = Formation.parse(metadata["formation"])
        return Endgame.of(formation, metadata["goal"], float(metadata["big_spawn"])).options()
    except (ValueError, TypeError, KeyError):
        return ""
