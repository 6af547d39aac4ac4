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


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path to write, then put it in place of `path` in one step."""
    target = Path(os.path.realpath(as_path(path)))  # write through a link rather than over it
    scratch = _scratch_beside(target)
    try:
        scratch.touch()
        mode = (target if target.exists() else scratch).stat().st_mode
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.chmod(mode)
        scratch.replace(target)
    except OSError as error:
        raise type(error)(error.errno, reason(error), str(path)) from None  # not the scratch's name
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_atomically(path: StrPath, content: bytes) -> None:
    """Write a whole file, or leave the old one as it was."""
    with replacing(path) as scratch:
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
