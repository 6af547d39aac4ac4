"""What the trainer needs of each kind of network."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from bitboard2048._util.checks import as_float, as_int, as_uint64
from bitboard2048.core.rules import Rules
from bitboard2048.jit.compiler import Array
from bitboard2048.tensor_file import TensorFile
from bitboard2048.training.curve import Lap

# One thread's work for one slice: takes games' seeds, and returns those unused and the games ended.
Learner = Callable[[Array], tuple[Array, Array]]


class Course:
    """A network in training, with all that is needed to go on."""

    rules = Rules(start="random")
    seed: int
    rate: float
    episodes = 0
    next_game = 0  # passes `episodes` when Ctrl-C drops games in progress
    curve: list[Lap]
    moves = 0  # this and the next are of the present run
    overflowed = 0

    def use_rate(self, rate: float) -> None:
        self.rate = rate

    def begin(self, episodes: int, threads: int) -> list[Learner]:
        """Prepare for a run of so many episodes."""
        raise NotImplementedError

    def take(self, games: Array) -> None:
        """Account for a slice's ended games. Raises if learning has diverged."""
        raise NotImplementedError

    def running(self) -> Lap:
        """How well it plays just now. A game must have ended."""
        raise NotImplementedError

    def file_size(self) -> int:
        """The most that `settle` will write."""
        raise NotImplementedError

    def settle(self, out: Path | None) -> Any:
        """Bring `curve` up to date, write a checkpoint to `out`, and return the network."""
        raise NotImplementedError

    def notes(self, *more: str) -> dict[str, str]:
        names = ("seed", "rate", "episodes", "next_game", "curve", *more)
        odds = {"big_spawn": self.rules.big_spawn, "start": self.rules.start}
        return {"training": json.dumps({name: getattr(self, name) for name in names} | odds)}

    @contextmanager
    def reading_notes(self, file: TensorFile) -> Iterator[dict[str, Any]]:
        """Restore what `notes` wrote, and lend them to a caller who wrote more."""
        try:
            saved = json.loads(file.notes["training"])
            self.seed = as_uint64(saved["seed"], "seed")
            self.rate = as_float(saved["rate"], "rate")
            self.episodes = as_int(saved["episodes"], "episodes", 0, 2**62)
            self.next_game = as_int(saved["next_game"], "next_game", 0, 2**62)
            self.curve = [_read_lap(*lap) for lap in saved["curve"]]
            odds = {name: saved[name] for name in ("big_spawn", "start") if name in saved}
            self.rules = replace(self.rules, **odds)
            yield saved
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise file.damaged(f"in its training notes, {error}") from None


def _read_lap(episodes: int, mean_score: float, rates: dict[str, float]) -> Lap:
    return Lap(
        as_int(episodes, "a lap's episodes", 0, 2**62),
        as_float(mean_score, "a lap's score", 0, 1e9),
        {int(tile): as_float(rate, "a tile's rate") for tile, rate in rates.items()},
    )
