"""What this machine offers."""

import os

import psutil

from bitboard2048.errors import InvalidValueError

MAX_THREADS = 1024


def usable_cores() -> int:
    """How many cores this process may run on."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def check_memory(needed: int, purpose: str) -> None:
    """Refuse work that the free memory cannot hold, before the system has to kill it."""
    if needed > 10**8 and needed > (free := psutil.virtual_memory().available):
        raise InvalidValueError(
            f"{purpose} needs {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free"
        )
