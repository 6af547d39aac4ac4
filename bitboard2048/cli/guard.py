"""Refusing an output before the work is done: it must be writable, and must lose nothing."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bitboard2048._util.checks import require_extra
from bitboard2048._util.files import StrPath, as_path, check_writable
from bitboard2048.errors import InvalidValueError


class Kind(NamedTuple):
    """An output replaces an empty file, or an earlier one of its kind, without being told to."""

    name: str
    beginning: bytes  # a pattern


RECORD = Kind("a record", rb"(?:\xef\xbb\xbf)?bitboard2048 record ")
DATASET = Kind("a dataset", rb"PK\x03\x04.{26}boards\.npy")
CHART = Kind("a chart", rb"\x89PNG.{0,200}Matplotlib|%PDF-1\.4\n%\xac\xdc|<\?xml.*Matplotlib")
PAGE = Kind("a review's page", rb'<!doctype html>.{0,99}content="bitboard2048 review"')
NETWORK = Kind("pruned from this run's network", rb"(?!)")  # `train` tells that by the weights


def check_outputs(
    outputs: Iterable[tuple[Path | None, Kind]],
    overwrite: bool,
    inputs: Iterable[StrPath | None] = (),
    agents: Iterable[str | None] = (),
) -> None:
    """No output may be another, or one of `inputs`, or a file that one of `agents` names."""
    given = [(path, kind) for path, kind in outputs if path]
    if len({os.path.realpath(as_path(path)) for path, _ in given}) < len(given):
        raise InvalidValueError("each output needs a file of its own")
    read = [*filter(None, inputs), *(file for agent in agents if agent for file in _files(agent))]
    for path, kind in given:
        if any(_same_file(path, name) for name in read):
            raise InvalidValueError(f"cannot write {path}: this run reads that file")
        if kind is CHART:
            _check_chart(path)
        check_writable(path)
        if not (overwrite or _is_replaceable(path, kind)):
            raise InvalidValueError(
                f"{path} exists, and is not {kind.name}: use --overwrite to replace it"
            )


def _check_chart(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InvalidValueError(f"cannot draw {path}: its name must end in .png, .svg or .pdf")
    require_extra("matplotlib", "--plot")


def _is_replaceable(path: Path, kind: Kind) -> bool:
    try:
        with as_path(path).open("rb") as file:
            beginning = file.read(2000)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return not beginning or bool(re.match(kind.beginning, beginning, re.S))


def _files(agent: str) -> list[str]:
    """Every word of an agent's name that may be a file."""
    names = []
    for part in re.split(r",\s*\w+=", agent):
        place = part.rpartition(":")[0].strip().removeprefix("rows:")
        names += [part.strip(), place, place.replace(".", "/") + ".py"]
    if agent.startswith("exec:"):
        from bitboard2048._util.commands import split_command

        with suppress(ValueError):  # that is reported when it is run
            names += split_command(re.sub(r",\s*timeout=\S+$", "", agent.removeprefix("exec:")))
    return names


def _same_file(first: StrPath, second: StrPath) -> bool:
    try:
        return as_path(first).samefile(as_path(second))
    except (OSError, ValueError):
        return False
