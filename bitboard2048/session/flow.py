"""What comes after a win or a dead board, in any interface."""

from enum import Enum, auto

from bitboard2048.session.play import PlaySession


class Choice(Enum):
    PLAY_ON = auto()
    RESTART = auto()


class Flow:
    """Play halts at a win and at the end, until a choice is made or the player leaves.

    `keep_playing` and `again` are choices that the player made beforehand.
    """

    def __init__(self, session: PlaySession, keep_playing: bool, again: bool) -> None:
        self._session = session
        self._wanted = {Choice.PLAY_ON: keep_playing, Choice.RESTART: again}

    @property
    def won(self) -> bool:
        """Whether the game is won, and the player has yet to go on."""
        return "continued" not in self._session.slot.game.flags and self._session.timeline.won

    @property
    def over(self) -> bool:
        return self._session.timeline.over

    @property
    def choices(self) -> tuple[Choice, ...]:
        """What may come next, the usual one first. None while play goes on."""
        if self.over:
            return (Choice.RESTART,)
        return (Choice.PLAY_ON, Choice.RESTART) if self.won else ()

    def is_wanted(self, choice: Choice) -> bool:
        """Whether the player chose this beforehand, and need not be asked."""
        return self._wanted[choice]

    def is_due(self, choice: Choice) -> bool:
        """Whether it is both wanted and open."""
        return self._wanted[choice] and choice in self.choices

    def take(self, choice: Choice) -> None:
        if choice is Choice.PLAY_ON:
            self._session.play_on()
        else:
            self._session.restart()
