"""Wording for users: plurals, and errors that name an argument or, on the command line, a flag."""

from collections.abc import Callable
from string import Formatter
from typing import Any


def plural(count: int, noun: str, nouns: str = "") -> str:
    """Return a count with its noun. `nouns` is the plural, where that is not made by an s.

    >>> plural(1, "game"), plural(1200, "game"), plural(0, "retry", "retries")
    ('1 game', '1,200 games', '0 retries')
    """
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {nouns or noun + 's'}"


def as_argument(name: str, value: str) -> str:
    """Return an argument as Python code spells it: `seed`, or with a value `seed=7`."""
    return f"{name}={value}" if value else name


class Message(str):
    """An error's text, made from a template. A field with no value names a library argument.

    >>> message = Message("{path} exists: use {overwrite}, or {seed:7}", path="net")
    >>> message
    'net exists: use overwrite, or seed=7'
    >>> message.respelled(lambda name, value: f"--{name} {value}".strip())
    'net exists: use --overwrite, or --seed 7'
    """

    template: str
    values: dict[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> "Message":
        self = super().__new__(cls, _fill(template, values, as_argument, str))
        self.template, self.values = template, values
        return self

    @staticmethod
    def joined(*parts: str) -> "Message":
        """Return the parts end to end. Any that is a `Message` still names its arguments."""
        template, values = "", {}
        for part in parts:
            if isinstance(part, Message):
                template += part.template
                values.update(part.values)
            else:
                template += part.replace("{", "{{").replace("}", "}}")
        return Message(template, **values)

    def respelled(self, spell: Callable[[str, str], str], show: Callable[[Any], str] = str) -> str:
        """Return the text with each argument as `spell(name, value)`, and each value by `show`."""
        return _fill(self.template, self.values, spell, show)

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.template,), self.values


def _fill(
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
