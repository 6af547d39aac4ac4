"""What RL libraries ask of the environments."""

import importlib
import importlib.util
import sys
import types

import numpy as np
import pytest

from bitboard2048 import batch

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
        self.num_envs, self.reset_infos = num_envs, [{} for _ in range(num_envs)]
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

    def set_options(self, options):
        self._options = options

    def step(self, actions):
        self.step_async(actions)
        return self.step_wait()


@pytest.fixture
def adapter(monkeypatch):
    if not importlib.util.find_spec("stable_baselines3"):  # it is large, for it needs PyTorch
        module = types.SimpleNamespace(VecEnv=VecEnvStandIn)
        monkeypatch.setitem(sys.modules, "stable_baselines3.common.vec_env", module)
    return importlib.import_module("bitboard2048.env.sb3").Bitboard2048VecEnv


def test_the_sb3_adapter_takes_each_games_options_and_tells_its_infos(adapter):
    envs = adapter(3, rules={"rows": 2, "cols": 2}, observation="exponents")
    envs.seed(1)
    envs.set_options([{"board": "2 2 / - -"}, {}, {"board": "- 8 / - 4"}])
    assert envs.reset()[::2].tolist() == [[[1, 1], [0, 0]], [[0, 3], [0, 2]]]
    assert [info["seed"] for info in envs.reset_infos] == [1, 2, 3]
    infos = envs.step(np.array([0, 0, 1]))[3]
    assert [(info["score"], info["blocked"]) for info in infos[::2]] == [(4, False), (0, True)]
    assert (infos[0]["spawn_value"], infos[2]["spawn_cell"]) in [(2, -1), (4, -1)]
    envs.env_method("set_boards", np.array([[[1, 0], [0, 3]]], np.uint8))
    assert envs.reset().tolist() == [[[1, 0], [0, 3]]] * 3
    with pytest.raises(ValueError, match="no indices"):
        envs.env_method("set_boards", None, indices=1)
    envs.set_attr("level", 5, indices=1)
    assert envs.get_attr("level") == [None, 5, None] and envs.metadata["render_fps"] == 5


@pytest.mark.parametrize("observation", ["exponents", "onehot"])
def test_the_sb3_adapter_takes_its_observations_back(adapter, observation):
    envs = adapter(2, rules={"rows": 2, "cols": 2}, observation=observation)
    envs.set_options([{"board": "4 16 / - -"}, {"board": "- 4 / - 4"}])
    seen = envs.reset()
    for boards in (list(seen), [seen, seen]):
        envs.set_options([{"board": board} for board in boards])
        assert np.array_equal(envs.reset(), seen)


def test_set_attr_keeps_what_get_attr_gives():
    for envs in both():
        envs.set_attr("level", [1, 2, 3])
        envs.set_attr("name", "ours")
        assert (envs.get_attr("level"), envs.get_attr("name")) == ((1, 2, 3), ("ours",) * 3)
    with pytest.raises(AttributeError, match="when making"):
        both()[0].set_attr("win_ends", True)


def test_the_sb3_adapter_plays_the_single_environments_episodes(adapter):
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


@pytest.mark.parametrize("order", ["C", "F"])
def test_starts_and_actions_may_lie_in_memory_in_any_order(order):
    """The kernels are called with no check of types, so each array must be made to fit."""
    starts = np.random.default_rng(1).integers(0, 5, (6, 4, 4), np.uint8)
    env = gymnasium.make_vec(NAME, 6)
    observations, _ = env.reset(seed=1, options={"board": np.asarray(starts, order=order)})
    assert (observations == starts).all()
    actions = np.array(np.arange(18).reshape(6, 3) % 4, np.uint8, order=order)[:, 0]
    rewards = env.step(actions)[1]
    assert rewards.any() and (rewards == batch.gain(starts, actions)).all()
