"""`estimate`: a player's mean score and tile rates on 4x4, from tries of each stage of a game.

A *round* takes a few boards through all the stages. Each stage starts from boards on which the last
one really ended, and the share that pass it scales all that follows. So one round is an unbiased
estimate of a whole game, and the spread of the rounds gives the interval.

Two things make that far more exact than whole games. A stage gets more tries the more points are
won and lost in it. And each try's luck, times what is at stake in its stage, is taken out. Both
go by earlier rounds alone, which keeps them from adding any bias.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from bitboard2048 import rng
from bitboard2048._util import waiting
from bitboard2048._util.checks import as_float, as_int, check_callback
from bitboard2048._util.machine import MAX_THREADS, usable_cores
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.calling import Agent
from bitboard2048.agents.names import AgentSpec, build_agent, check_agent
from bitboard2048.core.rules import Rules
from bitboard2048.evaluation.intervals import Interval, mean_interval
from bitboard2048.evaluation.options import Options
from bitboard2048.evaluation.players import PlayerSpec
from bitboard2048.evaluation.stage_tries import Tries, play_stage, spread_over
from bitboard2048.jit.compiler import Array

_STAGES = 256  # no 4x4 game has more
_TILES = np.arange(9, 18)  # the exponents whose rates are estimated
_RESULTS = 1 + len(_TILES)  # of a game: its score, and whether it made each tile
_TRIES = 400  # in a round, roughly
_LEAST_TRIES = 3  # of a stage, in a round
_FIRST_WAVE, _LARGEST_WAVE = 4, 16  # the rounds of a wave share one plan, so they can run at once


class StageRate(NamedTuple):
    """How often the tries of a stage passed it."""

    stage: int
    tries: int
    passed: float


@dataclass(frozen=True)
class Estimate:
    """What `estimate` found. The intervals are of 95%, and None with fewer than two rounds."""

    agent: str
    seed: int
    rounds: int
    moves: int
    seconds: float
    mean_score: float
    mean_interval: Interval | None
    tile_rates: dict[int, float]
    tile_intervals: dict[int, Interval | None]
    stages: tuple[StageRate, ...]  # stage n takes the sum of the tiles from 1,024 * n on
    partial: bool  # whether Ctrl-C cut it short

    def to_dict(self) -> dict[str, Any]:
        """Return what `estimate --json` prints."""
        return vars(self) | {"stages": [stage._asdict() for stage in self.stages]}


class _Totals:
    """Sums over the tries of each stage."""

    def __init__(self) -> None:
        self.counts = np.zeros((_STAGES, 2))  # [stage, whether it passed]
        self.gains = np.zeros((_STAGES, 2, _RESULTS))  # what they added to a game's results
        self.luck_squares = np.zeros(_STAGES)
        self.moves = 0

    def add_tries(self, stage: int, tries: Tries, gains: Array) -> None:
        np.add.at(self.counts[stage], tries.passed.astype(int), 1)
        np.add.at(self.gains[stage], tries.passed.astype(int), gains)
        self.luck_squares[stage] += np.square(tries.luck).sum()
        self.moves += int(tries.moves.sum())

    def add(self, other: "_Totals") -> None:
        for name, value in vars(other).items():
            vars(self)[name] += value


class _Plan(NamedTuple):
    tries: Array  # of each stage
    stakes: (
        Array  # [stage, result]: how much more a game gets if it passes than if it is lost there
    )


def _plan_from(totals: _Totals) -> _Plan:
    """Return the plan that the rounds so far suggest. With none, it is even and ignores luck."""
    counts = totals.counts.sum(axis=1)
    pass_rates = (totals.counts[:, 1] + 0.5) / (counts + 0.5)
    lost_gains, passed_gains = np.moveaxis(totals.gains / totals.counts.clip(1)[:, :, None], 1, 0)
    stakes, later = np.zeros((_STAGES, _RESULTS)), np.zeros(_RESULTS)
    for stage in reversed(range(_STAGES)):
        stakes[stage] = passed_gains[stage] + later - lost_gains[stage]
        later = lost_gains[stage] + pass_rates[stage] * stakes[stage]
    # Tries go by what a stage adds to the error. Its luck tells of losses that are too rare to see.
    # One early loss must not draw all the tries, so stages with as many large tiles share a figure.
    large_tiles = np.bitwise_count(np.arange(_STAGES))
    squares = np.bincount(large_tiles, totals.counts[:, 0] * pass_rates + totals.luck_squares)
    variances = (squares / np.bincount(large_tiles, counts).clip(1))[large_tiles]
    reach = np.cumprod([1, *pass_rates[:-1]])
    shares = reach * np.abs(stakes[:, 0]) * np.sqrt(variances)
    tries = np.ceil(_TRIES * shares / (shares.sum() or 1)).astype(int)
    return _Plan(tries.clip(_LEAST_TRIES), stakes)


def _play_round(
    spec: PlayerSpec, plan: _Plan, stop: Event, number: int
) -> tuple[Array, _Totals] | None:
    """Return one estimate of a game's results, and the round's totals. Return None if stopped."""
    seed = rng.game_seed(spec.options.seed, _FIRST_WAVE + number)
    random, totals = np.random.default_rng(seed), _Totals()
    results, reach = np.zeros(_RESULTS), 1.0
    starts = np.zeros((plan.tries[0], 16), np.uint8)
    for stage in range(_STAGES - 1):
        if stop.is_set():
            return None
        tries = play_stage(spec, stage, starts, rng.game_seed(seed, stage))
        made = (tries.first_top[:, None] < _TILES) & (tries.ends.max(axis=1)[:, None] >= _TILES)
        gains = np.column_stack([tries.scores, made])
        totals.add_tries(stage, tries, gains)
        results += reach * (gains.mean(axis=0) - tries.luck.mean() * plan.stakes[stage])
        reach *= tries.passed.mean()
        if not reach:
            break
        starts = spread_over(tries.ends[tries.passed], plan.tries[stage + 1], random)
    return results, totals


def estimate(
    agent: Agent | str | AgentSpec,
    rounds: int | None = None,
    *,
    seconds: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> Estimate:
    """Estimate an agent's mean score and tile rates in the usual game, from tries of its stages.

    It plays so many `rounds` (by default 30), or goes on for `seconds`, whichever ends first. Four
    rounds before those only find where the games are lost. The same seed and rounds give the same
    result on any number of `threads`, which only the built-in searches can use. `progress` is
    called with the number of finished rounds. Ctrl-C returns the estimate so far, as `partial`.
    """
    check_callback(progress, "progress")
    limit = np.inf if seconds is None else as_float(seconds, "seconds", 1e-3, 1e9)
    wanted = (2**40 if seconds else 30) if rounds is None else as_int(rounds, "rounds", 1, 2**40)
    threads = usable_cores() if threads is None else as_int(threads, "threads", 1, MAX_THREADS)
    source, name = check_agent(agent)
    seed, player = rng.as_seed(seed), build_agent(source)
    spec, can = PlayerSpec(player, name, Options(Rules(start="random"), seed)), abilities(player)
    pool = ThreadPoolExecutor(threads)
    # Any other agent stays on this thread, where Ctrl-C can reach it.
    play_all = pool.map if can.built_in and can.play_compiled and not can.drafts else map
    totals, results, stop, began = _Totals(), list[Array](), Event(), time.monotonic()
    display = waiting.display.get()(round(seconds or wanted), "seconds" if seconds else "rounds")
    is_partial, numbers = True, range(-_FIRST_WAVE, 0)
    try:
        with suppress(KeyboardInterrupt), display as advance:
            while numbers and not stop.is_set():
                wave = play_all(partial(_play_round, spec, _plan_from(totals), stop), numbers)
                for number, played in zip(numbers, wave, strict=True):
                    assert played
                    totals.add(played[1])
                    if number >= 0:
                        results.append(played[0])
                    elapsed = time.monotonic() - began
                    advance(int(min(elapsed, limit)) if seconds else len(results), _status(results))
                    if progress:
                        progress(len(results))
                    if elapsed > limit and results:
                        stop.set()
                        break
                size = min(max(len(results), _FIRST_WAVE), _LARGEST_WAVE)
                numbers = range(len(results), min(len(results) + size, wanted))
            is_partial = False
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        if can.close:
            can.close()
    if not results:
        raise KeyboardInterrupt
    return _summary(name, seed, np.array(results), totals, time.monotonic() - began, is_partial)


def _status(results: list[Array]) -> str:
    return f"mean {np.mean(results, axis=0)[0]:,.0f}" if results else "finding the hard stages"


def _summary(
    name: str, seed: int, results: Array, totals: _Totals, seconds: float, is_partial: bool
) -> Estimate:
    # Taking out luck may carry a rate a little past 0 or 1.
    rates, intervals = {}, {}
    for exponent, column in zip(_TILES.tolist(), results[:, 1:].T, strict=True):
        if column.any():
            interval = mean_interval(column)
            rates[2**exponent] = float(column.mean().clip(0, 1))
            intervals[2**exponent] = interval and (max(interval[0], 0.0), min(interval[1], 1.0))
    stages = (
        StageRate(stage, int(lost + passed), passed / (lost + passed))
        for stage, (lost, passed) in enumerate(totals.counts.tolist())
        if lost + passed
    )
    return Estimate(
        agent=name,
        seed=seed,
        rounds=len(results),
        moves=totals.moves,
        seconds=seconds,
        mean_score=float(results[:, 0].mean()),
        mean_interval=mean_interval(results[:, 0]),
        tile_rates=rates,
        tile_intervals=intervals,
        stages=tuple(stages),
        partial=is_partial,
    )
