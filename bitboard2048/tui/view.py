"""The one widget: figures, the board, a message and the keys, laid out for any size."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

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


class Panel(NamedTuple):
    """One of several boards side by side."""

    title: str
    board: Board
    marks: dict[int, str] | None = None  # None leaves their room to the numbers
    cursor: int | None = None
    notes: dict[int, str] | None = None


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
    panels: list[Panel] = field(default_factory=list)  # drawn in place of `board`
    graph: Callable[[int, Theme], list[Line]] | None = None  # given the width
    note: str = ""  # a faint line under the graph
    footer: str = ""  # and one under the message
    message_lines: int = 1  # kept for it, so that the board stays still


def marks_of(timeline: Timeline) -> dict[int, str]:
    """The new tile and the merged ones."""
    latest = timeline.latest()
    if latest is None:
        return {}
    step, merged = latest
    return dict.fromkeys(merged, MERGED) | {
        step.spawn.row * timeline.rules.cols + step.spawn.col: NEW
    }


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
        wrapped = [
            line
            for part in printable(scene.message).split("\n")
            for line in textwrap.wrap(part, max(width - 2, 1), max_lines=4, placeholder="…")
        ][:5]
        message = [[Segment(f" {text} ", banner)] for text in wrapped] or [[]]
        message += [[]] * (scene.message_lines - len(message))
        message += [[Segment(printable(scene.footer)[:width], faint)]] * bool(scene.footer)

        # Short of room, the board comes first, then the message and the score.
        needed = min(scene.board.rows, 4) + len(message)
        del top[max(1, height - needed - len(bottom) - 1) :]
        del bottom[max(0, height - needed - len(top)) :]
        has_status = height > needed + len(top) + len(bottom)
        room = height - len(top) - has_status - len(message) - len(bottom)
        extras = scene.graph(width, theme) if scene.graph else []
        extras += [[Segment(scene.note, faint)]] * bool(scene.note)
        titles = max((panel.title.count("\n") + 1 for panel in scene.panels), default=0)
        if room - titles - len(extras) < min(scene.board.rows, 4):
            extras = []
        room -= len(extras)
        share = (width + 2) // max(len(scene.panels), 1) - 2 if len(scene.panels) > 1 else width
        layout = plan(scene.board, share, room - titles)
        status = self._scroll_into_range(layout) + scene.status
        top += [[Segment("   ".join(status), faint)]] * has_status
        top += extras
        if scene.panels:
            board = self._side_by_side(layout, titles)
        else:
            alert = scene.nudge is not None
            board = draw_board(scene.board, scene.marks, theme, layout, self._corner, alert)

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

    def _side_by_side(self, layout: Plan, titles: int) -> list[Line]:
        theme, columns = self._colours, []
        page, strong = style(theme.text, theme.page), style(theme.text, theme.page, True)
        for title, board, marks, cursor, notes in self._scene.panels:
            drawn = draw_board(board, marks, theme, layout, self._corner, False, cursor, notes)
            width, texts = _length(drawn[0]), [*title.split("\n"), ""][:titles]
            columns.append(
                [[Segment(text[:width].center(width), strong)] for text in texts] + drawn
            )
        gap = Segment("  ", page)
        return [
            [part for line in row for part in (gap, *line)][1:]
            for row in zip(*columns, strict=True)
        ]

    def _scroll_into_range(self, layout: Plan) -> list[str]:
        """Keep the view on the grid, and say which part it shows if that is not all."""
        board = self._scene.board
        for panel in self._scene.panels:
            if panel.cursor is not None:
                row, col = divmod(panel.cursor, board.cols)
                top = min(max(self._corner[0], row - layout.rows + 1), row)
                self._corner = (top, min(max(self._corner[1], col - layout.cols + 1), col))
        row = min(max(self._corner[0], 0), board.rows - layout.rows)
        col = min(max(self._corner[1], 0), board.cols - layout.cols)
        self._corner = (row, col)
        if (layout.rows, layout.cols) == (board.rows, board.cols):
            return []
        return [
            f"rows {row + 1}-{row + layout.rows}, columns {col + 1}-{col + layout.cols}",
            "Shift+arrows scroll",
        ]
