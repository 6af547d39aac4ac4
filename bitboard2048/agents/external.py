"""An agent that is another program, in any language."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from functools import lru_cache
from typing import Any

from bitboard2048._util.checks import as_float, as_instance, as_uint64, short_repr
from bitboard2048._util.commands import split_command
from bitboard2048._util.processes import kill_family
from bitboard2048.agents.abilities import Abilities
from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.rules import Rules, shape_of
from bitboard2048.core.tiles import face_value
from bitboard2048.errors import AgentError, IllegalMoveError, InvalidValueError

_ANSWERS = {word.encode(): move for move in MOVES for word in (MOVE_NAMES[move], str(move.value))}
_LONGEST_ANSWER = 4096
_GRACE_SECONDS = 2  # in which a program may exit by itself, once its input is closed


class ExternalAgent:
    """Asks a program for each move, by lines on its standard input and output.

        > new 4 4 2 8812          rows, columns, base, and a seed for its own use; no answer
        > board 0 2 0 0 ... 4     face values in reading order
        < left                    or right, up, down, 0 to 3

    `command` is split as a shell would split it, and run without one. The program starts with the
    first game, and has `timeout` seconds for each answer. `close` ends its input, and then the
    program and its children if they stay.
    """

    def __init__(self, command: str, timeout: float = 20) -> None:
        self._timeout = as_float(timeout, "timeout", 0.001, 1e9)
        self._words = _checked_command(as_instance(command, "command", str))
        self._program: _Program | None = None
        self._shape: tuple[int, int, int] | None = None
        self._unsent = b""  # the `new` line, which goes with the next board

    def start_game(self, rules: Rules, seed: int) -> None:
        """Tell the program, with its next board, that a game begins."""
        self._shape = shape_of(as_instance(rules, "rules", Rules))
        self._unsent = b"new %d %d %d %d\n" % (*self._shape, as_uint64(seed, "seed"))

    def __call__(self, board: Board) -> Move:
        """Return the program's move, starting the program if it is not running."""
        shape = as_instance(board, "board", Board).rows, board.cols, board.base
        if shape != self._shape:
            self.start_game(Rules(*shape), 0)
        if self._program is None:
            self._program = _Program(self._words, self._timeout)
            self._end_program = weakref.finalize(self, self._program.end, _GRACE_SECONDS)
        faces = b"".join([_cell_text(exponent, board.base) for exponent in board.exponents])
        question, self._unsent = b"%bboard%b\n" % (self._unsent, faces), b""
        try:
            return self._program.ask(question)
        except IllegalMoveError:
            raise
        except BaseException:
            self._program.end(0)
            self.close()
            raise

    def close(self) -> None:
        """End the program. The next game would start it again."""
        if self._program is not None:
            self._program = self._shape = None
            self._end_program()

    def __repr__(self) -> str:
        return f"ExternalAgent({shlex.join(self._words)!r})"

    def _abilities(self) -> Abilities:
        return Abilities(uses_global_random=False, has_timeout=True, close=self.close)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_program": None, "_shape": None, "_end_program": None}


def _checked_command(command: str) -> list[str]:
    """Return the words of a command, whose first must be a program that can be run."""
    try:
        program, *arguments = split_command(command) or [""]
    except ValueError as error:
        raise InvalidValueError(f"cannot read the command {short_repr(command)}: {error}") from None
    program = os.path.expanduser(program)  # noqa: PTH111 (Path would drop a leading ./)
    if "\0" not in command and shutil.which(program):
        return [program, *arguments]
    if os.sep in program and os.path.isfile(program):  # noqa: PTH113
        raise InvalidValueError(
            f"{short_repr(program)} is not executable: allow that with chmod +x, or put what "
            "runs it first, as in exec:python agent.py"
        )
    hint = "" if os.sep in program else "; for one in this folder, put ./ before it"
    raise InvalidValueError(f"there is no program {short_repr(program)} to run{hint}")


@lru_cache(maxsize=1024)
def _cell_text(exponent: int, base: int) -> bytes:
    return b" %d" % face_value(exponent, base)


class _Program:
    """A running program. A thread kills it if it is late, which ends any wait on its pipes."""

    def __init__(self, words: list[str], timeout: float) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                words, stdin=pipe, stdout=pipe, bufsize=0, start_new_session=True
            )
        except OSError as error:
            raise AgentError(f"cannot start {words[0]}: {error.strerror}") from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._timeout, self._timed_out = timeout, False
        self._asked_at: float | None = None  # while an answer is awaited
        self._ended = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, question: bytes) -> Move:
        """Send some lines, and return the move that comes back.

        After `IllegalMoveError` the program can be asked again; after any other error it cannot.
        """
        self._asked_at, reply = time.monotonic(), b""
        with suppress(OSError):  # it has ended, perhaps after saying why
            while question:
                question = question[self._input.write(question) :]
        while part := self._output.read(_LONGEST_ANSWER):
            reply += part
            if b"\n" in reply.lstrip() or len(reply) >= _LONGEST_ANSWER:
                break
        self._asked_at = None
        move = _ANSWERS.get(reply.strip().lower())
        if move is not None and not self._timed_out:
            return move
        text = reply.decode(errors="replace").strip()
        if not part:
            raise AgentError(self._why_output_ended(text))
        message = f"the program said {short_repr(text)}, not one of left, right, up, down or 0 to 3"
        is_one_line = reply.endswith(b"\n") and "\n" not in text
        raise IllegalMoveError(message, text) if is_one_line else AgentError(message)

    def _why_output_ended(self, last_words: str) -> str:
        after = f", after saying {short_repr(last_words)}" if last_words else ""
        if self._timed_out:
            return (
                f"the program gave no answer within its timeout of {self._timeout:g} s{after}. "
                "Does it end each with a newline, and flush?"
            )
        with suppress(subprocess.TimeoutExpired):
            status = self._process.wait(_GRACE_SECONDS)
            how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
            return f"the program {how}{after}"
        return f"the program closed its output{after}"

    def _watch(self) -> None:
        while not self._ended.wait(min(self._timeout / 10, 0.5)):
            asked_at = self._asked_at
            waited = 0 if asked_at is None else time.monotonic() - asked_at
            if waited > min(_GRACE_SECONDS, self._timeout) and self._process.poll() is not None:
                self._kill()  # it has gone, and a child that does not answer holds its output open
            elif waited > self._timeout:
                self._timed_out = True
                self._kill()

    def _kill(self) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                kill_family(self._process.pid)
            else:
                os.killpg(self._process.pid, signal.SIGKILL)

    def end(self, grace: float) -> None:
        """Close its input, give it `grace` seconds to exit, and kill it and its children."""
        if self._ended.is_set():
            return
        self._ended.set()
        try:
            if grace:
                self._input.close()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(grace)
        finally:
            self._kill()
            self._input.close()
            self._process.wait()
            self._output.close()
