"""How many cores and how much memory this process may use, within any container's limits."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bitboard2048.errors import InvalidValueError

MAX_THREADS = 1024
MAX_PROCESSES = 61 if sys.platform == "win32" else MAX_THREADS

_ROOT = Path("/")
# For each version of Linux's control groups: the limit, the use, and the use that can be dropped.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
_CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
_NO_LIMIT = (OSError, ValueError)  # there is no such file, or it says "max"


def _control_groups() -> Iterator[Path]:
    """Yield the folders that may hold a limit on this process: its groups' and their parents'."""
    with suppress(*_NO_LIMIT):
        for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = PurePosixPath(name.lstrip("/"))
            for folder in (group, *group.parents):
                yield _ROOT / "sys/fs/cgroup" / controllers / folder


def usable_cores() -> int:
    """Return how many cores this process may keep busy."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    for folder in _control_groups():
        for names in _CPU_FILES:
            with suppress(*_NO_LIMIT):
                words = [word for name in names for word in (folder / name).read_text().split()]
                quota, period = map(int, words)
                cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def free_memory() -> int:
    """Return how many more bytes this process may take."""
    import psutil

    free: int = psutil.virtual_memory().available
    for folder in _control_groups():
        for limit, used, droppable in _MEMORY_FILES:
            with suppress(*_NO_LIMIT):
                left = int((folder / limit).read_text()) - int((folder / used).read_text())
                with suppress(*_NO_LIMIT):
                    words = (folder / "memory.stat").read_text().split()
                    left += int(words[words.index(droppable) + 1])
                free = min(free, max(left, 0))
    return free


def size_text(size: float, digits: int = 3) -> str:
    """Return a number of bytes in the largest unit that fits, as in `1.5 GB`."""
    for unit in ("bytes", "kB", "MB", "GB", "TB", "PB"):
        if size < 999.5 or unit == "PB":
            break
        size /= 1000
    return f"{size:.{digits}g} {unit}"


def shortage(needed: int, free: int, of: str) -> str:
    """Return `needs 2 GB of memory, and 1 GB is free`, with enough digits to tell the two apart."""
    digits = next((d for d in range(3, 17) if size_text(needed, d) != size_text(free, d)), 3)
    return f"needs {size_text(needed, digits)} of {of}, and {size_text(free, digits)} is free"


def check_memory(needed: int, purpose: str) -> None:
    """Refuse work that the free memory cannot hold, before the system has to kill it."""
    if needed > 10**8 and needed > (free := free_memory()):
        raise InvalidValueError(f"{purpose} {shortage(needed, free, 'memory')}")
