"""Many games as one compiled vector environment."""

from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from bitboard2048 import batch
from bitboard2048._util.checks import UINT64_MAX, as_int, as_uint64, short_repr
from bitboard2048._util.machine import check_memory
from bitboard2048.batch import side_by_side as kernels
from bitboard2048.batch.arguments import as_directions, is_scalar
from bitboard2048.core.board import Board, from_cells
from bitboard2048.core.moves import MOVES
from bitboard2048.core.rules import Rules, shape_of
from bitboard2048.env.rendering import render_board
from bitboard2048.env.settings import OVERFLOW, STUCK, Settings, board_option
from bitboard2048.env.single import Bitboard2048Env, Info
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array

_READ_ONLY = ("action_space", "observation_space", *signature(Bitboard2048Env).parameters)


class Bitboard2048VectorEnv(VectorEnv[Array, Array, Array]):
    """Equal, step for step, to `SyncVectorEnv` over `num_envs` of `Bitboard2048Env`.

    It takes that class's options, and also `autoreset_mode` and `max_episode_steps`.
    """

    metadata = Bitboard2048Env.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | Mapping[str, Any] | None = None,
        observation: str = "exponents",
        action_order: str = "LRUD",
        blocked_reward: float = 0.0,
        blocked_ends: bool = False,
        win_ends: bool = False,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        max_blocked: int | None = None,
        afterstate: bool = False,
        boards: Iterable[Any] | None = None,
    ) -> None:
        self._settings = settings = Settings(
            rules,
            observation,
            action_order,
            blocked_reward,
            blocked_ends,
            win_ends,
            render_mode,
            max_blocked,
            afterstate,
            boards,
        )
        self.num_envs = count = as_int(num_envs, "num_envs", 1)
        self.render_mode = render_mode
        self.autoreset_mode = _as_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._step_limit = max_episode_steps
        if max_episode_steps is not None:
            self._step_limit = as_int(max_episode_steps, "max_episode_steps", 1)
        self.single_observation_space = space = settings.observation_space()
        check_memory(count * (100 + 6 * space.low.nbytes), f"running {count:,} games")
        self.single_action_space = gymnasium.spaces.Discrete(4)
        self.observation_space = batch_space(space, count)
        self.action_space = batch_space(self.single_action_space, count)

        rules = settings.rules
        self._moves = np.array(settings.moves, np.uint8)
        self._cells = np.zeros((count, rules.rows * rules.cols), np.uint8)
        self._legal, self._scores = np.zeros(count, np.uint8), np.zeros(count)
        self._seeds, self._run_seeds = np.zeros((2, count), np.uint64)
        self._draws, self._resets, self._steps = np.zeros((3, count), np.int64)
        self._blocked_runs = np.zeros(count, np.int64)
        self._begun, self._ended = np.zeros((2, count), np.bool_)
        self._games = kernels.Games(
            self._cells, self._legal, self._seeds, self._draws, self._scores
        )
        self._stepper = kernels.new_stepper(rules)
        self._legal_actions = kernels.move_choices(settings.action_masks)
        self._afterstates = np.zeros_like(self._cells)
        starts = np.array([board.exponents for board in settings.boards], np.uint8)
        self._starts = starts.reshape(-1, rules.rows * rules.cols)
        self._user_attributes: dict[str, list[Any]] = {}

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # type: ignore[override]
        """The seed that each environment was last given."""
        return tuple(self._run_seeds.tolist())

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which actions are legal, shaped `(num_envs, 4)`."""
        self._check_begun()
        return self._masks().view(np.bool_)

    def random_actions(self) -> NDArray[np.int64]:
        """Return a uniformly random legal action for each game, by `action_space`'s generator."""
        self._check_begun()
        actions = np.empty(self.num_envs, np.int64)
        seed = self.action_space.np_random.integers(2**63)
        kernels.pick_legal(actions, self._legal, self._legal_actions, seed)
        return actions

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        """Begin every game, or those in `options["reset_mask"]`.

        An integer seed gives environment `i` the seed `seed + i`. `options["board"]` is one
        position for all those games, or a batch of observations, with one for each game.
        """
        seeds, position = self._as_seeds(seed), board_option(options)
        chosen = self._as_reset_mask(options)
        if self._is_batch(position):
            starts = [
                (np.array([game]), self._start_board(position, game))
                for game in np.flatnonzero(chosen).tolist()
            ]
        else:
            starts = [(np.flatnonzero(chosen), self._start_board(position, 0))]

        # A game with a new seed begins a run of games. Any other is the next in its run.
        seeded = chosen & np.array([seed is not None for seed in seeds])
        never_seeded = chosen & ~seeded & ~self._begun
        self._run_seeds[seeded] = np.array([seed or 0 for seed in seeds], np.uint64)[seeded]
        self._run_seeds[never_seeded] = self.np_random.integers(2**48, size=never_seeded.sum())
        first = seeded | never_seeded
        self._seeds[first], self._resets[first] = self._run_seeds[first], 0
        kernels.next_seeds(
            self._seeds, self._run_seeds, self._resets, np.flatnonzero(chosen & ~first)
        )
        self._begun |= chosen
        for games, board in starts:
            self._deal(games, board)
        info = self._info(np.zeros(self.num_envs, np.bool_), chosen)
        return self._observe(), info | self._seed_info(chosen, np.flatnonzero(chosen))

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        """Play one action in each game, and return arrays of what `Bitboard2048Env.step` does."""
        settings, count, mode = self._settings, self.num_envs, self.autoreset_mode
        self._check_begun()
        if is_scalar(actions):
            raise InvalidValueError(
                f"actions must have shape ({count},), not {short_repr(actions)}"
            )
        moves = as_directions(actions, (count,), "actions")
        if settings.moves != MOVES:
            moves = self._moves.take(moves)
        if mode == AutoresetMode.DISABLED and self._ended.any():
            raise gymnasium.error.ResetNeeded(
                "a game has ended: reset it with options['reset_mask']"
            )

        restarted, live = self._ended, ~self._ended
        # A game that has ended makes no move. Nor does one that overflows from its very start.
        resting = restarted | batch.overflows(self._observe()) if settings.packed else restarted
        rewards, blocked = np.empty(count), np.empty(count, np.bool_)
        if settings.afterstate:
            kernels.slide_copies(self._games, self._stepper, moves, resting, self._afterstates)
        kernels.step(self._games, self._stepper, moves, resting, rewards, blocked)
        if settings.blocked_reward:
            rewards[blocked] = settings.blocked_reward
        terminated = self._terminated(blocked) & live
        truncated, reasons = self._truncated(blocked, live)
        self._ended = terminated | truncated

        info: Info = {}
        if mode == AutoresetMode.SAME_STEP and self._ended.any():
            restarted = self._ended.copy()
            info, reasons = self._final_info(blocked, restarted, reasons), {}
            blocked = blocked & ~restarted
        if len(indexes := restarted.nonzero()[0]):
            kernels.next_seeds(self._seeds, self._run_seeds, self._resets, indexes)
            self._deal(indexes)
            info |= self._seed_info(restarted, indexes)
        return self._observe(), rewards, terminated, truncated, info | self._info(blocked) | reasons

    def render(self) -> tuple[Any, ...]:
        """Return each board as text or as an image, by `render_mode`."""
        self._check_begun()
        return tuple(render_board(board, self.render_mode) for board in self.get_attr("board"))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return each game's `action_masks()`, `render()` or attribute as in `Bitboard2048Env`."""
        if name in ("action_masks", "render"):
            return tuple(getattr(self, name)(*args, **kwargs))
        if name == "np_random_seed":
            return self.np_random_seed
        if name == "board":
            self._check_begun()
            return tuple(map(self._board, range(self.num_envs)))
        if name in self._user_attributes:
            return tuple(
                value(*args, **kwargs) if callable(value) else value
                for value in self._user_attributes[name]
            )
        shared = {
            "action_space": self.single_action_space,
            "metadata": Bitboard2048Env.metadata,
            "observation_space": self.single_observation_space,
            "render_mode": self.render_mode,
            "spec": self.spec,
        }
        if name not in shared:
            known = ", ".join(["action_masks", "board", "np_random_seed", "render", *shared])
            raise AttributeError(f"the games have no {short_repr(name)}: they have {known}")
        return (shared[name],) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return what `call` does with no arguments."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each game an attribute of your own: one value for all, or a list of them."""
        if name.startswith("_") or name in _READ_ONLY or hasattr(Bitboard2048Env, name):
            raise AttributeError(f"cannot set {name}: give options when making the environment")
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InvalidValueError(
                f"a list of values must have {self.num_envs}, not {len(values)}"
            )
        self._user_attributes[name] = list(values)

    def _board(self, game: int) -> Board:
        return from_cells(tuple(self._cells[game].tolist()), shape_of(self._settings.rules))

    def _is_batch(self, position: Any) -> bool:
        return getattr(position, "shape", None) == self.observation_space.shape

    def _start_board(self, position: Any, game: int) -> Board | None:
        """Return one game's board from `reset`'s option: a position, a batch of them, or None."""
        if position is None:
            return None
        return self._settings.as_board(position[game] if self._is_batch(position) else position)

    def _deal(self, chosen: Array, board: Board | None = None) -> None:
        """Begin the games with these indexes from their seeds, and from `board` if there is one."""
        rules = self._settings.rules
        starts = self._starts if board is None else np.array([board.exponents], np.uint8)
        threshold = self._stepper.threshold if rules.start == "random" else np.uint64(0)
        kernels.start_games(self._games, chosen, starts, rules.cols, threshold)
        if self._settings.afterstate:
            self._afterstates[chosen] = self._cells[chosen]
        self._steps[chosen], self._ended[chosen] = 0, False
        if self._settings.max_blocked:
            self._blocked_runs[chosen] = 0

    def _terminated(self, blocked: Array) -> Array:
        settings = self._settings
        terminated: Array = self._legal == 0
        if settings.blocked_ends:
            terminated |= blocked
        if settings.win_ends:
            terminated |= self._cells.max(axis=1) >= settings.target_exponent
        return terminated

    def _truncated(self, blocked: Array, live: Array) -> tuple[Array, Info]:
        """Return which games this step cuts short, and the info that says why."""
        settings, reasons = self._settings, {}
        truncated = overflowed = np.zeros(self.num_envs, np.bool_)
        if settings.packed:
            truncated = overflowed = batch.overflows(self._observe()) & live
        if settings.max_blocked:
            self._blocked_runs = np.where(blocked, self._blocked_runs + 1, 0)
            truncated = overflowed | (self._blocked_runs == settings.max_blocked)
        if np.count_nonzero(truncated):
            why = np.full(self.num_envs, STUCK, object)
            why[overflowed] = OVERFLOW
            reasons = _masked({"truncation": why}, truncated)
        if self._step_limit:
            self._steps += 1
            truncated |= (self._steps >= self._step_limit) & live
        return truncated, reasons

    def _observe(self, cells: Array | None = None) -> Array:
        rules, cells = self._settings.rules, self._cells if cells is None else cells
        if not self._settings.packed:
            return self._settings.observe(cells.reshape(-1, rules.rows, rules.cols).copy())
        return kernels.as_batch(cells, 4, 4)

    def _masks(self) -> Array:
        return kernels.legal_flags(self._legal, self._settings.action_masks)

    def _info(self, blocked: Array, present: Array | None = None) -> Info:
        """Return the info of every step, for the games in the mask `present`, or for all."""
        values = {"action_mask": self._masks(), "score": self._scores.copy(), "blocked": blocked}
        if self._settings.afterstate:
            values["afterstate"] = self._observe(self._afterstates)
        if present is not None:
            return _masked(values, present)
        return values | {f"_{key}": self._begun.copy() for key in values}  # all true

    def _seed_info(self, restarted: Array, indexes: Array) -> Info:
        seeds = np.zeros(self.num_envs, np.uint64)
        seeds[indexes] = self._seeds[indexes]
        return {"seed": seeds, "_seed": restarted.copy()}

    def _final_info(self, blocked: Array, ended: Array, reasons: Info) -> Info:
        """Return the last observation and info of the games that this step ends and restarts."""
        observations, finals = self._observe(), np.full(self.num_envs, None, object)
        for game in np.flatnonzero(ended):
            finals[game] = np.array(observations[game])
        masks = {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        return {"final_obs": finals, "final_info": self._info(blocked, ended) | reasons, **masks}

    def _check_begun(self) -> None:
        if np.count_nonzero(self._begun) < self.num_envs:  # quicker than `all`
            raise gymnasium.error.ResetNeeded("call reset() first")

    def _as_seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, Sequence) and not getattr(seed, "ndim", 0):
            first = as_int(seed, "seed", 0, UINT64_MAX - self.num_envs + 1)
            return list(range(first, first + self.num_envs))
        if len(seed) != self.num_envs:
            raise InvalidValueError(f"a list of seeds must have {self.num_envs}, not {len(seed)}")
        return [None if value is None else as_uint64(value, "each seed") for value in seed]

    def _as_reset_mask(self, options: Info | None) -> Array:
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_))
        if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_:
            raise InvalidTypeError(
                f"reset_mask must be a NumPy array of bools, not {short_repr(mask)}"
            )
        if mask.shape != (self.num_envs,) or not mask.any():
            raise InvalidValueError(
                f"reset_mask must have shape ({self.num_envs},) and a True in it"
            )
        return mask


def _masked(values: Info, present: Array) -> Info:
    """Return values as Gymnasium batches them: blank where absent, each with a `_key` mask."""
    info = {}
    for key, array in values.items():
        info[key], info[f"_{key}"] = array.copy(), present.copy()
        info[key][~present] = None if array.dtype == object else 0
    return info


def _as_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        names = ", ".join(known.value for known in AutoresetMode)
        raise InvalidValueError(
            f"autoreset_mode must be one of {names}, not {short_repr(mode)}"
        ) from None
