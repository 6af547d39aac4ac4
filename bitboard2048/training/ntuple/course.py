"""An n-tuple network in training."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from bitboard2048._util.checks import as_choice
from bitboard2048._util.machine import check_memory
from bitboard2048._util.signals import postponed
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.ntuple.kernels import new_lookup
from bitboard2048.networks.ntuple.network import Network, read_network, write_network
from bitboard2048.tensor_file import TensorFile, is_finite
from bitboard2048.training.course import Course, Learner
from bitboard2048.training.curve import Curve, Lap
from bitboard2048.training.ntuple import kernels
from bitboard2048.training.ntuple.scattering import scatter

DEFAULT_RATES = {"td": 0.1, "tc": 1.0}

_PATTERN_TURNS = 200_000  # a slice of work: about a twentieth of a second


class NTupleCourse(Course):
    """All threads update the same weights, without locks."""

    def __init__(self, network: Network, seed: int) -> None:
        self.network, self.seed, self.curve = network, seed, []
        self.rules = Rules(*network.size, start="random")
        self.method, self.rate = "td", DEFAULT_RATES["td"]
        self.coherence = np.zeros((0, 2), np.float32)
        self._is_scattered, self._arranging = False, Lock()

    @staticmethod
    def load(file: TensorFile, seed: int) -> NTupleCourse:
        """The state in a file. One that holds weights alone starts a count of its own."""
        course = NTupleCourse(read_network(file), seed)
        if "training" in file.notes:
            with course.reading_notes(file) as saved:
                course.method = as_choice(saved["method"], "method", DEFAULT_RATES)
        if "coherence" in file.entries:
            course.coherence = file.read("coherence", np.float32, (len(course.network.weights), 2))
        return course

    def use_method(self, method: str | None) -> None:
        if method is not None and method != self.method:
            self.method, self.rate = method, DEFAULT_RATES[method]
        count = len(self.network.weights) if self.method == "tc" else 0
        if len(self.coherence) != count:
            check_memory(8 * count, "temporal coherence")
            self.coherence = np.zeros((count, 2), np.float32)

    def begin(self, episodes: int, threads: int) -> list[Learner]:
        self._games = Curve(self.curve, self.episodes, episodes)
        patterns, weights = self.network.patterns, self.network.weights
        return [
            partial(
                self._advance,
                new_lookup(patterns, weights, self.network.size, kernels.SLOTS),
                kernels.new_lanes(len(patterns), self.rules),
            )
            for _ in range(threads)
        ]

    def _advance(self, lookup: Any, lanes: kernels.Lanes, seeds: Array) -> tuple[Array, Array]:
        self._arrange(scattered=True)
        results = np.empty((len(seeds) + kernels.LANES, 4), np.int64)
        turns = _PATTERN_TURNS // len(self.network.patterns)
        begun, finished = kernels.play_and_learn(
            lookup, self.coherence, lanes, seeds, self.rate, turns, results
        )
        return seeds[begun:], results[:finished]

    def _arrange(self, scattered: bool) -> None:
        with self._arranging, postponed():
            if scattered != self._is_scattered:
                scatter(self.network.weights)
                scatter(self.coherence)
                self._is_scattered = scattered

    def take(self, games: Array) -> None:
        self._check_sound(16)  # every game reads these, so they are soon infected
        tally = self._games
        tally.add(games)
        self.episodes, self.moves, self.overflowed = tally.episodes, tally.moves, tally.overflowed

    def running(self) -> Lap:
        return self._games.running()

    def file_size(self) -> int:
        return self.network.weights.nbytes + self.coherence.nbytes

    def settle(self, out: Path | None) -> Network:
        self.curve = list(self._games.laps())
        self._arrange(scattered=False)
        self._check_sound()
        if out is not None:
            more = {"coherence": self.coherence} if len(self.coherence) else {}
            write_network(out, self.network, more, self.notes("method"))
        return self.network

    def _check_sound(self, count: int | None = None) -> None:
        if not is_finite(self.network.weights[:count]):
            raise InvalidValueError(f"learning diverged at the rate {self.rate}: use a lower one")
