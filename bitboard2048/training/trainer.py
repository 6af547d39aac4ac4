"""Running training: threads, progress, checkpoints and Ctrl-C."""

import shutil
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bitboard2048._util.checks import as_choice, as_float, as_instance, as_int, check_callback
from bitboard2048._util.files import StrPath, as_path, check_writable, reason
from bitboard2048._util.machine import MAX_THREADS, check_memory
from bitboard2048._util.messages import Message
from bitboard2048.batch.kernels import game_seeds
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.ntuple.kernels import new_lookup
from bitboard2048.networks.ntuple.network import Network
from bitboard2048.networks.ntuple.patterns import Patterns, as_patterns, patterns_text, weight_count
from bitboard2048.networks.ntuple.storage import open_weights
from bitboard2048.rng import as_seed
from bitboard2048.training import kernels
from bitboard2048.training.checkpoint import DEFAULT_RATES, Checkpoint, load_checkpoint
from bitboard2048.training.curve import Curve, Lap

_PATTERN_TURNS = 200_000  # a slice of work: about a twentieth of a second
_SEEDS_PER_SLICE = 1024


@dataclass(frozen=True, eq=False)
class Training:
    """What `train` made. `episodes` and `curve` include the runs that it resumed."""

    network: Network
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
) -> Training:
    """Train a network (by default `"4x6"`) for `episodes` games of standard 2048.

    `method` is `"td"` (the default, at `rate` 0.1) or `"tc"`, temporal coherence (at rate 1).
    `optimism` is every board's first value. One thread and one seed always give the same weights.

    Checkpoints go to `out`: at intervals, at the end, and on Ctrl-C, which returns a `partial`
    result. `resume` plays `episodes` more games from that file, with its settings unless others
    are given. `progress` is called with this run's games so far and the last thousand's figures.
    """
    episodes = as_int(episodes, "episodes", 1, 2**61)
    threads = as_int(threads, "threads", 1, MAX_THREADS)
    interval = as_float(checkpoint_seconds, "checkpoint_seconds", 0, float("inf"))
    method = None if method is None else as_choice(method, "method", DEFAULT_RATES)
    rate = None if rate is None else as_float(rate, "rate")
    patterns = None if network is None else as_patterns(network)
    out = None if out is None else as_path(out)
    check_callback(progress, "progress")
    as_instance(overwrite, "overwrite", bool)
    if as_instance(resume, "resume", bool):
        state = _resumed(out, patterns, optimism, seed, overwrite)
    else:
        state = _fresh(out, patterns or as_patterns("4x6"), method, optimism, seed, overwrite)
    _choose_method(state, method, rate)
    if out is not None:
        _check_room(out, state.network.weights.nbytes + state.coherence.nbytes)

    before, busy = state.episodes, 0.0
    curve = Curve(state.curve, state.episodes, episodes)

    def save() -> None:
        state.episodes, state.curve = curve.episodes, list(curve.laps())
        state.check_sound()
        if out is not None:
            state.save(out)

    try:
        with closing(_play(state, episodes, threads)) as slices:
            due = time.monotonic() + interval
            for games, seconds in slices:
                state.check_sound(16)  # every game reads these, so they are soon infected
                curve.add(games)
                busy += seconds
                if progress and curve.episodes > before:
                    progress(curve.episodes - before, curve.running())
                if time.monotonic() >= due:
                    try:
                        save()
                    except OSError as error:  # the next may succeed, so the work goes on
                        warnings.warn(f"no checkpoint was written: {reason(error)}", stacklevel=2)
                    due = time.monotonic() + interval
    except KeyboardInterrupt:
        pass  # the result says that it is partial
    save()
    speed, partial = curve.moves / busy if busy else 0.0, curve.episodes < before + episodes
    return Training(
        state.network, state.seed, curve.episodes, curve.laps(), speed, partial, curve.overflowed
    )


def _fresh(
    out: StrPath | None,
    patterns: Patterns,
    method: str | None,
    optimism: float,
    seed: int | None,
    overwrite: bool,
) -> Checkpoint:
    if out is not None:
        check_writable(out)
        if Path(out).exists() and not overwrite:
            raise InvalidValueError(
                Message("{file} exists: use {resume} to go on from it, or {overwrite}", file=out)
            )
    size = weight_count(patterns) * (12 if method == "tc" else 4)
    check_memory(size, f"training the network {patterns_text(patterns)}")
    return Checkpoint(Network(patterns, optimism), as_seed(seed))


def _resumed(
    out: StrPath | None,
    patterns: Patterns | None,
    optimism: float,
    seed: int | None,
    overwrite: bool,
) -> Checkpoint:
    if out is None or overwrite:
        raise InvalidValueError(
            Message("{resume} goes on from the file in {out}, and takes no {overwrite}")
        )
    file = open_weights(out)
    check_writable(out)
    if patterns not in (None, file.patterns):
        raise InvalidValueError(
            Message(
                "{file} holds the network {held}: leave {network} out to resume",
                file=out,
                held=patterns_text(file.patterns),
            )
        )
    if optimism:
        warnings.warn("optimism sets only a new network's weights, so it is ignored", stacklevel=3)
    state = load_checkpoint(file, as_seed(seed))
    if seed is not None:
        state.seed = as_seed(seed)
    return state


def _choose_method(state: Checkpoint, method: str | None, rate: float | None) -> None:
    if method is not None and method != state.method:
        state.method, state.rate = method, DEFAULT_RATES[method]
    if rate is not None:
        state.rate = rate
    count = len(state.network.weights) if state.method == "tc" else 0
    if len(state.coherence) != count:
        check_memory(8 * count, "temporal coherence")
        state.coherence = np.zeros((count, 2), np.float32)


def _check_room(out: Path, size: int) -> None:
    free = shutil.disk_usage(out.resolve().parent).free
    if size > free:
        raise InvalidValueError(
            f"cannot write {out}: it needs {size / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB is free"
        )


class _Learner:
    """One thread's games. All threads update the same weights, without locks."""

    def __init__(self, state: Checkpoint) -> None:
        patterns = state.network.patterns
        self._state, self._turns = state, _PATTERN_TURNS // len(patterns)
        self._lookup = new_lookup(patterns, state.network.weights, kernels.LANES)
        self._lanes = kernels.new_lanes(len(patterns))

    def advance(self, seeds: Array) -> tuple[Array, Array]:
        """Work for one slice. Returns the seeds left unused and the games that finished."""
        state, results = self._state, np.empty((len(seeds) + kernels.LANES, 4), np.int64)
        begun, finished = kernels.play_and_learn(
            self._lookup, state.coherence, self._lanes, seeds, state.rate, self._turns, results
        )
        return seeds[begun:], results[:finished]


def _play(
    state: Checkpoint, episodes: int, threads: int
) -> Generator[tuple[Array, float], None, None]:
    """Yield the games that finish in each slice of work, and the time that it took."""
    learners = [_Learner(state) for _ in range(threads)]
    waiting, end = np.empty(0, np.uint64), state.next_game + episodes
    learners[0].advance(waiting)  # compile here, where Ctrl-C can interrupt it
    with ThreadPoolExecutor(threads) as pool:
        while episodes:
            count = min(threads * _SEEDS_PER_SLICE - len(waiting), end - state.next_game)
            fresh = np.empty(count, np.uint64)
            game_seeds(fresh, np.uint64(state.seed), state.next_game + np.arange(count))
            state.next_game += count
            began = time.perf_counter()
            shares = np.array_split(np.concatenate([waiting, fresh]), threads)
            unused, finished = zip(*pool.map(_Learner.advance, learners, shares), strict=True)
            waiting, games = np.concatenate(unused), np.concatenate(finished)
            episodes -= len(games)
            yield games, time.perf_counter() - began
