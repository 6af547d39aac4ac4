"""The check that every command makes of its output files, before it does any work.

An output never replaces one of the command's inputs, a file that holds a game, or a Python module,
which an agent might import, even with `--overwrite`. Without that option it replaces only an empty
file, or an earlier output of its type.
"""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import NamedTuple

from bitboard2048._util.checks import require_extra
from bitboard2048._util.commands import split_command
from bitboard2048._util.files import StrPath, as_path, check_writable, decode
from bitboard2048.errors import FormatError, InvalidValueError

_STDIN, _STDOUT = 0, 1
_HEAD_BYTES = 1_000_000  # of an existing file, by which its type is told


class FileType(NamedTuple):
    """A type of output, and how to recognize the earlier files that it may be written over."""

    description: str
    beginning: bytes | None  # a regular expression; None matches no file


# An existing record passes this check, because `save_record` then takes the next free name.
RECORD = FileType("a record", rb"(?:\xef\xbb\xbf)?bitboard2048 record ")
DATASET = FileType("a dataset", rb"PK\x03\x04.{26}boards\.npy")
CHART = FileType(
    "a chart", rb"\x89PNG.{0,200}Matplotlib|%PDF-1\.4\n%\xac\xdc|<\?xml.{0,2000}Matplotlib"
)
PAGE = FileType("a review's page", rb'<!doctype html>.{0,99}content="bitboard2048 review"')
RESULT = FileType("the result that --extend names", None)
NETWORK = FileType("pruned from this run's network", None)
ANY_FILE = FileType("any file", None)  # the command has its own reason to replace this one


def check_outputs(
    outputs: Iterable[tuple[Path | None, FileType]],
    overwrite: bool,
    inputs: Iterable[StrPath | None] = (),
    agents: Iterable[str | None] = (),
) -> None:
    """Raise `InvalidValueError` if an output cannot be written, or writing it would lose something.

    `inputs` are the files that the command reads, with `-` for standard input. The files in the
    names of `agents` are inputs too. Any None is an option that was not given.
    """
    file_types = [(path, file_type) for path, file_type in outputs if path]
    paths = [path for path, _ in file_types]
    if len({os.path.realpath(as_path(path)) for path in paths}) < len(paths):
        raise InvalidValueError("each output needs a file of its own")
    input_files = [name for name in inputs if name]
    input_files += [name for agent in agents if agent for name in _files_named_by(agent)]
    for name in [*input_files, *paths]:
        if is_same_file(name, _STDOUT):
            raise InvalidValueError(
                f"this command uses {name}, and its output is redirected to that same file. A "
                "shell's > empties the file before the command starts. Redirect to another file; "
                "to update a saved result, use `evaluate --extend FILE --out FILE`"
            )
    for path, file_type in file_types:
        if any(is_same_file(path, _STDIN if name == "-" else name) for name in input_files):
            raise InvalidValueError(f"cannot write {path}: this run reads that file")
        if file_type is CHART:
            _check_chart(path)
        check_writable(path)
        _check_replaceable(path, file_type, overwrite or file_type is ANY_FILE)


def is_same_file(path: StrPath, other: StrPath | int) -> bool:
    """Return whether a path is the same regular file as another path, or as a file descriptor."""
    try:
        status = as_path(path).stat()
        other_status = os.fstat(other) if isinstance(other, int) else as_path(other).stat()
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(status.st_mode) and os.path.samestat(status, other_status)


def _check_chart(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InvalidValueError(f"cannot draw {path}: its name must end in .png, .svg or .pdf")
    require_extra("matplotlib", "--plot")


def _check_replaceable(path: Path, file_type: FileType, overwrite: bool) -> None:
    try:
        with as_path(path).open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except FileNotFoundError:
        return
    except OSError as error:
        raise InvalidValueError(f"cannot write {path}: it exists and cannot be read") from error
    if os.path.realpath(as_path(path)).endswith(tuple(all_suffixes())):
        raise InvalidValueError(
            f"{path} is a Python module, which no output replaces: name another file"
        )
    if not head or (file_type.beginning and re.match(file_type.beginning, head, re.DOTALL)):
        return
    if _holds_a_game(head):
        raise InvalidValueError(f"{path} holds a game, which no output replaces: name another file")
    if not overwrite:
        raise InvalidValueError(
            f"{path} exists, and is not {file_type.description}: use --overwrite to replace it"
        )


def _holds_a_game(content: bytes) -> bool:
    from bitboard2048.formats.games import game_format

    with suppress(FormatError):
        text = decode(content)
        is_result = '"mean_interval"' in text  # whose start boards could pass for a game's log
        return game_format(text, with_logs=not is_result) is not None
    return False


def _files_named_by(agent: str) -> list[str]:
    """Return every part of an agent's name that may be a file: code, weights or an argument."""
    names = []
    for part in re.split(r",\s*\w+=", agent):
        module = part.rpartition(":")[0].strip().removeprefix("rows:")
        names += [part.strip(), module, module.replace(".", "/") + ".py"]
    if agent.startswith("exec:"):
        with suppress(ValueError):  # a bad command is reported when it is run
            names += split_command(re.sub(r",\s*timeout=\S+$", "", agent.removeprefix("exec:")))
    return names
