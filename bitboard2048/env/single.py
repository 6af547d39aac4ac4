"""One game as a Gymnasium environment."""

from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from bitboard2048 import bitboard
from bitboard2048._util.checks import as_uint64
from bitboard2048.core import nibbles
from bitboard2048.core.board import Board, from_cells, legal_mask
from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules, shape_of
from bitboard2048.env.rendering import render_board
from bitboard2048.env.settings import OVERFLOW, RENDER_MODES, STUCK, Settings, board_option
from bitboard2048.jit import any_size, stream
from bitboard2048.jit.compiler import Array, kernel
from bitboard2048.rng import START_DRAWS, big_threshold, draw, game_seed, pick

Observation = NDArray[Any]
Info = dict[str, Any]

_INTEGERS = (int, np.int64)
_NOT_BEGUN = -1  # in place of a `legal_mask`


class Bitboard2048Env(gymnasium.Env[Observation, np.int64]):
    """2048, where the reward is the score of the move's merges.

    `observation` is `"exponents"`, `"onehot"` or `"packed"`. Action `i` is letter `i` of
    `action_order`. A blocked move changes nothing, sets `info["blocked"]`, and gives
    `blocked_reward`. An episode ends when no move is legal, and also at a blocked move or at the
    target if `blocked_ends` or `win_ends` is set. It is truncated after `max_blocked` blocked moves
    in a row. `rules` may be a mapping of the arguments of `Rules`.

    `reset(seed=s)` deals the game `Game(rules, s)`, and the `i`th reset after it deals
    `game_seed(s, i)`. `options={"board": ...}` starts from a position: a `Board`, text, a list
    of rows of face values, or an observation. With `boards`, or after `set_boards`, any other game
    starts from one of those, chosen by its seed.

    `info` has the new tile's `spawn_cell`, counted in reading order, and its face value as
    `spawn_value`: -1 and 0 if none came. With `afterstate`, it also has the observation before that
    tile.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 5}  # noqa: RUF012

    def __init__(
        self,
        rules: Rules | Mapping[str, Any] | None = None,
        observation: str = "exponents",
        action_order: str = "LRUD",
        blocked_reward: float = 0.0,
        blocked_ends: bool = False,
        win_ends: bool = False,
        render_mode: str | None = None,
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
        self.render_mode = render_mode
        self.observation_space = settings.observation_space()
        self.action_space = gymnasium.spaces.Discrete(4)
        self._masks = tuple(settings.action_masks)
        self._run_seed = self._resets = self._blocked_run = 0
        rules = settings.rules
        self._cells = np.zeros(rules.rows * rules.cols, np.uint8)
        self._counters = np.array([0, 0, big_threshold(rules.big_spawn)], np.uint64)
        self._points, self._cols = any_size.points_table(rules.base), rules.cols
        self._new_values = 0, rules.base, rules.base**2  # by exponent
        self._legal, self._overflowed = _NOT_BEGUN, False
        self._view_cells()

    @property
    def board(self) -> Board:
        """The current position, to hand to an agent."""
        self._check_begun()
        return from_cells(tuple(self._cells.tolist()), shape_of(self._settings.rules))

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which of the four actions are legal, as maskable PPO asks."""
        self._check_begun()
        mask: NDArray[np.int8] = self._masks[self._legal]
        return mask.astype(np.bool_)

    def set_boards(self, boards: Iterable[Any] | None) -> None:
        """Replace the option `boards` for the games to come. The game under way goes on."""
        self._settings.set_boards(boards)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """Begin a game, and return its first observation and info."""
        position = board_option(options)
        board = None if position is None else self._settings.as_board(position)
        seed = None if seed is None else as_uint64(seed, "seed")
        super().reset(seed=seed)
        if seed is None and self._legal == _NOT_BEGUN:
            seed = int(self.np_random.integers(2**48))
        if seed is None:
            self._resets += 1
            seed = game_seed(self._run_seed, self._resets)
        else:
            self._run_seed, self._resets = seed, 0
        self._score, self._blocked_run = 0.0, 0
        if board is None and len(starts := self._settings.starts):
            cells = starts[pick(draw(seed, 0), len(starts))]
            board = from_cells(tuple(cells.tolist()), shape_of(self._settings.rules))
        game = Game(self._settings.rules, seed, board)
        self._cells[:], self._legal = game.board.exponents, legal_mask(game.board)
        self._counters[0], self._counters[1] = seed, START_DRAWS
        self._overflowed = self._settings.packed and bitboard.overflows(self._bits())
        info = {
            "action_mask": self._masks[self._legal].copy(),
            "score": 0.0,
            "blocked": False,
            "spawn_cell": -1,
            "spawn_value": 0,
            "seed": np.uint64(seed),
        }
        if self._settings.afterstate:
            info["afterstate"] = self._observe()
        return self._observe(), info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        """Play a move and add a tile. Return observation, reward, terminated, truncated, info."""
        settings = self._settings
        self._check_begun()
        if type(action) not in _INTEGERS or not 0 <= action <= 3:
            action = settings.as_action(action)
        move, reward = +settings.moves[action], 0.0  # Numba is slow to take an enum
        blocked = not self._legal >> move & 1
        cell, tile = -1, 0
        if self._overflowed:  # at the start position: any other would have ended the episode
            blocked = False
        elif blocked:
            reward = settings.blocked_reward
            self._blocked_run += 1
        else:
            played = _play(self._cells, self._cols, move, self._points, self._counters)
            reward, cell, tile, self._legal = played
            self._score += reward
            self._blocked_run = 0
            self._overflowed = settings.packed and bitboard.overflows(self._bits())
        info = {
            "action_mask": self._masks[self._legal].copy(),
            "score": self._score,
            "blocked": blocked,
            "spawn_cell": cell,
            "spawn_value": self._new_values[tile],
        }
        if settings.afterstate:
            info["afterstate"] = self._observe_without(cell) if tile else self._observe()
        truncated = self._overflowed or self._blocked_run == settings.max_blocked
        if truncated:
            info["truncation"] = OVERFLOW if self._overflowed else STUCK
        won = settings.win_ends and max(self._cells.data) >= settings.target_exponent
        ended = won or (blocked and settings.blocked_ends) or not self._legal
        return self._observe(), reward, ended, truncated, info

    def render(self) -> Any:
        """Return the board as text or as an image, by `render_mode`."""
        return render_board(self.board, self.render_mode)

    def _observe_without(self, cell: int) -> Observation:
        tile, self._cells[cell] = self._cells[cell], 0
        afterstate = self._observe()
        self._cells[cell] = tile
        return afterstate

    def _bits(self) -> int:
        return nibbles.pack(self._cells.data)

    def _observe_encoded(self) -> Observation:
        if self._settings.packed:
            return np.array(self._bits(), np.uint64)
        return self._settings.observe(self._exponents)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._view_cells()  # a copy of a view no longer shares its memory

    def _view_cells(self) -> None:
        """Set `_exponents` to the cells as a grid, and `_observe` to what makes an observation."""
        self._exponents = self._cells.reshape(-1, self._cols)
        is_plain = self._settings.observation == "exponents"
        self._observe = self._exponents.copy if is_plain else self._observe_encoded

    def _check_begun(self) -> None:
        if self._legal == _NOT_BEGUN:
            raise gymnasium.error.ResetNeeded("call reset() first")


@kernel
def _play(
    cells: Array, cols: int, move: int, points: Array, counters: Array
) -> tuple[float, int, int, int]:
    """Play a legal move in place. Return its score, the new cell and exponent, and `legal_mask`.

    `counters` are the game's seed, the index of its next draw, and its `big_threshold`.
    """
    drawn = stream.draw(counters[0], counters[1])
    counters[1] += np.uint64(1)
    gain, cell, legal = any_size.play(cells, cols, move, points, drawn, counters[2])
    return gain, cell, cells[cell], legal
