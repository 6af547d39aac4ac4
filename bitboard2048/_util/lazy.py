"""Let a package export names that are imported at their first use. This file loads quickly."""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    _Class = TypeVar("_Class", bound=type)


def load_on_use(
    namespace: dict[str, Any], names_by_module: dict[str, list[str]]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return `__getattr__` and `__dir__` for the package whose globals are `namespace`.

    The keys of `names_by_module` are relative to `bitboard2048`. Submodules load on use too.
    """
    package = namespace["__name__"]

    def get_attribute(name: str) -> Any:
        from importlib.util import find_spec

        for module, names in names_by_module.items():
            if name in names:
                value = getattr(import_module(f"bitboard2048.{module}"), name)
                return namespace.setdefault(name, value)
        if name.isidentifier() and name[0] != "_" and find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return get_attribute, lambda: sorted({*namespace, *namespace["__all__"]})


def top_level(cls: _Class) -> _Class:
    """Name a class as users import it, so that its pickles do not depend on which file has it."""
    cls.__module__ = "bitboard2048"
    return cls
