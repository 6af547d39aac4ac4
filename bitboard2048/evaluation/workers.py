"""Pools of workers that play a run's tasks: threads, processes, or a Dask cluster."""

import asyncio
import logging
import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing.util import Finalize
from typing import Any

from bitboard2048._util.checks import require_extra
from bitboard2048._util.machine import MAX_PROCESSES
from bitboard2048._util.processes import Workers
from bitboard2048.errors import Bitboard2048Error, ClusterError, InvalidTypeError, InvalidValueError
from bitboard2048.evaluation.played import PlayedGames
from bitboard2048.evaluation.players import Player, PlayerSpec, new_player

TaskResult = tuple[list[PlayedGames], Bitboard2048Error | None]  # with what cut it short, if any

_CONNECT_SECONDS = 4
_NO_WORKER_SECONDS = 30
_EXIT_SECONDS = 3  # in which the agents of worker processes may tidy up
_DASK_LOGGERS = (
    "distributed",
    "distributed.client",
    "tornado",
    "tornado.application",
    "asyncio",
    "concurrent.futures",
)

# In a worker: the run's pickled specs, and the players built from them, by key and thread.
_specs: list[bytes] = []
_players: dict[tuple[str, int], Player] = {}


class Pool:
    """Workers that play tasks. `submit` takes the number of a player, and indexes of games."""

    def __init__(self, submit: Callable[[int, range], Future[TaskResult]], workers: int) -> None:
        self.submit, self._workers = submit, workers

    def size(self) -> int:
        """Return how many tasks can be played at once."""
        return self._workers

    def failure(self, error: BaseException, place: str) -> ClusterError:
        """Return the error to raise when the pool has failed, at or after some game."""
        return ClusterError(
            f"a worker failed ({type(error).__name__}: {error}) at or after {place}. Either the "
            "agent crashed it, or it cannot import bitboard2048 and the agent, or a script that "
            'starts workers lacks `if __name__ == "__main__":`'
        )


@contextmanager
def open_pool(players: list[Player], games: int) -> Iterator[Pool]:
    """Yield the pool that the players' options ask for."""
    options = players[0].options
    if options.scheduler is not None:
        with _dask_pool(options.scheduler, players) as cluster:
            yield cluster
    elif all(player.releases_gil for player in players):
        threads = ThreadPoolExecutor(options.workers)
        try:
            yield Pool(lambda n, task: threads.submit(_play, players[n], task), options.workers)
        finally:
            threads.shutdown(cancel_futures=True)
    else:
        count, specs = min(options.workers, games, MAX_PROCESSES), _pickled(players, pickle.dumps)
        with closing(Workers(count, _set_up_process, specs)) as processes:
            yield Pool(lambda n, task: processes.submit(_play_in_process, n, task), count)
            processes.finish(_EXIT_SECONDS)


def _pickled(players: list[Player], dumps: Callable[[PlayerSpec], bytes]) -> list[bytes]:
    """A built-in agent is sent as it was built, so that every worker has the same weights."""
    specs = [p.spec._replace(agent=p.agent) if p.abilities.built_in else p.spec for p in players]
    try:
        return [dumps(spec) for spec in specs]
    except Exception as error:
        raise InvalidTypeError(
            f"an agent cannot be sent to other processes ({error}): define it at the top level of "
            "a module, or name it as file.py:callable"
        ) from None


def _play(player: Player, games: range) -> TaskResult:
    reports: list[PlayedGames] = []
    try:
        for played in player.play(games):
            reports.append(played)
    except Bitboard2048Error as error:
        error.add_note(f"In the worker:\n{traceback.format_exc()}")  # pickling drops its cause
        return reports, error
    return reports, None


def _play_in_worker(key: str, pickled_spec: bytes, games: range) -> TaskResult:
    """Play a task. Each thread builds its player for a key only once."""
    place = key, threading.get_ident()
    if place not in _players:
        _players[place] = new_player(pickle.loads(pickled_spec))
        _players[place].warm_up()
    return _play(_players[place], games)


def _close_players(keys: list[str]) -> None:
    for key, thread in list(_players):
        if key in keys:
            _players.pop((key, thread)).close()


def _set_up_process(pickled_specs: list[bytes]) -> None:
    _specs[:] = pickled_specs
    keys = [str(number) for number in range(len(_specs))]
    Finalize(None, _close_players, [keys], exitpriority=0)  # a worker may skip `atexit`
    with suppress(OSError):  # standard output is for the parent's results
        os.dup2(2, 1)
    sys.stdout = sys.stderr


def _play_in_process(number: int, games: range) -> TaskResult:
    return _play_in_worker(str(number), _specs[number], games)


@contextmanager
def _dask_pool(address: str, players: list[Player]) -> Iterator[Pool]:
    distributed = require_extra("distributed", "{scheduler}")
    specs = _pickled(players, distributed.protocol.pickle.dumps)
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
        with closing(_Cluster(client, address, specs)) as cluster:
            yield cluster
    except ClusterError:
        levels.clear()  # the client's thread may go on complaining for a while
        raise
    finally:
        with suppress(Exception, asyncio.CancelledError):  # the scheduler may be gone
            client.close(timeout=_CONNECT_SECONDS)
        for logger, level in levels.items():
            logger.setLevel(level)


class _Cluster(Pool):
    def __init__(self, client: Any, address: str, pickled_specs: list[bytes]) -> None:
        # Each spec is the result of a Dask task: sent once, and made again if its worker is lost.
        specs = [client.submit(bytes, spec, pure=False) for spec in pickled_specs]
        keys, executor = [f"player {spec.key}" for spec in specs], client.get_executor(pure=False)
        super().__init__(
            lambda n, task: executor.submit(_play_in_worker, keys[n], specs[n], task), 0
        )
        self._client, self._address, self._keys = client, address, keys
        self._counted_at, self._had_worker_at = -1.0, time.monotonic()

    def size(self) -> int:
        """Dask moves the tasks of a lost worker to the others, so only losing all is a failure."""
        now = time.monotonic()
        if now - self._counted_at > 1:
            self._counted_at, self._workers = now, self._count_threads()
        if self._workers:
            self._had_worker_at = now
        elif now - self._had_worker_at > _NO_WORKER_SECONDS:
            raise ClusterError(
                f"the scheduler has had no worker for {_NO_WORKER_SECONDS} s: "
                f"start one with `dask worker {self._address}`"
            )
        return max(self._workers, 1)

    def _count_threads(self) -> int:
        with suppress(Exception, asyncio.CancelledError):
            if self._client.status == "running":
                return sum(self._client.nthreads(callback_timeout=_CONNECT_SECONDS * 5).values())
        raise ClusterError(f"lost the Dask scheduler at {self._address}")

    def failure(self, error: BaseException, place: str) -> ClusterError:
        if isinstance(error, CancelledError | asyncio.CancelledError):
            return ClusterError(f"lost the Dask scheduler at {self._address}")
        self._count_threads()  # which raises if the scheduler is what has failed
        return super().failure(error, place)

    def close(self) -> None:
        """Workers outlive the run, and must not keep its agents."""
        with suppress(Exception, asyncio.CancelledError):
            if self._client.status == "running":
                self._client.run(
                    _close_players, self._keys, on_error="ignore", callback_timeout=_CONNECT_SECONDS
                )
