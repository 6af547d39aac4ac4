"""Compiling on several cores. Numba holds a lock, so the others work in processes of their own.

They leave their code in the cache. If one fails, its kernel is compiled here when it is called.
"""

import gc
import importlib
import os
from contextlib import ExitStack, suppress
from typing import Any

import numba

from bitboard2048._util import waiting
from bitboard2048._util.machine import usable_cores
from bitboard2048.jit import clock


def compile_together(*calls: tuple[Any, ...]) -> None:
    """Prepare for some calls: each a kernel, and its arguments. The first is compiled here."""
    if not waiting.may_start_compilers or usable_cores() < 2:
        return
    wanted = [(kernel, tuple(map(numba.typeof, arguments))) for kernel, *arguments in calls]
    missing = [(kernel, kinds) for kernel, kinds in wanted if _awaits_cache(kernel, kinds)]
    if len(missing) < 2:
        return
    from bitboard2048._util.processes import beside

    with clock.stopped(), ExitStack() as others:
        for kernel, kinds in missing[1 : usable_cores()]:
            with suppress(OSError):
                others.enter_context(beside(_compile, kernel.__module__, kernel.__name__, kinds))
        kernel, kinds = missing[0]
        kernel.compile(kinds)


def _awaits_cache(kernel: Any, kinds: tuple[Any, ...]) -> bool:
    awaits = getattr(kernel._cache, "awaits", None)
    return bool(awaits and kinds not in kernel.overloads and awaits(kinds, kernel.targetctx))


def _compile(module: str, name: str, kinds: tuple[Any, ...]) -> None:
    gc.disable()
    with suppress(Exception):
        getattr(importlib.import_module(module), name).compile(kinds)
    os._exit(0)  # which is quicker than freeing all of Numba
