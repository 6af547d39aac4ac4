"""The one widget, which lays out a `Scene` for a terminal of any size.

From the top: figures, a status line, a graph, the boards, a message, and the keys.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field

from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from bitboard2048._util.checks import printable
from bitboard2048.core.moves import Move
from bitboard2048.core.themes import Theme
from bitboard2048.tui.board_art import Layout, Line, Panel, draw_board, fit_board, style

_NUDGES = {Move.LEFT: (-2, 0), Move.RIGHT: (2, 0), Move.UP: (0, -1), Move.DOWN: (0, 1)}
_PANEL_GAP = 2
_MIN_BOARD_ROWS = 4  # that keep their room, however little is left for the rest
_MAX_MESSAGE_LINES = 5


@dataclass
class Scene:
    """What to show."""

    panels: list[Panel]  # the boards, side by side
    figures: list[tuple[str, str]]  # each a name and its value
    keys: list[tuple[str, str]]  # each a key and what it does
    message: str = ""
    urgent: bool = False  # whether the message is highlighted
    status: list[str] = field(default_factory=list)
    nudge: Move | None = None  # a blocked move, towards which the board is shifted
    graph: Callable[[int, Theme], list[Line]] | None = None  # takes the width
    graph_note: str = ""
    footer: str = ""  # a faint line under the message
    message_lines: int = 1  # that are kept for the message, so that the board stays still


class SceneView(Widget):
    """Draws a `Scene`, and repaints only the lines that changed."""

    DEFAULT_CSS = "SceneView { width: 1fr; height: 1fr; }"
    ALLOW_SELECT = False

    def __init__(self, scene: Scene, colours: Theme) -> None:
        super().__init__()
        self._scene, self._colours = scene, colours
        self._corner = (0, 0)  # the row and column of the first cell in view
        self._lines: list[Line] = []

    def show(self, scene: Scene, colours: Theme) -> None:
        """Draw another scene."""
        old_lines = self._lines if colours == self._colours else []
        self._scene, self._colours = scene, colours
        self._lines = self._lay_out()
        changed = [y for y, line in enumerate(self._lines) if old_lines[y : y + 1] != [line]]
        if changed:
            self.refresh(Region(0, changed[0], self.size.width, changed[-1] - changed[0] + 1))

    def pan(self, down: int, across: int) -> None:
        """Move the view by so many cells, over a grid that does not fit."""
        self._corner = (self._corner[0] + down, self._corner[1] + across)

    def on_resize(self) -> None:
        self._lines = self._lay_out()
        self.refresh()

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else []
        page = style(self._colours.text, self._colours.page)
        return Strip(line).adjust_cell_length(self.size.width, page)

    def _lay_out(self) -> list[Line]:
        scene, (width, height) = self._scene, self.size
        if not width or not height:
            return []
        figures, keys, message = self._figure_lines(), self._key_lines(), self._message_lines()

        # Short of room, the board and the message come first, and then the first line of figures.
        board = scene.panels[0].board
        board_rows = min(board.rows, _MIN_BOARD_ROWS)
        spare = height - board_rows - len(message)
        del figures[max(1, spare - len(keys) - 1) :]
        del keys[max(0, spare - len(figures)) :]
        spare -= len(figures) + len(keys)
        status_lines = 1 if spare > 0 else 0
        title_lines = max(len(panel.title.splitlines()) for panel in scene.panels)
        graph = self._graph_lines()
        if spare - status_lines - title_lines < len(graph):
            graph = []
        room = board_rows + spare - status_lines - len(graph)

        panel_width = (width + _PANEL_GAP) // len(scene.panels) - _PANEL_GAP
        layout = fit_board(board, panel_width, room - title_lines)
        self._scroll_into_range(layout)
        status = [[self._faint("   ".join(self._describe_view(layout) + scene.status))]]
        top = self._centred(figures + status[:status_lines] + graph)
        middle = self._with_nudge(self._board_lines(layout, title_lines, panel_width), room)
        lines = top + middle + self._centred(message + keys)
        margin = max(height - len(lines), 0) // 2
        return (_blank(margin) + lines + _blank(height))[:height]

    def _with_nudge(self, board: list[Line], room: int) -> list[Line]:
        """Return the board centred in up to two blank lines, and shifted for a blocked move."""
        nudge = self._scene.nudge
        right, down = (0, 0) if nudge is None else _NUDGES[nudge]
        padding = min(max(room - len(board), 0), 2)
        above = min(max((padding + 1) // 2 + down, 0), padding)
        return _blank(above) + self._centred(board, right) + _blank(padding - above)

    def _figure_lines(self) -> list[Line]:
        figures = self._scene.figures
        return self._wrapped([[self._faint(f"{k} "), self._bold(v)] for k, v in figures], gap=3)

    def _key_lines(self) -> list[Line]:
        accent = style(self._colours.accent, self._colours.page, bold=True)
        keys = [[Segment(key, accent), self._faint(f" {use}")] for key, use in self._scene.keys]
        return self._wrapped(keys, gap=2)

    def _graph_lines(self) -> list[Line]:
        scene = self._scene
        if scene.graph is None:
            return []
        return [*scene.graph(self.size.width, self._colours), [self._faint(scene.graph_note)]]

    def _message_lines(self) -> list[Line]:
        scene, theme, width = self._scene, self._colours, self.size.width
        texts = []
        for paragraph in printable(scene.message).split("\n"):
            texts += textwrap.wrap(paragraph, max(width - 2, 1), max_lines=4, placeholder="…")
        colour = theme.accent if scene.urgent else theme.text
        look = style(colour, theme.page, bold=True, reverse=scene.urgent)
        lines = [[Segment(f" {text} ", look)] for text in texts[:_MAX_MESSAGE_LINES]]
        lines += _blank(scene.message_lines - len(lines))
        if scene.footer:
            lines.append([self._faint(printable(scene.footer)[:width])])
        return lines

    def _board_lines(self, layout: Layout, title_lines: int, most_width: int) -> list[Line]:
        """Return the panels side by side, each under its title, which may be the wider."""
        columns, alert = [], self._scene.nudge is not None
        for panel in self._scene.panels:
            board = draw_board(panel, self._colours, layout, self._corner, alert)
            titles = [*panel.title.split("\n"), ""][:title_lines]
            board_width = Segment.get_line_length(board[0])
            width = max(board_width, min(max(map(len, titles), default=0), most_width))
            left, right = (width - board_width) // 2, (width - board_width + 1) // 2
            board = [[self._space(left), *line, self._space(right)] for line in board]
            columns.append([[self._bold(title[:width].center(width))] for title in titles] + board)
        lines = columns[0]
        for column in columns[1:]:
            gap = self._space(_PANEL_GAP)
            lines = [[*left, gap, *right] for left, right in zip(lines, column, strict=True)]
        return lines

    def _scroll_into_range(self, layout: Layout) -> None:
        """Keep any cursor in view, and the view on the grid."""
        board, (top, left) = self._scene.panels[0].board, self._corner
        for panel in self._scene.panels:
            if panel.cursor is not None:
                row, col = divmod(panel.cursor, board.cols)
                top = min(max(top, row - layout.rows + 1), row)
                left = min(max(left, col - layout.cols + 1), col)
        top = min(max(top, 0), board.rows - layout.rows)
        left = min(max(left, 0), board.cols - layout.cols)
        self._corner = (top, left)

    def _describe_view(self, layout: Layout) -> list[str]:
        """Return status items that say which part of the grid is in view, unless all of it is."""
        board, (top, left) = self._scene.panels[0].board, self._corner
        if (layout.rows, layout.cols) == (board.rows, board.cols):
            return []
        rows, cols = f"{top + 1}-{top + layout.rows}", f"{left + 1}-{left + layout.cols}"
        return [f"rows {rows}, columns {cols}", "Shift+arrows scroll"]

    def _wrapped(self, items: list[Line], gap: int) -> list[Line]:
        """Return the items side by side, on as many lines as they need."""
        lines: list[Line] = []
        for item in items:
            if lines and Segment.get_line_length(lines[-1] + item) + gap <= self.size.width:
                lines[-1] += self._space(gap), *item
            else:
                lines.append(list(item))
        return lines

    def _centred(self, lines: list[Line], shift: int = 0) -> list[Line]:
        return [
            [self._space((self.size.width - Segment.get_line_length(line)) // 2 + shift), *line]
            for line in lines
        ]

    def _space(self, width: int) -> Segment:
        return Segment(" " * width, style(self._colours.text, self._colours.page))

    def _faint(self, text: str) -> Segment:
        return Segment(text, style(self._colours.faint, self._colours.page))

    def _bold(self, text: str) -> Segment:
        return Segment(text, style(self._colours.text, self._colours.page, bold=True))


def _blank(count: int) -> list[Line]:
    return [[] for _ in range(count)]
