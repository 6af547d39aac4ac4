"""Reading and writing users' files safely."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bitboard2048._util.checks import shown
from bitboard2048.errors import FormatError, InvalidTypeError, InvalidValueError

StrPath = str | os.PathLike[str]


def as_path(value: StrPath) -> Path:
    """`value` as a path, with a leading `~` expanded."""
    if not isinstance(value, str | os.PathLike):
        raise InvalidTypeError(f"a file must be given as a path, not {shown(value)}")
    return Path(os.path.expanduser(value))  # noqa: PTH111 (Path's raises for an unknown user)


def reason(error: OSError) -> str:
    """The cause of an OS error, without Python's decoration."""
    return error.strerror or str(error)


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.tmp")


def _marker(scratch: Path) -> Path:
    """An empty file which says that a scratch file is finished, and no leftover."""
    return scratch.with_suffix(".keep")


def _remove(*paths: Path) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


class StrandedError(OSError):
    """A file was finished, and could not take its place."""

    def __init__(self, cause: OSError, path: StrPath, kept: Path) -> None:
        text = f"{reason(cause)}; the finished file is kept as {kept}"
        super().__init__(cause.errno, text, str(path))
        self._kept = kept

    def discard(self) -> None:
        _remove(self._kept, _marker(self._kept))


def clear_leftovers(path: Path) -> None:
    """Remove the scratch files of writers that were killed. None may still be at work."""
    from glob import escape

    pattern = f".{escape(path.name[:100])}.{'[0-9a-f]' * 8}.tmp"
    _remove(*(each for each in path.parent.glob(pattern) if not _marker(each).exists()))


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
        if not stranded:
            raise type(error)(error.errno, reason(error), str(path)) from None  # not the scratch
        with suppress(OSError):
            _marker(scratch).touch()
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
        raise InvalidValueError(f"cannot write {path}: {reason(error)}") from None


def decode(content: bytes) -> str:
    """The text of a file as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252."""
    if content.startswith((b"\xff\xfe\0\0", b"\0\0\xfe\xff")):
        encoding = "utf-32"
    elif content.startswith((b"\xff\xfe", b"\xfe\xff")):
        encoding = "utf-16"
    elif b"\0" in content[:2]:
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        return content.decode("cp1252" if encoding == "utf-8-sig" else encoding, errors="replace")


def read_limited(path: StrPath, limit: int) -> bytes:
    """A file's bytes. One over `limit` bytes is refused without being read whole."""
    try:
        with as_path(path).open("rb") as file:
            oversize = os.fstat(file.fileno()).st_size > limit
            content = b"" if oversize else file.read(limit + 1)
    except OSError as error:
        raise FormatError(f"cannot read {path}: {reason(error)}") from None
    if oversize or len(content) > limit:
        raise FormatError(f"{path} is over the limit of {limit // 10**6} MB")
    return content
