"""Many games as one compiled vector environment."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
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
from bitboard2048.batch import side_by_side
from bitboard2048.batch.arguments import as_array, as_directions, is_scalar
from bitboard2048.core.board import Board, from_cells
from bitboard2048.core.moves import MOVES
from bitboard2048.core.rules import Rules, shape_of
from bitboard2048.env import kernels
from bitboard2048.env.rendering import render_board
from bitboard2048.env.settings import OVERFLOW, STUCK, Settings, board_option
from bitboard2048.env.single import Bitboard2048Env, Info
from bitboard2048.env.start_boards import is_many
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array, with_fixed_types

_READ_ONLY = ("action_space", "observation_space", *signature(Bitboard2048Env).parameters)
# Every environment passes a kernel the same types. These are kept here, as they cannot be pickled.
_with_fixed_types = cache(with_fixed_types)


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
        self._games = games = side_by_side.new_games(count, rules)
        self._cells, self._legal, self._seeds = games.cells, games.legal, games.seeds
        self._run_seeds = np.zeros(count, np.uint64)
        self._resets, self._steps, self._blocked_runs = np.zeros((3, count), np.int64)
        self._begun, self._ended = np.zeros((2, count), np.bool_)
        self._all_begun = False
        self._opening_threshold = stream.thresholds(rules).opening
        self._stepper = side_by_side.new_stepper(rules)
        self._legal_actions = kernels.move_choices(settings.action_masks)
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
        # This is `integers(2**63)`, in a quarter of the time.
        seed = self.action_space.np_random.bit_generator.random_raw() >> 1
        kernels.pick_legal(actions, self._legal, self._legal_actions, seed)
        return actions

    def set_boards(self, boards: Iterable[Any] | None) -> None:
        """Replace the option `boards` for the games to come. The games under way go on."""
        self._settings.set_boards(boards)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        """Begin every game, or those in `options["reset_mask"]`.

        An integer seed gives environment `i` the seed `seed + i`. `options["board"]` is one
        position for all those games, or an array with a board for each game: observations, or
        either form that `batch` takes.
        """
        seeds, position = self._as_seeds(seed), board_option(options)
        chosen = self._as_reset_mask(options)
        indexes = np.flatnonzero(chosen)
        starts = None if position is None else self._as_starts(position, indexes)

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
        self._all_begun = bool(self._begun.all())
        self._deal(indexes, starts)
        info = self._info(np.zeros(self.num_envs, np.bool_), chosen)
        return self._observe(), info | self._seed_info(chosen, indexes)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        """Play one action in each game, and return arrays of what `Bitboard2048Env.step` does."""
        settings, count, mode = self._settings, self.num_envs, self.autoreset_mode
        self._check_begun()
        moves = self._as_moves(actions)
        if mode == AutoresetMode.DISABLED and self._ended.any():
            raise gymnasium.error.ResetNeeded(
                "a game has ended: reset it with options['reset_mask']"
            )

        restarted, live = self._ended, ~self._ended
        # A game that has ended makes no move. Nor does one that overflows from its very start.
        resting = restarted | batch.overflows(self._observe()) if settings.packed else restarted
        rewards, blocked = np.empty(count), np.empty(count, np.bool_)
        step = _with_fixed_types(side_by_side.step_kernel(settings.rules))
        step(self._games, self._stepper, moves, resting, rewards, blocked)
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
        """Call a method of each game, or return its attribute, as `Bitboard2048Env` has them."""
        if name == "set_boards":
            self.set_boards(*args, **kwargs)
            return (None,) * self.num_envs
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
            own = ["action_masks", "board", "np_random_seed", "render", "set_boards"]
            known = ", ".join([*own, *shared])
            raise AttributeError(f"the games have no {short_repr(name)}: they have {known}")
        return (shared[name],) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return what `call` does with no arguments."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each game an attribute of your own: one value for all, or a list of them."""
        if name.startswith("_") or name in _READ_ONLY or hasattr(Bitboard2048Env, name):
            advice = "give options when making the environment"
            raise AttributeError(
                f"cannot set {name}: {'call set_boards' if name == 'boards' else advice}"
            )
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InvalidValueError(
                f"a list of values must have {self.num_envs}, not {len(values)}"
            )
        self._user_attributes[name] = list(values)

    def _board(self, game: int) -> Board:
        return from_cells(tuple(self._cells[game].tolist()), shape_of(self._settings.rules))

    def _as_moves(self, actions: Any) -> Array:
        """Return the `Move` of each game's action, as uint8."""
        shape = (self.num_envs,)
        if not isinstance(actions, np.ndarray) or actions.dtype.kind not in "iu":
            if is_scalar(actions):
                raise InvalidValueError(
                    f"actions must have shape {shape}, not {short_repr(actions)}"
                )
            if any(isinstance(action, str) for action in actions):
                actions = list(map(self._settings.as_action, actions))
            actions = as_array(actions, "actions")
        if actions.shape != shape:
            raise InvalidValueError(f"actions must have shape {shape}, not {actions.shape}")
        moves = as_directions(actions, shape, "actions")
        return moves if self._settings.moves == MOVES else self._moves.take(moves)

    def _as_starts(self, position: Any, games: Array) -> Array:
        """Return the exponents that some games start from, for `reset`'s option `board`."""
        settings = self._settings
        if not is_many(position, settings.rules, settings.planes):
            return np.tile(settings.as_starts([position], "board"), (len(games), 1))
        if len(position) == self.num_envs:
            starts = settings.as_starts(np.asarray(position)[games], "the given boards")
            if len(starts) == len(games):
                return starts
        raise InvalidValueError(
            f"board must be one position, or an array of {self.num_envs} with one for each game, "
            f"not an array shaped {tuple(position.shape)}; set_boards takes any number"
        )

    def _deal(self, chosen: Array, own_starts: Array | None = None) -> None:
        """Begin the games with these indexes from their seeds, or each from its own start."""
        settings, in_order = self._settings, own_starts is not None
        starts = settings.starts if own_starts is None else own_starts
        cols, threshold = settings.rules.cols, self._opening_threshold
        start_games = _with_fixed_types(kernels.start_games)
        start_games(self._games, chosen, np.ascontiguousarray(starts), in_order, cols, threshold)
        self._ended[chosen] = False
        if self._step_limit:
            self._steps[chosen] = 0
        if settings.max_blocked:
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
        """Return the observations of the games, or of a copy of some of their `cells`."""
        settings, source = self._settings, self._cells if cells is None else cells
        if settings.packed:
            return side_by_side.as_batch(source, 4, 4)
        if settings.observation == "exponents" and cells is None:
            source = source.copy()
        return settings.observe(source.reshape(-1, settings.rules.rows, settings.rules.cols))

    def _masks(self) -> Array:
        return side_by_side.legal_flags(self._legal, self._settings.action_masks)

    def _info(self, blocked: Array, present: Array | None = None) -> Info:
        """Return the info of every step, for the games in the mask `present`, or for all."""
        cells, tiles = np.empty(self.num_envs, np.int64), np.empty(self.num_envs, np.int64)
        games, base = self._games, self._settings.rules.base
        kernels.describe_spawns(cells, tiles, games.new_cells, games.new_tiles, base)
        values = {
            "action_mask": self._masks(),
            "score": games.scores.copy(),
            "blocked": blocked,
            "spawn_cell": cells,
            "spawn_value": tiles,
        }
        if self._settings.afterstate:
            afterstates = self._cells.copy()
            kernels.remove_spawns(afterstates, games)
            values["afterstate"] = self._observe(afterstates)
        if present is not None:
            return _masked(values, present)
        return values | {f"_{key}": self._begun.copy() for key in values}  # all true

    def _seed_info(self, restarted: Array, indexes: Array) -> Info:
        seeds = np.zeros(self.num_envs, np.uint64)
        seeds[indexes] = self._seeds[indexes]
        return {"seed": seeds, "_seed": restarted.copy()}

    def _final_info(self, blocked: Array, ended: Array, reasons: Info) -> Info:
        """Return the last observation and info of the games that this step ends and restarts."""
        indexes, finals = np.flatnonzero(ended), np.empty(self.num_envs, object)
        observations = self._observe(self._cells[indexes])
        for at, game in enumerate(indexes.tolist()):
            finals[game] = observations[at, ...]
        masks = {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        return {"final_obs": finals, "final_info": self._info(blocked, ended) | reasons, **masks}

    def _check_begun(self) -> None:
        if not self._all_begun:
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
    info, indexes = {}, np.flatnonzero(present)
    for key, array in values.items():
        blank = np.empty if array.dtype == object else np.zeros  # an empty object is None
        info[key], info[f"_{key}"] = blank(array.shape, array.dtype), present.copy()
        info[key][indexes] = array[indexes]
    return info


def _as_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        names = ", ".join(known.value for known in AutoresetMode)
        raise InvalidValueError(
            f"autoreset_mode must be one of {names}, not {short_repr(mode)}"
        ) from None
