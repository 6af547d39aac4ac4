"""Running an evaluation of one agent or of several."""

import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from errno import EINTR
from pathlib import Path
from typing import IO

from bitboard2048._util.checks import as_instance, as_int, check_callback, shown
from bitboard2048._util.files import StrPath, as_path, check_writable
from bitboard2048._util.machine import MAX_THREADS, check_memory
from bitboard2048._util.messages import Message
from bitboard2048._util.signals import uninterrupted
from bitboard2048.agents.calling import Agent
from bitboard2048.agents.names import AgentSpec, named
from bitboard2048.agents.spawners import Spawner
from bitboard2048.core.board import Board
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error, InvalidTypeError, InvalidValueError
from bitboard2048.evaluation.comparison import Comparison, Ranking, check_same_game, deciding
from bitboard2048.evaluation.dataset import Dataset
from bitboard2048.evaluation.dealing import play_jobs
from bitboard2048.evaluation.extending import check_extension, indexes_of, joined
from bitboard2048.evaluation.games import close_agent, warm_up
from bitboard2048.evaluation.jobs import BATCH_SIZE, Job, Run
from bitboard2048.evaluation.result import Evaluation, evaluation_of
from bitboard2048.evaluation.tally import Tally
from bitboard2048.evaluation.wishes import Wishes
from bitboard2048.jit.clock import working_time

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
    boards: Iterable[Board] | None = None,
    goal: int | None = None,
    on_illegal: str = "stop",
    spawner: Spawner | str | None = None,
    dataset_values: bool = False,
    extend: Evaluation | None = None,
) -> Evaluation:
    """Play `games` games to the end with an agent, or with the agent of that name.

    The default rules are 4x4 with a random start, where `Rules()` has the small one. Game `i` has
    the seed `game_seed(seed, i)`, whether this process plays it, one of `workers` processes, or the
    Dask cluster at `scheduler`. `progress` is called with the games finished and the games in all.

    Games start from `board`, or from `boards` in turn. One stops at the move that makes the tile
    `goal`. A `spawner` chooses the tiles: `"worst"`, or a function from an afterstate to a row, a
    column and a value. After an illegal answer, `on_illegal` is to `"stop"` the run, `"lose"` that
    game, or `"skip"` the answer, which loses the game at the tenth in a row.

    An agent that has `play_batch` is asked about up to `batch_size` games at once. Every move goes
    to the `.npz` file `dataset`, if one is named; and with `dataset_values`, the agent's `values`.
    The games are added to the result `extend`, if one is given, whose settings they take.

    Ctrl-C returns the games finished so far, marked `partial`. An error from an agent, a cluster or
    a file has them in `finished`.
    """
    wishes, first, (agent, name) = (
        Wishes(rules, seed, max_moves, board, boards, goal, on_illegal, spawner, batch_size),
        0,
        named(agent),
    )
    if extend is not None:
        wishes = wishes.filled_from(as_instance(extend, "extend", Evaluation))
        first = int(indexes_of(extend).max(initial=-1)) + 1
    run = wishes.run(dataset is not None, as_instance(dataset_values, "dataset_values", bool))
    if extend is not None:
        check_extension(extend, name, run, dataset)
    means = _Means(workers, scheduler, progress, None if dataset is None else as_path(dataset))
    return _play([agent], run, games, means, first, extend)[0]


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
    boards: Iterable[Board] | None = None,
    goal: int | None = None,
    on_illegal: str = "stop",
    spawner: Spawner | str | None = None,
    until_decided: bool = False,
) -> Comparison:
    """Evaluate two agents on the same seeds. The arguments are those of `rank`.

    With `until_decided`, `games` is only the most: play stops once a sequential test decides.
    """
    sequential = as_instance(until_decided, "until_decided", bool)
    if sequential and (isinstance(first, Evaluation) or isinstance(second, Evaluation)):
        raise InvalidValueError(Message("{until_decided} plays both agents, so it takes no result"))
    wishes = Wishes(rules, seed, max_moves, board, boards, goal, on_illegal, spawner, batch_size)
    means = _Means(workers, scheduler, progress, sequential=sequential)
    ours, theirs = _results([first, second], games, means, wishes)
    return Comparison(ours, theirs, sequential)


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
    boards: Iterable[Board] | None = None,
    goal: int | None = None,
    on_illegal: str = "stop",
    spawner: Spawner | str | None = None,
) -> Ranking:
    """Evaluate any number of agents on the same seeds. The arguments are those of `evaluate`.

    An `Evaluation` among them is not played again. The first such gives the others their rules,
    seed, boards, goal and `max_moves`, where those are left out.
    """
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise InvalidTypeError(f"agents must be a list, not {shown(agents)}")
    entries = list(agents)
    as_int(len(entries), "the number of agents", 2)
    wishes = Wishes(rules, seed, max_moves, board, boards, goal, on_illegal, spawner, batch_size)
    return Ranking(tuple(_results(entries, games, _Means(workers, scheduler, progress), wishes)))


@dataclass
class _Means:
    """How games are played and watched, which changes no game."""

    workers: int
    scheduler: str | None
    progress: Progress | None
    dataset: Path | None = None
    sequential: bool = False

    def __post_init__(self) -> None:
        self.workers = as_int(self.workers, "workers", 1, MAX_THREADS)
        check_callback(self.progress, "progress")
        if self.scheduler is not None:
            as_instance(self.scheduler, "scheduler", str)
            if self.workers > 1:
                raise InvalidValueError(Message("give {workers} or {scheduler}, not both"))
        if self.dataset is not None:
            check_writable(self.dataset)


def _results(
    entries: list[AgentLike | Evaluation], games: int, means: _Means, wishes: Wishes
) -> list[Evaluation]:
    saved = [entry for entry in entries if isinstance(entry, Evaluation)]
    agents = [entry for entry in entries if not isinstance(entry, Evaluation)]
    if not agents and wishes.spawner is None:
        wishes = wishes._replace(spawner=saved[0].spawner and "worst")  # it is never called
    run = (wishes.filled_from(saved[0]) if saved else wishes).run()
    for result in saved:
        check_same_game(result, run if agents or not run.spawner else saved[0], "the others")
    played = iter(_play(agents, run, games, means) if agents else ())
    return [entry if isinstance(entry, Evaluation) else next(played) for entry in entries]


def _play(
    agents: list[AgentLike],
    run: Run,
    count: int,
    means: _Means,
    first: int = 0,
    earlier: Evaluation | None = None,
) -> list[Evaluation]:
    count = as_int(count, "games", 1, 2**63)
    check_memory(64 * count * len(agents), f"keeping {count:,} results")
    jobs, games = [Job(*named(agent), run) for agent in agents], range(first, first + count)
    tallies, decided = (
        [Tally(games) for _ in jobs],
        deciding(run, count) if means.sequential else None,
    )
    began, done, enough = working_time(), 0, None
    failure: Exception | None = None
    with ExitStack() as stack:
        dataset = means.dataset and _open_dataset(means.dataset, run, games, stack)
        try:
            built = [_ready(job, stack) for job in jobs]
            began = working_time()
            with closing(play_jobs(jobs, built, games, means.workers, means.scheduler)) as stream:
                for number, played in stream:
                    if dataset:
                        dataset.add(played.paths)
                    tallies[number].add(played)
                    done += len(played.indexes)
                    if means.progress:
                        means.progress(done, count * len(jobs))
                    if enough := decided and decided(tallies):
                        break
        except KeyboardInterrupt:
            pass  # the results say that they are partial
        except (Bitboard2048Error, OSError, MemoryError) as error:
            failure = error
        with uninterrupted():
            elapsed, busy = working_time() - began, sum(each.seconds for each in tallies) or 1
            merged = [tally.played(enough or None) for tally in tallies]
        try:
            if dataset and means.dataset:
                dataset.write(means.dataset, merged[0])
        except KeyboardInterrupt:
            failure = InterruptedError(EINTR, "stopped before it was written", str(means.dataset))
        except OSError as error:
            failure = error
    # Agents share the clock in proportion to the time that their games took.
    results = [
        evaluation_of(job, played, enough or count, played.seconds * elapsed / busy)
        for job, played in zip(jobs, merged, strict=True)
    ]
    results = [joined(earlier, results[0])] if earlier else results
    if failure:
        vars(failure)["finished"] = tuple(results)
        raise failure
    return results


def _open_dataset(path: Path, run: Run, games: range, stack: ExitStack) -> Dataset:
    from bitboard2048._util.outputs import sole_writer

    stack.enter_context(sole_writer(path))
    folder = Path(os.path.realpath(path)).parent  # the usual one for such files may be in memory
    spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    stack.callback(_discard, spool)
    return Dataset(run, games, spool)


def _discard(spool: IO[bytes]) -> None:
    with suppress(OSError):  # closing flushes, which fails on a full disk
        spool.close()


def _ready(job: Job, stack: ExitStack) -> Agent:
    """Build an agent here, so that mistakes show at once."""
    agent = job.build()
    stack.callback(close_agent, agent)
    if job.run.keeps_values and not hasattr(agent, "values"):
        raise InvalidValueError(Message("{dataset_values} needs an agent that has values(board)"))
    warm_up(job, agent)
    return agent
