"""A game that can be wound to any move, and costs the same however long it grows.

It keeps every move but only every 256th position. The others are worked out again when needed.
"""

from typing import NamedTuple

from bitboard2048.core import list_engine
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.game import Game, Spawn, continued
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error, FormatError

MARK_EVERY = 256


class Step(NamedTuple):
    """One recorded move. `given` marks a tile that the caller supplied, not the seed."""

    move: Move
    spawn: Spawn
    given: bool = False


class Mark(NamedTuple):
    """A kept position."""

    board: Board
    score: int


def given_tile(step: Step) -> Spawn | None:
    """What to pass as `spawn`, to play a step again."""
    return step.spawn if step.given else None


def step_of(game: Game, index: int) -> Step:
    move, spawn, _, given = game.turn(index)
    return Step(move, spawn, given)


class Timeline:
    """`steps` may run on past `moves`, the current place: those are the moves to redo."""

    def __init__(self, rules: Rules, seed: int, start: Board, engine: str = "auto") -> None:
        self.rules, self.seed, self.engine = rules, seed, engine
        self.steps: list[Step] = []
        self.marks = [Mark(start, 0)]
        self._go_to_mark(0)

    def _go_to_mark(self, number: int) -> None:
        self._base = number * MARK_EVERY
        game = Game(self.rules, self.seed, self.marks[number].board, self.engine)
        self._game = continued(game, self._base, self.marks[number].score)

    @property
    def board(self) -> Board:
        return self._game.board

    @property
    def score(self) -> int:
        return self._game.score

    @property
    def moves(self) -> int:
        return self._base + self._game.moves

    @property
    def won(self) -> bool:
        return self._game.won

    @property
    def over(self) -> bool:
        return self._game.over

    def play(self, move: Move, spawn: Spawn | None = None) -> bool:
        """Play a move, as `Game.play` does. Any other than the one to redo drops those."""
        self._move_base_up()
        at = self.moves
        if not self._game.play(move, spawn):
            return False
        put_step(self.steps, self.marks, at, step_of(self._game, -1))
        self._keep_mark()
        return True

    def seek(self, moves: int) -> None:
        """Go to the position after that many of `steps`, checking each that has to be played."""
        # Stop short of a mark that is the goal itself, so that the last move can be shown.
        nearest = min(max(moves - 1, 0) // MARK_EVERY, len(self.marks) - 1)
        if self._base != nearest * MARK_EVERY:
            self._go_to_mark(nearest)
        while self.moves > moves:
            self._game.undo()
        while self.moves < moves:
            self._move_base_up()
            self._redo(self.steps[self.moves])
            self._keep_mark()

    def latest(self) -> tuple[Step, list[int]] | None:
        """The move that led here, and the cells where it merged tiles."""
        if not self._game.moves:
            return None
        step = self.steps[self.moves - 1]
        self._game.undo()
        _, merged = list_engine.slide(self.board.exponents, self.rules.cols, step.move)
        self._redo(step)
        return step, merged

    def _move_base_up(self) -> None:
        if self._game.moves == MARK_EVERY:
            self._go_to_mark(self.moves // MARK_EVERY)

    def _keep_mark(self) -> None:
        if self.moves == len(self.marks) * MARK_EVERY:
            self.marks.append(Mark(self.board, self.score))

    def _redo(self, step: Step) -> None:
        name = f"move {self.moves + 1} ({MOVE_NAMES[step.move]})"
        try:
            if not self._game.play(step.move, given_tile(step)):
                raise FormatError(f"it is blocked on {one_line(self.board)}")
            if (drawn := self._game.turn(-1).spawn) != step.spawn:
                self._game.undo()
                raise FormatError(f"the seed gives {_tile(drawn)}, not {_tile(step.spawn)}")
        except Bitboard2048Error as error:
            raise FormatError(f"{name} is wrong: {error}") from None


def put_step(steps: list[Step], marks: list[Mark], at: int, step: Step) -> None:
    """Make `step` the move at index `at`. If that changes it, all that followed is dropped."""
    if at == len(steps):
        steps.append(step)
    elif steps[at] != step:
        steps[at:] = [step]
        del marks[at // MARK_EVERY + 1 :]


def _tile(spawn: Spawn) -> str:
    return f"a {spawn.value} at row {spawn.row}, column {spawn.col}"
