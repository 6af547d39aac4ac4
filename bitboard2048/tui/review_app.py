"""The replay viewer, with each move beside the best one."""

from functools import partial
from typing import Literal

from bitboard2048.core.texts import figure
from bitboard2048.formats.record import verified
from bitboard2048.review import texts
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.results import GRADES
from bitboard2048.tui.graph import Graph
from bitboard2048.tui.replay_app import ReplayApp
from bitboard2048.tui.view import Panel, Scene
from bitboard2048.tui.why import Why

_KEYS = [
    ("←→", "step"),
    ("n p", "next, previous mistake"),
    ("↓↑", "best line"),
    ("e", "next endgame"),
    ("0-9", "go to"),
    ("r", "practise"),
    ("c", "play on"),
    ("Home End", "ends"),
    ("space", "play"),
    ("t", "theme"),
]


class ReviewApp(ReplayApp):
    """Opens after so many `moves`, or at the move that mattered most.

    `wish` is set if the player leaves to practise the move shown, or to play on from it.
    """

    def __init__(
        self, game: GradedGame, theme: str = "", moves: int | None = None, leaving: str = "quit"
    ) -> None:
        super().__init__(verified(game.record), theme)
        self.game, found = game, game.review
        self.wish: Literal["practise", "play on"] | None = None
        self._graph, self._keys = Graph(found), [*_KEYS, ("q", leaving)]
        self._why: Why | None = None
        self._stops = [turn.number - 1 for turn in found.mistakes or found.key_moments]
        self._counts, self._ending = texts.grade_counts(found), texts.describe_ending(found)
        self._accuracy, self._typed = f"{found.accuracy:.1f}", ""
        self._remark = f"{texts.describe_judge(found)} {self._ending}" * (moves is None)
        worst = found.fatal or max(found.key_moments, key=found._cost, default=None)
        self.timeline.seek((worst.number - 1 if worst else 0) if moves is None else moves)

    def _explained(self) -> Why | None:
        at, game = self.timeline.moves, self.game
        if at >= game.review.moves:
            return None
        turn = game.review.turns[at]
        in_full = turn.grade in GRADES[2:] and not self._direction
        if not self._why or self._why.turn != turn or (in_full and not self._why.reason):
            self._why = Why(game.judge_of(turn), game.record.rules, game.boards[at], turn, in_full)
        return self._why

    def scene(self) -> Scene:
        at, found, board = self.timeline.moves, self.game.review, self.timeline.board
        figures = [
            ("Accuracy", self._accuracy),
            ("Move", f"{min(at + 1, found.moves):,} of {found.moves:,}"),
            ("Score", figure(self.timeline.score)),
        ]
        scene = Scene(board, {}, figures, self._keys, status=[self._counts], message_lines=2)
        scene.panels, lines = [Panel("The end", board)], [self._ending]
        if why := self._explained():
            scene.panels, scene.urgent = why.panels(), why.turn.grade in GRADES[3:]
            lines = [texts.describe_turn(found, why.turn)]
            if why.reason:
                lines.append(why.reason.sentence)
                scene.footer = why.reason.legend
        if self._typed:
            lines, scene.urgent = [f"Go to move {self._typed}_   Enter: go  Esc: cancel"], True
        scene.message, scene.footer = "\n".join(lines), self._remark or scene.footer or " "
        scene.graph = partial(self._graph.draw, at)
        here = (
            each for each in found.endgames if each.first <= min(at + 1, found.moves) <= each.last
        )
        scene.note = next((texts.describe_endgame(found, each) for each in here), " ")
        return scene

    def press(self, key: str) -> None:
        typed, here, self._typed, self._remark = self._typed, self.timeline.moves, "", ""
        if key.isdecimal():
            self._typed = (typed + key)[:9]
        elif key == "backspace":
            self._typed = typed[:-1]
        elif key == "enter" and typed:
            self._go_to(int(typed) - 1)
        elif key in ("n", "p"):
            ahead = [stop for stop in self._stops if (stop > here if key == "n" else stop < here)]
            if ahead:
                self._go_to(ahead[0 if key == "n" else -1])
            else:
                self._remark = f"There is no {'later' if key == 'n' else 'earlier'} mistake."
        elif key == "e":
            starts = [each.first - 1 for each in self.game.review.endgames] or [0]
            self._go_to(next((start for start in starts if start > here), starts[0]))
        elif key in ("r", "c") and (self.timeline.over or (key == "r" and not self._explained())):
            self._remark = "There is no move to make here."
        elif key in ("r", "c"):
            self.wish = "practise" if key == "r" else "play on"
            self.exit()
        elif not ((why := self._explained()) and why.press(key)) and key not in ("up", "down"):
            super().press(key)

    def _go_to(self, moves: int) -> None:
        self._direction = 0
        self._jump(moves - self.timeline.moves)
