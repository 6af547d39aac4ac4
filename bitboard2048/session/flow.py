"""To be deleted once cli/plain asks the session itself."""

from bitboard2048.session.play import Choice as Choice
from bitboard2048.session.play import PlaySession


class Flow:
    def __init__(self, session: PlaySession, keep_playing: bool, again: bool) -> None:
        self._session = session
        self.is_wanted, self.take = session.is_prechosen, session.choose

    won = property(lambda self: self._session.won)
    over = property(lambda self: self._session.timeline.over)
    choices = property(lambda self: self._session.choices)
