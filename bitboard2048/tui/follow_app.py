"""The screen for following a game played elsewhere: type in its board, then place each new tile."""

from bitboard2048.core.board import Board, from_cells
from bitboard2048.core.game import Spawn
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.texts import number_text
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.session.follow import Follower
from bitboard2048.session.hints import Hint
from bitboard2048.session.play import ASSISTED_STATUS
from bitboard2048.tui import deep_look
from bitboard2048.tui.base import ARROW_KEYS, VI_KEYS, WASD_KEYS, BoardApp, with_arrow
from bitboard2048.tui.board_art import Panel, marks_of
from bitboard2048.tui.view import Scene

_CURSOR_KEYS = ARROW_KEYS | VI_KEYS
_DIRECTIONS = {Move.LEFT: (0, -1), Move.RIGHT: (0, 1), Move.UP: (-1, 0), Move.DOWN: (1, 0)}
_NEW_TILE_EXPONENTS = {"2": 1, "4": 2}  # by key
_WAITING = "Thinking..."
_EDITING_KEYS = [
    ("←↑↓→", "cursor"),
    ("0-9", "type a tile"),
    ("space", "next cell"),
    ("Del", "empty"),
    ("x", "clear all"),
    ("Enter", "done"),
    ("q", "quit"),
]


class FollowApp(BoardApp):
    """Shows a `follower`. If that has no position yet, an editor opens on the `empty` board."""

    def __init__(
        self, follower: Follower, empty: Board, theme: str = "", message: str = ""
    ) -> None:
        super().__init__(theme)
        self._follower, self._empty, self._message = follower, empty, message
        self._draft = None if follower.timeline else empty  # the board in the editor, while open
        self._other_move: Move | None = None  # played in place of the advice
        self._cursor = 0
        self._digits = ""  # typed so far in the cursor's cell
        self._look = deep_look.DeepLook(self, follower.settings.look_process, self._show_look)
        self._always_looks = follower.settings.hinter.makes_looks  # and not only at the key
        self._update_advice()

    @property
    def _board(self) -> Board:
        game = self._follower.timeline
        return self._draft or (game.board if game else self._empty)

    def scene(self) -> Scene:
        board, game, base = self._board, self._follower.timeline, self._empty.base
        message, urgent = self._message or self._advice, bool(self._message)
        if self._draft or game is None:
            editor = Panel("", board, cursor=self._cursor)
            status = ["Type in the board, then press Enter", ASSISTED_STATUS]
            return Scene([editor], [], _EDITING_KEYS, message, urgent, status)
        panels = [Panel("Now", board, marks_of(game))]
        if self._move is not None:
            title = f"After {with_arrow(self._move)}"
            panels.append(Panel(title, self._cursor_board, cursor=self._cursor))
        keys = [
            ("←↑↓→", "cursor"),
            ("2 4", "place the new tile" if base == 2 else f"place a {base} or a {base**2}"),
            ("wasd", "I played another move"),
            deep_look.KEY_HELP,
            ("u", "undo"),
            ("e", "edit"),
            ("v", "review"),
            ("q", "quit"),
        ]
        figures = [("Score", number_text(game.score)), ("Moves", number_text(game.moves))]
        status = [text for text in (self._look.status, self._follower.failure) if text]
        if not status and self._move is not None:
            status = ["Place the new tile", ASSISTED_STATUS]
        return Scene(panels, figures, keys, message, urgent, status)

    def press(self, key: str) -> None:
        digits, self._digits, self._message = self._digits, "", ""
        try:
            if key in _CURSOR_KEYS:
                self._move_cursor(*_DIRECTIONS[_CURSOR_KEYS[key]])
            elif self._draft:
                self._press_in_editor(self._draft, key, digits)
            else:
                self._press_in_game(key)
        except Bitboard2048Error as error:
            self._message = f"{str(error).capitalize()}."
        self._update_advice()
        self._look_if_needed()

    def on_mount(self) -> None:
        self._look_if_needed()
        self.redraw_while(lambda: self._look.is_running)

    def on_unmount(self) -> None:
        self._look.close()

    def _look_if_needed(self) -> None:
        """If the player's own agent makes looks, have it start on a position that has no advice."""
        lacks_advice = self._always_looks and self._advice == _WAITING
        if lacks_advice and not self._look.is_running:
            position = self._follower.position(self._board)
            self._message = self._look.start(position, measured=False) or self._message

    def _show_look(self, failure: str) -> None:
        """Take the advice from a look that has just ended, for the position as it is by now."""
        old_move = self._move
        self._update_advice()
        if failure:
            self._message = failure
        elif self._always_looks:
            self._look_if_needed()
        elif self._draft or self._move is None:
            pass
        elif not self._look.hint(self._follower.position(self._board)):
            self._advice += f"\n{deep_look.LEFT_BEHIND}"
        elif old_move is not None and old_move != self._move:
            name, key = MOVE_NAMES[old_move], list(WASD_KEYS)[old_move]
            self._advice += f"\nThe advice has changed. If you have played {name}, press {key}."

    def _get_advice(self, board: Board) -> tuple[Move | None, str]:
        """Return the advised move, if there is one yet, and the text to show."""
        if not board.legal_moves():
            is_empty = not any(board.exponents)
            return None, "The advice shows once there is a tile." if is_empty else "Game over."
        if not self._draft and (hint := self._look.hint(self._follower.position(board))):
            self._follower.note_hint(board, hint.move)
            return hint.move, _describe("Deep look: play", hint)
        if not self._always_looks and (hint := self._follower.hint(board)):
            return hint.move, _describe("Play", hint)
        return None, "The advice shows after Enter." if self._draft else _WAITING

    def _update_advice(self) -> None:
        """Get the advice, the move that is taken to be played, and the board with the cursor."""
        board = self._board
        try:
            advised, self._advice = self._get_advice(board)
        except Bitboard2048Error as error:
            advised, self._advice, self._message = None, "", f"No advice: {error}"
        self._move = advised if self._other_move is None else self._other_move
        self._cursor_board = board
        if not self._draft:
            if self._move is not None:
                self._cursor_board, _ = board.slide(self._move)
            if self._cursor_board.exponents[self._cursor]:
                self._move_cursor(0, 0)

    def _press_in_editor(self, draft: Board, key: str, digits: str) -> None:
        if key.isdecimal():
            for typed in (digits + key, key):
                if exponent := _first_tile_beginning(typed, draft):
                    self._digits = typed
                    self._set_cell(draft, exponent)
                    return
        if key in ("0", "delete", "backspace", "."):
            self._set_cell(draft, 0)
        elif key in ("space", "tab"):
            self._cursor = (self._cursor + 1) % len(draft.exponents)
        elif key == "x":
            self._draft = self._empty
        elif key == "escape" and self._follower.timeline:
            self._draft = None
        elif key == "enter" and any(draft.exponents):
            self._follower.set_position(draft)
            self._draft = None

    def _set_cell(self, draft: Board, exponent: int) -> None:
        cells = list(draft.exponents)
        cells[self._cursor] = exponent
        self._draft = from_cells(tuple(cells), (draft.rows, draft.cols, draft.base))

    def _press_in_game(self, key: str) -> None:
        board = self._board
        if key in _NEW_TILE_EXPONENTS and self._move is not None:
            tile = board.base ** _NEW_TILE_EXPONENTS[key]
            self._follower.play(self._move, Spawn(*divmod(self._cursor, board.cols), tile))
            self._other_move = None
        elif key in WASD_KEYS and WASD_KEYS[key] in board.legal_moves():
            self._other_move = WASD_KEYS[key]
        elif key in WASD_KEYS:
            self._message = f"Nothing moves {MOVE_NAMES[WASD_KEYS[key]]}."
        elif key in ("u", "ctrl+z"):
            self._other_move = None
            self._follower.undo()
        elif key == deep_look.KEY and board.legal_moves():
            self._message = self._look.start(self._follower.position(board))
        elif key == "e":
            self._draft, self._other_move = board, None
        elif key == "v" and (slot := self._follower.slot):
            self._message = self.leave_for_review(slot.game.record())

    def _move_cursor(self, down: int, across: int) -> None:
        """Go to the nearest cell in a direction; for (0, 0), in any. A new tile needs it empty."""
        cols = self._empty.cols
        row, col = divmod(self._cursor, cols)
        candidates = []
        for cell, tile in enumerate(self._cursor_board.exponents):
            rows_away, cols_away = cell // cols - row, cell % cols - col
            is_ahead = rows_away * down + cols_away * across > 0 or (down, across) == (0, 0)
            if is_ahead and (self._draft or not tile):
                sideways = abs(rows_away * across) + abs(cols_away * down)
                candidates.append((sideways, abs(rows_away) + abs(cols_away), cell))
        if candidates:
            _, _, self._cursor = min(candidates)


def _first_tile_beginning(digits: str, board: Board) -> int | None:
    """Return the exponent of the smallest tile that begins so: "1" gives 16, and "10" 1024."""
    largest = min(max(len(board.exponents), 16) + 1, 39)
    exponents = range(1, largest + 1)
    return next((e for e in exponents if str(board.base**e).startswith(digits)), None)


def _describe(verb: str, hint: Hint) -> str:
    return "\n".join([f"{verb} {with_arrow(hint.move)}", *hint.details()])
