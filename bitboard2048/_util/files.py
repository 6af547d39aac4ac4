"""Read users' files up to a limit, and write them so that a failure loses nothing."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bitboard2048._util.checks import short_repr
from bitboard2048.errors import FormatError, InvalidTypeError, InvalidValueError

StrPath = str | os.PathLike[str]

# As editors, shells and spreadsheets save text. Windows-1252 covers the letters of Latin-1.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_FENCE = re.compile(r"(`{3,}+|~{3,}+(?=\w))[\w-]*+[ \t]*+\r?\n")
_NOT_SPACE = re.compile(r"\S")


def as_path(value: StrPath) -> Path:
    """Return `value` as a path, with a leading `~` expanded."""
    if not isinstance(value, str | os.PathLike):
        raise InvalidTypeError(f"a file must be given as a path, not {short_repr(value)}")
    return Path(os.path.expanduser(value))  # noqa: PTH111 (Path's raises for an unknown user)


def os_error_text(error: OSError) -> str:
    """Return the cause of an OS error, without Python's decoration."""
    return error.strerror or str(error)


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.tmp")


def _keep_marker(scratch: Path) -> Path:
    """Return the path of an empty file that marks a scratch file as finished and worth keeping."""
    return scratch.with_suffix(".keep")


def _remove(*paths: Path) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


class StrandedError(OSError):
    """A file was written whole, but could not be renamed to its place. It is kept beside that."""

    def __init__(self, cause: OSError, path: StrPath, kept: Path) -> None:
        text = f"{os_error_text(cause)}; the finished file is kept as {kept}"
        super().__init__(cause.errno, text, str(path))
        self._kept = kept

    def discard(self) -> None:
        """Delete the file that was kept."""
        _remove(self._kept, _keep_marker(self._kept))


def clear_leftovers(path: Path) -> None:
    """Remove the scratch files of writers that were killed. None may still be at work."""
    from glob import escape

    pattern = f".{escape(path.name[:100])}.{'[0-9a-f]' * 8}.tmp"
    _remove(*(file for file in path.parent.glob(pattern) if not _keep_marker(file).exists()))


@contextmanager
def replacing(path: StrPath, keep: bool = True) -> Iterator[Path]:
    """Yield a scratch path to write, then put it in place of `path` in one step.

    If only that step fails and `keep` is set, the finished file stays, and the error says where.
    """
    target = Path(os.path.realpath(as_path(path)))  # write through a link rather than over it
    scratch, stranded = _scratch_beside(target), False
    try:
        scratch.touch()
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        stranded = keep
        with suppress(OSError):  # it is new, or its file system has no modes
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        if not stranded:  # name the user's file, and not the scratch
            raise type(error)(error.errno, os_error_text(error), str(path)) from None
        with suppress(OSError):
            _keep_marker(scratch).touch()
        raise StrandedError(error, path, scratch) from None
    finally:
        if not stranded:
            _remove(scratch)


def write_atomically(path: StrPath, content: bytes, keep: bool = False) -> None:
    """Write a whole file, or leave the old one as it was. `keep` is as for `replacing`."""
    with replacing(path, keep) as scratch:
        scratch.write_bytes(content)


def check_writable(path: StrPath) -> None:
    """Refuse an output path now, before the work whose result would be lost."""
    target = Path(os.path.realpath(as_path(path)))
    try:
        if target.exists() and not target.is_file():
            raise InvalidValueError(f"cannot write {path}: it is not a regular file")
        scratch = _scratch_beside(target)
        scratch.touch()
        scratch.unlink()
    except OSError as error:
        raise InvalidValueError(f"cannot write {path}: {os_error_text(error)}") from None


def read_limited(path: StrPath, limit: int) -> bytes:
    """Return a file's bytes. One over `limit` bytes is refused without being read whole."""
    try:
        with as_path(path).open("rb") as file:
            oversize = os.fstat(file.fileno()).st_size > limit
            content = b"" if oversize else file.read(limit + 1)
    except OSError as error:
        raise FormatError(f"cannot read {path}: {os_error_text(error)}") from None
    if oversize or len(content) > limit:
        raise FormatError(f"{path} is over the limit of {limit // 10**6} MB")
    return content


def decode(content: bytes) -> str:
    """Return the text in a user's file, whichever of the usual encodings it has."""
    import chardet

    encoding = chardet.detect(content, include_encodings=_ENCODINGS)["encoding"]
    return content.decode(encoding or "utf-8", errors="replace")  # None if it has control codes


def unfenced(text: str) -> str:
    """Return the text without a byte-order mark, or a Markdown fence around it."""
    text = text.lstrip("\N{ZERO WIDTH NO-BREAK SPACE}")
    stripped = text.strip()
    if (opening := _FENCE.match(stripped)) and stripped.endswith(opening[1]):
        return stripped[opening.end() : -len(opening[1])]
    return text


def json_values(text: str) -> Iterator[Any]:
    """Yield each of the JSON values that follow one another in `text`, as in JSON Lines."""
    import json

    decoder, end = json.JSONDecoder(), 0
    while start := _NOT_SPACE.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value
