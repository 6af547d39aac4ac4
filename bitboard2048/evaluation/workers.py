"""Where games are played: other processes on this machine, or a Dask cluster."""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from bitboard2048.checks import require_extra
from bitboard2048.errors import ClusterError, InvalidTypeError, InvalidValueError
from bitboard2048.evaluation.games import Job, Played, play_in_worker

_CONNECT_SECONDS = 4
_NO_WORKER_SECONDS = 30


class Pool(NamedTuple):
    """Something that plays games."""

    submit: Callable[[Job, range], Future[Played]]
    size: Callable[[], int]  # how many games it can play at once; raises if it has failed


@contextmanager
def _pool_of(executor: Executor, workers: int) -> Iterator[Pool]:
    try:
        yield Pool(lambda job, games: _submit(executor, job, games), lambda: workers)
    finally:
        executor.shutdown(cancel_futures=True)


def _submit(executor: Executor, job: Job, games: range) -> Future[Played]:
    """Submit with Ctrl-C held back: a process started here inherits that while it imports."""
    if sys.platform == "win32":
        return executor.submit(play_in_worker, job, games)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return executor.submit(play_in_worker, job, games)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def thread_pool(workers: int) -> Iterator[Pool]:
    """For the compiled playouts, which hold no GIL."""
    with _pool_of(ThreadPoolExecutor(workers), workers) as pool:
        yield pool


def _serve(lifeline: Connection) -> None:
    """Set up a worker: leave Ctrl-C and standard output to the parent, and end when it lets go."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):
        os.dup2(2, 1)
    sys.stdout = sys.stderr
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def process_pool(workers: int, jobs: list[Job]) -> Iterator[Pool]:
    for job in jobs:
        try:
            pickle.dumps(job)
        except Exception as error:
            raise InvalidTypeError(
                f"{job.name} cannot be sent to other processes ({error}): define it at the top "
                "level of a module, or name it as file.py:callable"
            ) from None
    context = multiprocessing.get_context("spawn")  # the one method that is safe everywhere
    theirs, ours = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(workers, context, initializer=_serve, initargs=(theirs,))
    with theirs, _pool_of(executor, workers) as pool, ours:
        yield pool


@contextmanager
def dask_pool(address: str) -> Iterator[Pool]:
    distributed = require_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ClusterError(
            f"cannot reach a Dask scheduler at {address}: is `dask scheduler` running there?"
        ) from None
    except (ValueError, RuntimeError) as error:
        raise InvalidValueError(
            f"{address!r} is not a scheduler's address such as tcp://host:8786 ({error})"
        ) from None
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)  # failures are reported once, as errors, without tracebacks
    try:
        cluster = _Cluster(client, address)
        yield Pool(cluster.submit, cluster.size)
    finally:
        client.close(timeout=_CONNECT_SECONDS)
        logger.setLevel(level)


class _Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._executor = client.get_executor(pure=False)
        self._threads, self._asked, self._last_worker = 0, -1.0, time.monotonic()

    def submit(self, job: Job, games: range) -> Future[Played]:
        future: Future[Played] = self._executor.submit(play_in_worker, job, games)
        return future

    def size(self) -> int:
        """Dask moves the games of a lost worker to the others, so only losing all is a failure."""
        now = time.monotonic()
        if now - self._asked > 1:
            self._asked = now
            try:
                if self._client.status != "running":
                    raise OSError
                self._threads = sum(self._client.nthreads().values())
            except OSError:
                raise ClusterError(f"lost the Dask scheduler at {self._address}") from None
        if self._threads:
            self._last_worker = now
        elif now - self._last_worker > _NO_WORKER_SECONDS:
            raise ClusterError(
                f"the scheduler has had no worker for {_NO_WORKER_SECONDS} s: "
                f"start one with `dask worker {self._address}`"
            )
        return max(self._threads, 1)
