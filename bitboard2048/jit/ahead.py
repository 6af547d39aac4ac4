"""Compiling on two cores. Numba holds a lock, so the second works in a process of its own.

That leaves its code in the cache. If it fails, its kernel is compiled here when it is called.
"""

import gc
import importlib
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numba

from bitboard2048._util import waiting
from bitboard2048._util.machine import usable_cores
from bitboard2048.jit import clock


@contextmanager
def compiling_beside(kernel: Any, *arguments: Any) -> Iterator[None]:
    """Prepare for a call of `kernel` on another core, while the block compiles other code here."""
    with ExitStack() as other:
        may_start = waiting.may_start_compilers and usable_cores() > 1
        if may_start and _awaits_cache(kernel, kinds := _kinds(arguments)):
            from bitboard2048._util.processes import beside

            with suppress(OSError):
                other.enter_context(beside(_compile, kernel.__module__, kernel.__name__, kinds))
        yield
        with clock.stopped():
            other.close()


def compile_together(own: tuple[Any, ...], other: tuple[Any, ...]) -> None:
    """Prepare for two calls: each a kernel, and its arguments. The first is compiled here."""
    kernel, *arguments = own
    if waiting.may_start_compilers and _awaits_cache(kernel, kinds := _kinds(arguments)):
        with compiling_beside(*other):
            kernel.compile(kinds)


def _kinds(arguments: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(map(numba.typeof, arguments))


def _awaits_cache(kernel: Any, kinds: tuple[Any, ...]) -> bool:
    awaits = getattr(kernel._cache, "awaits", None)
    return bool(awaits and kinds not in kernel.overloads and awaits(kinds, kernel.targetctx))


def _compile(module: str, name: str, kinds: tuple[Any, ...]) -> None:
    gc.disable()
    with suppress(Exception):
        getattr(importlib.import_module(module), name).compile(kinds)
    os._exit(0)  # which is quicker than freeing all of Numba
