"""Handing out a run's games, here or to a pool, and gathering what comes back."""

import asyncio
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import AbstractContextManager
from dataclasses import replace

from bitboard2048._util.signals import postponed
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.calling import Agent, is_batched
from bitboard2048.errors import Bitboard2048Error, ClusterError
from bitboard2048.evaluation import workers as pools
from bitboard2048.evaluation.games import Task, bulk_player, in_lanes, play_games
from bitboard2048.evaluation.jobs import Job, Played

Stream = Generator[tuple[int, Played], None, None]  # the number of a job, and some of its results

_TASK_SECONDS = 0.2
_LANE_GAMES = 65536  # in one task
_SHORT_GAME_CELLS = 36  # on larger grids, random games can take very long
_SINGLE_GAMES = 100  # are played one to a task, so that a short run shows each as it ends
_BATCHES = 8  # the most in one task
_TASKS = 16  # the fewest, if each can have a full batch


def play_jobs(
    jobs: list[Job], agents: list[Agent], games: range, workers: int, scheduler: str | None
) -> Stream:
    dealer = _Dealer(
        games, [_fixed_size(*pair, len(games)) for pair in zip(jobs, agents, strict=True)]
    )
    # A built-in agent travels as built, so that every worker is held to the same weights.
    sent = [
        replace(j, agent=a) if abilities(a).built_in else j
        for j, a in zip(jobs, agents, strict=True)
    ]
    seed = jobs[0].run.seed
    if scheduler is not None:
        return _play_in(pools.dask_pool(scheduler, sent), dealer, seed)
    if workers == 1:
        return _play_here(jobs, agents, dealer)
    if all(map(in_lanes, jobs, agents)):
        return _play_in(pools.thread_pool(workers, sent), dealer, seed)
    return _play_in(pools.process_pool(min(workers, len(games)), sent), dealer, seed)


def _fixed_size(job: Job, agent: Agent, games: int) -> int | None:
    """A batched agent gets the same batches in any worker, so that even its rounding repeats."""
    if is_batched(agent) and job.run.is_compilable:
        return max(job.run.batch_size, min(_BATCHES * job.run.batch_size, games // _TASKS))
    if in_lanes(job, agent):
        return _LANE_GAMES
    cells = job.run.rules.rows * job.run.rules.cols
    player = bulk_player(job, agent)
    if player and not player.greedy and cells <= _SHORT_GAME_CELLS:
        return _LANE_GAMES >> cells // 5  # enough to fill the lanes; more cells make longer games
    return None


class _Dealer:
    """Cuts the games of each job into tasks, keeping the jobs level with each other."""

    def __init__(self, games: range, fixed_sizes: list[int | None]) -> None:
        self._games, self._fixed = games, fixed_sizes
        self._dealt = [games.start] * len(fixed_sizes)
        self._sizes = [size or 1 for size in fixed_sizes]

    def deal(self, players: int = 1) -> tuple[int, range] | None:
        first = min(self._dealt)
        if first == self._games.stop:
            return None
        number, left = self._dealt.index(first), self._games.stop - first
        share = left if self._fixed[number] else -(-left // (2 * players))
        self._dealt[number] += min(self._sizes[number], share)
        return number, range(first, self._dealt[number])

    def tune(self, number: int, played: Played) -> None:
        """Aim at tasks that outweigh their sending, yet lose little to Ctrl-C."""
        if not self._fixed[number] and self._dealt[number] - self._games.start >= _SINGLE_GAMES:
            fitting = int(_TASK_SECONDS * len(played.indexes) / max(played.seconds, 1e-6))
            self._sizes[number] = max(1, min(fitting, 2 * self._sizes[number]))


def _play_here(jobs: list[Job], agents: list[Agent], dealer: _Dealer) -> Stream:
    while task := dealer.deal():
        number, games = task
        for played in play_games(jobs[number], agents[number], games):
            can = abilities(agents[number])
            if can.built_in or can.play_compiled:  # any other may be slow in its next game
                dealer.tune(number, played)
            yield number, played


def _play_in(opening: AbstractContextManager[pools.Pool], dealer: _Dealer, seed: int) -> Stream:
    running: dict[Future[Task], tuple[int, range]] = {}
    with opening as pool:
        try:
            while True:
                size = pool.size()
                while len(running) < 2 * size and (task := dealer.deal(size)):
                    running[pool.submit(*task)] = task
                if not running:
                    return
                # Ctrl-C inside `wait` can leave a future locked, and then the pool never closes.
                with postponed():
                    done = wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done
                failures = []
                for future in done:
                    (parts, failure), (number, _) = future.result(), running.pop(future)
                    failures += [failure] if failure else []
                    for played in parts:
                        dealer.tune(number, played)
                        yield number, played
                if failures:
                    raise failures[0]
        except Bitboard2048Error:
            raise
        except (CancelledError, asyncio.CancelledError):  # from Dask, when its connection is gone
            raise ClusterError("lost the Dask scheduler") from None
        except Exception as error:
            pool.check()
            first = min((games.start for _, games in running.values()), default=0)
            raise ClusterError(
                f"a worker failed ({type(error).__name__}: {error}) at or after game {first} of "
                f"the run of seed {seed}. Either the agent crashed it, or it cannot import "
                "bitboard2048 and the agent, or a script that starts workers lacks "
                '`if __name__ == "__main__":`'
            ) from error
