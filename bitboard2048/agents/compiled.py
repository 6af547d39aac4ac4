"""An agent that is a user's `@njit` function of the packed board. Its games are played compiled."""

import random
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba import int64, uint64
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from bitboard2048 import batch
from bitboard2048.agents.abilities import Abilities
from bitboard2048.batch.side_by_side import as_batch
from bitboard2048.core.board import Board, is_packable, one_line
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.errors import AgentError, InvalidTypeError
from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word
from bitboard2048.rng import START_DRAWS
from bitboard2048.tables import CAP

_LONGEST_GAME = 1 << 17  # moves; a packed board overflows before that
_NO_LOG = np.empty(0, np.uint8)


class CompiledAgent:
    """Wraps a function that takes a packed 4x4 board, and then `options`, and returns a move."""

    def __init__(self, function: Any, options: tuple[Any, ...] = ()) -> None:
        self._function, self._options = function, options

    def __repr__(self) -> str:
        return str(self._function.__name__)

    def start_game(self, rules: Rules, seed: int) -> None:
        """Refuse rules whose boards cannot be packed."""
        if shape_of(rules) != PACKED_SHAPE:
            raise AgentError("a compiled agent takes packed boards, which are 4x4 in base 2")

    def __call__(self, board: Board) -> Any:
        if not is_packable(board):
            raise AgentError(f"a compiled agent takes packed boards, and not {one_line(board)}")
        return self._function(np.uint64(board.bits), *self._options)

    def _abilities(self) -> Abilities:
        return Abilities(play_compiled=self._play_compiled, play_bulk=self._play_bulk)

    def _play_compiled(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        log = np.empty(min(limit, _LONGEST_GAME), np.uint8)
        [moves] = self._play_bulk(rules, cells[None], np.array([seed], np.uint64), len(log), log)
        if moves < 0:
            raise AgentError("the compiled game failed")
        return log[:moves].tobytes()

    def _play_bulk(
        self, rules: Rules, cells: Array, seeds: Array, limit: int, log: Array = _NO_LOG
    ) -> Array:
        """See `Abilities.play_bulk`. The moves of a single game go into `log`, if it is given."""
        moves = np.full(len(cells), -1)
        if shape_of(rules) == PACKED_SHAPE and cells.max() <= CAP:
            boards, threshold = as_batch(cells, 4, 4), np.uint64(stream.thresholds(rules).later)
            play = _game_loop(self._function)
            try:
                play(self._options, boards, seeds, threshold, limit, moves, log)
            except (NumbaError, UnsupportedBytecodeError) as error:
                raise InvalidTypeError(
                    f"{self} must compile as a function from uint64 to a move. Numba says:\n{error}"
                ) from None
            cells[:] = batch.unpack(boards, exponents=True).reshape(-1, 16)
        return moves


@lru_cache(maxsize=32)
def _game_loop(function: Any) -> Any:
    """Return a compiled function that plays whole games, with the user's function inlined."""

    # Numba cannot compile a call with *options inside a try block, so that call is apart.
    @numba.njit(nogil=True)  # type: ignore[untyped-decorator]
    def answer(board: Word, options: Any) -> Word:
        return function(board, *options)

    @numba.njit(nogil=True)  # type: ignore[untyped-decorator]
    def ask(board: Word, options: Any) -> Word:
        try:
            move = answer(board, options) + 0  # which raises if it is None
            return int64(move) if int64(move) == move else -1
        except Exception:
            return -1

    @numba.njit(nogil=True)  # type: ignore[untyped-decorator]
    def play(
        options: Any,
        boards: Array,
        seeds: Array,
        threshold: Word,
        limit: int,
        moves: Array,
        log: Array,
    ) -> None:
        """Play each board on, in place. `moves` gets -1 for a game that fails or overflows."""
        for game, seed in enumerate(seeds):
            random.seed(stream.agent_seed(seed) & uint64(0xFFFFFFFF))
            np.random.seed(stream.agent_seed(seed) & uint64(0xFFFFFFFF))
            board, played = boards[game], 0
            while played < limit and not engine.overflows(board):
                after = engine.afterstates(board)
                if after == (board, board, board, board):
                    break
                move = ask(board, options)
                if not 0 <= move < 4 or after[move] == board:
                    played = -1
                    break
                if len(log):
                    log[played] = move
                drawn = stream.draw(seed, START_DRAWS + played)
                board = engine.add_tile(after[move], drawn, threshold)
                played += 1
            boards[game] = board
            moves[game] = -1 if engine.overflows(board) else played

    return play
