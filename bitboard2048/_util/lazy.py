"""Packages whose names load at their first use. This imports nothing that takes time."""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def load_on_use(
    namespace: dict[str, Any], homes: dict[str, list[str]]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `homes` has modules of ours, and their names."""

    def find(name: str) -> Any:
        from importlib.util import find_spec

        for home, names in homes.items():
            if name in names:
                module = import_module(f"bitboard2048.{home}")
                return namespace.setdefault(name, getattr(module, name))
        if name.isidentifier() and name[0] != "_" and find_spec(f"{namespace['__name__']}.{name}"):
            return import_module(f"{namespace['__name__']}.{name}")
        raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")

    return find, lambda: sorted({*namespace, *namespace["__all__"]})
