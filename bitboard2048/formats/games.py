"""Tell which format a game's file has, and read it."""

from typing import Literal, NamedTuple

from bitboard2048._util.files import StrPath, decode, read_limited, unfenced
from bitboard2048.errors import FormatError
from bitboard2048.formats import android, logs, save, verse
from bitboard2048.formats.logs import ChooseMove as ChooseMove
from bitboard2048.formats.record import Record, numbered_lines, verify_record

MAX_BYTES = 64_000_000

GameFormat = Literal["record", "save", "shared game", "replay", "log"]


class GameFile(NamedTuple):
    """A game as it was read."""

    record: Record
    format: GameFormat
    note: str = ""  # whole sentences for the user, on anything that was assumed


def game_format(text: str, with_logs: bool = True) -> GameFormat | None:
    """Return the format of the game in `text`, or None if it is no game.

    Only a log has no mark by which it is known at once. Its first boards must be followed, which
    `with_logs=False` skips.
    """
    text = unfenced(text)
    _, first_line = next(numbered_lines(text[:10_000].lstrip().lstrip('"')), (0, ""))
    if first_line.startswith("bitboard2048 record "):
        return "record"
    if first_line.startswith("bitboard2048 save "):
        return "save"
    if android.is_shared_game(text):
        return "shared game"
    if verse.find_replays(text):
        return "replay"
    return "log" if with_logs and not _is_result(text) and logs.is_log(text) else None


def _is_result(text: str) -> bool:
    """Return whether the text is a result of `evaluate`, whose starting boards are no game."""
    return text.lstrip().startswith("{") and '"format_version"' in text and '"max_tiles"' in text


def parse_game(text: str, choose_move: ChooseMove | None = None) -> GameFile:
    """Return the game in text of any format, with every move checked.

    In a log, `choose_move` picks among moves that all fit the boards.
    """
    text = unfenced(text)
    if not text.strip():
        raise FormatError("it is empty")
    verse.refuse_unreadable_forms(text)
    match game_format(text, with_logs=False):
        case "record":
            record = Record.parse(text.strip().strip('"') if text.lstrip()[0] == '"' else text)
            verify_record(record)
            return GameFile(record, "record")
        case "save":
            record = save.parse_save(text.encode()).record()
            verify_record(record)
            return GameFile(record, "save")
        case "shared game":
            return GameFile(android.parse_shared_game(text), "shared game")
        case "replay":
            return GameFile(verse.parse_replay(text), "replay")
    if _is_result(text):
        raise FormatError("it is a result of `evaluate`, which holds no moves: use `compare`")
    record, note = logs.parse_log(text, choose_move)
    return GameFile(record, "log", note)


def read_game_file(path: StrPath, choose_move: ChooseMove | None = None) -> GameFile:
    """Return `parse_game` of a file. An error names the file."""
    text = decode(read_limited(path, MAX_BYTES))
    try:
        return parse_game(text, choose_move)
    except FormatError as error:
        raise type(error)(f"{path}: {error}") from None


def load_game(path: StrPath, choose_move: ChooseMove | None = None) -> Record:
    """Return the record of the game in a file of any format."""
    return read_game_file(path, choose_move).record
