"""Cutting a run's games into tasks, and having them played here or by workers."""

from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from bitboard2048._util.signals import postponed
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.evaluation.played import PlayedGames
from bitboard2048.evaluation.players import Player
from bitboard2048.evaluation.workers import Pool, TaskResult, open_pool

Task = tuple[int, range]  # the number of a player, and the indexes of some games
Reports = Generator[tuple[int, PlayedGames], None, None]  # each with the number of its player

_TASK_SECONDS = 0.2  # long enough to outweigh sending a task, and short enough to lose to Ctrl-C
_SINGLE_GAMES = 100  # are played one to a task, so that a short run shows each as it ends


def play_all(players: list[Player], games: range) -> Reports:
    """Have every player play the games of those indexes, and yield the games as they finish."""
    tasks, options = _Tasks(players, games), players[0].options
    # A single task is better played here, where it shows its progress and Ctrl-C keeps its games.
    is_one_task = len(players) == 1 and (players[0].task_size(len(games)) or 0) >= len(games)
    if options.scheduler is None and (options.workers == 1 or is_one_task):
        yield from _play_here(players, tasks)
    else:
        with open_pool(players, len(games)) as pool:
            yield from _play_in_pool(pool, tasks, options.seed)


class _Tasks:
    """Hands out tasks, each to the player who has had the fewest games, so that all keep level."""

    def __init__(self, players: list[Player], games: range) -> None:
        self._games = games
        self._next_game = [games.start] * len(players)
        self._fixed_sizes = [player.task_size(len(games)) for player in players]
        self._sizes = [1] * len(players)

    def take(self, workers: int = 1) -> Task | None:
        """Return the next task, or None if all the games have been handed out."""
        first = min(self._next_game)
        left, number = self._games.stop - first, self._next_game.index(first)
        if not left:
            return None
        share = -(-left // (2 * workers))  # tasks shrink at the end, so that workers end together
        size = self._fixed_sizes[number] or min(self._sizes[number], share)
        self._next_game[number] += min(size, left)
        return number, range(first, self._next_game[number])

    def adapt(self, number: int, played: PlayedGames) -> None:
        """Size a player's next tasks by the time that these games took."""
        if self._next_game[number] - self._games.start >= _SINGLE_GAMES:
            fitting = int(_TASK_SECONDS * len(played.indexes) / max(played.seconds, 1e-6))
            self._sizes[number] = max(1, min(fitting, 2 * self._sizes[number]))


def _play_here(players: list[Player], tasks: _Tasks) -> Reports:
    while task := tasks.take():
        number, games = task
        for played in players[number].play(games):
            if players[number].is_quick:  # any other may be slow in its very next game
                tasks.adapt(number, played)
            yield number, played


def _play_in_pool(pool: Pool, tasks: _Tasks, seed: int) -> Reports:
    running: dict[Future[TaskResult], Task] = {}
    try:
        while True:
            workers = pool.size()
            while len(running) < 2 * workers and (task := tasks.take(workers)):
                running[pool.submit(*task)] = task
            if not running:
                return
            # Ctrl-C inside `wait` can leave a future locked, and then the pool never closes.
            with postponed():
                done = wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done
            first_failure = None
            for future in done:
                reports, failure = future.result()
                number, _ = running.pop(future)
                first_failure = first_failure or failure
                for played in reports:
                    tasks.adapt(number, played)
                    yield number, played
            if first_failure:
                raise first_failure
    except (Bitboard2048Error, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # Dask's CancelledError is no Exception
        first = min((games.start for _, games in running.values()), default=0)
        raise pool.failure(error, f"game {first} of the run of seed {seed}") from error
