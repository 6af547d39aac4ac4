"""Keeping up with a game that is played somewhere else."""

from collections.abc import Callable

from bitboard2048.core.board import Board
from bitboard2048.core.game import Spawn
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.timeline import Timeline
from bitboard2048.errors import InvalidValueError
from bitboard2048.formats.save import SavedGame
from bitboard2048.session.hints import Hint, Hinter
from bitboard2048.session.recorder import Recorder
from bitboard2048.session.unsaved import Slot, UnsavedStore


class Follower:
    """The game so far, and advice on it. A change that is refused changes nothing.

    A position that no one move leads to starts another game, which gets a record of its own.
    Each is saved in the `store` as it goes.
    """

    def __init__(
        self,
        rules_for: Callable[[Board], Rules],
        hinter: Hinter,
        recorder: Recorder,
        store: UnsavedStore | None = None,
    ) -> None:
        self._rules_for, self._hinter, self._recorder = rules_for, hinter, recorder
        self._store = store or UnsavedStore()
        self._past: list[tuple[Slot, int]] = []  # after each change: the game, and its moves
        self._hints: dict[Board, Hint] = {}

    @property
    def timeline(self) -> Timeline | None:
        """None until there is a position."""
        return self._past[-1][0].game.timeline if self._past else None

    @property
    def failure(self) -> str:
        """Why the latest moves are not saved."""
        return self._past[-1][0].failure if self._past else ""

    def hint(self, board: Board | None = None) -> Hint | None:
        """For the current position, or another `board`. None if no move is legal."""
        board = board or self._game().board
        if board.legal_moves() and board not in self._hints:
            # Remembered, so that a tile given alone follows the very move that was advised.
            self._hints[board] = self._hinter.hint(self._rules_for(board), 0, board)
        return self._hints.get(board)

    def play(self, move: Move | None, spawn: Spawn) -> None:
        """Note a move, or for None the advised one, and the tile that came after it."""
        game = self._game()
        if move is None:
            if (hint := self.hint()) is None:
                raise InvalidValueError("the game is over")
            move = hint.move
        slot, _ = self._past[-1]
        if not slot.game.play(move, spawn):
            raise InvalidValueError(f"nothing moves {MOVE_NAMES[move]}")
        slot.flush()
        self._past.append((slot, game.moves))

    def set_position(self, board: Board) -> None:
        game = self.timeline
        if game and board == game.board:
            self._past.append(self._past[-1])
        elif game and (step := self._step_to(board)):
            self.play(*step)
        else:
            saved = SavedGame.begin(Timeline(self._rules_for(board), 0, board))
            saved.flag("assisted")
            self._leave_game()
            self._past.append((self._store.new_slot(saved, resumes=False), 0))

    def undo(self) -> None:
        if len(self._past) < 2:
            raise InvalidValueError("there is nothing to undo")
        if self._past[-1][0] is not self._past[-2][0]:
            self._leave_game()
        self._past.pop()
        slot, moves = self._past[-1]
        if slot.game.timeline.moves > moves:
            slot.game.undo()
            slot.flush()

    def close(self) -> None:
        self._leave_game()
        for slot in dict.fromkeys(slot for slot, _ in self._past):
            self._recorder.write(slot.game.timeline)

    def _leave_game(self) -> None:
        """If an undo comes back to it, its slot opens again."""
        for slot, _ in self._past[-1:]:
            slot.flush()
            slot.close()

    def _game(self) -> Timeline:
        if self.timeline is None:
            raise InvalidValueError("there is no position yet: give a whole one first")
        return self.timeline

    def _step_to(self, board: Board) -> tuple[Move, Spawn] | None:
        """A move and a tile that lead to `board`. Of several, the move that was advised."""
        before = self._game().board
        advised = self._hints.get(before)
        for move in sorted(before.legal_moves(), key=lambda m: not advised or m != advised.move):
            pairs = zip(before.slide(move)[0].exponents, board.exponents, strict=True)
            changes = [(cell, old, new) for cell, (old, new) in enumerate(pairs) if old != new]
            if len(changes) == 1 and changes[0][1:] in ((0, 1), (0, 2)):
                cell, _, exponent = changes[0]
                return move, Spawn(*divmod(cell, board.cols), board.base**exponent)
        return None
