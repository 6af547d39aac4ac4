"""Error messages that name arguments, which a command line knows by other names."""

from collections.abc import Callable
from string import Formatter
from typing import Any


class Message(str):
    """Text from a template. A field that is given no value names an argument of the library.

    >>> message = Message("{path} exists: use {overwrite}, or {seed:7}", path="net")
    >>> message
    'net exists: use overwrite, or seed=7'
    >>> message.respelled(lambda name, value: f"--{name} {value}".strip())
    'net exists: use --overwrite, or --seed 7'
    """

    template: str
    values: dict[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> "Message":
        self = super().__new__(cls, _filled(template, values, as_argument, str))
        self.template, self.values = template, values
        return self

    def respelled(self, spell: Callable[[str, str], str], show: Callable[[Any], str] = str) -> str:
        """The text with each argument written by `spell`, and each value by `show`."""
        return _filled(self.template, self.values, spell, show)

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.template,), self.values


def plural(count: int, noun: str, nouns: str = "") -> str:
    """Return a count with its noun. `nouns` is the plural, where that is not made by an s.

    >>> plural(1, "game"), plural(1200, "game"), plural(0, "retry", "retries")
    ('1 game', '1,200 games', '0 retries')
    """
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {nouns or noun + 's'}"


def prefixed(prefix: str, error: Exception) -> str:
    """An error's text with some before it, still naming any arguments."""
    text = error.args[0]
    if isinstance(text, Message):
        return Message("{_prefix}" + text.template, **text.values, _prefix=prefix)
    return prefix + str(error)


def as_argument(name: str, value: str) -> str:
    return f"{name}={value}" if value else name


def _filled(
    template: str,
    values: dict[str, Any],
    spell: Callable[[str, str], str],
    show: Callable[[Any], str],
) -> str:
    parts = []
    for text, field, value, _ in Formatter().parse(template):
        parts.append(text)
        if field:
            parts.append(show(values[field]) if field in values else spell(field, value or ""))
    return "".join(parts)
