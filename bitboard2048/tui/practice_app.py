"""Practice on the full screen."""

from bitboard2048.errors import Bitboard2048Error
from bitboard2048.review.results import GRADES
from bitboard2048.review.texts import describe_move
from bitboard2048.session.practice import Practice
from bitboard2048.tui.base import MOVE_KEYS, BoardApp
from bitboard2048.tui.view import Scene, marks_of
from bitboard2048.tui.why import Why

_WHY_KEYS = [("↓↑", "best line"), ("?", "back to the board"), ("r", "try again"), ("n", "next")]


class PracticeApp(BoardApp):
    def __init__(self, practice: Practice, theme: str = "", leaving: str = "quit") -> None:
        super().__init__(theme)
        self.practice, self._leaving = practice, ("q", leaving)
        self._why: Why | None = None
        self._remark = ""

    def scene(self) -> Scene:
        practice, why = self.practice, self._why
        timeline, drill = practice.timeline, practice.drill
        keys = [("←↑↓→", "move"), ("?", "best move and cost"), ("r", "try again"), ("n", "next")]
        scene = Scene(timeline.board, marks_of(timeline), practice.tally(), [*keys, self._leaving])
        scene.status, scene.message_lines = [drill.title], 2
        scene.message = self._remark or self._verdict()
        scene.urgent = bool(practice.latest and practice.latest.turn.grade in GRADES[3:])
        if why:
            scene.panels, scene.keys = why.panels(), [*_WHY_KEYS, self._leaving]
            scene.message = describe_move(why.turn, drill.judge.unit).capitalize()
            if why.reason:
                scene.message += f"\n{why.reason.sentence}"
                scene.footer = why.reason.legend
        return scene

    def _verdict(self) -> str:
        practice, drill = self.practice, self.practice.drill
        ending = {"won": f"You made {drill.goal}!", "lost": "This try is lost."}.get(
            practice.result
        )
        if practice.latest is None:
            return ending or ("Find a good move." if drill.answered else f"Make {drill.goal}.")
        turn = practice.latest.turn
        if drill.answered and turn.number == 1:
            found = turn.grade in GRADES[:2]
            ending = "Found. Play on, or press n." if found else "Missed. Press r to try again."
        return f"{turn.played.name.title()}: {turn.grade}\n{ending or ''}"

    def press(self, key: str) -> None:
        practice, why, self._remark = self.practice, self._why, ""
        if why and why.press(key):
            return
        self._why = None
        try:
            if key == "r":
                practice.retry()
            elif key == "n" and not practice.next():
                self._remark = "There is no other position."
            elif why:
                pass  # any other key returns to the board
            elif key in MOVE_KEYS:
                practice.play(MOVE_KEYS[key])
            elif key == "?" and practice.latest:
                self._why = Why(practice.drill.judge, practice.drill.rules, *practice.latest)
            elif key == "?":
                self._remark = "Make a move first."
        except Bitboard2048Error as error:
            self._remark = str(error)
