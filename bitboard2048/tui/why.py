"""A move beside the best one, with the danger of each new tile, and the best line to step along."""

from functools import cached_property

from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.review.judges import Judge
from bitboard2048.review.reasons import best_line, explain
from bitboard2048.review.results import GradedTurn
from bitboard2048.tui.base import ARROWS
from bitboard2048.tui.view import Panel


class Why:
    def __init__(
        self, judge: Judge, rules: Rules, board: Board, turn: GradedTurn, in_full: bool = True
    ) -> None:
        self.turn, self._board, self._unit = turn, board, judge.unit
        self._question, self._step = (judge, rules, board, turn), 0
        self.reason = explain(*self._question) if in_full else None

    @cached_property
    def _line(self) -> list[tuple[Move, Board]]:
        return best_line(*self._question)

    def press(self, key: str) -> bool:
        """Whether it was a key for the best line."""
        if key in ("down", "up"):
            self._step = min(max(self._step + (1 if key == "down" else -1), 0), len(self._line))
        return key in ("down", "up")

    def panels(self) -> list[Panel]:
        turn, reason = self.turn, self.reason
        played = self._after("Played", turn.played, turn.value - turn.loss)
        best = self._after("Best", turn.best, turn.value)
        if reason:
            played = played._replace(notes=reason.played.notes())
            best = best._replace(notes=reason.best.notes())
        if self._step:
            move, board = self._line[self._step - 1]
            place = f"Best line, {self._step} of {len(self._line)}"
            best = Panel(f"{place}\n{_named(move)} and a tile", board)
        return [Panel("Before", self._board), played, best]

    def _after(self, title: str, move: Move, value: float) -> Panel:
        after, _ = self._board.slide(move)
        return Panel(f"{title} {_named(move)}\n{self._unit.outcome(value)}", after)


def _named(move: Move) -> str:
    return f"{MOVE_NAMES[move]} {ARROWS[move]}"
