"""The survival network in training: its weights in floats, its schedule and its checkpoints."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from bitboard2048 import batch
from bitboard2048._util.checks import as_float, as_instance, as_int
from bitboard2048._util.machine import check_memory
from bitboard2048.jit import stream
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import FULL, check_grid
from bitboard2048.networks.survival.architecture import DEFAULT, VERSION_1, Architecture
from bitboard2048.networks.survival.head import HIDDEN, head_offsets, head_size
from bitboard2048.networks.survival.network import SurvivalNetwork
from bitboard2048.networks.survival.weights import Weights, quantise, read_weights
from bitboard2048.rng import game_seed
from bitboard2048.search.stages import STAGE_SUM, first_sum
from bitboard2048.solver import solve
from bitboard2048.solver.endgames.table import EndgameTable
from bitboard2048.sweeps.stretch import sums_from
from bitboard2048.tensor_file import SURVIVAL, TensorFile, is_finite, write_tensors
from bitboard2048.training.curve import Lap, thinned
from bitboard2048.training.learner import Learner, Worker
from bitboard2048.training.survival import corrections, teaching
from bitboard2048.training.survival.model import DenseWeights, Model, new_dense_weights, new_model
from bitboard2048.training.survival.stages import (
    STAGES,
    add_outcomes,
    estimated_lap,
    new_stages,
    start_odds,
)
from bitboard2048.training.survival.sweeping import Sweeper
from bitboard2048.training.survival.td_lambda import PENALISED_EPISODES, TDLambda

DEFAULT_RATE = 0.25

_FINAL_RATE_SHARE = 0.02  # of its first rate, at which a run ends
_PEAK_BYTES = 16  # of memory while saving, for each number in a row and each half of a correction
_KEPT_EXPERIENCE = 0.1  # the share of its squared gradients that a row keeps when new rows may come


class SelfPlay(Protocol):
    """One thread's way of playing and learning. `episodes` is about how many it has had so far."""

    model: Model
    outcomes: Array  # of its tries of each stage, until the learner takes them

    def warm_up(self, random: np.random.Generator, episodes: int) -> None:
        """Play each stage in turn without learning, to find its boards, risks and outcomes."""

    def play(self, seeds: Array, rate: float, episodes: int) -> tuple[Array, Array]:
        """Play and learn for a moment. Return the unused seeds, and the ended episodes' moves."""


class SurvivalLearner(Learner):
    """The rate falls linearly over a run. A run that was interrupted resumes on the same line.

    Threads share the rows and the corrections. Each has its own copy of the dense weights, and
    those are averaged after each call of the workers.
    """

    def __init__(self, seed: int, architecture: Architecture = DEFAULT) -> None:
        rows, width, entries = (
            architecture.rows,
            architecture.width,
            2**architecture.correction_bits,
        )
        check_memory(_PEAK_BYTES * (rows * width + 2 * entries), "training the survival network")
        self.seed, self.curve, self._architecture = seed, [], architecture
        self.rules = replace(self.rules, rows=architecture.size[0], cols=architecture.size[1])
        self.set_rate(DEFAULT_RATE)
        self._rows = aligned_zeros(rows * width, np.float32).reshape(rows, width)
        self._row_sums = np.zeros(rows, np.float32)  # an infinite sum makes a row's rate 0
        self._takes_new_rows = True
        self._head_start = 0  # episodes that stand in for a past which its file did not count
        self._corrections = np.zeros(entries, corrections.ENTRY)
        self._dense = new_dense_weights(width)
        self._dense.head[:] = _initial_head(seed, width)
        self._dense.variance[:] = 100  # far too high, so that the head starts gently
        self._stages, self._outcomes = new_stages(), np.zeros((STAGES, 2))
        self._table: EndgameTable | None = None

    @staticmethod
    def load(file: TensorFile, seed: int) -> SurvivalLearner:
        """Return the learner in a checkpoint, or one that goes on from a file that `save` wrote.

        The second starts from `seed`, and takes no new rows. A version 1 network gains an empty
        correction table. Any fit for the chance is dropped, since the weights will change.
        """
        weights = read_weights(file)
        has_corrections = weights.architecture != VERSION_1
        learner = SurvivalLearner(seed, weights.architecture if has_corrections else DEFAULT)
        with learner._restoring(file) as state:
            if state:
                learner._final_rate = as_float(state["final_rate"], "final_rate")
                learner._head_start = as_int(state.get("head_start", 0), "head_start", 0, 2**62)
            learner._takes_new_rows = not as_instance(state.get("closed", True), "closed", bool)
        if not learner._takes_new_rows:
            learner._row_sums[:] = np.inf
        if state:
            learner._load_exact(file, weights)
        else:
            learner._load_quantised(weights)
        return learner

    def _load_exact(self, file: TensorFile, weights: Weights) -> None:
        ids = weights.row_ids
        self._rows[ids] = file.read("training.rows", np.float32, weights.rows.shape)
        self._row_sums[ids] = np.abs(file.read("training.row_sums", np.float32, ids.shape))
        for name, tensor in self._small_tensors().items():
            tensor[:] = file.read(f"training.{name}", tensor.dtype, tensor.shape)
        self._keep_sound_starts()
        if weights.architecture != VERSION_1:
            entries = file.read("training.book", np.uint64, self._corrections.shape)
            self._corrections = entries.view(corrections.ENTRY)
            if not is_finite(self._corrections["value"]):
                raise file.damaged("its book is not all finite")

    def _keep_sound_starts(self) -> None:
        """Drop any stored board that cannot begin its stage, as self-play trusts them."""
        rows, cols = self._architecture.size
        for stage, boards in enumerate(self._stages.boards):
            grown = sums_from(boards, 1) - first_sum(stage)
            is_on_grid = boards < 1 << 4 * rows * cols
            has_room = (batch.unpack(boards)[:, :rows] == 0).any(axis=(1, 2))
            sound = boards[(grown >= 0) & (grown < STAGE_SUM // 2) & is_on_grid & has_room]
            boards[: len(sound)], self._stages.entered[stage] = sound, len(sound)

    def _load_quantised(self, weights: Weights) -> None:
        self._head_start = PENALISED_EPISODES  # it has its layout already
        sums = weights.squared_gradients()
        self._rows[weights.row_ids], self._row_sums[weights.row_ids] = weights.float_rows(), sums
        self._dense.head[:] = weights.head
        self._dense.cells[:] = (weights.cells * weights.step).ravel()
        self._dense.cell_sums[:] = sums.sum() / 256
        if weights.architecture != VERSION_1:
            self._corrections = corrections.unpack_entries(weights.corrections)

    def _small_tensors(self) -> dict[str, Array]:
        return self._dense._asdict() | {"starts": self._stages.boards}

    def allow_new_rows(self) -> None:
        """Let a pruned network learn its missing rows, and speed up the others to adapt to them."""
        if not self._takes_new_rows:
            self._takes_new_rows = True
            self._row_sums[np.isinf(self._row_sums)] = 0
            self._row_sums *= _KEPT_EXPERIENCE
            self._dense.cell_sums[:] *= _KEPT_EXPERIENCE

    def use_teacher(self) -> None:
        """Learn from an endgame table too. It is solved now, unless it is in the cache."""
        check_grid("the teacher", FULL, self._architecture.size)
        self._table = solve(teaching.FORMATION, teaching.GOAL, big_spawn=self.rules.big_spawn)

    def set_rate(self, rate: float) -> None:
        self.rate, self._final_rate = rate, rate * _FINAL_RATE_SHARE

    def start(self, episodes: int, threads: int) -> list[Worker]:
        self._first_rate, self._planned = self.rate, range(self.episodes, self.episodes + episodes)
        self._lap_outcomes, self._lap_began = np.zeros_like(self._outcomes), self.episodes
        self._laps = thinned(self.curve)
        self._players = [self._new_player(threads) for _ in range(threads)]
        self._update_threads()
        first = self._players[0]
        first.warm_up(np.random.default_rng(self.seed), self._head_start + self.episodes)
        self._outcomes, first.outcomes[:] = first.outcomes.astype(float), 0
        self._update_threads()
        workers: list[Worker] = []
        for thread, player in enumerate(self._players):
            seed = game_seed(self.seed ^ thread, self.next_game)
            threshold = stream.thresholds(self.rules).later
            teacher = teaching.Teacher(self._table, threshold, seed) if self._table else None
            workers.append(partial(self._work, player, teacher))
        return workers

    def _new_player(self, threads: int) -> SelfPlay:
        model = new_model(self._architecture, self._rows, self._row_sums, self._corrections)
        if self._architecture.size == FULL:
            return TDLambda(model, self._stages, self.rules)
        return Sweeper(model, self._stages, self.rules, threads)

    def _update_threads(self) -> None:
        """Give every thread the latest dense weights, and the odds of starting in each stage."""
        for player in self._players:
            for copy, latest in zip(player.model.dense, self._dense, strict=True):
                copy[:] = latest
        self._stages.start_odds[:] = start_odds(self._outcomes, self._stages.entered)

    def _work(
        self, player: SelfPlay, teacher: teaching.Teacher | None, seeds: Array
    ) -> tuple[Array, Array]:
        unused_seeds, lengths = player.play(seeds, self.rate, self._head_start + self.episodes)
        if teacher:
            teacher.teach(player.model, self._stages.typical_risks, self.rate)
        return unused_seeds, lengths

    def record(self, games: Array) -> None:
        """`games` has the number of moves of each episode."""
        by_field = zip(*(player.model.dense for player in self._players), strict=True)
        self._dense = DenseWeights(*(np.mean(copies, axis=0) for copies in by_field))
        self._check_finite(self._dense.head)
        for player in self._players:
            self._outcomes = add_outcomes(self._outcomes, player.outcomes)
            self._lap_outcomes += player.outcomes
            player.outcomes[:] = 0
        self._update_threads()
        self.episodes += len(games)
        self.moves += int(games.sum())
        share_done = (self.episodes - self._planned.start) / len(self._planned)
        self.rate = self._first_rate + share_done * (self._final_rate - self._first_rate)
        # A lap needs many tries of every stage, and a short one at the end would have too few.
        lap_length = max(len(self._planned) // 100, 2000)
        if self._lap_began + lap_length <= self.episodes <= self._planned.stop - lap_length // 2:
            self._laps.append(estimated_lap(self.episodes, self._lap_outcomes))
            self._lap_outcomes[:], self._lap_began = 0, self.episodes

    def recent_lap(self) -> Lap:
        return estimated_lap(self.episodes, self._outcomes)

    def checkpoint_bytes(self) -> int:
        all_rows = 5 * self._rows.size + 10 * len(self._rows)  # both exact and quantised
        return all_rows * 2 // 3 + 12 * len(self._corrections)  # a third of the rows never occur

    def snapshot(self, out: Path | None) -> SurvivalNetwork:
        self.curve = self._laps.copy()
        if self.episodes > self._lap_began:
            self.curve.append(self.recent_lap())
        ids = np.flatnonzero(np.nan_to_num(self._row_sums, posinf=0))  # the rows that have learned
        rows, sums = self._rows[ids], self._row_sums[ids]
        cells, head = self._dense.cells.reshape(16, 16, -1), self._dense.head
        packed = corrections.pack_entries(self._corrections)
        weights = quantise(self._architecture, ids, rows, sums, cells, head, packed)
        if out is not None:
            exact = {"rows": rows, "row_sums": sums, "book": self._corrections.view(np.uint64)}
            exact |= self._small_tensors()
            tensors = weights.tensors() | {f"training.{name}": t for name, t in exact.items()}
            metadata = self._metadata(
                final_rate=self._final_rate,
                closed=not self._takes_new_rows,
                head_start=self._head_start,
            )
            write_tensors(out, SURVIVAL, tensors, metadata, self._architecture.version)
        return SurvivalNetwork(weights, _big_spawn=self.rules.big_spawn)


def _initial_head(seed: int, width: int) -> Array:
    """Return a head that gives every board a risk of 12%. Rows start at 0, so it must be uneven."""
    head, inputs = np.zeros(head_size(width)), width // 2
    layer, _, output, skip, bias = np.split(head, head_offsets(inputs))
    layer[:] = np.random.default_rng(seed).normal(0, inputs**-0.5, len(layer))
    output[:] = np.resize([-1, 1], HIDDEN) * HIDDEN**-0.5
    skip[:] = np.resize([-1, 1], inputs) * 0.5 * inputs**-0.5
    bias[:] = -2
    return head
