"""Running training: threads, progress, checkpoints and Ctrl-C."""

import operator
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bitboard2048._util.checks import as_choice, as_float, as_instance, as_int, check_callback
from bitboard2048._util.files import StrandedError, StrPath, as_path, check_writable, reason
from bitboard2048._util.machine import MAX_THREADS, check_memory
from bitboard2048._util.messages import Message
from bitboard2048._util.outputs import check_room, sole_writer
from bitboard2048._util.signals import uninterrupted
from bitboard2048.batch.functions import game_seed
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import FULL, Size, check_grid
from bitboard2048.networks.ntuple.network import Network
from bitboard2048.networks.ntuple.patterns import (
    Patterns,
    as_patterns,
    as_size,
    patterns_text,
    weight_count,
)
from bitboard2048.rng import as_seed
from bitboard2048.tensor_file import SURVIVAL, open_tensors
from bitboard2048.training.course import Course, Learner
from bitboard2048.training.curve import Lap
from bitboard2048.training.ntuple.course import DEFAULT_RATES, NTupleCourse
from bitboard2048.training.survival.course import SurvivalCourse

_Name = str | Iterable[Iterable[int]]

_SEEDS_PER_SLICE = 1024


@dataclass(frozen=True, eq=False)
class Training:
    """What `train` made. `episodes` and `curve` include the runs that it resumed."""

    network: Any  # a `Network`, or a `SurvivalNetwork` if that was asked for
    seed: int
    episodes: int
    curve: tuple[Lap, ...]
    moves_per_second: float
    partial: bool  # whether Ctrl-C cut the run short
    overflowed: int  # games of this run that were ended at two 32768s, which a network cannot merge


def train(
    network: str | Iterable[Iterable[int]] | None = None,
    episodes: int = 10_000,
    out: StrPath | None = None,
    *,
    method: str | None = None,
    rate: float | None = None,
    optimism: float = 0,
    threads: int = 1,
    seed: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_seconds: float = 300,
    progress: Callable[[int, Lap], None] | None = None,
    rules: Rules | None = None,
    grow: bool = False,
    teach: bool = False,
) -> Training:
    """Train a network (by default `"4x6"`) for `episodes` games.

    `rules` may have any grid of up to 16 cells; the default is 4x4 with a random start. Scores and
    weights are in the points of base 2, whatever the base.

    `method` is `"td"` (the default, at `rate` 0.1) or `"tc"`, temporal coherence (at rate 1).
    `optimism` is every board's first value. One thread and one seed always give the same weights.

    `"survival"` is the network of `ExpertAgent`. It takes no `method` or `optimism`. Its episodes
    are parts of games, its `rate` (0.25) falls over the run, and its curve is an estimate. Resumed
    from a file for play it adds no rows, unless told to `grow`. With `teach` it also learns from
    the table of the endgame L3, which is made if need be.

    Checkpoints go to `out`: at intervals, at the end, and on Ctrl-C, which returns a `partial`
    result. `resume` plays `episodes` more games from that file, with its settings unless others
    are given. `progress` is called with this run's games so far and the last thousand's figures.
    A run that is stopped before any game has ended leaves `out` as it was. If the last checkpoint
    cannot be written, the `OSError` has the result in `finished`.
    """
    episodes = as_int(episodes, "episodes", 1, 2**61)
    threads = as_int(threads, "threads", 1, MAX_THREADS)
    interval = as_float(checkpoint_seconds, "checkpoint_seconds", 0, float("inf"))
    method = None if method is None else as_choice(method, "method", DEFAULT_RATES)
    rate = None if rate is None else as_float(rate, "rate")
    rules = None if rules is None else as_instance(rules, "rules", Rules)
    out = None if out is None else as_path(out)
    check_callback(progress, "progress")
    as_instance(overwrite, "overwrite", bool)
    if as_instance(resume, "resume", bool) and (out is None or overwrite):
        raise InvalidValueError(
            Message("{resume} goes on from the file in {out}, and takes no {overwrite}")
        )
    if out is not None:
        check_writable(out)
    with nullcontext() if out is None else sole_writer(out):
        if resume and out is not None:
            course = _resumed(out, network, rules, optimism, seed)
        elif out is not None and out.exists() and not overwrite:
            raise InvalidValueError(
                Message("{file} exists: use {resume} to go on from it, or {overwrite}", file=out)
            )
        else:
            course = _fresh(network, rules, method, optimism, seed)
        if isinstance(course, NTupleCourse):
            course.use_method(method)
        elif method or optimism:
            raise InvalidValueError(
                Message("{method} and {optimism} are for n-tuple networks only")
            )
        course.rules = rules or course.rules
        _extend(course, as_instance(grow, "grow", bool), as_instance(teach, "teach", bool))
        if rate is not None:
            course.use_rate(rate)
        if out is not None:
            check_room(out, course.file_size())
        return _run(course, episodes, threads, out, interval, progress)


def _extend(course: Course, grow: bool, teach: bool) -> None:
    if isinstance(course, SurvivalCourse):
        if grow:
            course.reopen()
        if teach:
            course.use_teacher()
    elif grow or teach:
        raise InvalidValueError(Message("{grow} and {teach} are for survival networks only"))


def _run(
    course: Course,
    episodes: int,
    threads: int,
    out: Path | None,
    interval: float,
    progress: Callable[[int, Lap], None] | None,
) -> Training:
    before, busy = course.episodes, 0.0
    failure: OSError | None = None
    learners = course.begin(episodes, threads)
    with suppress(KeyboardInterrupt), closing(_play(course, learners, episodes)) as slices:
        due = time.monotonic() + interval
        for games, seconds in slices:
            course.take(games)
            busy += seconds
            if course.episodes == before:
                continue
            if progress:
                progress(course.episodes - before, course.running())
            if time.monotonic() >= due:
                earlier, failure = failure, None
                try:
                    course.settle(out)
                except OSError as error:  # the next may succeed, so the work goes on
                    failure = error
                    warnings.warn(f"no checkpoint was written: {reason(error)}", stacklevel=3)
                if isinstance(earlier, StrandedError) and isinstance(failure, StrandedError | None):
                    earlier.discard()  # a later one is on the disk
                due = time.monotonic() + interval
    with uninterrupted():
        try:
            made, failure = course.settle(out if course.episodes > before else None), None
        except OSError as error:
            made, failure = course.settle(None), error
    speed, partial = course.moves / busy if busy else 0.0, course.episodes < before + episodes
    result = Training(
        made, course.seed, course.episodes, tuple(course.curve), speed, partial, course.overflowed
    )
    if failure:
        vars(failure)["finished"] = result
        raise failure
    return result


def _as_kind(network: _Name, size: Size) -> Patterns | Literal["survival"]:
    if isinstance(network, str) and network.lower() == "survival":
        check_grid("a survival network", FULL, size)
        return "survival"
    return as_patterns(network, as_size(size))


def _fresh(
    network: _Name | None,
    rules: Rules | None,
    method: str | None,
    optimism: float,
    seed: int | None,
) -> Course:
    size = (rules.rows, rules.cols) if rules else FULL
    kind = _as_kind("4x6" if network is None else network, size)
    if kind == "survival":
        return SurvivalCourse(as_seed(seed))
    needed = weight_count(kind) * (12 if method == "tc" else 4)
    check_memory(needed, f"training the network {patterns_text(kind)}")
    return NTupleCourse(Network(kind, optimism, size), as_seed(seed))


def load_learner(path: StrPath, seed: int) -> Course:
    """Read either sort of network's file, to train it further. `seed` serves if it has none."""
    file = open_tensors(path)
    if file.metadata["format"] == SURVIVAL:
        return SurvivalCourse.load(file, seed)
    return NTupleCourse.load(file, seed)


def _resumed(
    out: Path, network: _Name | None, rules: Rules | None, optimism: float, seed: int | None
) -> Course:
    course = load_learner(out, as_seed(seed))
    size = course.rules.rows, course.rules.cols
    if rules:
        check_grid(f"the network in {out}", size, (rules.rows, rules.cols))
    held = course.network.patterns if isinstance(course, NTupleCourse) else "survival"
    if network is not None and _as_kind(network, size) != held:
        template = "{file} holds the network {name}: leave {network} out to resume"
        name = held if isinstance(held, str) else patterns_text(held)
        raise InvalidValueError(Message(template, file=out, name=name))
    if optimism:
        warnings.warn("optimism sets only a new network's weights, so it is ignored", stacklevel=3)
    if seed is not None:
        course.seed = as_seed(seed)
    return course


def _play(
    course: Course, learners: list[Learner], episodes: int
) -> Generator[tuple[Array, float], None, None]:
    """Yield the games that finish in each slice of work, and the time that it took."""
    threads, waiting, end = len(learners), np.empty(0, np.uint64), course.next_game + episodes
    learners[0](waiting)  # compile here, where Ctrl-C can interrupt it
    pool = ThreadPoolExecutor(threads)
    try:
        while episodes:
            count = min(threads * _SEEDS_PER_SLICE - len(waiting), end - course.next_game)
            fresh = game_seed(course.seed, course.next_game + np.arange(count))
            course.next_game += count
            began = time.perf_counter()
            shares = np.array_split(np.concatenate([waiting, fresh]), threads)
            unused, finished = zip(*pool.map(operator.call, learners, shares), strict=True)
            waiting, games = np.concatenate(unused), np.concatenate(finished)
            episodes -= len(games)
            yield games, time.perf_counter() - began
    finally:
        with uninterrupted():  # or a thread might still learn while the weights are being saved
            pool.shutdown()
