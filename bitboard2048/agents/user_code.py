"""Importing a user's function or class, from a module or from the source of a file."""

import hashlib
import importlib
import sys
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from bitboard2048._util.checks import describe_exception
from bitboard2048.errors import InvalidValueError

_agent_folders: list[str] = []  # those that this module has put on sys.path


def import_object(place: str, attribute: str, folder: str, source: bytes | None) -> Any:
    """Return the dotted `attribute` of `place`, which is a module's name or a file's.

    A file is run from its `source`, as read earlier. Imports are also looked for in `folder`.
    """
    _allow_imports_from(folder)
    try:
        if source is None:
            module = importlib.import_module(place)
        else:
            module = _run_as_module(Path(folder, Path(place).name), source)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # the user's code may even call sys.exit()
        raise InvalidValueError(f"cannot import {place}: {describe_exception(error)}") from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise InvalidValueError(f"{place} has no {attribute}") from None


def _run_as_module(path: Path, source: bytes) -> ModuleType:
    """Return the module that a file's source makes, which is run once in each process."""
    name = f"bitboard2048_agent_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _allow_imports_from(folder: str) -> None:
    """Put an agent's folder on `sys.path`, ahead of the folder of any earlier agent.

    Two versions of an agent often have helper modules of the same names. The earlier agent's are
    dropped from `sys.modules`, so that the later one loads its own. The earlier agent keeps those
    that it has imported.
    """
    earlier_folders = [other for other in _agent_folders if other != folder]
    for name, module in list(sys.modules.items()) if earlier_folders else ():
        package = name.partition(".")[0]
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        is_earlier_helper = package != "bitboard2048" and any(
            file == Path(other, f"{package}.py") or Path(other, package) in file.parents
            for other in earlier_folders
        )
        if is_earlier_helper and PathFinder.find_spec(package, [folder]):
            del sys.modules[name]
    if folder not in _agent_folders:
        if folder in sys.path:  # the user put it there, so it keeps its place
            return
        _agent_folders.append(folder)
    sys.path[:] = [entry for entry in sys.path if entry not in _agent_folders]
    sys.path += [folder, *earlier_folders]
