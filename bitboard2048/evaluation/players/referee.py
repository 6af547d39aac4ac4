"""The referee of one game, for the players that ask an agent about one board at a time."""

from typing import NamedTuple

from bitboard2048 import rng
from bitboard2048.agents.calling import Context
from bitboard2048.core.game import Game
from bitboard2048.core.moves import Move
from bitboard2048.core.tiles import makes_tile
from bitboard2048.errors import AgentError, IllegalMoveError
from bitboard2048.evaluation.options import ATTEMPTS, Options


class PlayedGame(NamedTuple):
    """One game: its move log and first error, and then its entry in each `PlayedGames` column."""

    log: bytes
    first_error: str
    scores: int
    moves: int
    top_exponents: int
    stopped: bool
    reached: bool
    illegal: int
    errors: int


class Referee:
    """Takes an agent's moves and faults until `legal` is empty.

    That is when the game is over, has made its goal, has had `max_moves`, or is forfeited. `log`
    and `reached` are for a game that was begun elsewhere.
    """

    def __init__(
        self, options: Options, index: int, game: Game, log: bytes = b"", reached: bool = False
    ) -> None:
        self.index, self.game, self.moves = index, game, len(log)
        self._options, self._log, self._reached = options, bytearray(log), reached
        self._illegal = self._errors = 0
        self._first_error = ""
        self._begin_turn()

    def _begin_turn(self) -> None:
        self.board = self.game.board
        is_stopped = self._reached or self.moves == self._options.max_moves
        self.legal = () if is_stopped else self.board.legal_moves()
        self._illegal_here = self._errors_here = 0
        self._refused: object = None

    def context(self) -> Context:
        """Return what the agent may know of the game."""
        seed = rng.agent_seed(self.game.seed)
        return Context(self.index, seed, self.moves, self.game.score, self._refused)

    def play(self, move: Move) -> None:
        """Play a legal move."""
        options, game, board = self._options, self.game, self.board
        spawn = options.spawner(board.slide(move)[0]) if options.spawner else None
        score_before = game.score if options.goal else 0
        game.play(move, spawn)
        self._log.append(move)
        if spawn:
            self._log.extend((spawn.row, spawn.col, 1 if spawn.value == board.base else 2))
        self.moves += 1
        if options.goal and game.score - score_before >= options.goal:
            self._reached = makes_tile(options.goal_exponent, board.exponents, game.board.exponents)
        self._begin_turn()

    def fault(self, error: AgentError, on_error: str) -> None:
        """Count an illegal answer or a failed call. If the rule for it is to stop, raise it."""
        if isinstance(error, IllegalMoveError):
            self._illegal += 1
            self._illegal_here += 1
            self._refused = error.answer
            rule, faults = self._options.on_illegal, self._illegal_here
        else:
            self._errors += 1
            self._errors_here += 1
            where = f"at move {self.moves + 1} of game {self.index}"
            self._first_error = self._first_error or f"{where}, {error}"
            rule, faults = on_error, self._errors_here
        if rule == "stop":
            raise error
        if faults == ATTEMPTS[rule]:
            self.legal = ()

    def result(self) -> PlayedGame:
        """Return the game, once it has ended."""
        game = self.game
        return PlayedGame(
            log=bytes(self._log),
            first_error=self._first_error,
            scores=game.score,
            moves=self.moves,
            top_exponents=max(game.board.exponents),
            stopped=self.moves == self._options.max_moves and not (self._reached or game.over),
            reached=self._reached,
            illegal=self._illegal,
            errors=self._errors,
        )
