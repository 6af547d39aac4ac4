"""Running long tasks on several threads, while the caller still hears of their progress."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event


def side_by_side(tasks: Sequence[Iterator[object]], threads: int) -> Iterator[int]:
    """Run each task to its end, some on the calling thread. Yield how many steps all have made.

    If the caller stops early, as on Ctrl-C, the other threads stop after their present steps.
    """
    queue, steps, stop = iter(tasks), count(1), Event()

    def work() -> Iterator[int]:
        for task in queue:
            for _ in task:
                if stop.is_set():
                    return
                yield next(steps)

    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(deque, work(), 0) for _ in range(min(threads, len(tasks)) - 1)]
        try:
            yield from work()
            for other in others:
                other.result()
        finally:
            stop.set()
