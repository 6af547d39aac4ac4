"""Worker processes that never outlive the one that started them."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr, suppress
from functools import partial
from multiprocessing import connection
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any, TypeVar

_T = TypeVar("_T")


class _Context(SpawnContext):
    """Spawning is the one method that is safe everywhere. This also keeps what it starts."""

    def __init__(self) -> None:
        self.processes: list[SpawnProcess] = []

    def Process(self, *args: Any, **kwargs: Any) -> SpawnProcess:  # type: ignore[override]  # noqa: N802
        self.processes.append(SpawnProcess(*args, **kwargs))
        return self.processes[-1]


class Workers:
    """A process pool whose `close` does not wait for work in progress. Each runs `setup` first."""

    def __init__(self, count: int, setup: Callable[..., None], *arguments: object) -> None:
        self._context = _Context()
        with _starting_processes():
            self._executor = ProcessPoolExecutor(
                count, self._context, initializer=partial(_set_up, setup, *arguments)
            )

    def submit(self, function: Callable[..., _T], *arguments: object) -> Future[_T]:
        with _starting_processes():
            return self._executor.submit(function, *arguments)

    def finish(self, seconds: float) -> None:
        """Let idle workers exit as programs do, which gives their agents time to tidy up."""
        self._executor.shutdown(wait=False)
        deadline = time.monotonic() + seconds
        for process in self._context.processes:
            connection.wait([process.sentinel], max(0, deadline - time.monotonic()))

    def close(self) -> None:
        for process in self._context.processes:
            if process.pid and process.is_alive():
                kill_family(process.pid)
        self._executor.shutdown(cancel_futures=True)


@contextmanager
def beside(work: Callable[..., None], *arguments: object) -> Iterator[None]:
    """Work in another process meanwhile. The end waits for it, unless an error ends it too."""
    process = SpawnProcess(target=_set_up, args=(work, *arguments))
    with _starting_processes():
        process.start()
    try:
        yield
        process.join()
    finally:
        process.kill()
        process.join()


def kill_family(pid: int, itself: bool = True) -> None:
    """Kill a process, and all that it has started."""
    import psutil

    family: set[psutil.Process] = set()
    try:
        with suppress(psutil.Error):
            head = psutil.Process(pid)
            # Each is stopped first, or it could start another between being listed and killed.
            while found := {*[head] * itself, *head.children(recursive=True)} - family:
                family |= found
                for process in found:
                    with suppress(psutil.Error):
                        process.suspend()
    finally:
        for process in family:
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def _starting_processes() -> Iterator[None]:
    """Hold back the terminal's signals. A child inherits that, and leaves them to its parent."""
    with redirect_stderr(sys.__stderr__):  # a stand-in, such as Textual's, has no descriptor
        if sys.platform == "win32":
            yield
            return
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _set_up(setup: Callable[..., None], *arguments: object) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        kill_family(os.getpid(), itself=False)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    setup(*arguments)
