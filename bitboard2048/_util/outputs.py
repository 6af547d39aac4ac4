"""Guard large files that take long to make: check for disk space, and allow one writer."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from bitboard2048._util.files import clear_leftovers
from bitboard2048._util.machine import shortage
from bitboard2048.errors import InvalidValueError


def check_room(path: Path, size: int) -> None:
    """Refuse to start on a file of `size` bytes if its disk has less than that free."""
    if size > (free := shutil.disk_usage(path.resolve().parent).free):
        raise InvalidValueError(f"cannot write {path}: it {shortage(size, free, 'disk space')}")


def acquire_lock(lock: BaseFileLock, seconds: float = 0) -> None:
    """Acquire a lock, or raise `Timeout`. A file system that has no locks goes without."""
    try:
        lock.acquire(timeout=seconds)
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Refuse a path that another run is making, and clear what a killed one left beside it."""
    target = Path(os.path.realpath(path))
    lock = FileLock(target.with_name(f".{target.name[:100]}.lock"))
    try:
        acquire_lock(lock)
    except Timeout:
        raise InvalidValueError(f"cannot write {path}: another run is writing it") from None
    try:
        clear_leftovers(target)
        yield
    finally:
        with suppress(OSError):  # Windows cannot, but removes it on release
            Path(lock.lock_file).unlink()
        lock.release()
