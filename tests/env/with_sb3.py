"""The adapter against the real Stable-Baselines3. Only `make test-sb3` runs this file."""

import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_masked
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecMonitor, VecNormalize

from bitboard2048.env import Bitboard2048Env
from bitboard2048.env.sb3 import Bitboard2048VecEnv
from tests.support import ROOT

SMALL = {"rules": {"rows": 3, "cols": 3}}

torch.set_num_threads(1)  # its threads spin while they wait, which is very slow on a busy machine


@pytest.mark.filterwarnings("ignore:.*(image|unconventional shape)")
@pytest.mark.parametrize("observation", ["exponents", "onehot"])
def test_the_single_environment_passes_the_librarys_check(observation):
    check_env(Bitboard2048Env(observation=observation))


@pytest.mark.parametrize("observation", ["exponents", "onehot"])
def test_it_equals_the_librarys_own_vector_of_monitored_environments(observation):
    options = SMALL | {"observation": observation, "max_blocked": 3, "afterstate": True}
    ours = Bitboard2048VecEnv(4, **options)
    theirs = DummyVecEnv([lambda: Monitor(Bitboard2048Env(**options))] * 4)
    assert isinstance(ours, VecEnv) and ours.seed(5) == theirs.seed(5)
    assert np.array_equal(ours.reset(), theirs.reset())
    random, endings = np.random.default_rng(1), set()
    for _ in range(400):
        actions = random.integers(0, 4, 4)
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        for array, other in zip(arrays, expected, strict=True):
            assert array.dtype == other.dtype and np.array_equal(array, other)
        for info, other in zip(infos, expected_infos, strict=True):
            if episode := other.pop("episode", None):
                assert (info["episode"]["r"], info["episode"]["l"]) == (episode["r"], episode["l"])
                endings.add(info["TimeLimit.truncated"])
            assert all(np.array_equal(info[key], value) for key, value in other.items())
    assert endings == {False, True}


def test_one_dict_of_options_can_hold_every_games_observation():
    envs = Bitboard2048VecEnv(3, observation="exponents")
    envs.seed(1)
    seen = envs.reset()
    envs.set_options({"board": seen})
    assert np.array_equal(envs.reset(), seen) and not np.array_equal(envs.reset(), seen)


def test_the_librarys_monitor_finds_the_score():
    with pytest.warns(UserWarning, match="already wrapped"):
        envs = VecMonitor(Bitboard2048VecEnv(1, **SMALL), info_keywords=("score",))
    envs.reset()
    ended = False
    while not ended:
        _, _, [ended], [info] = envs.step(envs.action_masks().argmax(axis=1))
    assert info["episode"]["score"] == info["episode"]["r"] > 0


def test_maskable_ppo_learns_and_never_plays_a_blocked_move():
    blocked = []

    def note_blocked(variables, _):
        blocked.extend(info["blocked"] for info in variables["infos"])
        return True

    def mean_score():
        envs = Bitboard2048VecEnv(50, **SMALL)
        envs.seed(2)
        return evaluate_masked(model, envs, 200, deterministic=False)[0]

    envs = VecNormalize(Bitboard2048VecEnv(128, **SMALL), norm_obs=False)
    options = {"n_steps": 32, "batch_size": 512, "n_epochs": 3, "gae_lambda": 0.8}
    model = MaskablePPO("MlpPolicy", envs, learning_rate=2e-3, seed=1, **options)
    before = mean_score()
    model.learn(120_000, callback=note_blocked)
    assert len(blocked) >= 120_000 and not any(blocked) and mean_score() > 1.3 * before


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_policy_without_masks_trains_and_its_evaluation_ends(algorithm):
    envs = Bitboard2048VecEnv(4, **SMALL)
    options = {"n_steps": 64} if algorithm is PPO else {"buffer_size": 1000}
    model = algorithm("MlpPolicy", envs, seed=1, **options).learn(1000)
    _, lengths = evaluate_policy(model, envs, 8, return_episode_rewards=True)
    assert len(lengths) == 8 and model.ep_info_buffer[-1]["max_tile"] >= 4


def test_the_library_tiles_the_pictures():
    envs = Bitboard2048VecEnv(4, render_mode="rgb_array")
    envs.reset()
    single = gymnasium.make("Bitboard2048-v0", render_mode="rgb_array")
    single.reset()
    height, width, _ = single.render().shape
    assert envs.render().shape == (2 * height, 2 * width, 3)


@pytest.mark.parametrize("flags", [[], ["--plain"]])
def test_the_example_runs(flags):
    command = [sys.executable, ROOT / "examples" / "ppo.py", "--steps", "4", *flags]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(command, text=True, env=one_thread)
    assert output.count("steps: mean") == 5
