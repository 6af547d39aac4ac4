"""An n-tuple network in training."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np

from bitboard2048._util.checks import as_choice
from bitboard2048._util.machine import check_memory
from bitboard2048._util.signals import postponed
from bitboard2048.core.rules import Rules
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.ntuple.kernels import Lookup, new_lookup
from bitboard2048.networks.ntuple.network import Network, read_network, write_network
from bitboard2048.tensor_file import TensorFile
from bitboard2048.training.curve import MOVES, OVERFLOWED, CurveRecorder, Lap
from bitboard2048.training.learner import Learner, Worker
from bitboard2048.training.ntuple import kernels

DEFAULT_RATES = {"td": 0.1, "tc": 1.0}

_TURNS_TIMES_PATTERNS = 200_000  # in one call of a worker: about a twentieth of a second


class NTupleLearner(Learner):
    """All threads update the same weights, without locks."""

    def __init__(self, network: Network, seed: int) -> None:
        self.network, self.seed, self.curve = network, seed, []
        self.rules = Rules(*network.size, start="random")
        self.method, self.rate = "td", DEFAULT_RATES["td"]
        self.coherence = np.zeros((0, 2), np.float32)
        self._is_permuted, self._permuting = False, Lock()

    @staticmethod
    def load(file: TensorFile, seed: int) -> NTupleLearner:
        """Return the learner in a checkpoint. A file of weights alone starts anew from `seed`."""
        learner = NTupleLearner(read_network(file), seed)
        with learner._restoring(file) as state:
            if state:
                learner.method = as_choice(state["method"], "method", DEFAULT_RATES)
        if "coherence" in file.entries:
            shape = len(learner.network.weights), 2
            learner.coherence = file.read("coherence", np.float32, shape)
        return learner

    def set_method(self, method: str | None) -> None:
        """Use "td" or "tc", or with None the present one. A new method brings its default rate."""
        if method is not None and method != self.method:
            self.method, self.rate = method, DEFAULT_RATES[method]
        count = len(self.network.weights) if self.method == "tc" else 0
        if len(self.coherence) != count:
            check_memory(8 * count, "temporal coherence")
            self.coherence = np.zeros((count, 2), np.float32)

    def start(self, episodes: int, threads: int) -> list[Worker]:
        self._recorder = CurveRecorder(self.curve, self.episodes, episodes)
        network = self.network
        network._big_spawn = self.rules.big_spawn
        return [
            partial(
                self._work,
                new_lookup(network.patterns, network.weights, network.size, kernels.SLOTS),
                kernels.new_lanes(len(network.patterns), self.rules),
            )
            for _ in range(threads)
        ]

    def _work(self, lookup: Lookup, lanes: kernels.Lanes, seeds: Array) -> tuple[Array, Array]:
        self._set_permuted(True)
        results = np.empty((len(seeds) + kernels.LANES, 4), np.int64)
        turns = _TURNS_TIMES_PATTERNS // len(self.network.patterns)
        begun, finished = kernels.play_and_learn(
            lookup, self.coherence, lanes, seeds, self.rate, turns, results
        )
        return seeds[begun:], results[:finished]

    def _set_permuted(self, is_permuted: bool) -> None:
        """Put the weights in the order that the kernel needs, or back in the network's own."""
        with self._permuting, postponed():
            if is_permuted != self._is_permuted:
                kernels.permute(self.network.weights)
                kernels.permute(self.coherence)
                self._is_permuted = is_permuted

    def record(self, games: Array) -> None:
        self._check_finite(self.network.weights[:16])  # every game reads these, so NaN gets there
        self._recorder.add(games)
        self.episodes += len(games)
        self.moves += int(games[:, MOVES].sum())
        self.overflowed += int(games[:, OVERFLOWED].sum())

    def recent_lap(self) -> Lap:
        return self._recorder.recent_lap()

    def checkpoint_bytes(self) -> int:
        return self.network.weights.nbytes + self.coherence.nbytes

    def snapshot(self, out: Path | None) -> Network:
        self.curve = self._recorder.laps()
        self._set_permuted(False)
        self._check_finite(self.network.weights)
        if out is not None:
            coherence = {"coherence": self.coherence} if len(self.coherence) else {}
            write_network(out, self.network, coherence, self._metadata(method=self.method))
        return self.network
