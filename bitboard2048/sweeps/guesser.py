"""`Guesser`, which holds the network and each layer's model of `guesses`."""

from typing import Any

import numpy as np

from bitboard2048.jit.compiler import Array, with_fixed_types
from bitboard2048.networks.survival.inference import values_on_stack
from bitboard2048.networks.survival.network import SurvivalNetwork
from bitboard2048.sweeps import guesses
from bitboard2048.sweeps.guesses import GUESSED, WON
from bitboard2048.sweeps.stretch import Stretch


class Guesser:
    """Values the boards that are not expanded.

    It has a model for each layer, which turns the network's risk into a loss. The last model is for
    every board at the horizon or past it, and is never fitted.
    """

    def __init__(self, stretch: Stretch, network: SurvivalNetwork) -> None:
        self.stretch, self._network = stretch, network._shared
        self._values = with_fixed_types(values_on_stack)
        self.horizon = stretch.length // 2  # a layer adds 2 to the sum; none from here is expanded
        self.models = guesses.unfitted_models(self.horizon, stretch.horizon_credit)

    def model(self, layer: int) -> Any:
        return self.models[min(layer, self.horizon)]

    def value(
        self, layers: Array, boards: Array, logits: Array, statuses: Array, losses: Array
    ) -> None:
        """Fill in all that is known of some new boards. `layers` has each one's, or one for all."""
        survivals = np.empty(len(boards))
        self._values(self._network, boards, survivals)
        guesses.risk_logits(survivals, logits)
        may_have_won = 2 * layers.max() >= self.stretch.needed and self.stretch.reaches_goal
        statuses[:] = np.where(self.stretch.won(boards), WON, GUESSED) if may_have_won else GUESSED
        guesses.guess(self.models, layers, boards, logits, statuses, losses)
