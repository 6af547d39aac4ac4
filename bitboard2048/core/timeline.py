"""A game with undo and redo, which can jump to any move quickly however long it is.

It keeps every move, and every 256th position as a checkpoint. Any other position is found by
playing on from the checkpoint before it.
"""

from typing import NamedTuple

from bitboard2048.core import list_engine
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.game import Game, Spawn, resume_at
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error, FormatError

CHECKPOINT_EVERY = 256


class Step(NamedTuple):
    """One recorded move. `given` marks a tile that the caller supplied, not the seed."""

    move: Move
    spawn: Spawn
    given: bool = False


class Checkpoint(NamedTuple):
    """A position that is kept, so that the moves before it need not be played again."""

    board: Board
    score: int


def given_tile(step: Step) -> Spawn | None:
    """Return what to pass to `play` as `spawn`, to play a step again."""
    return step.spawn if step.given else None


def step_of(game: Game, index: int) -> Step:
    """Return the move at `index` in a game, with its new tile."""
    move, spawn, _, given = game.turn(index)
    return Step(move, spawn, given)


def steps_between(before: Board, after: Board) -> list[Step]:
    """Return every move and new tile that lead from one board to another of the same grid."""
    steps, target = [], after.exponents
    for move in MOVES:
        slid, _ = before.slide(move)
        cells = slid.exponents
        changed = [cell for cell, exponent in enumerate(cells) if exponent != target[cell]]
        if slid is not before and len(changed) == 1:
            (cell,) = changed
            if cells[cell] == 0 and target[cell] <= 2:
                spawn = Spawn(*divmod(cell, after.cols), after.base ** target[cell])
                steps.append(Step(move, spawn, given=True))
    return steps


class Timeline:
    """A game's `steps` and a current place among them, `moves`. Those after it can be redone.

    `board`, `score`, `won` and `over` are as for a `Game`, at the current place.
    """

    def __init__(self, rules: Rules, seed: int, start: Board, engine: str = "auto") -> None:
        self.rules, self.seed, self.engine = rules, seed, engine
        self.start = start
        self.steps: list[Step] = []
        self.checkpoints = [Checkpoint(start, 0)]
        self._go_to_checkpoint(0)

    def _go_to_checkpoint(self, number: int) -> None:
        self._first_move = number * CHECKPOINT_EVERY
        game = Game(self.rules, self.seed, self.checkpoints[number].board, self.engine)
        self._game = resume_at(game, self._first_move, self.checkpoints[number].score)

    @property
    def board(self) -> Board:
        return self._game.board

    @property
    def score(self) -> int:
        return self._game.score

    @property
    def moves(self) -> int:
        return self._first_move + self._game.moves

    @property
    def won(self) -> bool:
        return self._game.won

    @property
    def over(self) -> bool:
        return self._game.over

    def play(self, move: Move, spawn: Spawn | None = None) -> bool:
        """Play a move, as `Game.play` does. Unless it is the next of `steps`, those are dropped."""
        self._advance_checkpoint()
        index = self.moves
        if not self._game.play(move, spawn):
            return False
        put_step(self.steps, self.checkpoints, index, step_of(self._game, -1))
        self._keep_checkpoint()
        return True

    def seek(self, moves: int) -> None:
        """Go to the position after that many of `steps`, checking each that has to be played."""
        # Stop short of a checkpoint that is the goal itself, so that the last move can be shown.
        nearest = min(max(moves - 1, 0) // CHECKPOINT_EVERY, len(self.checkpoints) - 1)
        if self._first_move != nearest * CHECKPOINT_EVERY:
            self._go_to_checkpoint(nearest)
        while self.moves > moves:
            self._game.undo()
        while self.moves < moves:
            self._advance_checkpoint()
            self._redo(self.steps[self.moves])
            self._keep_checkpoint()

    def latest(self) -> tuple[Step, list[int]] | None:
        """Return the last move and the cells where it merged tiles, or None at the start."""
        if not self._game.moves:
            return None
        step = self.steps[self.moves - 1]
        self._game.undo()
        merged = list_engine.merged_cells(self.board.exponents, self.rules.cols, step.move)
        self._redo(step)
        return step, merged

    def _advance_checkpoint(self) -> None:
        """Start a new inner game at each checkpoint, so that its memory does not grow."""
        if self._game.moves == CHECKPOINT_EVERY:
            self._go_to_checkpoint(self.moves // CHECKPOINT_EVERY)

    def _keep_checkpoint(self) -> None:
        if self.moves == len(self.checkpoints) * CHECKPOINT_EVERY:
            self.checkpoints.append(Checkpoint(self.board, self.score))

    def _redo(self, step: Step) -> None:
        name = f"move {self.moves + 1} ({MOVE_NAMES[step.move]})"
        try:
            if not self._game.play(step.move, given_tile(step)):
                raise FormatError(f"it is blocked on {one_line(self.board)}")
            if (drawn := self._game.turn(-1).spawn) != step.spawn:
                self._game.undo()
                raise FormatError(f"the seed gives {_describe(drawn)}, not {_describe(step.spawn)}")
        except Bitboard2048Error as error:
            raise FormatError(f"{name} is wrong: {error}") from None


def put_step(steps: list[Step], checkpoints: list[Checkpoint], index: int, step: Step) -> None:
    """Make `step` the move at `index`. If that changes it, all that followed is dropped."""
    if index == len(steps):
        steps.append(step)
    elif steps[index] != step:
        steps[index:] = [step]
        del checkpoints[index // CHECKPOINT_EVERY + 1 :]


def _describe(spawn: Spawn) -> str:
    return f"a {spawn.value} at row {spawn.row}, column {spawn.col}"
