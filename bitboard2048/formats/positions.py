"""Parse the text of a file of positions, for `analyze --each`, `evaluate --boards` and `grade`."""

from collections.abc import Callable, Iterator

from bitboard2048._util.messages import Message
from bitboard2048.core.board import Board, read_board
from bitboard2048.core.moves import Move
from bitboard2048.core.position.cells import Size
from bitboard2048.errors import Bitboard2048Error, FormatError
from bitboard2048.formats import boards
from bitboard2048.formats.boards.tables import wrong_count

MAX_BYTES = 32_000_000  # which whoever reads the file enforces


def parse_positions(
    text: str,
    base: int = 2,
    size: Size | None = None,
    exponents: bool = False,
    top_left_first: bool = False,
    on_note: Callable[[str], object] | None = None,
) -> Iterator[Board]:
    """Yield each position in `text`. One that cannot be read is an error that names its line.

    With `exponents`, a cell has 3 for an 8. With `top_left_first`, the first digit of a board such
    as `0x2100000000000000` is its top-left cell, and not the last. `on_note` is given a sentence
    whenever the way in which a position was read could be in doubt.
    """
    text, is_json = boards.prepare(text, is_log=False)  # JSON becomes a line for each board
    for item in boards.find_boards(text, size, is_log=False):
        if isinstance(item, Move):  # a word such as "left" between two boards
            continue
        try:
            if size and item.size and item.size != size:
                raise FormatError(
                    "the header is for {}x{}, but the size is {}x{}".format(*item.size, *size)
                )
            shape = item.size or size
            board, note = read_board(
                item.text, base, shape, exponents, locks=True, top_left_first=top_left_first
            )
            if shape is None and board.rows == 1:  # more likely a 4x4 with too few or many cells
                raise FormatError(wrong_count(board.cols, cells=16))
        except Bitboard2048Error as error:
            place = "board" if is_json else "line"
            raise FormatError(Message.joined(f"{place} {item.line}: ", error.args[0])) from None
        if on_note and (note or item.note):
            # A board with a digit for each cell has a note such as "read as a packed integer: the
            # top-left cell is the last digit". Any later sentence is about that one board alone.
            order_of_cells = note.partition(". ")[0]
            on_note(item.note or f"Codes were {order_of_cells}.")
        yield board
