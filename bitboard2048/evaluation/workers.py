"""Where games are played: other processes on this machine, or a Dask cluster."""

import asyncio
import logging
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from multiprocessing.util import Finalize
from typing import Any, NamedTuple

from bitboard2048._util.checks import require_extra
from bitboard2048._util.machine import MAX_PROCESSES
from bitboard2048._util.processes import Workers
from bitboard2048.errors import ClusterError, InvalidTypeError, InvalidValueError
from bitboard2048.evaluation.games import Task, play_in_worker, play_task, release
from bitboard2048.evaluation.jobs import Job

_CONNECT_SECONDS = 4
_NO_WORKER_SECONDS = 30
_TIDYING_SECONDS = 3
_DASK_LOGGERS = (
    "distributed",
    "distributed.client",
    "tornado",
    "tornado.application",
    "asyncio",
    "concurrent.futures",
)

_served: list[bytes] = []  # in a worker process: the run's jobs, which are sent to it once


class Pool(NamedTuple):
    """Something that plays games."""

    submit: Callable[[int, range], Future[Task]]  # the number of a job, and its games
    size: Callable[[], int]  # how many games it can play at once; raises if it has failed
    check: Callable[[], object] = tuple  # after an error: raises a clearer one, if it can


def _pickled(jobs: list[Job], dumps: Callable[[Job], bytes]) -> list[bytes]:
    try:
        return [dumps(job) for job in jobs]
    except Exception as error:
        raise InvalidTypeError(
            f"an agent cannot be sent to other processes ({error}): define it at the top level of "
            "a module, or name it as file.py:callable"
        ) from None


@contextmanager
def thread_pool(workers: int, jobs: list[Job]) -> Iterator[Pool]:
    """For the compiled playouts, which hold no GIL."""
    executor = ThreadPoolExecutor(workers)
    try:
        yield Pool(
            lambda number, games: executor.submit(
                play_task, jobs[number], jobs[number].build(), games
            ),
            lambda: workers,
        )
    finally:
        executor.shutdown(cancel_futures=True)


def _play_served(number: int, games: range) -> Task:
    return play_in_worker(str(number), _served[number], games)


def _serve(pickled_jobs: list[bytes]) -> None:
    """Set up a worker, which leaves standard output to the parent."""
    tokens = [str(number) for number in range(len(pickled_jobs))]
    Finalize(None, release, [tokens], exitpriority=0)  # a worker may skip `atexit`
    _served[:] = pickled_jobs
    with suppress(OSError):
        os.dup2(2, 1)
    sys.stdout = sys.stderr


@contextmanager
def process_pool(workers: int, jobs: list[Job]) -> Iterator[Pool]:
    workers = min(workers, MAX_PROCESSES)
    with closing(Workers(workers, _serve, _pickled(jobs, pickle.dumps))) as processes:
        yield Pool(partial(processes.submit, _play_served), lambda: workers)
        processes.finish(_TIDYING_SECONDS)


@contextmanager
def dask_pool(address: str, jobs: list[Job]) -> Iterator[Pool]:
    distributed = require_extra("distributed", "{scheduler}")
    pickled = _pickled(jobs, distributed.protocol.pickle.dumps)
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
    levels = {logger: logger.level for logger in map(logging.getLogger, _DASK_LOGGERS)}
    for logger in levels:  # failures are reported once, as errors, without tracebacks
        logger.setLevel(logging.CRITICAL + 1)
    try:
        with closing(_Cluster(client, address, pickled)) as cluster:
            yield Pool(cluster.submit, cluster.size, cluster.count_threads)
    except ClusterError:
        levels.clear()  # the client's thread may go on complaining for a while
        raise
    finally:
        with suppress(Exception, asyncio.CancelledError):  # the scheduler may be gone
            client.close(timeout=_CONNECT_SECONDS)
        for logger, level in levels.items():
            logger.setLevel(level)


class _Cluster:
    def __init__(self, client: Any, address: str, pickled_jobs: list[bytes]) -> None:
        self._client, self._address = client, address
        # Each job is the result of a task: sent once, and made again if its worker is lost.
        self._jobs = [client.submit(bytes, job, pure=False) for job in pickled_jobs]
        self._executor = client.get_executor(pure=False)
        self._threads, self._asked, self._last_worker = 0, -1.0, time.monotonic()

    def submit(self, number: int, games: range) -> Future[Task]:
        job = self._jobs[number]
        future: Future[Task] = self._executor.submit(
            play_in_worker, f"job of {job.key}", job, games
        )
        return future

    def count_threads(self) -> int:
        with suppress(Exception, asyncio.CancelledError):
            if self._client.status == "running":
                return sum(self._client.nthreads(callback_timeout=_CONNECT_SECONDS * 5).values())
        raise ClusterError(f"lost the Dask scheduler at {self._address}")

    def close(self) -> None:
        """Workers outlive the run, and must not keep its agents."""
        with suppress(Exception, asyncio.CancelledError):
            if self._client.status == "running":
                tokens = [f"job of {job.key}" for job in self._jobs]
                self._client.run(
                    release, tokens, on_error="ignore", callback_timeout=_CONNECT_SECONDS
                )

    def size(self) -> int:
        """Dask moves the games of a lost worker to the others, so only losing all is a failure."""
        now = time.monotonic()
        if now - self._asked > 1:
            self._asked = now
            self._threads = self.count_threads()
        if self._threads:
            self._last_worker = now
        elif now - self._last_worker > _NO_WORKER_SECONDS:
            raise ClusterError(
                f"the scheduler has had no worker for {_NO_WORKER_SECONDS} s: "
                f"start one with `dask worker {self._address}`"
            )
        return max(self._threads, 1)
