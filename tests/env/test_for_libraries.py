"""What RL libraries ask of the environments."""

import importlib
import importlib.util
import sys
import types

import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium")

NAME = "bitboard2048.env:Bitboard2048-v0"


def both(**options):
    return [
        gymnasium.make_vec(NAME, 3, vectorization_mode=mode, **options)
        for mode in ("vector_entry_point", "sync")
    ]


def test_rules_as_a_mapping_go_through_json():
    env = gymnasium.make(NAME, rules={"rows": 3, "cols": 5})
    twin = gymnasium.make(gymnasium.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert np.array_equal(env.reset(seed=1)[0], twin.reset(seed=1)[0])
    with pytest.raises(ValueError, match="one of rows, cols"):
        gymnasium.make(NAME, rules={"size": 3})


def test_call_and_get_attr_answer_as_the_synchronous_environment_does():
    ours, theirs = both(render_mode="ansi")
    for envs in (ours, theirs):
        envs.reset(seed=1)
    assert np.array_equal(ours.call("action_masks"), theirs.call("action_masks"))
    for name in ("board", "render", "render_mode", "action_space"):
        assert ours.get_attr(name) == theirs.get_attr(name)
    with pytest.raises(AttributeError, match="no 'mood'"):
        ours.get_attr("mood")


def test_repeating_a_blocked_move_is_truncated_only_if_asked():
    (ours, theirs), (usual, _) = both(max_blocked=3), both()
    truncations = 0
    for envs in (ours, theirs, usual):
        envs.reset(seed=1)
    for _ in range(60):
        a, b, c = (envs.step(np.zeros(3, int)) for envs in (ours, theirs, usual))
        assert all(map(np.array_equal, a[:4], b[:4])) and not c[3].any()
        assert np.array_equal(a[4].get("truncation"), b[4].get("truncation"))
        truncations += a[3].sum()
    assert truncations > 5


class VecEnvStandIn:
    """The little of Stable-Baselines3's base class that the adapter calls."""

    def __init__(self, num_envs, observation_space, action_space):
        self.num_envs = num_envs
        self._reset_seeds()
        self._reset_options()

    def _reset_seeds(self):
        self._seeds = [None] * self.num_envs

    def _reset_options(self):
        self._options = [{}] * self.num_envs

    def _get_indices(self, indices):
        return range(self.num_envs) if indices is None else np.atleast_1d(indices)

    def seed(self, seed):
        self._seeds = [seed + at for at in range(self.num_envs)]

    def step(self, actions):
        self.step_async(actions)
        return self.step_wait()


def test_the_sb3_adapter_plays_the_single_environments_episodes(monkeypatch):
    if not importlib.util.find_spec("stable_baselines3"):  # it is large, for it needs PyTorch
        module = types.SimpleNamespace(VecEnv=VecEnvStandIn)
        monkeypatch.setitem(sys.modules, "stable_baselines3.common.vec_env", module)
    adapter = importlib.import_module("bitboard2048.env.sb3").Bitboard2048VecEnv
    envs = adapter(2, rules={"rows": 3, "cols": 3})
    single = gymnasium.make(
        NAME, rules={"rows": 3, "cols": 3}, observation="onehot", max_blocked=20
    )
    envs.seed(7)
    observations, (expected, _), endings = envs.reset(), single.reset(seed=8), []
    while len(endings) < 4:
        assert np.array_equal(observations[1], expected)
        masks = np.stack(envs.env_method("action_masks"))
        actions = masks.argmax(axis=1) * (len(endings) % 2)  # every other game only goes left
        observations, rewards, ended, infos = envs.step(actions)
        expected, reward, terminated, truncated, info = single.step(actions[1])
        assert (rewards[1], ended[1]) == (reward, terminated or truncated)
        if ended[1]:
            assert np.array_equal(infos[1]["terminal_observation"], expected)
            assert infos[1]["episode"]["r"] == info["score"]
            endings.append(infos[1]["TimeLimit.truncated"])
            expected, _ = single.reset()
    assert endings == [True, False, True, False]
    with pytest.raises(ValueError, match="use onehot"):
        adapter(observation="packed")
