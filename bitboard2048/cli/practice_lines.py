"""The protocol of `practice` for a pipe: a line of output answers each move."""

from bitboard2048._util.checks import short_repr
from bitboard2048.cli.output import notice, stdout_reserved
from bitboard2048.cli.plain import MOVE_WORDS, read_line
from bitboard2048.core.board import one_line
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.errors import InvalidValueError
from bitboard2048.session.practice import Practice

_USAGE = (
    "Give a move (left, right, up, down, or 0 to 3), undo, best, demo, review, retry, next, board "
    "or quit."
)


def describe_tally(session: Practice) -> str:
    """Return the tally on one line."""
    return ", ".join(f"{name}: {figure}" for name, figure in session.tally())


def practise_by_lines(session: Practice) -> None:
    """Answer each line of input until `quit`. Raises EOFError at the end of the input."""
    _introduce(session)
    while (line := read_line()) != "quit":
        if line in MOVE_WORDS or line == "best":
            print(_play(session, MOVE_WORDS.get(line)), flush=True)
        elif line == "demo":
            print(_play(session, None), flush=True)
            while not session.current.result:
                print(_play(session, None), flush=True)
        elif line in ("board", "undo"):
            if line == "undo":
                _undo(session)
            print(one_line(session.current.timeline.board), flush=True)
        elif line == "review":
            notice(session.current.report())
        elif line in ("retry", "next"):
            with stdout_reserved():
                if line == "retry":
                    session.retry()
                elif not session.next():
                    notice("There is no other position, so this one starts again.")
                    session.retry()
            _introduce(session)
        elif line:
            notice(f"{short_repr(line)} changes nothing. {_USAGE}")


def _introduce(session: Practice) -> None:
    notice(f"{session.drill.title}. {describe_tally(session)}\n{one_line(session.drill.board)}")


def _undo(session: Practice) -> None:
    try:
        session.undo()
    except InvalidValueError as error:
        notice(str(error))


def _play(session: Practice, move: Move | None) -> str:
    """Play a move, or for None demonstrate the best, and return the line that answers it."""
    current = session.current
    try:
        with stdout_reserved():
            turn = session.demonstrate() if move is None else session.play(move)
    except InvalidValueError as error:
        notice(str(error))
        return "over" if current.result else f"blocked {MOVE_NAMES[current.best_move]}"
    if objection := current.answers[-1].objection:
        notice(objection)
    state, board = current.result or "playing", one_line(current.timeline.board)
    return f"{turn.grade} {MOVE_NAMES[turn.best]} {turn.loss:.6g} {state} {board}"
