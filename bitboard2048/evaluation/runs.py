"""Running an evaluation: handing out games, and gathering what comes back."""

import time
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from typing import cast

from bitboard2048._util.checks import as_instance, as_int, check_callback, shown
from bitboard2048._util.machine import MAX_THREADS, check_memory
from bitboard2048._util.messages import Message
from bitboard2048.agents.base import Agent, BuiltInAgent, is_built_in
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error, ClusterError, InvalidTypeError, InvalidValueError
from bitboard2048.evaluation import workers as pools
from bitboard2048.evaluation.games import Job, Played, is_playouts, merge, play_games
from bitboard2048.evaluation.results import Comparison, Evaluation, evaluation_of
from bitboard2048.rng import as_seed

Progress = Callable[[int, int], None]
AgentLike = Agent | str | AgentSpec

_TASK_SECONDS = 0.2
_LOOSE_PARTS = 1000  # results held apart before they are merged, which frees their moves
_PLAYOUTS_PER_TASK = 65536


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
) -> Evaluation:
    """Play `games` games to the end with an agent, or with the agent of that name.

    The default rules are 4x4 with a random start. Game `i` has the seed `game_seed(seed, i)`,
    whether this process plays it, one of `workers` processes, or the Dask cluster at `scheduler`.
    `progress` is called with the games finished and the games in all. Ctrl-C returns the games
    finished so far, marked `partial`. An agent that fails raises `AgentError`.
    """
    return _run([agent], rules, games, seed, workers, scheduler, max_moves, progress)[0]


def compare(
    first: AgentLike,
    second: AgentLike,
    rules: Rules | None = None,
    games: int = 100,
    seed: int | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    max_moves: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Evaluate two agents on the same seeds. The arguments are those of `evaluate`."""
    agents = [first, second]
    return Comparison(*_run(agents, rules, games, seed, workers, scheduler, max_moves, progress))


def _run(
    agents: list[AgentLike],
    rules: Rules | None,
    games: int,
    seed: int | None,
    workers: int,
    scheduler: str | None,
    max_moves: int | None,
    progress: Progress | None,
) -> list[Evaluation]:
    rules = Rules(start="random") if rules is None else as_instance(rules, "rules", Rules)
    games, seed = as_int(games, "games", 1, 2**63), as_seed(seed)
    workers = as_int(workers, "workers", 1, MAX_THREADS)
    max_moves = None if max_moves is None else as_int(max_moves, "max_moves", 1)
    if scheduler is not None and workers > 1:
        raise InvalidValueError(Message("give {workers} or {scheduler}, not both"))
    check_callback(progress, "progress")
    check_memory(64 * games * len(agents), f"keeping {games:,} results")
    jobs = [Job(*_named(agent), rules, seed, max_moves) for agent in agents]
    results: list[list[Played]] = [[] for _ in jobs]
    began, done = time.perf_counter(), 0
    try:
        built = [_ready(job) for job in jobs]
        dealer = _Dealer(games, [is_playouts(*pair) for pair in zip(jobs, built, strict=True)])
        began = time.perf_counter()
        # A built-in agent travels as built, so that every worker is held to the same weights.
        sent = [
            replace(job, agent=a) if is_built_in(a) else job
            for job, a in zip(jobs, built, strict=True)
        ]
        if scheduler is not None:
            stream = _play_in(
                pools.dask_pool(as_instance(scheduler, "scheduler", str), sent), dealer, seed
            )
        elif workers == 1:
            stream = _play_here(jobs, built, dealer)
        elif all(dealer.compiled):
            stream = _play_in(pools.thread_pool(workers, sent), dealer, seed)
        else:
            stream = _play_in(pools.process_pool(min(workers, games), sent), dealer, seed)
        with closing(stream):
            for number, played in stream:
                results[number].append(played)
                if len(results[number]) > _LOOSE_PARTS:
                    results[number] = [merge(results[number])]
                done += len(played.scores)
                if progress:
                    progress(done, games * len(jobs))
    except KeyboardInterrupt:
        pass  # the results say that they are partial
    # Two agents share the clock in proportion to the time that their games took.
    elapsed, merged = time.perf_counter() - began, [merge(parts) for parts in results]
    scale = elapsed / (sum(played.seconds for played in merged) or 1)
    return [
        evaluation_of(job, played, games, played.seconds * scale)
        for job, played in zip(jobs, merged, strict=True)
    ]


def _named(agent: AgentLike) -> tuple[AgentSpec | Agent, str]:
    if isinstance(agent, str):
        agent = AgentSpec.parse(agent)
    if isinstance(agent, AgentSpec):
        return agent, str(agent)
    if isinstance(agent, type) or not callable(agent):
        raise InvalidTypeError(
            f"an agent must be a name, a function or an instance to call, not {shown(agent)}"
        )
    return agent, getattr(agent, "__name__", type(agent).__name__)


def _ready(job: Job) -> Agent:
    """Build an agent here, so that mistakes show at once and compiling is not counted as play."""
    agent = job.build()
    if is_playouts(job, agent):
        play_games(job, agent, range(1))
    elif is_built_in(agent):
        cast(BuiltInAgent, agent).values(Game(job.rules, 0).board)
    return agent


class _Dealer:
    """Cuts the games of each job into tasks, keeping the jobs level with each other."""

    def __init__(self, games: int, compiled: list[bool]) -> None:
        self.compiled = compiled
        self._games = games
        self._dealt = [0] * len(compiled)
        self._sizes = [_PLAYOUTS_PER_TASK if fast else 1 for fast in compiled]

    def deal(self, players: int = 1) -> tuple[int, range] | None:
        first = min(self._dealt)
        if first == self._games:
            return None
        number, left = self._dealt.index(first), self._games - first
        share = left if self.compiled[number] else -(-left // (2 * players))
        self._dealt[number] += min(self._sizes[number], share)
        return number, range(first, self._dealt[number])

    def tune(self, number: int, played: Played) -> None:
        """Aim at tasks that outweigh their sending, yet lose little to Ctrl-C."""
        if not self.compiled[number]:
            fitting = int(_TASK_SECONDS * len(played.scores) / max(played.seconds, 1e-6))
            self._sizes[number] = max(1, min(fitting, 2 * self._sizes[number]))


def _play_here(
    jobs: list[Job], agents: list[Agent], dealer: _Dealer
) -> Generator[tuple[int, Played], None, None]:
    while task := dealer.deal():
        number, games = task
        yield number, play_games(jobs[number], agents[number], games)


def _play_in(
    opening: AbstractContextManager[pools.Pool], dealer: _Dealer, seed: int
) -> Generator[tuple[int, Played], None, None]:
    running: dict[Future[Played], tuple[int, range]] = {}
    with opening as pool:
        try:
            while True:
                size = pool.size()
                while len(running) < 2 * size and (task := dealer.deal(size)):
                    running[pool.submit(*task)] = task
                if not running:
                    return
                for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                    played, (number, _) = future.result(), running.pop(future)
                    dealer.tune(number, played)
                    yield number, played
        except Bitboard2048Error:
            raise
        except CancelledError:  # only Dask does this, when its connection is gone
            raise ClusterError("lost the Dask scheduler") from None
        except Exception as error:
            first = min((games.start for _, games in running.values()), default=0)
            raise ClusterError(
                f"a worker failed ({type(error).__name__}: {error}) at or after game {first} of "
                f"the run of seed {seed}. Either the agent crashed it, or it cannot import "
                "bitboard2048 and the agent, or a script that starts workers lacks "
                '`if __name__ == "__main__":`'
            ) from error
