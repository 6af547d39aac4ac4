"""`Learner`: a network in training, as `trainer` sees it. Each sort of network has a subclass."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from bitboard2048._util.checks import as_float, as_int, as_uint64
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.odds import read_odds
from bitboard2048.tensor_file import TensorFile, is_finite
from bitboard2048.training.curve import Lap

# Plays and learns for a fraction of a second, on one thread. It takes seeds for new games, and
# returns those that it did not use, and an array with an entry for each game that ended.
Worker = Callable[[Array], tuple[Array, Array]]


class Learner:
    """A network in training, with all the state that is needed to go on."""

    rules = Rules(start="random")
    seed: int
    rate: float
    curve: list[Lap]
    episodes = 0  # in all runs
    next_game = 0  # the index of the next seed; it passes `episodes` when Ctrl-C drops games
    moves = 0  # in this run
    overflowed = 0  # in this run

    def set_rate(self, rate: float) -> None:
        """Use this learning rate from now on."""
        self.rate = rate

    def start(self, episodes: int, threads: int) -> list[Worker]:
        """Prepare for a run of so many episodes, and return a worker for each thread."""
        raise NotImplementedError

    def record(self, games: Array) -> None:
        """Count the games that the workers have just ended. Raise if learning has diverged."""
        raise NotImplementedError

    def recent_lap(self) -> Lap:
        """Return how well the network plays just now. A game must have ended."""
        raise NotImplementedError

    def checkpoint_bytes(self) -> int:
        """Return the most that `snapshot` will write."""
        raise NotImplementedError

    def snapshot(self, out: Path | None) -> Any:
        """Bring `curve` up to date, write a checkpoint to any `out`, and return the network."""
        raise NotImplementedError

    def _check_finite(self, weights: Array) -> None:
        if not is_finite(weights):
            raise InvalidValueError(f"learning diverged at the rate {self.rate}: use a lower one")

    def _metadata(self, **more: object) -> dict[str, str]:
        """Return a checkpoint's metadata: the state that all learners have, and any more."""
        state = {
            "seed": self.seed,
            "rate": self.rate,
            "episodes": self.episodes,
            "next_game": self.next_game,
            "curve": self.curve,
            **more,
            "big_spawn": self.rules.big_spawn,
            "start": self.rules.start,
        }
        return {"training": json.dumps(state)}

    @contextmanager
    def _restoring(self, file: TensorFile) -> Iterator[dict[str, Any]]:
        """Restore what `_metadata` wrote, and yield it, or {} if the file is no checkpoint.

        An error in the `with` block is reported as damage to the file.
        """
        if (big_spawn := read_odds(file)) is not None:
            self.rules = replace(self.rules, big_spawn=big_spawn)
        if "training" not in file.metadata:
            yield {}
            return
        try:
            state = json.loads(file.metadata["training"])
            self.seed = as_uint64(state["seed"], "seed")
            self.rate = as_float(state["rate"], "rate")
            self.episodes = as_int(state["episodes"], "episodes", 0, 2**62)
            self.next_game = as_int(state["next_game"], "next_game", 0, 2**62)
            self.curve = [_read_lap(*lap) for lap in state["curve"]]
            self.rules = replace(self.rules, start=state.get("start", "random"))
            yield state
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise file.damaged(f"in its training notes, {error}") from None


def _read_lap(episodes: int, mean_score: float, rates: dict[str, float]) -> Lap:
    return Lap(
        as_int(episodes, "a lap's episodes", 0, 2**62),
        as_float(mean_score, "a lap's score", 0, 1e9),
        {int(tile): as_float(rate, "a tile's rate") for tile, rate in rates.items()},
    )
