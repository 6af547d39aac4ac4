"""Read a file of positions, as `analyze --each`, `evaluate --boards` and `grade` take."""

from collections.abc import Callable, Iterator

from bitboard2048._util.messages import Message
from bitboard2048.core.board import Board, read_board
from bitboard2048.core.position.cells import Size
from bitboard2048.errors import Bitboard2048Error, FormatError
from bitboard2048.formats import boards
from bitboard2048.formats.boards.items import BoardText
from bitboard2048.formats.boards.tables import wrong_count

MAX_BYTES = 32_000_000


def parse_positions(
    text: str,
    base: int = 2,
    size: Size | None = None,
    exponents: bool = False,
    top_left_first: bool = False,
    on_note: Callable[[str], object] | None = None,
) -> Iterator[Board]:
    """Yield each position in `text`. One that cannot be read is an error, and is never skipped.

    The options are those of `Board.parse`. `on_note` is given a sentence whenever the way in
    which a position was read could be in doubt.
    """
    text, is_json = boards.prepare(text, is_log=False)
    for item in boards.find_boards(text, size, is_log=False):
        if not isinstance(item, BoardText):
            continue
        try:
            if size and item.size and item.size != size:
                raise FormatError(
                    "the header is for {}x{}, but the size is {}x{}".format(*item.size, *size)
                )
            shape = item.size or size
            board, note = read_board(item.text, base, shape, exponents, True, top_left_first)
            if shape is None and board.rows == 1:
                raise FormatError(wrong_count(board.cols, 16))
        except Bitboard2048Error as error:
            place = "board" if is_json else "line"
            raise FormatError(Message.joined(f"{place} {item.line}: ", error.args[0])) from None
        if on_note and (note or item.note):
            on_note(item.note or f"Codes were {note.partition('. ')[0]}.")
        yield board
