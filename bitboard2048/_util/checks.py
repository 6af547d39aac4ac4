"""Argument checks shared by every layer, so that one mistake always gets one message."""

import importlib
import os
from collections.abc import Collection
from operator import index
from types import ModuleType
from typing import Any, TypeVar

from bitboard2048._util.messages import Message
from bitboard2048.errors import InvalidTypeError, InvalidValueError, MissingExtraError

UINT64_MAX = (1 << 64) - 1

_T = TypeVar("_T")


def short_repr(value: object) -> str:
    """Return `repr(value)`, cut to a length that fits in a message."""
    if isinstance(value, int) and value.bit_length() > 200:
        return f"a number of about {int(value.bit_length() * 0.30103) + 1} digits"
    text = repr(value)
    return text if len(text) <= 64 else f"{text[:61]}..."


def _must_be(name: str, wanted: str, value: object) -> str:
    """Return the message for a bad value. `name` is an argument's, or a phrase such as `row 2`."""
    rest = f"must be {wanted}, not {short_repr(value)}"
    if not name.isidentifier():
        return f"{name} {rest}"
    return Message(f"{{{name}}} {{_rest}}", _rest=rest)


def as_int(value: Any, name: str, low: int = 0, high: int | None = None) -> int:
    """Return `value` as an int from `low` to `high`. NumPy integers pass; floats and bools fail."""
    try:
        if isinstance(value, bool):
            raise TypeError
        number = int(index(value))
    except TypeError:
        raise InvalidTypeError(f"{name} must be an integer, not {short_repr(value)}") from None
    if number < low or (high is not None and number > high):
        top = "2**64 - 1" if high == UINT64_MAX else high
        span = f"at least {low}" if high is None else f"from {low} to {top}"
        raise InvalidValueError(_must_be(name, span, number))
    return number


def as_uint64(value: Any, name: str) -> int:
    """Return `value` as a plain int that fits in 64 bits."""
    return as_int(value, name, 0, UINT64_MAX)


def parse_whole(text: str, name: str) -> int:
    """Return the whole number in text that a person typed or a file holds."""
    if not text.isdecimal() or len(text) > 4000:
        raise InvalidValueError(f"{name} must be a whole number, not {short_repr(text)}")
    return int(text)


def as_float(value: Any, name: str, low: float = 0, high: float = 1) -> float:
    """Return `value` as a float from `low` to `high`: by default, a probability."""
    is_array = getattr(value, "ndim", 0) > 0
    if isinstance(value, bool) or not hasattr(value, "__float__") or is_array:
        raise InvalidTypeError(f"{name} must be a number, not {short_repr(value)}")
    if not low <= value <= high:  # NaN fails here too
        raise InvalidValueError(_must_be(name, f"from {low:g} to {high:g}", value))
    return float(value)


def as_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """Return `value`, which must be one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InvalidValueError(_must_be(name, f"one of {', '.join(choices)}", value))
    return str(value)


def as_instance(value: Any, name: str, cls: type[_T]) -> _T:
    """Return `value`, which must be an instance of `cls`."""
    if not isinstance(value, cls):
        raise InvalidTypeError(f"{name} must be a {cls.__name__}, not {short_repr(value)}")
    return value


def check_callback(value: Any, name: str) -> None:
    """Refuse now a callback that would fail only once the work is under way."""
    if value is not None and not callable(value):
        raise InvalidTypeError(f"{name} must be a function or None, not {short_repr(value)}")


def require_extra(module: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it. `purpose` is as in a `Message`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        template = f"{purpose} needs {module}, which cannot be imported. Run: pip install {package}"
        raise MissingExtraError(Message(template)) from error


def describe_exception(error: BaseException) -> str:
    """Return one line on an exception from a user's code, with where it was raised."""
    import traceback  # few runs need it
    from pathlib import Path

    not_the_users = (f"{Path(__file__).parents[1]}{os.sep}", "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [frame for frame in frames if not frame.filename.startswith(not_the_users)]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def printable(text: str) -> str:
    """Return `text` with its control characters spelled out, so that none can steer a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)
