"""The games of one sitting: which is being played, its autosave, and its best score."""

from collections.abc import Callable

from bitboard2048.formats.record import Record, record_of
from bitboard2048.formats.save import SavedGame
from bitboard2048.game import Game
from bitboard2048.moves import Move
from bitboard2048.rules import Rules
from bitboard2048.series import Series
from bitboard2048.timeline import Timeline
from bitboard2048.tui.store import Slot, Store


class Sitting:
    """Everything that the full-screen game does, apart from keys and drawing."""

    def __init__(
        self, series: Series, store: Store, resumed: Slot | None, finished: Callable[[Record], None]
    ) -> None:
        self.store = store
        self.series, self._finished = series, finished
        self.slot = resumed or self._slot_for(series.first)
        if resumed:
            resumed.bring_forward()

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
    def at_win(self) -> bool:
        """Whether the game is won, and the player has yet to choose to go on."""
        return "continued" not in self.slot.game.flags and self.timeline.won

    @property
    def best(self) -> int:
        return max(
            self.store.best(self.timeline.rules), 0 if self.assisted else self.timeline.score
        )

    def play(self, move: Move) -> bool:
        moved = self._saved(self.slot.game.play(move))
        if moved and self.timeline.over:
            self._keep_best()
        return moved

    def undo(self) -> bool:
        return self._saved(self.slot.game.undo())

    def redo(self) -> bool:
        return self._saved(self.slot.game.redo())

    def flag(self, name: str) -> None:
        self.slot.game.flag(name)
        self.slot.flush()

    def start(self, rules: Rules, discard: bool) -> None:
        """Begin a new game. The old one stays saved, unless it is over or `discard` is set."""
        self.switch(self._slot_for(self.series.next_game(rules)), discard)

    def switch(self, slot: Slot, discard: bool = False) -> None:
        self.close(discard or self.timeline.over or not self.timeline.steps)
        self.slot = slot
        slot.bring_forward()

    def close(self, discard: bool = False) -> None:
        self.slot.flush()
        self._keep_best()
        self._finished(record_of(self.timeline))
        self.slot.close(discard)

    def _saved(self, changed: bool) -> bool:
        self.slot.flush()
        return changed

    def _keep_best(self) -> None:
        if not self.assisted:
            self.store.offer_best(self.timeline.rules, self.timeline.score)
