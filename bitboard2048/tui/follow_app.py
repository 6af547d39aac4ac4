"""Following a game played elsewhere: set up its board, then place each new tile."""

from bitboard2048.core.board import Board, from_cells
from bitboard2048.core.game import Spawn
from bitboard2048.core.list_engine import place
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.texts import figure
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.formats.record import record_of
from bitboard2048.session.follow import Follower
from bitboard2048.session.hints import Hint
from bitboard2048.session.texts import value_lines
from bitboard2048.tui.base import ARROWS, BoardApp
from bitboard2048.tui.view import Panel, Scene, marks_of

_CURSOR_KEYS = {key: m for keys in (MOVE_NAMES, "hlkj") for key, m in zip(keys, MOVES, strict=True)}
_MOVE_KEYS = dict(zip("adws", MOVES, strict=True))
_STEPS = ((0, -1), (0, 1), (-1, 0), (1, 0))
_LARGEST_EXPONENT = 40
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
    def __init__(self, follower: Follower, empty: Board, theme: str = "", remark: str = "") -> None:
        super().__init__(theme)
        self._follower, self._empty = follower, empty
        self._edited = None if follower.timeline else empty
        self._other_move: Move | None = None  # played in place of the advice
        self._cursor, self._typed, self._remark = 0, "", remark
        self._take_stock()

    @property
    def _board(self) -> Board:
        game = self._follower.timeline
        return self._edited or (game.board if game else self._empty)

    def _take_stock(self) -> None:
        """Get the advice, and the board on which the new tile is to go."""
        board, self._hint = self._board, None
        try:
            self._hint = self._follower.hint(board)
        except Bitboard2048Error as error:
            self._remark = f"No advice: {error}"
        self._move = (
            self._hint and self._hint.move if self._other_move is None else self._other_move
        )
        self._slid = board if self._edited or self._move is None else board.slide(self._move)[0]
        if not self._edited and self._slid.exponents[self._cursor]:
            self._move_cursor(0, 0)

    def scene(self) -> Scene:
        board, game, base = self._board, self._follower.timeline, self._empty.base
        advice = self._remark or _advice(self._hint, board)
        if self._edited or game is None:
            panels = [Panel("Type in the board, then press Enter", board, cursor=self._cursor)]
            return Scene(board, {}, [], _EDITING_KEYS, advice, bool(self._remark), panels=panels)
        panels = [Panel("Now", board, marks_of(game))]
        if self._move is not None:
            title = f"After {MOVE_NAMES[self._move]} {ARROWS[self._move]}: place the tile"
            panels.append(Panel(title, self._slid, cursor=self._cursor))
        keys = [
            ("←↑↓→", "cursor"),
            ("2 4", "place it" if base == 2 else f"place a {base} or a {base**2}"),
            ("wasd", "I played another move"),
            ("u", "undo"),
            ("e", "edit"),
            ("v", "review"),
            ("q", "quit"),
        ]
        figures = [("Score", figure(game.score)), ("Moves", figure(game.moves))]
        status = [*filter(None, [self._follower.failure])]
        return Scene(board, {}, figures, keys, advice, bool(self._remark), status, panels=panels)

    def press(self, key: str) -> None:
        typed, self._typed, self._remark = self._typed, "", ""
        try:
            if key in _CURSOR_KEYS:
                self._move_cursor(*_STEPS[_CURSOR_KEYS[key]])
            elif self._edited:
                self._edit(self._edited, key, typed)
            else:
                self._follow(key)
        except Bitboard2048Error as error:
            self._remark = f"{str(error).capitalize()}."
        self._take_stock()

    def _edit(self, board: Board, key: str, typed: str) -> None:
        cells, exponent = board.exponents, None
        if key.isdecimal():
            # The smallest tile that begins with what was typed: 1 gives 16, and then 0 gives 1024.
            tiles = [str(board.base**power) for power in range(1, _LARGEST_EXPONENT)]
            near = tiles[: len(cells) + 1] if len(cells) > 16 else tiles[:17]
            for start in (typed + key, key):
                if matches := [at for at, tile in enumerate(near, 1) if tile.startswith(start)]:
                    self._typed, exponent = start, matches[0]
                    break
            else:
                exponent = 0 if key == "0" else None
        elif key in ("delete", "backspace", "."):
            exponent = 0
        elif key in ("space", "tab"):
            self._cursor = (self._cursor + 1) % len(cells)
        elif key == "x":
            self._edited = self._empty
        elif key == "escape" and self._follower.timeline:
            self._edited = None
        elif key == "enter" and any(cells):
            self._follower.set_position(board)
            self._edited = None
        if exponent is not None:
            shape = (board.rows, board.cols, board.base)
            self._edited = from_cells(place(cells, self._cursor, exponent), shape)

    def _follow(self, key: str) -> None:
        board = self._board
        if key in ("2", "4") and self._move is not None:
            tile = board.base ** (int(key) // 2)
            self._follower.play(self._move, Spawn(*divmod(self._cursor, board.cols), tile))
            self._other_move = None
        elif key in _MOVE_KEYS:
            if _MOVE_KEYS[key] in board.legal_moves():
                self._other_move = _MOVE_KEYS[key]
            else:
                self._remark = f"Nothing moves {MOVE_NAMES[_MOVE_KEYS[key]]}."
        elif key in ("u", "ctrl+z"):
            self._other_move = None
            self._follower.undo()
        elif key == "e":
            self._edited, self._other_move = board, None
        elif key == "v" and (game := self._follower.timeline) and game.moves:
            self.to_review = record_of(game)
            self.exit()
        elif key == "v":
            self._remark = "There is no move to review yet."

    def _move_cursor(self, down: int, across: int) -> None:
        """To the nearest cell that lies that way. A new tile can go only in an empty one."""
        cols, here = self._empty.cols, divmod(self._cursor, self._empty.cols)
        choices = []
        for cell, tile in enumerate(self._slid.exponents):
            rise, run = cell // cols - here[0], cell % cols - here[1]
            along, aside = rise * down + run * across, abs(rise * across) + abs(run * down)
            if (self._edited or not tile) and (along > 0 or not (down or across)):
                choices.append((aside, abs(rise) + abs(run), cell))
        self._cursor = min(choices, default=(0, 0, self._cursor))[2]


def _advice(hint: Hint | None, board: Board) -> str:
    if hint is None:
        return "Game over." if any(board.exponents) else "The advice shows once there is a tile."
    move = f"Play {MOVE_NAMES[hint.move]} {ARROWS[hint.move]}"
    return "\n".join([move, *value_lines(hint.analysis)])
