"""Find the subcommand, run it, and turn failures into messages."""

import importlib
import inspect
import io
import os
import re
import sys
import warnings
from collections import Counter
from typing import Annotated, Any, TextIO

import typer
from typer.core import TyperCommand

import bitboard2048
from bitboard2048._util import waiting
from bitboard2048._util.commands import is_closed_pipe
from bitboard2048._util.messages import Message, as_argument
from bitboard2048.cli.options import as_options, spell_flag
from bitboard2048.cli.output import announce_compiling, describe_failure, notice, progress
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error

COMMANDS = (
    "play",
    "analyze",
    "evaluate",
    "compare",
    "estimate",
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


class _Command(TyperCommand):
    """A command that refuses an option given twice, and validates only those that were given."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():  # Typer would keep the last, and say nothing
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                ctx.fail(f"{option.opts[0]} takes one value, and was given {count} times.")
        if self.get_help_option(ctx) not in given:
            # Typer loads Pydantic even to validate a default, which doubles the time to start.
            self.params = [option for option in self.params if option in given or option.required]
        return super().parse_args(ctx, args)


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
    """Return a command's function, which is in the module of the same name."""
    return getattr(importlib.import_module(f"bitboard2048.cli.{name}"), name)


def build_app(commands: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """Return the application with the given subcommands."""
    settings = {
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "default_map": {"help": False},  # its own default is None, for which Typer loads Pydantic
    }
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings=settings,
    )
    app.callback()(_root)
    for name in commands:
        app.command(name, cls=_Command, context_settings=settings)(_command(name))
    return app


def _normalized(arguments: list[str]) -> list[str]:
    """Return the arguments with a command first, and any position in a form that Typer accepts."""
    first = arguments[0] if arguments else "-"
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        arguments = ["play", *arguments]
    if "--board" in arguments:  # its cells may come unquoted
        start = end = arguments.index("--board") + 1
        while end < len(arguments) and re.fullmatch(r"(?:[./,;_]|\d[kK]?)+|-", arguments[end]):
            end += 1
        if end > start:
            arguments[start:end] = [" ".join(arguments[start:end])]
    # A position that begins with an empty cell is no option. The parser ignores the added space.
    return [f" {word}" if re.match(r"-[\s,;|/]", word) else word for word in arguments]


def _in_flags(error: Bitboard2048Error, command: str) -> str:
    """Return an error's text, with the library's arguments named as this command's flags."""
    message = error.args[0]
    if not isinstance(message, Message) or command not in COMMANDS:
        return str(error)
    flags = inspect.signature(_command(command)).parameters

    def spell(name: str, value: str) -> str:
        return spell_flag(name, value) if name in flags else as_argument(name, value)

    def show(value: object) -> str:
        return as_options(value) if isinstance(value, Rules) else str(value)

    return message.respelled(spell, show)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    notice(f"Warning: {message}")


def run(arguments: list[str]) -> None:
    """Run a command line, without the program's name. It ends by raising `SystemExit`."""
    arguments = _normalized(arguments)
    command = arguments[0]
    warnings.showwarning = _show_warning
    waiting.display.set(progress)
    waiting.may_start_compilers = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        try:
            with waiting.notify_of_compiling(announce_compiling):
                app = build_app((command,) if command in COMMANDS else COMMANDS)  # one is quicker
                app(arguments, prog_name="bitboard2048")
        finally:
            _finish_output()
    except Bitboard2048Error as error:
        notice(f"Error: {_in_flags(error, command)}")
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
    """Flush the results, and put `sys.stdout` back so that nothing printed later can join them."""
    results, sys.stdout = sys.stdout, sys.__stdout__
    try:
        if results:
            results.flush()
    except OSError:
        _discard(results)
        raise


def _discard(stream: TextIO) -> None:
    """Drop a stream's output, which Python would try again as it exits, with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
