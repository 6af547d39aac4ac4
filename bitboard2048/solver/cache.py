"""The user's cache folder, where solved small grids and endgame tables are kept."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from bitboard2048._util import waiting
from bitboard2048._util.files import as_path
from bitboard2048._util.outputs import acquire_lock
from bitboard2048.errors import NewerVersionError
from bitboard2048.tensor_file import is_from_newer_release

Progress = Callable[[int, int], None] | None  # a user's callback: progress(done, total)

UNFINISHED = ".part"  # the suffix of a table while it is being built
DISK_MARGIN = 1.25  # this multiple of a file's estimated size must be free


def cache_folder() -> Path:
    """Return the folder that `BITBOARD2048_CACHE` names, or else the system's usual one."""
    chosen = os.environ.get("BITBOARD2048_CACHE")
    return as_path(chosen or platformdirs.user_cache_dir("bitboard2048", appauthor=False))


def free_disk() -> int:
    """Return the free bytes of the disk that holds the cache folder, which need not exist yet."""
    folder = cache_folder().absolute()
    return shutil.disk_usage(next(filter(os.path.exists, (folder, *folder.parents)))).free


def refuse_newer(*paths: Path) -> None:
    """Raise `NewerVersionError` if a newer release wrote one of these, so as not to replace it."""
    for path in paths:
        if is_from_newer_release(path):
            raise NewerVersionError(
                f"{path} was made by a newer bitboard2048, and is left as it is. "
                "Upgrade, or set BITBOARD2048_CACHE to another folder"
            )


def show_progress(
    progress: Progress, total: int, unit: str
) -> AbstractContextManager[waiting.Advance]:
    """Return a context that yields `advance(done, status)`, for `progress` or the command line."""
    if progress:
        return nullcontext(lambda done, _: progress(done, total))
    return waiting.display.get()(total, unit)


@contextmanager
def file_lock(path: Path, advance: waiting.Advance) -> Iterator[None]:
    """Hold the lock on a file, after waiting for any other process that is making it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"))
    while True:
        with suppress(Timeout):
            acquire_lock(lock, 0.2)
            break
        advance(0, "waiting for another process, which is solving this")
    try:
        yield
    finally:
        lock.release()
