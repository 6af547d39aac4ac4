"""Playing many games side by side, for an agent that has `play_batch`."""

import time
from collections.abc import Iterator

import numpy as np

from bitboard2048 import rng
from bitboard2048.agents.calling import Agent, ask_batch, begin_game, blocked
from bitboard2048.batch import side_by_side
from bitboard2048.core.board import from_cells
from bitboard2048.core.rules import shape_of
from bitboard2048.errors import AgentError
from bitboard2048.evaluation.jobs import ASKS, Job, Played, outcome, seeded_globals
from bitboard2048.jit import any_size
from bitboard2048.jit.compiler import Array, kernel

_REPORT_SECONDS = 0.2


def play_batched(job: Job, agent: Agent, games: range) -> Iterator[Played]:
    """Each call gets up to `batch_size` live games. One that ends gives its place to the next."""
    lanes, seed = _Lanes(job, games), rng.game_seed(job.run.seed, games.start)
    with seeded_globals(rng.agent_seed(seed)):
        try:
            begin_game(agent, job.run.rules, seed)
            due = time.monotonic() + _REPORT_SECONDS
            while lanes.refill():
                lanes.play(ask_batch(agent, *lanes.view(), job.run.on_illegal != "stop"))
                if lanes.ended and time.monotonic() > due:
                    yield lanes.results()
                    due = time.monotonic() + _REPORT_SECONDS
        except AgentError as error:
            failure = lanes.failure(error)
            if lanes.ended:
                yield lanes.results()
            raise failure from error.__cause__
    if lanes.ended:
        yield lanes.results()


class FirstLegal:
    """A policy to load the compiled code with, before another one is timed."""

    def play_batch(self, boards: Array, legal: Array) -> Array:
        return np.asarray(legal.argmax(axis=1))


class _Lanes:
    """The live games, at the front of some arrays."""

    def __init__(self, job: Job, games: range) -> None:
        run, count = job.run, min(job.run.batch_size, len(games))
        self._job, self._first, self._rules = job, games.start, run.rules
        self._seeds, self._starts = run.deal(np.arange(games.start, games.stop))
        self._ends, self._lengths = self._starts.copy(), np.zeros(len(games), np.int64)
        self._illegal, self._in_a_row = np.zeros((2, len(games)), np.int64)
        self._games = side_by_side.new_games(count, run.rules)
        self._numbers = np.full(count, -1)  # [lane]: its game, from `_first`
        self._rows = np.arange(count)  # [lane]: where its moves are noted
        self._paths, self._free = np.zeros((count, 256), np.uint8), np.zeros(count, np.int64)
        self._scratch = np.zeros(count, np.bool_), np.zeros(count), np.zeros(count, np.bool_)
        self._stepper = side_by_side.new_stepper(run.rules)
        self._begun = self._faulty = 0
        self.ended: dict[int, bytes] = {}  # by game: its moves

    def refill(self) -> bool:
        """Take out the games that have ended, and begin others. Returns whether any is live."""
        while count := _find_free(self._games, self._job.run.limit, self._free):
            free = self._free[:count]
            self._take_out(free if self._begun else free[:0])
            fresh = np.arange(self._begun, min(self._begun + len(free), len(self._seeds)))
            self._numbers[free[: len(fresh)]], self._begun = fresh, self._begun + len(fresh)
            _begin(self._games, free, fresh, self._seeds, self._starts, self._rules.cols)
            if len(fresh) < len(free):
                self._drop(free[len(fresh) :])
        return len(self._numbers) > 0

    def _take_out(self, lanes: Array) -> None:
        numbers, lengths = self._numbers[lanes], self._games.draws[lanes] - rng.START_DRAWS
        self._ends[numbers], self._lengths[numbers] = self._games.cells[lanes], lengths
        for number, row, length in zip(
            numbers.tolist(), self._rows[lanes].tolist(), lengths.tolist(), strict=True
        ):
            self.ended[self._first + number] = self._paths[row, :length].tobytes()

    def _drop(self, lanes: Array) -> None:
        """Fill the lanes from the end, so that the live ones stay at the front."""
        count = _close_up(self._games, self._numbers, self._rows, lanes)
        self._games = side_by_side.first_games(self._games, count)
        self._numbers, self._rows = self._numbers[:count], self._rows[:count]

    def view(self) -> tuple[Array, Array]:
        boards = side_by_side.as_shown(self._games.cells, self._rules.rows, self._rules.cols)
        return boards, side_by_side.legal_flags(self._games.legal)

    def play(self, moves: Array) -> None:
        run, (resting, gains, refused) = self._job.run, self._scratch
        if run.on_illegal != "stop":
            resting = self._games.legal >> moves & 1 == 0
            moves = moves & 3
        if (longest := _note(self._games, moves, resting, self._rows, self._paths)) < 0:
            self._faulty = -1 - longest
            raise blocked(moves[self._faulty])
        if longest == self._paths.shape[1]:
            self._paths = np.concatenate([self._paths, self._paths], axis=1)
        side_by_side.step(self._games, self._stepper, moves, resting, gains, refused)
        # A game that is given no legal move is taken out as if it were over.
        if run.on_illegal != "stop":
            self._illegal[self._numbers] += resting
            in_a_row = self._in_a_row[self._numbers] = (self._in_a_row[self._numbers] + 1) * resting
            self._games.legal[in_a_row >= ASKS[run.on_illegal]] = 0
        if run.goal and len(large := np.flatnonzero(gains[: len(moves)] >= float(run.goal))):
            made = run.reached(self._starts[self._numbers[large]], self._games.cells[large])
            self._games.legal[large[made]] = 0

    def results(self) -> Played:
        paths, self.ended = self.ended, {}
        indexes = np.sort(list(paths))
        whole = self._starts, self._ends, self._lengths, self._illegal
        columns = (each[indexes - self._first] for each in whole)
        return outcome(self._job.run, indexes, *columns)._replace(paths=paths)

    def failure(self, error: AgentError) -> AgentError:
        """`error`, at the game whose move was blocked, or else at the first in the batch."""
        lane = self._faulty
        self.refill()
        board = from_cells(tuple(self._games.cells[lane].tolist()), shape_of(self._rules))
        moves = int(self._games.draws[lane]) - rng.START_DRAWS
        return self._job.failure(error, self._first + int(self._numbers[lane]), moves, board)


@kernel
def _find_free(games: side_by_side.Games, limit: int, out: Array) -> int:
    count = 0
    for lane in range(len(games.legal)):
        out[count] = lane
        count += (games.legal[lane] == 0) | (games.draws[lane] - rng.START_DRAWS >= limit)
    return count


@kernel
def _begin(
    games: side_by_side.Games, lanes: Array, numbers: Array, seeds: Array, starts: Array, cols: int
) -> None:
    for at in range(len(numbers)):
        lane, start = lanes[at], starts[numbers[at]]
        any_size.copy(games.cells[lane], start)
        games.seeds[lane], games.draws[lane] = seeds[numbers[at]], rng.START_DRAWS
        games.legal[lane] = any_size.legal_mask(start, cols)


@kernel
def _close_up(games: side_by_side.Games, numbers: Array, rows: Array, lanes: Array) -> int:
    count = len(numbers)
    for at in range(len(lanes) - 1, -1, -1):
        lane, count = lanes[at], count - 1
        any_size.copy(games.cells[lane], games.cells[count])
        games.seeds[lane], games.draws[lane] = games.seeds[count], games.draws[count]
        games.legal[lane], numbers[lane], rows[lane] = (
            games.legal[count],
            numbers[count],
            rows[count],
        )
    return count


@kernel
def _note(
    games: side_by_side.Games, moves: Array, resting: Array, rows: Array, paths: Array
) -> int:
    """Returns the length of the longest path; or if a lane's move is blocked, -1 less that lane."""
    longest = 0
    for lane in range(len(moves)):
        if not (games.legal[lane] >> moves[lane] & 1 or resting[lane]):
            return -1 - lane
        made = games.draws[lane] - rng.START_DRAWS
        paths[rows[lane], made], longest = moves[lane], max(longest, made + 1)
    return longest
