"""`train`: checks the options, and runs a `Learner` with threads, checkpoints and Ctrl-C."""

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
from bitboard2048._util.files import StrandedError, StrPath, as_path, check_writable, os_error_text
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
from bitboard2048.networks.survival.architecture import DEFAULTS
from bitboard2048.rng import as_seed
from bitboard2048.tensor_file import SURVIVAL, open_tensors
from bitboard2048.training.curve import Lap
from bitboard2048.training.learner import Learner, Worker
from bitboard2048.training.ntuple.learner import DEFAULT_RATES, NTupleLearner
from bitboard2048.training.survival.learner import SurvivalLearner

_NetworkName = str | Iterable[Iterable[int]]

_SEEDS_PER_WORKER = 1024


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
    """Train a network (by default `"4x6"`) for `episodes` games, and return it with its curve.

    `rules` may have any grid of up to 16 cells; the default is 4x4 with a random start. Scores and
    weights are in the points of base 2, whatever the base.

    `method` is `"td"` (the default, at `rate` 0.1) or `"tc"`, temporal coherence (at rate 1).
    `optimism` is every board's first value. One thread and one seed always give the same weights.

    `"survival"` is the network of `ExpertAgent`, on 4x4 or 3x4. It takes no `method` or
    `optimism`. Its episodes are parts of games, its `rate` (0.25) falls over the run, and its
    curve is an estimate. When it resumes from a file that `save` wrote, it adds no rows unless told
    to `grow`. With `teach` it also learns from the table of the endgame L3, made if need be.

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
    flags = {"overwrite": overwrite, "resume": resume, "grow": grow, "teach": teach}
    for name, flag in flags.items():
        as_instance(flag, name, bool)
    if resume and (out is None or overwrite):
        raise InvalidValueError(
            Message("{resume} goes on from the file in {out}, and takes no {overwrite}")
        )
    if out is not None:
        check_writable(out)
    with nullcontext() if out is None else sole_writer(out):
        if resume and out is not None:
            learner = _resumed_learner(out, network, rules, optimism, seed)
        elif out is not None and out.exists() and not overwrite:
            raise InvalidValueError(
                Message("{file} exists: use {resume} to go on from it, or {overwrite}", file=out)
            )
        else:
            learner = _new_learner(network, rules, method, optimism, seed)
        learner.rules = rules or learner.rules
        _apply_options(learner, method, optimism, grow, teach)
        if rate is not None:
            learner.set_rate(rate)
        if out is not None:
            check_room(out, learner.checkpoint_bytes())
        return _run(learner, episodes, threads, out, interval, progress)


def _parse_network(network: _NetworkName, size: Size) -> Patterns | Literal["survival"]:
    if isinstance(network, str) and network.lower() == "survival":
        if size not in DEFAULTS:
            raise InvalidValueError(
                "a survival network is trained on 4x4, or on 3x4, which serves 4x3 too; "
                "not on {}x{}".format(*size)
            )
        return "survival"
    return as_patterns(network, as_size(size))


def _new_learner(
    network: _NetworkName | None,
    rules: Rules | None,
    method: str | None,
    optimism: float,
    seed: int | None,
) -> Learner:
    size = (rules.rows, rules.cols) if rules else FULL
    patterns = _parse_network("4x6" if network is None else network, size)
    if patterns == "survival":
        return SurvivalLearner(as_seed(seed), DEFAULTS[size])
    needed = weight_count(patterns) * (12 if method == "tc" else 4)
    check_memory(needed, f"training the network {patterns_text(patterns)}")
    return NTupleLearner(Network(patterns, optimism, size), as_seed(seed))


def load_learner(path: StrPath, seed: int) -> Learner:
    """Read either sort of network's file, to train it further. `seed` serves if it has none."""
    file = open_tensors(path)
    if file.metadata["format"] == SURVIVAL:
        return SurvivalLearner.load(file, seed)
    return NTupleLearner.load(file, seed)


def _resumed_learner(
    out: Path, network: _NetworkName | None, rules: Rules | None, optimism: float, seed: int | None
) -> Learner:
    learner = load_learner(out, as_seed(seed))
    size = learner.rules.rows, learner.rules.cols
    if rules:
        check_grid(f"the network in {out}", size, (rules.rows, rules.cols))
    stored = learner.network.patterns if isinstance(learner, NTupleLearner) else "survival"
    if network is not None and _parse_network(network, size) != stored:
        template = "{file} holds the network {name}: leave {network} out to resume"
        name = stored if isinstance(stored, str) else patterns_text(stored)
        raise InvalidValueError(Message(template, file=out, name=name))
    if optimism:
        warnings.warn("optimism sets only a new network's weights, so it is ignored", stacklevel=3)
    if seed is not None:
        learner.seed = as_seed(seed)
    return learner


def _apply_options(
    learner: Learner, method: str | None, optimism: float, grow: bool, teach: bool
) -> None:
    """Apply the options that only one sort of network takes, and refuse those of the other."""
    if isinstance(learner, SurvivalLearner):
        if method or optimism:
            raise InvalidValueError(
                Message("{method} and {optimism} are for n-tuple networks only")
            )
        if grow:
            learner.allow_new_rows()
        if teach:
            learner.use_teacher()
    elif isinstance(learner, NTupleLearner):
        if grow or teach:
            raise InvalidValueError(Message("{grow} and {teach} are for survival networks only"))
        learner.set_method(method)


def _run(
    learner: Learner,
    episodes: int,
    threads: int,
    out: Path | None,
    interval: float,
    progress: Callable[[int, Lap], None] | None,
) -> Training:
    """Play the episodes, or as many as Ctrl-C allows, and write the checkpoints."""
    episodes_before, busy_seconds = learner.episodes, 0.0
    failure: OSError | None = None
    workers = learner.start(episodes, threads)
    with suppress(KeyboardInterrupt), closing(_play(learner, workers, episodes)) as rounds:
        due = time.monotonic() + interval
        for games, seconds in rounds:
            learner.record(games)
            busy_seconds += seconds
            if learner.episodes == episodes_before:
                continue
            if progress:
                progress(learner.episodes - episodes_before, learner.recent_lap())
            if out is not None and time.monotonic() >= due:
                failure = _try_checkpoint(learner, out, failure)
                due = time.monotonic() + interval
    played = learner.episodes - episodes_before
    with uninterrupted():
        try:
            network, failure = learner.snapshot(out if played else None), None
        except OSError as error:
            network, failure = learner.snapshot(None), error
    training = Training(
        network=network,
        seed=learner.seed,
        episodes=learner.episodes,
        curve=tuple(learner.curve),
        moves_per_second=learner.moves / busy_seconds if busy_seconds else 0.0,
        partial=played < episodes,
        overflowed=learner.overflowed,
    )
    if failure:
        vars(failure)["finished"] = training
        raise failure
    return training


def _try_checkpoint(learner: Learner, out: Path, last_failure: OSError | None) -> OSError | None:
    """Write a checkpoint. A failure is only warned of and returned, since the next may succeed."""
    failure = None
    try:
        learner.snapshot(out)
    except OSError as error:
        failure = error
        warnings.warn(f"no checkpoint was written: {os_error_text(error)}", stacklevel=4)
    # A stranded checkpoint is whole, but under another name. Only the newest is worth keeping.
    if isinstance(last_failure, StrandedError) and isinstance(failure, StrandedError | None):
        last_failure.discard()
    return failure


def _play(
    learner: Learner, workers: list[Worker], episodes: int
) -> Generator[tuple[Array, float], None, None]:
    """Call all the workers again and again. Yield each round's finished games, and its seconds."""
    threads, unused_seeds, end = len(workers), np.empty(0, np.uint64), learner.next_game + episodes
    workers[0](unused_seeds)  # compile here, where Ctrl-C can interrupt it
    pool = ThreadPoolExecutor(threads)
    try:
        while episodes:
            count = min(threads * _SEEDS_PER_WORKER - len(unused_seeds), end - learner.next_game)
            new_seeds = game_seed(learner.seed, learner.next_game + np.arange(count))
            learner.next_game += count
            began = time.perf_counter()
            shares = np.array_split(np.concatenate([unused_seeds, new_seeds]), threads)
            unused, finished = zip(*pool.map(operator.call, workers, shares), strict=True)
            unused_seeds, games = np.concatenate(unused), np.concatenate(finished)
            episodes -= len(games)
            yield games, time.perf_counter() - began
    finally:
        with uninterrupted():  # or a thread might still learn while the weights are being saved
            pool.shutdown()
