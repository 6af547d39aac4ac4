"""The survival network in training."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from bitboard2048._util.checks import as_float, as_instance
from bitboard2048._util.machine import check_memory
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.survival.design import FIRST, LATEST, Design
from bitboard2048.networks.survival.head import HIDDEN, head_size, parts
from bitboard2048.networks.survival.network import SurvivalNetwork, read_weights, rounded
from bitboard2048.rng import game_seed
from bitboard2048.solver.endgames.table import EndgameTable
from bitboard2048.solver.solving import solve
from bitboard2048.tensor_file import SURVIVAL, TensorFile, is_finite, write_tensors
from bitboard2048.training.course import Course, Learner
from bitboard2048.training.curve import Lap, thinned
from bitboard2048.training.survival import book, fading, teaching
from bitboard2048.training.survival import self_play as play
from bitboard2048.training.survival.episodes import KEPT, STAGE_SUM, STAGES, Stages
from bitboard2048.training.survival.learning import Common, Model, new_common, new_model
from bitboard2048.training.survival.stages import estimated_lap, remembered, starting_odds

DEFAULT_RATE = 0.25

_PEAK_BYTES = 16  # while a long run is saved: for each number in a row, or half an entry
_FINAL_SHARE = 0.02  # of its first rate, at which a run ends
_ROUNDS = 32  # a slice of work: under a tenth of a second
# At first, moves that leave the largest tiles out of line count as riskier than they are.
_GUIDANCE = 0.3
_GUIDED_EPISODES = 20_000
_RENEWED = 0.1  # the share of its experience that a row keeps when the network grows again
_SURVEYED = 30  # tries of each stage, before a resumed run tells how well it plays


class SurvivalCourse(Course):
    """The rate falls steadily over a run. A run that was interrupted resumes on the same line."""

    closed = False  # whether it takes no new rows, having been saved for play
    _table: EndgameTable | None = None

    def __init__(self, seed: int, design: Design = LATEST) -> None:
        numbers = design.rows * design.width + (2 << design.book_bits)
        check_memory(_PEAK_BYTES * numbers, "training the survival network")
        self.seed, self.curve, self._design = seed, [], design
        self.use_rate(DEFAULT_RATE)
        self._rows = aligned_zeros(design.rows * design.width, np.float32).reshape(design.rows, -1)
        self._row_sums, self._common = np.zeros(design.rows, np.float32), new_common(design.width)
        self._entries = np.zeros(1 << design.book_bits, book.ENTRY)
        self._common.head[:] = _first_head(seed, design.width)
        self._common.variance[:] = 100  # far too high, so that the head starts gently
        boards, entered = np.zeros((STAGES, KEPT), np.uint64), np.zeros(STAGES, np.int64)
        self._stages = Stages(
            boards, entered, np.ones(STAGES), fading.new_typical(STAGES * STAGE_SUM)
        )
        self._outcomes = np.zeros((STAGES, 2))

    @staticmethod
    def load(file: TensorFile, seed: int) -> SurvivalCourse:
        """The state in a file. One that was saved for play goes on from its rounded weights.

        A version 1 network gains a book.
        """
        weights = read_weights(file)
        has_book = weights.design != FIRST
        course = SurvivalCourse(seed, weights.design if has_book else LATEST)
        rows, sums, common = weights.exact_rows(), weights.squared_gradients(), course._common
        if "training" in file.notes:
            with course.reading_notes(file) as saved:
                course.final_rate = as_float(saved["final_rate"], "final_rate")
                course.closed = as_instance(saved["closed"], "closed", bool)
            rows = file.read("training.rows", np.float32, rows.shape)
            sums = np.abs(file.read("training.row_sums", np.float32, sums.shape))
            for name, tensor in course._other_tensors().items():
                tensor[:] = file.read(f"training.{name}", tensor.dtype, tensor.shape)
            if has_book:
                entries = file.read("training.book", np.uint64, course._entries.shape)
                course._entries = entries.view(book.ENTRY)
                if not is_finite(course._entries["value"]):
                    raise file.damaged("its book is not all finite")
            course._stages.entered[:] = np.count_nonzero(course._stages.boards, axis=1)
        else:
            course.episodes, course.closed = _GUIDED_EPISODES, True
            common.head[:], common.cells[:] = weights.head, (weights.cells * weights.step).ravel()
            common.cell_sums[:] = sums.sum() / 256
            if has_book:
                course._entries = book.unpacked(weights.book)
        if course.closed:
            course._row_sums[:] = np.inf  # which makes a row's rate 0
        course._rows[weights.numbers] = rows
        course._row_sums[weights.numbers] = sums
        return course

    def reopen(self) -> None:
        """Take new rows again, and let the old ones make room for them."""
        if self.closed:
            self._row_sums[np.isinf(self._row_sums)], self.closed = 0, False
            self._row_sums *= _RENEWED
            self._common.cell_sums[:] *= _RENEWED

    def use_teacher(self) -> None:
        self._table = solve(teaching.FORMATION, teaching.GOAL, big_spawn=self.rules.big_spawn)

    def _other_tensors(self) -> dict[str, Array]:
        return self._common._asdict() | {"starts": self._stages.boards}

    def use_rate(self, rate: float) -> None:
        self.rate, self.final_rate = rate, rate * _FINAL_SHARE

    def begin(self, episodes: int, threads: int) -> list[Learner]:
        self._first_rate, self._planned = self.rate, range(self.episodes, self.episodes + episodes)
        self._lap_outcomes, self._lap_began = np.zeros_like(self._outcomes), self.episodes
        self._laps = thinned(self.curve)
        self._models = [
            new_model(self._design, self._rows, self._row_sums, self._entries)
            for _ in range(threads)
        ]
        self._lanes = [play.new_lanes(self.rules) for _ in range(threads)]
        self._share()
        if self.episodes:
            self._survey()
        learners: list[Learner] = []
        for number, (model, lanes) in enumerate(zip(self._models, self._lanes, strict=True)):
            seed, threshold = game_seed(self.seed ^ number, self.next_game), lanes.thresholds.later
            teacher = teaching.Teacher(self._table, threshold, seed) if self._table else None
            learners.append(partial(self._advance, model, lanes, teacher))
        return learners

    def _survey(self) -> None:
        """Try each stage in turn without learning, to find its boards, risks and outcomes."""
        lanes, seeds = play.new_lanes(self.rules), np.random.default_rng(self.seed)
        for stage in range(STAGES):
            if stage and not self._stages.entered[stage]:
                break
            self._stages.odds[:] = np.arange(STAGES) >= stage
            while lanes.outcomes[stage].sum() < _SURVEYED:
                some = seeds.integers(2**64, size=_SURVEYED, dtype=np.uint64)
                self._play(self._models[0], lanes, some, 0.0)
        self._outcomes = lanes.outcomes.astype(float)
        self._share()

    def _share(self) -> None:
        for model in self._models:
            for own, common in zip(model.common, self._common, strict=True):
                own[:] = common
        self._stages.odds[:] = starting_odds(self._outcomes, self._stages.entered)

    def _advance(
        self, model: Model, lanes: play.Lanes, teacher: teaching.Teacher | None, seeds: Array
    ) -> tuple[Array, Array]:
        played = self._play(model, lanes, seeds, self.rate)
        if teacher:
            teacher.teach(model, self._stages.typical, self.rate)
        return played

    def _play(
        self, model: Model, lanes: play.Lanes, seeds: Array, rate: float
    ) -> tuple[Array, Array]:
        guidance = _GUIDANCE * max(0, 1 - self.episodes / _GUIDED_EPISODES)
        lengths = np.empty(len(seeds) + play.LANES, np.int64)
        begun, ended = play.play_and_learn(
            model, self._stages, lanes, seeds, rate, float(guidance), _ROUNDS, lengths
        )
        return seeds[begun:], lengths[:ended]

    def take(self, games: Array) -> None:
        copies = zip(*(model.common for model in self._models), strict=True)
        self._common = Common(*(np.mean(each, axis=0) for each in copies))
        if not is_finite(self._common.head):
            raise InvalidValueError(f"learning diverged at the rate {self.rate}: use a lower one")
        for lanes in self._lanes:
            self._outcomes = remembered(self._outcomes, lanes.outcomes)
            self._lap_outcomes += lanes.outcomes
            lanes.outcomes[:] = 0
        self._share()
        self.episodes, self.moves = self.episodes + len(games), self.moves + int(games.sum())
        done = (self.episodes - self._planned.start) / len(self._planned)
        self.rate = self._first_rate + done * (self.final_rate - self._first_rate)
        # A lap needs many tries of every stage, and a short one at the end would have too few.
        length = max(len(self._planned) // 100, 2000)
        if self._lap_began + length <= self.episodes <= self._planned.stop - length // 2:
            self._laps.append(estimated_lap(self.episodes, self._lap_outcomes))
            self._lap_outcomes[:], self._lap_began = 0, self.episodes

    def running(self) -> Lap:
        return estimated_lap(self.episodes, self._outcomes)

    def file_size(self) -> int:
        """A third of the rows never occur."""
        return (5 * self._rows.size + 10 * len(self._rows)) * 2 // 3 + 12 * len(self._entries)

    def settle(self, out: Path | None) -> SurvivalNetwork:
        self.curve = self._laps + [self.running()] * (self.episodes > self._lap_began)
        numbers, common = np.flatnonzero(np.nan_to_num(self._row_sums, posinf=0)), self._common
        rows, sums = self._rows[numbers], self._row_sums[numbers]
        cells = common.cells.reshape(16, 16, -1)
        weights = rounded(
            self._design, numbers, rows, sums, cells, common.head, book.packed(self._entries)
        )
        if out is not None:
            exact = {"rows": rows, "row_sums": sums, "book": self._entries.view(np.uint64)}
            exact |= self._other_tensors()
            tensors = weights.tensors() | {f"training.{name}": t for name, t in exact.items()}
            write_tensors(
                out, SURVIVAL, tensors, self.notes("final_rate", "closed"), self._design.version
            )
        return SurvivalNetwork(weights)


def _first_head(seed: int, width: int) -> Array:
    """Rows start at 0, so the head must start uneven. Every board's first risk is 12%."""
    first, inputs = np.zeros(head_size(width)), width // 2
    layer, _, output, skip, bias = np.split(first, parts(inputs))
    layer[:] = np.random.default_rng(seed).normal(0, inputs**-0.5, len(layer))
    output[:] = np.resize([-1, 1], HIDDEN) * HIDDEN**-0.5
    skip[:] = np.resize([-1, 1], inputs) * 0.5 * inputs**-0.5
    bias[:] = -2
    return first
