"""Running an evaluation of one agent or of several."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from errno import EINTR
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any, cast

from bitboard2048._util.checks import as_instance, as_int, check_callback, shown
from bitboard2048._util.files import StrPath, as_path, check_writable
from bitboard2048._util.machine import MAX_THREADS, check_memory
from bitboard2048._util.messages import Message
from bitboard2048._util.signals import uninterrupted
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.base import Agent, is_batched
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.board import Board
from bitboard2048.core.game import check_fit
from bitboard2048.core.rules import Rules
from bitboard2048.errors import ClusterError, InvalidTypeError, InvalidValueError
from bitboard2048.evaluation.batched import FirstLegal
from bitboard2048.evaluation.comparison import Comparison, Ranking, check_same_game
from bitboard2048.evaluation.dataset import Dataset
from bitboard2048.evaluation.dealing import play_jobs
from bitboard2048.evaluation.games import close_agent, in_lanes, play_all
from bitboard2048.evaluation.jobs import BATCH_SIZE, Job, Run
from bitboard2048.evaluation.result import Evaluation, evaluation_of
from bitboard2048.evaluation.tally import Tally
from bitboard2048.jit.any_size import MAX_EXPONENT
from bitboard2048.rng import as_seed

Progress = Callable[[int, int], None]
AgentLike = Agent | str | AgentSpec


def evaluate(
    agent: AgentLike,
    rules: Rules | None = None,
    games: int = 100,
    seed: int | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    max_moves: int | None = None,
    progress: Progress | None = None,
    board: Board | None = None,
    batch_size: int = BATCH_SIZE,
    dataset: StrPath | None = None,
) -> Evaluation:
    """Play `games` games to the end with an agent, or with the agent of that name.

    The default rules are 4x4 with a random start. Game `i` has the seed `game_seed(seed, i)`,
    whether this process plays it, one of `workers` processes, or the Dask cluster at `scheduler`.
    `progress` is called with the games finished and the games in all. Ctrl-C returns the games
    finished so far, marked `partial`. An agent that fails raises `AgentError`.

    Every game starts from `board`, if one is given. An agent that has `play_batch` is asked about
    up to `batch_size` games at once. Every move goes to the `.npz` file `dataset`, if one is named.
    If that cannot be written, or Ctrl-C comes while it is, the `OSError` has the result in
    `finished`, as a `ClusterError` does.
    """
    run = _checked_run(rules, seed, max_moves, board, batch_size, dataset is not None)
    means = _Means(workers, scheduler, progress, None if dataset is None else as_path(dataset))
    return _play([agent], run, games, means)[0]


def compare(
    first: AgentLike | Evaluation,
    second: AgentLike | Evaluation,
    rules: Rules | None = None,
    games: int = 100,
    seed: int | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    max_moves: int | None = None,
    progress: Progress | None = None,
    board: Board | None = None,
    batch_size: int = BATCH_SIZE,
) -> Comparison:
    """Evaluate two agents on the same seeds. The arguments are those of `rank`."""
    means = _Means(workers, scheduler, progress)
    settings = rules, seed, max_moves, board, batch_size
    return Comparison(*_results([first, second], games, means, *settings))


def rank(
    agents: Iterable[AgentLike | Evaluation],
    rules: Rules | None = None,
    games: int = 100,
    seed: int | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    max_moves: int | None = None,
    progress: Progress | None = None,
    board: Board | None = None,
    batch_size: int = BATCH_SIZE,
) -> Ranking:
    """Evaluate any number of agents on the same seeds. The arguments are those of `evaluate`.

    An `Evaluation` among them is not played again. The first such gives the others their rules,
    seed, board and `max_moves`, where those are left out.
    """
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise InvalidTypeError(f"agents must be a list, not {shown(agents)}")
    entries = list(agents)
    as_int(len(entries), "the number of agents", 2)
    means, settings = (
        _Means(workers, scheduler, progress),
        (rules, seed, max_moves, board, batch_size),
    )
    return Ranking(tuple(_results(entries, games, means, *settings)))


@dataclass
class _Means:
    """How games are played and watched, which changes no result."""

    workers: int
    scheduler: str | None
    progress: Progress | None
    dataset: Path | None = None

    def __post_init__(self) -> None:
        self.workers = as_int(self.workers, "workers", 1, MAX_THREADS)
        check_callback(self.progress, "progress")
        if self.scheduler is not None:
            as_instance(self.scheduler, "scheduler", str)
            if self.workers > 1:
                raise InvalidValueError(Message("give {workers} or {scheduler}, not both"))
        if self.dataset is not None:
            check_writable(self.dataset)


def _checked_run(
    rules: Rules | None,
    seed: int | None,
    max_moves: int | None,
    board: Board | None,
    batch_size: int,
    keeps_paths: bool = False,
) -> Run:
    if board is not None and as_instance(board, "board", Board) and rules is None:
        rules = Rules(board.rows, board.cols, board.base, start="random")
    rules = Rules(start="random") if rules is None else as_instance(rules, "rules", Rules)
    if board is not None:
        check_fit(board, rules)
        if not board.legal_moves():
            raise InvalidValueError(Message("no move is legal on {board}, so there is no game"))
        if keeps_paths and max(board.exponents) > MAX_EXPONENT:
            raise InvalidValueError(f"a dataset takes exponents up to {MAX_EXPONENT}")
    max_moves = None if max_moves is None else as_int(max_moves, "max_moves", 1)
    batch_size = as_int(batch_size, "batch_size", 1, 1 << 20)
    return Run(rules, as_seed(seed), max_moves, board, batch_size, keeps_paths)


def _results(
    entries: list[AgentLike | Evaluation], games: int, means: _Means, *settings: Any
) -> list[Evaluation]:
    saved = [entry for entry in entries if isinstance(entry, Evaluation)]
    if saved:
        theirs = saved[0].rules, saved[0].seed, saved[0].max_moves, saved[0].board, BATCH_SIZE
        settings = tuple(b if a is None else a for a, b in zip(settings, theirs, strict=True))
    run = _checked_run(*settings)
    for result in saved:
        check_same_game(result, run, "the others")
    agents = [entry for entry in entries if not isinstance(entry, Evaluation)]
    played = iter(_play(agents, run, games, means) if agents else ())
    return [entry if isinstance(entry, Evaluation) else next(played) for entry in entries]


def _play(agents: list[AgentLike], run: Run, games: int, means: _Means) -> list[Evaluation]:
    games = as_int(games, "games", 1, 2**63)
    check_memory(64 * games * len(agents), f"keeping {games:,} results")
    jobs = [Job(*_named(agent), run) for agent in agents]
    tallies = [Tally(games) for _ in jobs]
    began, done = time.perf_counter(), 0
    built: list[Agent] = []  # stays empty if Ctrl-C comes first
    failure: ClusterError | OSError | None = None
    with ExitStack() as stack:
        dataset = means.dataset and _open_dataset(means.dataset, run, games, stack)
        try:
            built = [_ready(job, stack) for job in jobs]
            began = time.perf_counter()
            with closing(play_jobs(jobs, built, games, means.workers, means.scheduler)) as stream:
                for number, played in stream:
                    if dataset:
                        dataset.add(played.paths)
                    tallies[number].add(played)
                    done += len(played.scores)
                    if means.progress:
                        means.progress(done, games * len(jobs))
        except KeyboardInterrupt:
            pass  # the results say that they are partial
        except (ClusterError, OSError) as error:
            failure = error
        with uninterrupted():
            elapsed, merged = time.perf_counter() - began, [tally.played() for tally in tallies]
        try:
            if dataset and means.dataset:
                dataset.write(means.dataset, merged[0])
        except KeyboardInterrupt:
            failure = InterruptedError(EINTR, "stopped before it was written", str(means.dataset))
        except OSError as error:
            failure = error
    # Agents share the clock in proportion to the time that their games took.
    scale = elapsed / (sum(played.seconds for played in merged) or 1)
    results = [
        evaluation_of(job, agent, played, games, played.seconds * scale)
        for job, agent, played in zip_longest(jobs, built, merged)
    ]
    if failure:
        vars(failure)["finished"] = tuple(results)
        raise failure
    return results


def _open_dataset(path: Path, run: Run, games: int, stack: ExitStack) -> Dataset:
    from bitboard2048._util.outputs import sole_writer

    stack.enter_context(sole_writer(path))
    folder = Path(os.path.realpath(path)).parent  # the usual one for such files may be in memory
    spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    stack.callback(_discard, spool)
    return Dataset(run, games, spool)


def _discard(spool: IO[bytes]) -> None:
    with suppress(OSError):  # closing flushes, which fails on a full disk
        spool.close()


def _named(agent: AgentLike) -> tuple[AgentSpec | Agent, str]:
    if isinstance(agent, str):
        agent = AgentSpec.parse(agent)
    if isinstance(agent, AgentSpec):
        return agent, str(agent)
    if isinstance(agent, type) or not (callable(agent) or is_batched(agent)):
        raise InvalidTypeError(
            f"an agent must be a name, a function or an instance to call, not {shown(agent)}"
        )
    return agent, getattr(agent, "__name__", type(agent).__name__)


def _ready(job: Job, stack: ExitStack) -> Agent:
    """Build an agent here, so that mistakes show at once and compiling is not counted as play."""
    agent = job.build()
    stack.callback(close_agent, agent)
    if abilities(agent).built_in:
        cast(Any, agent).start_game(job.run.rules, 0)
        brief = job.run if in_lanes(job, agent) else replace(job.run, max_moves=1)
        play_all(replace(job, run=brief), agent, range(1))
    elif is_batched(agent):
        play_all(
            replace(job, run=replace(job.run, max_moves=1)), cast(Agent, FirstLegal()), range(1)
        )
    return agent
