"""Running coroutines from ordinary code.

They all run on one event loop, in a thread of its own that lasts as long as the process. So this
works where a loop is running already, as in a notebook, and a client that is bound to the loop of
its first use can be used again.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

_T = TypeVar("_T")

_THREAD_NAME = "bitboard2048 event loop"
_POLL_SECONDS = 0.1  # on Windows, Ctrl-C does not end a wait
_TIDY_SECONDS = 2  # in which cancelled coroutines may finish

_starting = threading.Lock()
_abandoned: ContextVar[threading.Event] = ContextVar("abandoned")


class _End(NamedTuple):
    """The last that is heard from a source."""

    error: BaseException | None


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
    return loop


def merged(sources: Sequence[AsyncIterator[_T]]) -> Generator[_T, None, None]:
    """Run the sources at once, and yield their items as they come.

    An error in one is raised here. That, Ctrl-C, or closing this generator cancels the others.
    """
    if threading.current_thread().name == _THREAD_NAME:
        raise RuntimeError("an async agent cannot wait for another: use asyncio.to_thread")
    with _starting:
        loop = _loop()
    queue: SimpleQueue[_T | _End] = SimpleQueue()
    abandoned = threading.Event()
    futures = [
        asyncio.run_coroutine_threadsafe(_forward(source, queue, abandoned), loop)
        for source in sources
    ]
    running = len(futures)
    try:
        while running:
            try:
                item = queue.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if not isinstance(item, _End):
                yield item
                continue
            running -= 1
            if item.error:
                raise item.error
    finally:
        abandoned.set()
        for future in futures:
            future.cancel()
        deadline = time.monotonic() + _TIDY_SECONDS
        with suppress(Empty):
            while running:
                running -= isinstance(queue.get(timeout=max(deadline - time.monotonic(), 0)), _End)


def is_abandoned() -> bool:
    """Return whether the running source has been cancelled, even if its code has caught that."""
    return _abandoned.get().is_set()


async def _forward(
    source: AsyncIterator[_T], queue: SimpleQueue[_T | _End], abandoned: threading.Event
) -> None:
    _abandoned.set(abandoned)
    try:
        async for item in source:
            queue.put(item)
    except BaseException as error:  # SystemExit and KeyboardInterrupt would end the loop
        queue.put(_End(error))
    else:
        queue.put(_End(None))


def wait_for(awaitable: Awaitable[_T]) -> _T:
    """Return the result of an awaitable, once it has one."""

    async def source() -> AsyncIterator[_T]:
        yield await awaitable

    [result] = merged([source()])
    return result


def in_thread(function: Callable[[], _T]) -> Awaitable[_T]:
    """Do as `asyncio.to_thread`, but in a thread that will not hold up the process's exit."""
    future: Future[Any] = Future()

    def call() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except StopIteration as error:  # which asyncio's futures cannot hold
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return asyncio.wrap_future(future)
