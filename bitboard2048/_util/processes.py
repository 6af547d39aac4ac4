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
    """Starts processes by spawning, the one method that is safe everywhere, and lists them."""

    def __init__(self) -> None:
        self.processes: list[SpawnProcess] = []

    def Process(self, *args: Any, **kwargs: Any) -> SpawnProcess:  # type: ignore[override]  # noqa: N802
        self.processes.append(SpawnProcess(*args, **kwargs))
        return self.processes[-1]


class Workers:
    """A process pool whose `close` does not wait for work in progress. Each runs `setup` first."""

    def __init__(self, count: int, setup: Callable[..., None], *arguments: object) -> None:
        self._context = _Context()
        # This starts the resource tracker, which unblocks SIGINT. So no worker may start here.
        with _starting_processes():
            self._executor = ProcessPoolExecutor(
                count, self._context, initializer=partial(_set_up, setup, *arguments)
            )

    def submit(self, function: Callable[..., _T], *arguments: object) -> Future[_T]:
        """Have a worker call `function`, and return the future of its result."""
        with _starting_processes():
            return self._executor.submit(function, *arguments)

    def finish(self, seconds: float) -> None:
        """Let idle workers exit as programs do, which gives their agents time to tidy up."""
        self._executor.shutdown(wait=False)
        deadline = time.monotonic() + seconds
        for process in self._context.processes:
            connection.wait([process.sentinel], max(0, deadline - time.monotonic()))

    def close(self) -> None:
        """Kill the workers, and any processes that they started."""
        for process in self._context.processes:
            if process.pid and process.is_alive():
                kill_family(process.pid)
        self._executor.shutdown(cancel_futures=True)


def kill_family(pid: int, itself: bool = True) -> None:
    """Kill all of a process's descendants and, with `itself`, the process too."""
    import psutil

    family: set[psutil.Process] = set()
    try:
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            roots = {root} if itself else set()
            # Each is stopped first, or it could start another between being listed and killed.
            while running := {*roots, *root.children(recursive=True)} - family:
                family |= running
                for process in running:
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
    """Make a new process ignore Ctrl-C and exit when its parent does, and then call `setup`."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        kill_family(os.getpid(), itself=False)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    setup(*arguments)
