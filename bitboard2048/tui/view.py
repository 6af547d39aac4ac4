"""The one widget: figures, the board, a message and the keys, laid out for any size."""

import textwrap
from dataclasses import dataclass, field

from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from bitboard2048._util.checks import printable
from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.themes import Theme
from bitboard2048.core.timeline import Timeline
from bitboard2048.tui.board_art import MERGED, NEW, Line, Plan, draw_board, plan, style

Pairs = list[tuple[str, str]]

_NUDGES = {Move.LEFT: (-2, 0), Move.RIGHT: (2, 0), Move.UP: (0, -1), Move.DOWN: (0, 1)}


@dataclass
class Scene:
    """What to show."""

    board: Board
    marks: dict[int, str]
    figures: Pairs
    keys: Pairs
    message: str = ""
    urgent: bool = False
    status: list[str] = field(default_factory=list)
    nudge: Move | None = None


def marks_of(timeline: Timeline) -> dict[int, str]:
    """The new tile and the merged ones."""
    latest = timeline.latest()
    if latest is None:
        return {}
    step, merged = latest
    return dict.fromkeys(merged, MERGED) | {
        step.spawn.row * timeline.rules.cols + step.spawn.col: NEW
    }


def figure(number: int) -> str:
    digits = str(number)
    return f"{number:,}" if len(digits) < 16 else f"{digits[0]}.{digits[1:4]}e{len(digits) - 1}"


def _length(line: Line) -> int:
    return sum(segment.cell_length for segment in line)


def _flow(items: list[Line], width: int, gap: Segment) -> list[Line]:
    """Set items side by side, on as many lines as they need."""
    lines: list[Line] = []
    for item in items:
        if lines and _length(lines[-1]) + gap.cell_length + _length(item) <= width:
            lines[-1] += gap, *item
        else:
            lines.append(list(item))
    return lines


class SceneView(Widget):
    """Draws a `Scene`, and repaints only the lines that changed."""

    DEFAULT_CSS = "SceneView { width: 1fr; height: 1fr; }"
    ALLOW_SELECT = False

    def __init__(self, scene: Scene, colours: Theme) -> None:
        super().__init__()
        self._scene, self._colours = scene, colours
        self._corner = (0, 0)
        self._lines: list[Line] = []

    def show(self, scene: Scene, colours: Theme) -> None:
        same_colours, before = colours == self._colours, self._lines
        self._scene, self._colours = scene, colours
        self._lines = self._lay_out()
        changed = [
            y
            for y, line in enumerate(self._lines)
            if not same_colours or before[y : y + 1] != [line]
        ]
        if changed:
            self.refresh(Region(0, changed[0], self.size.width, changed[-1] - changed[0] + 1))

    def pan(self, down: int, across: int) -> None:
        """Move the view over a grid that does not fit."""
        self._corner = (self._corner[0] + down, self._corner[1] + across)

    def on_resize(self) -> None:
        self._lines = self._lay_out()
        self.refresh()

    def render_line(self, y: int) -> Strip:
        page = style(self._colours.text, self._colours.page)
        line = self._lines[y] if y < len(self._lines) else []
        return Strip(line).adjust_cell_length(self.size.width, page)

    def _lay_out(self) -> list[Line]:
        scene, theme, (width, height) = self._scene, self._colours, self.size
        if not width or not height:
            return []
        page, faint = style(theme.text, theme.page), style(theme.faint, theme.page)
        strong, accent = style(theme.text, theme.page, True), style(theme.accent, theme.page, True)

        figures = [
            [Segment(f"{name} ", faint), Segment(value, strong)] for name, value in scene.figures
        ]
        keys = [[Segment(key, accent), Segment(f" {action}", faint)] for key, action in scene.keys]
        top = _flow(figures, width, Segment("   ", page))
        bottom = _flow(keys, width, Segment("  ", page))
        banner = style(theme.accent, theme.page, True, True) if scene.urgent else strong
        wrapped = textwrap.wrap(
            printable(scene.message), max(width - 2, 1), max_lines=4, placeholder="…"
        )
        message = [[Segment(f" {text} ", banner)] for text in wrapped] or [[]]

        # Short of room, the board comes first, then the message and the score.
        needed = min(scene.board.rows, 4) + len(message)
        del top[max(1, height - needed - len(bottom) - 1) :]
        del bottom[max(0, height - needed - len(top)) :]
        has_status = height > needed + len(top) + len(bottom)
        room = height - len(top) - has_status - len(message) - len(bottom)
        layout = plan(scene.board, width, room)
        status = self._scroll_into_range(layout) + scene.status
        top += [[Segment("   ".join(status), faint)]] * has_status
        board = draw_board(
            scene.board, scene.marks, theme, layout, self._corner, scene.nudge is not None
        )

        right, down = (0, 0) if scene.nudge is None else _NUDGES[scene.nudge]
        spare = max(room - len(board), 0)
        padding = min(spare, 2)  # around the board, where it has room to be nudged
        above = min(max((padding + 1) // 2 + down, 0), padding)

        def centred(lines: list[Line], shift: int = 0) -> list[Line]:
            return [
                [Segment(" " * ((width - _length(line)) // 2 + shift), page), *line]
                for line in lines
            ]

        blank: list[Line] = [[]]
        body = centred(top) + blank * above + centred(board, right) + blank * (padding - above)
        lines = blank * ((spare - padding) // 2) + body + centred(message + bottom)
        return (lines + blank * height)[:height]

    def _scroll_into_range(self, layout: Plan) -> list[str]:
        """Keep the view on the grid, and say which part it shows if that is not all."""
        board = self._scene.board
        row = min(max(self._corner[0], 0), board.rows - layout.rows)
        col = min(max(self._corner[1], 0), board.cols - layout.cols)
        self._corner = (row, col)
        if (layout.rows, layout.cols) == (board.rows, board.cols):
            return []
        return [
            f"rows {row + 1}-{row + layout.rows}, columns {col + 1}-{col + layout.cols}",
            "Shift+arrows scroll",
        ]
