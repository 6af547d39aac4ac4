"""A person's games, whatever the interface: moves, undo, hints, saving, records, best scores."""

from collections.abc import Callable

from bitboard2048._util.signals import uninterrupted
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game, Spawn
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.timeline import Timeline
from bitboard2048.formats.record import Record
from bitboard2048.formats.save import SavedGame
from bitboard2048.session.glance import glance
from bitboard2048.session.hints import Hint, Hinter
from bitboard2048.session.recorder import Recorder
from bitboard2048.session.series import Series
from bitboard2048.session.unsaved import Slot, UnsavedStore


class PlaySession:
    """Everything that playing involves, apart from input and drawing.

    It begins with the `resumed` game, or else the first of `series`.
    """

    def __init__(
        self,
        series: Series,
        hinter: Hinter | None = None,
        recorder: Recorder | None = None,
        store: UnsavedStore | None = None,
        resumed: Slot | None = None,
        spawner: Callable[[Board], Spawn] | None = None,
    ) -> None:
        self._spawner, self._is_aside = spawner, False
        self.series, self.hinter = series, hinter or Hinter()
        self._recorder, self.store = recorder or Recorder(), store or UnsavedStore()
        self.branched: tuple[Record, int] | None = None  # the game that this is a copy of, so far
        self.slot = resumed or self._slot_for(series.first)
        if resumed:
            resumed.bring_forward()

    def aside(self, record: Record, moves: int) -> "PlaySession":
        """Another session like this one, on a copy of a game. This one waits."""
        series = Series(Game(record.rules), self.series.engine)
        other = PlaySession(series, self.hinter, self._recorder, self.store, spawner=self._spawner)
        other._is_aside = True
        other.play_on_from(record, moves)
        return other

    def _slot_for(self, game: Game) -> Slot:
        saved = SavedGame.begin(Timeline(game.rules, game.seed, game.board, self.series.engine))
        if game.board != Game(game.rules, game.seed).board:
            saved.flag("assisted")  # a position of the player's own is no fair start
        return self.store.new_slot(saved)

    @property
    def timeline(self) -> Timeline:
        return self.slot.game.timeline

    @property
    def assisted(self) -> bool:
        return "assisted" in self.slot.game.flags

    @property
    def best(self) -> int:
        return max(
            self.store.best(self.timeline.rules), 0 if self.assisted else self.timeline.score
        )

    def play(self, move: Move) -> bool:
        spawn, board = None, self.timeline.board
        if self._spawner and move in board.legal_moves():
            spawn = self._spawner(board.slide(move)[0])
            self.slot.game.flag("assisted")  # its score is of another game
        moved = self._saved(self.slot.game.play(move, spawn))
        if moved and self.timeline.over:
            self._keep_best()
        return moved

    def undo(self) -> bool:
        return self._saved(self.slot.game.undo())

    def redo(self) -> bool:
        return self._saved(self.slot.game.redo())

    def play_on(self) -> None:
        """Go on past the win."""
        self._flag("continued")

    @property
    def position(self) -> tuple[Rules, int, Board]:
        """What a `Hinter` needs to know."""
        return self.timeline.rules, self.timeline.seed, self.timeline.board

    def hint(self) -> Hint:
        """Ask for a hint, and wait for it."""
        hint = self.hinter.hint(*self.position)
        self.accept_help()
        return hint

    def glance(self) -> Move | None:
        """A shallow hint, at once. None if the player named an agent."""
        if self.hinter.name is not None:
            return None
        self.accept_help()
        return glance(self.timeline.board, self.timeline.rules.big_spawn)

    def accept_help(self) -> None:
        """Note that a hint was seen or played, so that this game sets no best score."""
        self._flag("assisted")

    def start(self, rules: Rules, for_good: bool = False) -> None:
        """Begin a new game. The old one may be resumed, unless it is over or left `for_good`."""
        self.switch(self._slot_for(self.series.next_game(rules)), for_good)

    def restart(self, for_good: bool = False) -> None:
        """Begin anew under the same rules. A copy begins where it did, with other tiles."""
        if self.branched:
            self.play_on_from(*self.branched, self.series.next_game().seed, for_good)
        else:
            self.start(self.timeline.rules, for_good)

    def play_on_from(
        self, record: Record, moves: int, seed: int | None = None, for_good: bool = False
    ) -> None:
        """Switch to an assisted copy of a game, as it stood after so many `moves`."""
        saved = SavedGame.of(record, moves, seed)
        saved.flag("assisted")
        if saved.timeline.won:
            saved.flag("continued")
        self.switch(self.store.new_slot(saved), for_good)
        self.branched = record, moves

    def switch(self, slot: Slot, for_good: bool = False) -> None:
        self.close(for_good or self.timeline.over or not self.timeline.steps)
        self.slot, self.branched = slot, None
        slot.bring_forward()

    def close(self, for_good: bool = False) -> None:
        if self.branched and len(self.timeline.steps) == self.branched[1] == self.timeline.moves:
            self.slot.discard()  # a copy that has gone no further
            return
        with uninterrupted():
            self._recorder.write(self.timeline, self._is_aside)
            self.slot.flush()
            self._keep_best()
            self.slot.close(for_good)

    def _flag(self, name: str) -> None:
        self.slot.game.flag(name)
        self.slot.flush()

    def _saved(self, changed: bool) -> bool:
        self.slot.flush()
        return changed

    def _keep_best(self) -> None:
        if not self.assisted:
            self.store.offer_best(self.timeline.rules, self.timeline.score)
