"""Self-play on 3x4: it sweeps stages, and learns from its latest sweeps in a random order.

A sweep covers one stage, more often one where points are lost, and starts from boards that lately
entered it. One of width `n` counts as `n` episodes. Sweeps gain where lines of play keep meeting,
as they do on twelve cells. In the roomy stages of 4x4 they do not, and `td_lambda` learns faster.

In some sweeps a board now and then has tiles swapped, to teach the untidy boards that people make.
Those say nothing of how well the network plays.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bitboard2048.core.rules import Rules
from bitboard2048.jit import grids
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.survival.head import DISCOUNTS
from bitboard2048.networks.survival.inputs import BATCH
from bitboard2048.search.stages import SETTLING, STAGE_SUM, first_sum
from bitboard2048.sweeps.stretch import sums_from
from bitboard2048.training.survival import sweep
from bitboard2048.training.survival.model import Model, learn_all, update_head
from bitboard2048.training.survival.stages import DIED, LAST_SUM, PASSED, STAGES, Stages

_WORK_PER_CALL = 20_000  # boards expanded in one call of `play`: about a tenth of a second
_LEAST_WIDTH, _MOST_WIDTH, _WARM_UP_WIDTH = 4, 1024, 30
_SWEEPS_TO_WIDEN = 60  # of each stage, in which the width grows by a factor of e
_SHUFFLED_SHARE = 0.1  # of the sweeps
_SHUFFLE_ODDS = 1 / 300  # for each move of a shuffled sweep
_SHUFFLED_STAGES = 3  # people's games are mostly in the first stages, so half of those sweeps are
_REPLAYS = 2  # how often a target is learned from, on average
_MOST_TARGETS = 1 << 22  # that are kept to learn from
_SLICE = 2000  # boards that one call of a kernel expands, at most twice over
_TYPICAL_RATE, _MOST_TYPICAL_RATE = 0.003, 0.15  # for each board of a layer, and for them all


class Pace(NamedTuple):
    """What changes as a run goes on."""

    rate: float
    width: int
    remembered: int  # how many of the latest targets are learned from


class Sweeper:
    """One thread's graph and targets. See `learner.SelfPlay`."""

    def __init__(self, model: Model, stages: Stages, rules: Rules, threads: int) -> None:
        self.model, self._stages, self._rules, self._threads = model, stages, rules, threads
        self.outcomes: Array = np.zeros((STAGES, 2))
        self._slices, self._width = iter(list[int]()), 0  # of the sweep in progress
        grid = grids.new_packed_grid((rules.rows, rules.cols))
        self._graph = sweep.new_graph(grid, (STAGE_SUM + SETTLING) // 2)
        self._boards = np.zeros(_MOST_TARGETS, np.uint64)
        self._targets = np.zeros(_MOST_TARGETS, np.float32)
        self._count = 0  # of all the targets so far; the arrays wrap round

    def warm_up(self, random: np.random.Generator, episodes: int) -> None:
        for stage in range(STAGES if episodes else 1):
            if stage and not self._stages.entered[stage]:
                break
            list(self._try_stage(stage, Pace(0, _WARM_UP_WIDTH, 0), random))

    def play(self, seeds: Array, rate: float, episodes: int) -> tuple[Array, Array]:
        """A sweep may take many calls. Its episodes end once it has been learned from."""
        lengths, work = list[int](), 0
        while work < _WORK_PER_CALL and (self._width or len(seeds)):
            if not self._width:
                pace = self._pace(rate, episodes, len(seeds))
                self._slices, self._width = self._sweep_and_learn(int(seeds[0]), pace), pace.width
                seeds = seeds[self._width :]
            if (boards := next(self._slices, None)) is None:
                lengths += [self._expanded() // self._width] * self._width
                self._width = 0
            work += boards or 0
        return seeds, np.array(lengths, np.int64)

    def _pace(self, rate: float, episodes: int, seeds: int) -> Pace:
        """A young network needs many narrow sweeps, and a good one finds more in wide ones."""
        # How many stages share the sweeps, where one that seldom gets any counts for little.
        stages = 1 / np.square(np.diff(self._stages.start_odds, prepend=0)).sum()
        width = int(np.clip(episodes / stages / _SWEEPS_TO_WIDEN, _LEAST_WIDTH, _MOST_WIDTH))
        return Pace(rate, min(width, seeds), int(stages * width * STAGE_SUM / 2 / self._threads))

    def _expanded(self) -> int:
        """Return how many boards the last sweep expanded."""
        return int(self._graph.state[0]["expanded"])

    def _sweep_and_learn(self, seed: int, pace: Pace) -> Iterator[int]:
        """Make one sweep, and learn. After each slice of work, yield how many boards it took."""
        random = np.random.default_rng(seed)
        stage, kind = (
            int(np.searchsorted(self._stages.start_odds, random.random())),
            random.random(),
        )
        if kind < _SHUFFLED_SHARE:
            stage = min(stage, int(random.integers(_SHUFFLED_STAGES))) if seed & 1 else stage
            starts = self._starts(stage, pace.width, random)
            yield from self._sweep(stage, starts, pace, random, _SHUFFLE_ODDS)
        else:
            yield from self._try_stage(stage, pace, random)
        self._remember_targets()
        yield from self._learn(_REPLAYS * self._expanded(), pace, random)

    def _try_stage(self, stage: int, pace: Pace, random: np.random.Generator) -> Iterator[int]:
        """Sweep a stage plainly. Count its outcome, and pass its last boards on to the next."""
        starts = self._starts(stage, pace.width, random)
        typical_rate = min(_TYPICAL_RATE * pace.width, _MOST_TYPICAL_RATE)
        yield from self._sweep(stage, starts, pace, random, 0.0, typical_rate)
        graph, state = self._graph, self._graph.state[0]
        lost = min(state["lost"], 1)
        self.outcomes[stage, [DIED, PASSED]] += pace.width * np.array([lost, 1 - lost])
        exits = np.empty(state["nodes"], np.int64)
        count = sweep.list_layer(graph, state["layer"], exits)
        count += sweep.list_layer(graph, state["layer"] + 1, exits[count:])
        if count and stage + 1 < STAGES:
            masses = graph.nodes["mass"][exits[:count]].astype(float)
            chosen = random.choice(exits[:count], pace.width, p=masses / masses.sum())
            self._stages.enter(stage + 1, graph.boards[chosen])

    def _starts(self, stage: int, count: int, random: np.random.Generator) -> Array:
        """Return afterstates that begin a stage. In the first, those have one tile."""
        if stage:
            return self._stages.draw(stage, count, random)
        exponents = np.uint64(1) + (random.random(count) < self._rules.big_spawn)
        starts: Array = exponents << random.choice(self._graph.grid.places[0], count)
        return starts

    def _sweep(
        self,
        stage: int,
        starts: Array,
        pace: Pace,
        random: np.random.Generator,
        shuffle_odds: float,
        typical_rate: float = 0.0,
    ) -> Iterator[int]:
        begins, ends = first_sum(stage) if stage else 0, min(first_sum(stage + 1), LAST_SUM)
        settings = sweep.Settings(
            seed=random.integers(2**64, dtype=np.uint64),
            first_sum=begins,
            layers=(ends - begins) // 2,
            width=pace.width,
            big_spawn=float(self._rules.big_spawn),
            discount=DISCOUNTS[self._rules.rows, self._rules.cols],
            shuffle_odds=shuffle_odds,
            typical_rate=typical_rate,
        )
        model, typical_risks = self.model, self._stages.typical_risks
        update_head(model, 0.0)  # the head may have been changed from outside
        self._graph.state[0] = 0
        self._graph = sweep.with_room(self._graph, len(starts))
        sweep.begin(model, self._graph, starts, (sums_from(starts, 1) - begins) // 2)
        layers = max(_SLICE // pace.width, 1)
        for _ in range(0, settings.layers, layers):
            self._graph = sweep.with_room(self._graph, 2 * pace.width * layers)
            before = self._expanded()
            sweep.go_forward(model, self._graph, settings, typical_risks, layers)
            yield self._expanded() - before
        sweep.go_backward(self._graph, settings, typical_risks)

    def _remember_targets(self) -> None:
        nodes = self._graph.expanded["node"][: self._expanded()]
        places = np.arange(self._count, self._count + len(nodes)) % _MOST_TARGETS
        self._boards[places] = self._graph.boards[nodes]
        self._targets[places] = self._graph.risks[nodes]
        self._count += len(nodes)

    def _learn(self, count: int, pace: Pace, random: np.random.Generator) -> Iterator[int]:
        oldest = max(self._count - min(pace.remembered, _MOST_TARGETS), 0)
        for done in range(0, count, 16 * BATCH):
            batches = min(16, -((done - count) // BATCH))
            places = random.integers(oldest, self._count, batches * BATCH) % _MOST_TARGETS
            learn_all(self.model, self._boards[places], self._targets[places], pace.rate)
            yield len(places) // 4  # learning from a board costs about that share of expanding it
