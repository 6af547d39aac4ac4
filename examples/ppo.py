"""Train MaskablePPO, or with --plain PPO, and score it. It needs sb3-contrib.

python examples/ppo.py --steps 2000000
"""

import argparse

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from bitboard2048 import batch
from bitboard2048.env.sb3 import Bitboard2048VecEnv
from bitboard2048.evaluation import evaluate


class Player:
    """A policy as a batched agent, which never chooses a blocked move."""

    def __init__(self, model):
        self.policy = model.policy

    def play_batch(self, boards, legal):
        observations, _ = self.policy.obs_to_tensor(batch.one_hot(boards, planes=18))
        logits = self.policy.get_distribution(observations).distribution.logits
        return np.where(legal, logits.detach().cpu().numpy(), -np.inf).argmax(axis=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--plain", action="store_true")
    arguments = parser.parse_args()

    # Without masks, a blocked move needs a cost. Rewards run into thousands, so they are scaled.
    games = Bitboard2048VecEnv(256, blocked_reward=-8 if arguments.plain else 0)
    algorithm = PPO if arguments.plain else MaskablePPO
    model = algorithm(
        "MlpPolicy",
        VecNormalize(games, norm_obs=False),
        learning_rate=1e-3,
        n_steps=32,
        batch_size=1024,
        n_epochs=3,
        gae_lambda=0.8,
        policy_kwargs={"net_arch": [128, 128]},
        seed=1,
    )
    for stage in range(5):
        if stage:
            model.learn(arguments.steps // 4, reset_num_timesteps=False)
        result = evaluate(Player(model), games=1000, seed=2)
        print(f"{model.num_timesteps:>10,} steps: mean {result.mean_score:,.0f}", flush=True)
