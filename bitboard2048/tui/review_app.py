"""The screen for a review: a replay that shows each move beside the best one."""

from functools import partial
from itertools import pairwise
from typing import Literal

from rich.segment import Segment

from bitboard2048.core.habits import describe_habit
from bitboard2048.core.texts import number_text
from bitboard2048.core.themes import Theme
from bitboard2048.formats.record import verify_record
from bitboard2048.review import results
from bitboard2048.review.grades import GRADES, MARKED, SERIOUS
from bitboard2048.review.grading import GradedGame
from bitboard2048.tui.board_art import Line, Panel, style
from bitboard2048.tui.comparison import LINE_KEYS, MoveComparison
from bitboard2048.tui.refining import Refinement
from bitboard2048.tui.replay_app import ReplayApp
from bitboard2048.tui.view import Scene

_GRAPH_ROWS = 4
_GRAPH_MARGIN = 6  # for the labels
_MAX_REMARK = 140  # characters, which take two lines
_MAX_BARS = 160
_BLOCKS = " ▁▂▃▄▅▆▇█"  # by eighths of a row
_MARKS = "  ·?!"  # by grade
_KEYS = [
    ("←→", "step"),
    ("n p", "mistakes"),
    ("h", "habits"),
    ("g", "turning point"),
    ("↓↑", "best line"),
    ("e", "endgames"),
    ("0-9", "go to"),
    ("r", "practise"),
    ("c", "play on"),
    ("Home End", "ends"),
    ("space", "play"),
    ("t", "theme"),
]


class ReviewApp(ReplayApp):
    """Shows a reviewed `game` after so many `moves`, or for None at its turning point.

    `next_screen` is set if the player leaves to practise the move shown, or to play on from it.
    The screen follows a `refinement` of the game's review, and stays on the move that it shows.
    """

    def __init__(
        self,
        game: GradedGame,
        theme: str = "",
        moves: int | None = None,
        quit_label: str = "quit",
        refinement: Refinement | None = None,
    ) -> None:
        super().__init__(verify_record(game.record), theme)
        self.game, self._refinement = game, refinement
        self.next_screen: Literal["practice", "game"] | None = None
        self._keys = [*_KEYS, ("q", quit_label)]
        self._comparison: MoveComparison | None = None
        self._habits_shown = 0
        self._digits = ""  # of a move's number, while it is being typed
        self._footer = self._shown_status = ""
        self._note = ""  # on why this move is shown, until the next key
        self._take_up(game.review)
        if moves is None:
            number, self._note = results.opening(game.review)
            moves, self._footer = number - 1, results.describe_judge(game.review)
            self._footer += f" {self._ending}"
        self.timeline.seek(moves)

    def on_mount(self) -> None:
        self.redraw_while(lambda: self._shown_status)

    def _take_up(self, review: results.Review) -> None:
        """Show this review from now on. Its summaries go through every move, so they are kept."""
        self._review, self._graph = review, _Graph(review)
        self._grades = results.describe_grades(review)
        self._ending = results.describe_ending(review)
        self._mistakes = [turn.number - 1 for turn in review.mistakes or review.key_moments]

    def scene(self) -> Scene:
        # The status is read first: once that is empty, the review is the final one.
        self._shown_status = self._refinement.status if self._refinement else ""
        if self.game.review is not self._review:
            self._take_up(self.game.review)
            self._footer = f"Refined. {results.describe_judge(self._review)}"
        review, moves = self._review, self.timeline.moves
        number = min(moves + 1, review.moves)
        figures = [
            ("Accuracy", f"{review.accuracy:.1f}"),
            ("Move", f"{number:,} of {review.moves:,}"),
            ("Score", number_text(self.timeline.score)),
        ]
        scene = Scene(
            [Panel("The end", self.timeline.board)],
            figures,
            self._keys,
            message=self._ending,
            status=[self._shown_status or self._grades],
            graph=partial(self._graph.draw, moves),
            graph_note=self._describe_endgame_at(number),
            footer=review._caption,
            message_lines=2,
        )
        if comparison := self._current_comparison():
            scene.panels = comparison.panels()
            scene.urgent = comparison.turn.grade in SERIOUS
            remark = self._note
            if comparison.reason:
                scene.footer = comparison.reason.legend
                with_reason = f"{remark} {comparison.reason.sentence}".strip()
                remark = with_reason if len(with_reason) <= _MAX_REMARK or not remark else remark
            scene.message = f"{results.describe_turn(review, comparison.turn)}\n{remark}"
        if self._digits:
            scene.message = f"Go to move {self._digits}_   Enter: go  Esc: cancel"
            scene.urgent = True
        scene.footer = self._footer or scene.footer or " "  # a blank one keeps the board still
        return scene

    def press(self, key: str) -> None:
        digits, self._digits, self._footer = self._digits, "", ""
        here, self._note = self.timeline.moves, ""
        if key.isdecimal():
            self._digits = (digits + key)[:9]
        elif key == "backspace":
            self._digits = digits[:-1]
        elif key == "enter" and digits:
            self._pause_at(int(digits) - 1)
        elif key == "n":
            self._go_to_mistake([moves for moves in self._mistakes if moves > here], "later")
        elif key == "p":
            earlier = [moves for moves in reversed(self._mistakes) if moves < here]
            self._go_to_mistake(earlier, "earlier")
        elif key == "e":
            starts = [endgame.first - 1 for endgame in self.game.review.endgames] or [0]
            self._pause_at(next((start for start in starts if start > here), starts[0]))
        elif key == "h":
            self._go_to_next_habit()
        elif key == "g":
            self._go_to_turning_point()
        elif key == "r":
            self._leave_for("practice", is_possible=here < self.game.review.moves)
        elif key == "c":
            self._leave_for("game", is_possible=not self.timeline.over)
        elif key not in LINE_KEYS:
            super().press(key)
        elif comparison := self._current_comparison():
            comparison.step(LINE_KEYS[key])

    def _current_comparison(self) -> MoveComparison | None:
        """Return the comparison for the move about to be played, or None past the graded ones."""
        game, moves, old = self.game, self.timeline.moves, self._comparison
        if moves >= game.review.moves:
            return None
        turn = game.review.turns[moves]
        with_reason = turn.grade in MARKED and not self._direction  # too slow while playing
        if old is None or old.turn != turn or (with_reason and not old.reason):
            judge, board = game.judge_of(turn), game.boards[moves]
            self._comparison = MoveComparison(judge, game.record.rules, board, turn, with_reason)
        return self._comparison

    def _describe_endgame_at(self, number: int) -> str:
        for endgame in self.game.review.endgames:
            if endgame.first <= number <= endgame.last:
                goal, *_, chance, cost, luck, result = results.endgame_row(self._review, endgame)
                figures = {"chance": chance, "lost by moves": cost, "luck": luck}
                known = ", ".join(f"{name} {text}" for name, text in figures.items() if text)
                return f"For {goal}: {known}; {result}" if known else f"For {goal}: {result}"
        return ""

    def _go_to_mistake(self, nearest_first: list[int], direction: str) -> None:
        if nearest_first:
            self._pause_at(nearest_first[0])
        else:
            self._footer = f"There is no {direction} mistake."

    def _go_to_next_habit(self) -> None:
        """Show each habit's example in turn."""
        if not (habits := self._review.habits):
            self._footer = "This game shows no habit."
            return
        self._habits_shown += 1
        rank = (self._habits_shown - 1) % len(habits)
        self._pause_at(habits[rank].example - 1)
        self._note = f"Habit {rank + 1} of {len(habits)}. {describe_habit(habits[rank])}"

    def _go_to_turning_point(self) -> None:
        if number := self._review.turning_point:
            self._pause_at(number - 1)
            self._note = results.describe_turning_point(self._review)
        else:
            self._footer = "This game has no turning point."

    def _leave_for(self, screen: Literal["practice", "game"], is_possible: bool) -> None:
        if is_possible:
            self.next_screen = screen
            self.exit()
        else:
            self._footer = "There is no move to make here."


class _Graph:
    """A review as a bar chart: a bar for each span of moves, over a mark for its worst move."""

    def __init__(self, review: results.Review) -> None:
        self._heights, self._labels = results.graph_heights(review)
        self._grades = [GRADES.index(turn.grade) for turn in review.turns]
        self._worst = min if results.tells_chances(review) else max  # a dip must not be hidden
        self._bars: list[tuple[float, int]] = []  # each one's height and worst grade

    def draw(self, move: int, width: int, theme: Theme) -> list[Line]:
        """Return the chart, with the bar that has `move`, counted from 0, picked out."""
        count, moves = min(width - _GRAPH_MARGIN - 2, _MAX_BARS), len(self._heights)
        if count < 2 or not moves:
            return []
        if len(self._bars) != count:
            edges = [bar * moves // count for bar in range(count + 1)]
            spans = [slice(start, max(end, start + 1)) for start, end in pairwise(edges)]
            self._bars = [
                (self._worst(self._heights[span]), max(self._grades[span])) for span in spans
            ]
        here = min(((move + 1) * count - 1) // moves, count - 1)
        faint = style(theme.faint, theme.page)
        cursor = style(theme.accent, theme.empty, reverse=not theme.tiles)
        lines = []
        for row, label in enumerate(self._labels):
            text = self._row_text(_GRAPH_ROWS - 1 - row)
            left = Segment(f"{label:>{_GRAPH_MARGIN - 1}} {text[:here]}", faint)
            lines.append([left, Segment(text[here], cursor), Segment(text[here + 1 :], faint)])
        marks = "".join(_MARKS[grade] for _, grade in self._bars)
        return [
            *lines,
            [Segment(" " * _GRAPH_MARGIN + marks, style(theme.accent, theme.page, True))],
        ]

    def _row_text(self, rows_below: int) -> str:
        least = 0 if rows_below else 1  # the bottom row always shows something
        eighths = (round(8 * _GRAPH_ROWS * height) - 8 * rows_below for height, _ in self._bars)
        return "".join(_BLOCKS[min(max(filled, least), 8)] for filled in eighths)
