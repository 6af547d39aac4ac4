"""Trains a network by self-play, with temporal-difference learning.

>>> result = train("small", episodes=2000, seed=1)
>>> result.curve[-1].mean_score > 3 * result.curve[0].mean_score
True
"""

from bitboard2048.networks.ntuple.network import Network
from bitboard2048.networks.survival.network import SurvivalNetwork
from bitboard2048.training.curve import Lap
from bitboard2048.training.trainer import Training, train

__all__ = ["Lap", "Network", "SurvivalNetwork", "Training", "train"]
