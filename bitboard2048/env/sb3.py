"""An adapter that makes the vector environment a `VecEnv` of Stable-Baselines3."""

import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import AutoresetMode

from bitboard2048._util.checks import require_extra
from bitboard2048.env.settings import board_option
from bitboard2048.env.vector import Bitboard2048VectorEnv
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit.compiler import Array

if TYPE_CHECKING:
    VecEnv = Any
else:
    VecEnv = require_extra("stable_baselines3.common.vec_env", __name__).VecEnv

__all__ = ["Bitboard2048VecEnv"]

_Indices = int | Sequence[int] | None


class Bitboard2048VecEnv(VecEnv):  # type: ignore[misc]
    """`num_envs` compiled games, with the options of `Bitboard2048Env` and `max_episode_steps`.

    Two defaults differ. `observation` is `"onehot"`. And `max_blocked` is 20, so that a policy
    which repeats a blocked move is truncated, and does not go on for ever.

    It has `action_masks` for MaskablePPO, and reports each `episode` as `VecMonitor` would, with
    its `score` and `max_tile`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        observation: str = "onehot",
        max_blocked: int | None = 20,
        **options: Any,
    ) -> None:
        if observation == "packed":
            raise InvalidValueError(
                "Stable-Baselines3 turns observations into float32, which cannot hold a packed "
                "board: use onehot or exponents"
            )
        self._games = games = Bitboard2048VectorEnv(
            num_envs,
            observation=observation,
            max_blocked=max_blocked,
            autoreset_mode=AutoresetMode.DISABLED,
            **options,
        )
        super().__init__(games.num_envs, games.single_observation_space, games.single_action_space)
        self.metadata = games.get_attr("metadata")[0]
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, np.int64)
        self._began = time.monotonic()

    def reset(self) -> Array:
        """Begin every game, with what `seed` and `set_options` were given. Return observations."""
        positions = [board_option(options) for options in self._options]
        has_start = np.array([position is not None for position in positions])
        rules = self._games._settings.rules
        starts = np.zeros((self.num_envs, rules.rows, rules.cols), np.uint8)
        for game in np.flatnonzero(has_start):
            starts[game].flat = self._games._as_starts(positions[game], np.array([game]))
        for chosen, board in ((has_start, starts), (~has_start, None)):
            if chosen.any():
                observations = self._begin(chosen, seed=self._seeds, board=board)
        self._reset_seeds()
        self._reset_options()
        return observations

    def _begin(self, chosen: Array, seed: Any = None, **options: Any) -> Array:
        """Reset the games in the mask `chosen`, and return all the observations."""
        observations, info = self._games.reset(seed=seed, options={"reset_mask": chosen, **options})
        self._returns[chosen], self._lengths[chosen] = 0, 0
        keys = [key for key in info if key[0] != "_"]
        for game in np.flatnonzero(chosen).tolist():
            self.reset_infos[game] = {key: info[key][game] for key in keys}
        return observations

    def step_async(self, actions: Array) -> None:
        """Note the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Play the actions, and return observations, rewards, dones and infos.

        A game that ends is begun anew at once.
        """
        observations, rewards, terminated, truncated, info = self._games.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        ended = terminated | truncated
        scores, blocked = info["score"].tolist(), info["blocked"].tolist()
        spawns = info["spawn_cell"].tolist(), info["spawn_value"].tolist()
        infos: list[dict[str, Any]] = [
            {
                "action_mask": mask,
                "score": score,
                "blocked": is_blocked,
                "spawn_cell": cell,
                "spawn_value": value,
                "TimeLimit.truncated": False,
            }
            for mask, score, is_blocked, cell, value in zip(
                info["action_mask"], scores, blocked, *spawns, strict=True
            )
        ]
        for game_info, afterstate in zip(infos, info.get("afterstate", ()), strict=False):
            game_info["afterstate"] = afterstate
        for game in np.flatnonzero(ended).tolist():
            result = {"score": scores[game], "max_tile": self._games._board(game).max_tile}
            length = {"l": int(self._lengths[game]), "t": time.monotonic() - self._began}
            infos[game] |= result | {
                "terminal_observation": observations[game],
                "TimeLimit.truncated": not terminated[game],
                "episode": {"r": float(self._returns[game])} | length | result,
            }
            if "truncation" in info and info["_truncation"][game]:
                infos[game]["truncation"] = info["truncation"][game]
        if ended.any():
            observations = self._begin(ended)
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Array:
        """Return which actions are legal, shaped `(num_envs, 4)`."""
        return self._games.action_masks()

    def set_boards(self, boards: Iterable[Any] | None) -> None:
        """Replace the option `boards` for the games to come. The games under way go on."""
        self._games.set_boards(boards)

    def get_attr(self, attr_name: str, indices: _Indices = None) -> list[Any]:
        """Return an attribute of each game, as `Bitboard2048Env` has it."""
        if attr_name == "action_masks":
            return [lambda at=at: self.action_masks()[at] for at in self._get_indices(indices)]
        values = self._games._user_attributes.get(attr_name) or self._games.get_attr(attr_name)
        return self._select(values, indices)

    def set_attr(self, attr_name: str, value: Any, indices: _Indices = None) -> None:
        """Give some games an attribute of your own. The others have None until it is set."""
        values = list(self._games._user_attributes.get(attr_name, [None] * self.num_envs))
        for game in self._get_indices(indices):
            values[game] = value
        self._games.set_attr(attr_name, values)

    def env_method(
        self, method_name: str, *args: Any, indices: _Indices = None, **kwargs: Any
    ) -> Any:
        """Call `action_masks` or `render` for each game, or `set_boards` for all of them."""
        if method_name == "set_boards" and len(set(self._get_indices(indices))) < self.num_envs:
            raise InvalidValueError("the games share their boards, so set_boards takes no indices")
        return self._select(self._games.call(method_name, *args, **kwargs), indices)

    def env_is_wrapped(self, wrapper_class: type, indices: _Indices = None) -> list[bool]:
        """Return True for `Monitor` alone, since this class does that wrapper's work."""
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        """Return each board's picture, if `render_mode` is `"rgb_array"`."""
        return self._games.render()

    def close(self) -> None:
        """There is nothing to release."""

    def _select(self, values: Sequence[Any], indices: _Indices) -> list[Any]:
        if indices is None:  # the base class asks before it knows `num_envs`
            return list(values)
        return [values[game] for game in self._get_indices(indices)]
