"""Find the subcommand, run it, and turn failures into messages."""

import importlib
import inspect
import io
import os
import re
import sys
import warnings
from typing import Annotated, Any, TextIO

import typer

import bitboard2048
from bitboard2048._util import waiting
from bitboard2048._util.commands import is_closed_pipe
from bitboard2048._util.messages import Message, as_argument
from bitboard2048.cli.options import as_flag, as_options
from bitboard2048.cli.output import announce_compiling, describe_failure, notice, progress
from bitboard2048.cli.shortcut import quick_options
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error

COMMANDS = (
    "play",
    "analyze",
    "evaluate",
    "compare",
    "grade",
    "train",
    "replay",
    "bench",
    "review",
    "practice",
    "follow",
    "history",
    "solve",
)
_QUICK = ("play", "analyze")  # whose whole run is short enough for the parser's start to show


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bitboard2048 {bitboard2048.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Play, analyze and benchmark 2048. With no command, play."""


def _command(name: str) -> Any:
    """Each command is a function in the module of its name."""
    return getattr(importlib.import_module(f"bitboard2048.cli.{name}"), name)


def build_app(commands: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """The application with the given subcommands."""
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in commands:
        app.command(name)(_command(name))
    return app


def _prepared(arguments: list[str]) -> list[str]:
    if not arguments or (
        arguments[0][:1] == "-" and arguments[0] not in ("-h", "--help", "--version")
    ):
        arguments = ["play", *arguments]
    if "--board" in arguments:  # its values may come unquoted
        start = end = arguments.index("--board") + 1
        while end < len(arguments) and re.fullmatch(r"(?:[./,;_]|\d[kK]?)+|-", arguments[end]):
            end += 1
        arguments[start:end] = [" ".join(arguments[start:end])] * (end > start)
    # A position that begins with an empty cell is no option. The parser ignores the added space.
    return [f" {word}" if re.match(r"-[\s,;|/]", word) else word for word in arguments]


def _dispatch(arguments: list[str]) -> None:
    name, *words = arguments
    if name in _QUICK and (options := quick_options(_command(name), words)) is not None:
        _command(name)(**options)
    else:  # building only the command that runs is quicker
        build_app((name,) if name in COMMANDS else COMMANDS)(arguments, prog_name="bitboard2048")


def _in_flags(error: Bitboard2048Error, command: str) -> str:
    """An error's text, with the library's arguments named as this command's flags."""
    message = error.args[0]
    if not isinstance(message, Message) or command not in COMMANDS:
        return str(error)
    flags = inspect.signature(_command(command)).parameters

    def spell(name: str, value: str) -> str:
        return f"{as_flag(name)} {value}".strip() if name in flags else as_argument(name, value)

    return message.respelled(spell, lambda v: as_options(v) if isinstance(v, Rules) else str(v))


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    notice(f"Warning: {message}")


def run(arguments: list[str]) -> None:
    arguments = _prepared(arguments)
    warnings.showwarning = _show_warning
    waiting.display.set(progress)
    waiting.may_start_compilers = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        try:
            with waiting.told_of_compiling(announce_compiling):
                _dispatch(arguments)
        finally:
            _finish_output()
    except Bitboard2048Error as error:
        notice(f"Error: {_in_flags(error, arguments[0])}")
        sys.exit(2 if isinstance(error, ValueError | TypeError) else 1)
    except MemoryError:
        notice("Error: out of memory")
        sys.exit(1)
    except OSError as error:
        if not is_closed_pipe(error):
            notice(f"Error: {describe_failure(error)}")
        sys.exit(1)
    finally:
        try:
            if sys.stderr:
                sys.stderr.flush()
        except OSError:
            _discard(sys.stderr)


def _finish_output() -> None:
    """What an agent prints as Python exits is no result."""
    results, sys.stdout = sys.stdout, sys.__stdout__
    try:
        if results:
            results.flush()
    except OSError:
        _discard(results)
        raise


def _discard(stream: TextIO) -> None:
    """Or Python would try the failed output again as it exits, and print a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
