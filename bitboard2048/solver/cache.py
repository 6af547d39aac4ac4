"""The user's cache folder, where both solvers keep their work."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from bitboard2048._util import waiting
from bitboard2048._util.files import as_path
from bitboard2048._util.outputs import take

Progress = Callable[[int, int], None] | None  # a caller's: it takes the work done, and its total


def cache_folder() -> Path:
    chosen = os.environ.get("BITBOARD2048_CACHE")
    return as_path(chosen or platformdirs.user_cache_dir("bitboard2048", appauthor=False))


def free_disk() -> int:
    """Return the free bytes of the disk that holds the cache folder, which need not exist yet."""
    folder = cache_folder().absolute()
    return shutil.disk_usage(next(filter(os.path.exists, (folder, *folder.parents)))).free


def showing(progress: Progress, total: int, things: str) -> AbstractContextManager[waiting.Advance]:
    """The caller's `progress` if there is one, or else the command line's."""
    if progress:
        return nullcontext(lambda done, _: progress(done, total))
    return waiting.display.get()(total, things)


@contextmanager
def turn_at(path: Path, advance: waiting.Advance) -> Iterator[None]:
    """Hold the lock on a file, once no other process is making it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"))
    while True:
        with suppress(Timeout):
            take(lock, 0.2)
            break
        advance(0, "waiting for another process, which is solving this")
    try:
        yield
    finally:
        lock.release()
