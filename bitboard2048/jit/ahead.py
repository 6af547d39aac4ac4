"""Compiles kernels at once. Numba's compiler holds a lock, so all but one go to other processes.

Such a process only leaves its code in the disk cache. If it fails or is interrupted, the kernel is
compiled here when it is first called, so nothing that it prints is shown.
"""

import gc
import importlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numba

from bitboard2048._util import waiting
from bitboard2048._util.machine import usable_cores
from bitboard2048.jit import clock


@contextmanager
def compiling_in_background(kernel: Any, *arguments: Any) -> Iterator[None]:
    """Compile `kernel` for these arguments on another core, while the block compiles here."""
    with ExitStack() as cleanup:
        process = None
        if _is_worth_sharing(kernel, arguments):
            with suppress(OSError):
                process = cleanup.enter_context(_start_process())
                cleanup.callback(process.kill)
                request = kernel.__module__, kernel.__name__, _signature(arguments)
                process.stdin.write(pickle.dumps(request))
        yield
        if process:
            with clock.stopped():
                process.wait()


def compile_together(first_call: tuple[Any, ...], *other_calls: tuple[Any, ...]) -> None:
    """Compile for some calls at once, if the first needs it. Each is a kernel and its arguments."""
    kernel, arguments = first_call[0], first_call[1:]
    if _is_worth_sharing(kernel, arguments):
        with ExitStack() as others:
            for call in other_calls:
                others.enter_context(compiling_in_background(*call))
            kernel.compile(_signature(arguments))


def _signature(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(numba.typeof, arguments))


def _is_worth_sharing(kernel: Any, arguments: tuple[Any, ...]) -> bool:
    """Return whether a call still needs compiling, and another process could help."""
    cache = getattr(kernel, "stamped_cache", None)
    if not (cache and waiting.may_start_compilers and usable_cores() > 1):
        return False
    signature = _signature(arguments)
    return signature not in kernel.overloads and cache.would_gain(signature, kernel.targetctx)


def _start_process() -> Any:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as ahead; ahead._compile_request()"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )


def _compile_request() -> None:
    """Run such a process. It ends early if its input closes, as when its parent is killed."""

    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(0)

    gc.disable()
    module, name, signature = pickle.load(sys.stdin.buffer)
    threading.Thread(target=end_with_parent, daemon=True).start()
    getattr(importlib.import_module(module), name).compile(signature)
    os._exit(0)  # which is quicker than freeing all of Numba
