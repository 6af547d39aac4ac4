"""The state of training, and how it is kept in a weights file."""

import json
from dataclasses import dataclass, field

import numpy as np

from bitboard2048._util.checks import as_choice, as_float, as_int, as_uint64
from bitboard2048._util.files import StrPath
from bitboard2048.errors import FormatError, InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.ntuple import storage
from bitboard2048.networks.ntuple.network import Network, from_weights
from bitboard2048.training.curve import Lap

DEFAULT_RATES = {"td": 0.1, "tc": 1.0}


@dataclass
class Checkpoint:
    """All that is needed to go on."""

    network: Network
    seed: int
    method: str = "td"
    rate: float = DEFAULT_RATES["td"]
    episodes: int = 0
    next_game: int = 0  # passes `episodes` when Ctrl-C drops games in progress
    curve: list[Lap] = field(default_factory=list)
    coherence: Array = field(default_factory=lambda: np.zeros((0, 2), np.float32))

    def check_sound(self, count: int | None = None) -> None:
        """Raise if learning has diverged, judging by all the weights or the first `count`."""
        if not storage.is_finite(self.network.weights[:count]):
            raise InvalidValueError(f"learning diverged at the rate {self.rate}: use a lower one")

    def save(self, path: StrPath) -> None:
        tensors = {"weights": self.network.weights}
        if len(self.coherence):
            tensors["coherence"] = self.coherence
        names = ("seed", "method", "rate", "episodes", "next_game", "curve")
        notes = {"training": json.dumps({name: getattr(self, name) for name in names})}
        storage.write(path, self.network.patterns, tensors, notes)


def load_checkpoint(file: storage.WeightsFile, seed: int) -> Checkpoint:
    """The state in a file. One that holds weights alone starts a count of its own, from `seed`."""
    state = Checkpoint(from_weights(file.patterns, file.read("weights", mapped=False)), seed)
    if "training" in file.notes:
        try:
            saved = json.loads(file.notes["training"])
            state.seed = as_uint64(saved["seed"], "seed")
            state.method = as_choice(saved["method"], "method", DEFAULT_RATES)
            state.rate = as_float(saved["rate"], "rate")
            state.episodes = as_int(saved["episodes"], "episodes", 0, 2**62)
            state.next_game = as_int(saved["next_game"], "next_game", 0, 2**62)
            state.curve = [_read_lap(*lap) for lap in saved["curve"]]
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise FormatError(f"{file.path} is damaged: in its training notes, {error}") from None
    if "coherence" in file.places:
        state.coherence = file.read("coherence", mapped=False)
    return state


def _read_lap(episodes: int, mean_score: float, rates: dict[str, float]) -> Lap:
    return Lap(
        as_int(episodes, "a lap's episodes", 0, 2**62),
        as_float(mean_score, "a lap's score", 0, 1e9),
        {int(tile): as_float(rate, "a tile's rate") for tile, rate in rates.items()},
    )
