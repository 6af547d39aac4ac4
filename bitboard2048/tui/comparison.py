"""A played move beside the best one, as the screens for review and practice show it."""

from functools import cached_property

from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.review.grades import GradedTurn, outcome_text
from bitboard2048.review.judges import Judge
from bitboard2048.review.reasons import best_line, explain
from bitboard2048.tui.base import with_arrow
from bitboard2048.tui.board_art import Panel

LINE_KEYS = {"down": 1, "up": -1}  # and the step that each takes along the best line


class MoveComparison:
    """Three boards: before a turn, after its move, and after the best move or along the best line.

    With `with_reason`, which takes a search, the empty cells show what each new tile would do.
    """

    def __init__(
        self, judge: Judge, rules: Rules, board: Board, turn: GradedTurn, with_reason: bool = True
    ) -> None:
        self.turn = turn
        self.reason = explain(judge, rules, board, turn) if with_reason else None
        self._judge, self._rules, self._board = judge, rules, board
        self._line_moves = 0  # how far along the best line the third board is

    def step(self, moves: int) -> None:
        """Go forwards or back along the best line."""
        self._line_moves = min(max(self._line_moves + moves, 0), len(self._line))

    def panels(self) -> list[Panel]:
        """Return the three boards."""
        turn = self.turn
        played = self._panel_after("Played", turn.played, played=True)
        best = self._panel_after("Best", turn.best, played=False)
        if self.reason:
            played = played._replace(dangers=self.reason.played.cell_notes())
            best = best._replace(dangers=self.reason.best.cell_notes())
        if self._line_moves:
            move, board = self._line[self._line_moves - 1]
            place = f"Best line, {self._line_moves} of {len(self._line)}"
            best = Panel(f"{place}\n{with_arrow(move)} and a tile", board)
        return [Panel("Before", self._board), played, best]

    @cached_property
    def _line(self) -> list[tuple[Move, Board]]:
        return best_line(self._judge, self._rules, self._board, self.turn)

    def _panel_after(self, title: str, move: Move, played: bool) -> Panel:
        afterstate, _ = self._board.slide(move)
        outcome = outcome_text(self.turn, self._judge.unit, played)
        return Panel(f"{title} {with_arrow(move)}\n{outcome}", afterstate)
