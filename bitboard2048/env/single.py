"""One game as a Gymnasium environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from bitboard2048 import bitboard
from bitboard2048._util.checks import as_int, as_uint64
from bitboard2048.core.board import Board, exponent_bytes, legal_mask
from bitboard2048.core.game import Game
from bitboard2048.core.moves import MOVES_BY_MASK
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import as_points
from bitboard2048.env.rendering import render_board
from bitboard2048.env.settings import OVERFLOW, RENDER_MODES, STUCK, Settings
from bitboard2048.rng import game_seed

Observation = NDArray[Any]
Info = dict[str, Any]

_INTEGERS = (int, np.int64)


class Bitboard2048Env(gymnasium.Env[Observation, np.int64]):
    """2048, where the reward is the score of the move's merges.

    `observation` is `"exponents"`, `"onehot"` or `"packed"`. Action `i` is letter `i` of
    `action_order`. A blocked move changes nothing, sets `info["blocked"]`, and gives
    `blocked_reward`. An episode ends when no move is legal, and also at a blocked move or at the
    target if `blocked_ends` or `win_ends` is set. It is truncated after `max_blocked` blocked moves
    in a row. `rules` may be a mapping of the arguments of `Rules`.

    `reset(seed=s)` deals the game `Game(rules, s)`, and the `i`th reset after it deals
    `game_seed(s, i)`. `options={"board": ...}` starts from a position.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 5}  # noqa: RUF012
    _blocked_run = 0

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
        )
        self.render_mode = render_mode
        self.observation_space = settings.observation_space()
        self.action_space = gymnasium.spaces.Discrete(4)
        self._masks = tuple(settings.masks)
        self._cells = bytearray(settings.rules.rows * settings.rules.cols)
        self._view_cells()
        self._game: Game | None = None
        self._run_seed = self._resets = 0
        self._score, self._overflowed = 0.0, False

    @property
    def board(self) -> Board:
        """The current position, to hand to an agent."""
        return self._started().board

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal, as maskable PPO asks for it."""
        mask: NDArray[np.int8] = self._masks[legal_mask(self.board)]
        return mask.astype(np.bool_)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """Begin a game."""
        board = self._settings.start_board(options)
        seed = None if seed is None else as_uint64(seed, "seed")
        super().reset(seed=seed)
        if seed is None and self._game is None:
            seed = int(self.np_random.integers(2**48))
        if seed is None:
            self._resets += 1
            seed = game_seed(self._run_seed, self._resets)
        else:
            self._run_seed, self._resets = seed, 0
        self._game = game = Game(self._settings.rules, seed, board)
        self._score, self._exact_score, self._blocked_run = 0.0, 0, 0
        self._take_stock(game.board)
        info = {
            "action_mask": self._mask.copy(),
            "score": 0.0,
            "blocked": False,
            "seed": np.uint64(seed),
        }
        return self._observe(), info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        """Play a move and add a tile."""
        settings, game = self._settings, self._game or self._started()
        if type(action) not in _INTEGERS or not 0 <= action <= 3:
            action = as_int(action, "action", 0, 3)
        move, reward = settings.moves[action], 0.0
        blocked = move not in self._legal
        if self._overflowed:  # at the start position: any other would have ended the episode
            blocked = False
        elif blocked:
            reward = settings.blocked_reward
            self._blocked_run += 1
        else:
            self._blocked_run = 0
            game.play(move)
            self._take_stock(game.board)
            if gain := game.score - self._exact_score:
                self._exact_score += gain
                reward = as_points(gain)
                self._score += reward
        info = {"action_mask": self._mask.copy(), "score": self._score, "blocked": blocked}
        truncated = self._overflowed or self._blocked_run == settings.max_blocked
        if truncated:
            info["truncation"] = OVERFLOW if self._overflowed else STUCK
        ended = (blocked and settings.blocked_ends) or (settings.win_ends and game.won)
        return self._observe(), reward, ended or not self._legal, truncated, info

    def render(self) -> Any:
        """The board as text or as an image, by `render_mode`."""
        return render_board(self.board, self.render_mode)

    def _take_stock(self, board: Board) -> None:
        """Work out once what every step until the next move will report."""
        mask = legal_mask(board)
        self._legal, self._mask = MOVES_BY_MASK[mask], self._masks[mask]
        if self._settings.packed:
            self._overflowed = bitboard.overflows(board.bits)
        else:
            self._cells[:] = exponent_bytes(board)

    def _observe_encoded(self) -> Observation:
        if self._settings.packed:
            return np.array(self.board.bits, np.uint64)
        return self._settings.observe(self._exponents)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._view_cells()  # copying parts a view from its memory

    def _view_cells(self) -> None:
        shape = (self._settings.rules.rows, self._settings.rules.cols)
        self._exponents: NDArray[np.uint8] = np.ndarray(shape, np.uint8, self._cells)
        plain = self._settings.observation == "exponents"
        self._observe = self._exponents.copy if plain else self._observe_encoded

    def _started(self) -> Game:
        if self._game is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return self._game
