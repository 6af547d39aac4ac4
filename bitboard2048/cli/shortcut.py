"""Reading an ordinary `play` or `analyze` command line without running Typer's parser.

That parser loads Pydantic, which takes longer than all the rest of starting a game. Anything that
is not plainly right, `--help` and every mistake included, is still left to Typer.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from bitboard2048.cli.options import as_flag


def quick_options(command: Callable[..., None], words: list[str]) -> dict[str, Any] | None:
    """The arguments that Typer would pass to `command`, or None if in any doubt."""
    kinds, options = {}, dict[str, Any]()
    positional: list[str] | None = None
    for name, parameter in inspect.signature(command).parameters.items():
        kind = get_args(parameter.annotation)[0]
        if kind == list[str]:
            positional = options[name] = []
        else:
            flag = "--json" if name == "as_json" else as_flag(name)
            kinds[flag] = name, (get_args(kind) or [kind])[0]  # X of X | None
    remaining = iter(words)
    for word in remaining:
        if positional is not None and (word == "-" or not word.startswith("-")):
            positional.append(word)
            continue
        name, kind = kinds.get(word, ("", None))
        if kind is bool:
            options[name] = True
            continue
        value = next(remaining, "")
        is_whole = kind is int and value.isascii() and value.isdecimal() and len(value) < 100
        if not (is_whole or (value and kind in (str, Path))):
            return None
        options[name] = kind(value)
    return None if positional == [] else options
