"""Advising on a game that is played somewhere else, from the moves and boards that we are told."""

from collections.abc import Callable

from bitboard2048.core.board import Board
from bitboard2048.core.game import Spawn
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.timeline import Timeline, steps_between
from bitboard2048.errors import InvalidValueError
from bitboard2048.formats.save import SavedGame
from bitboard2048.session.hints import Hint, Position
from bitboard2048.session.play import PlaySettings
from bitboard2048.session.unsaved import Slot


class Follower:
    """The followed game, and advice on it. A change that is refused changes nothing.

    A position that no single move leads to starts another game, whose rules `rules_for` gives. Each
    game is saved as it goes, as an assisted one, and gets a record of its own.
    """

    def __init__(self, rules_for: Callable[[Board], Rules], settings: PlaySettings) -> None:
        self._rules_for = rules_for
        self.settings = settings
        self._undo_stack: list[tuple[Slot, int]] = []  # after each change: the game, and its moves
        self._hints: dict[Board, Hint] = {}

    @property
    def slot(self) -> Slot | None:
        """Where the current game is saved. None until there is a position."""
        return self._undo_stack[-1][0] if self._undo_stack else None

    @property
    def timeline(self) -> Timeline | None:
        """The current game. None until there is a position."""
        return self.slot.game.timeline if self.slot else None

    @property
    def failure(self) -> str:
        """Why the latest moves are not saved, or ""."""
        return self.slot.failure if self.slot else ""

    def position(self, board: Board) -> Position:
        """Return what an agent is asked about. One seed serves all, so that it keeps its look."""
        return Position(self._rules_for(board), 0, board)

    def hint(self, board: Board | None = None) -> Hint | None:
        """Return the advice for `board`, by default the current one. None if no move is legal."""
        board = board or self._current().game.timeline.board
        if board.legal_moves() and board not in self._hints:
            # Remembered, so that a tile given alone follows the very move that was advised.
            self._hints[board] = self.settings.hinter.hint(self.position(board))
        if hint := self._hints.get(board):
            self.note_hint(board, hint.move)
        return hint

    def note_hint(self, board: Board, move: Move) -> None:
        """Note that a move was advised, so that no review marks it if `board` is the game's."""
        if self.slot and board == self.slot.game.timeline.board:
            self.slot.game.hint(move)  # which is written with the next move

    def play(self, move: Move | None, spawn: Spawn) -> None:
        """Add a move, or for None the advised one, and the tile that came after it."""
        slot = self._current()
        if move is None:
            if (hint := self.hint()) is None:
                raise InvalidValueError("the game is over")
            move = hint.move
        if not slot.game.play(move, spawn):
            raise InvalidValueError(f"nothing moves {MOVE_NAMES[move]}")
        slot.flush()
        self._undo_stack.append((slot, slot.game.timeline.moves))

    def set_position(self, board: Board) -> None:
        """Go on from `board`: by the move that leads to it, or else in a new game."""
        game = self.timeline
        if game and board == game.board:
            self._undo_stack.append(self._undo_stack[-1])
        elif game and (steps := steps_between(game.board, board)):
            hint = self._hints.get(game.board)  # of several moves that fit, take the advised one
            step = next((step for step in steps if hint and step.move == hint.move), steps[0])
            self.play(step.move, step.spawn)
        else:
            saved = SavedGame.begin(Timeline(self._rules_for(board), 0, board))
            saved.flag("assisted")
            self._leave_game()
            self._undo_stack.append((self.settings.store.new_slot(saved, resumable=False), 0))

    def undo(self) -> None:
        """Take back the latest `play` or `set_position`."""
        if len(self._undo_stack) < 2:
            raise InvalidValueError("there is nothing to undo")
        slot, moves = self._undo_stack[-2]
        if slot is not self.slot:
            self._leave_game()
        self._undo_stack.pop()
        if slot.game.timeline.moves > moves:
            slot.game.undo()
            slot.flush()

    def close(self) -> None:
        """Save the current game, and write the record of each."""
        self._leave_game()
        for slot in dict.fromkeys(slot for slot, _ in self._undo_stack):
            self.settings.recorder.write(slot.game.record())

    def _leave_game(self) -> None:
        if self.slot:
            self.slot.flush()
            self.slot.close()  # if an undo comes back to this game, its next flush opens it again

    def _current(self) -> Slot:
        if self.slot is None:
            raise InvalidValueError("there is no position yet: give a whole one first")
        return self.slot
