"""A disk cache for kernels, which extends Numba's private classes. See `compiler.TESTED_NUMBA`.

It loads faster than Numba's own, and treats a damaged entry as a missing one. Each variant of a
function has one file, and there is no shared index for processes to race over:

    [32 bytes: a hash of the source] [32 bytes: a hash of the rest] [the pickled code]
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from bitboard2048._util.files import write_atomically
from bitboard2048.jit.stamp import numba_settings, source_stamp


def _hash(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _constants_and_names(code: CodeType) -> list[Any]:
    """Return what a function's bytecode refers to by number, in a form with a stable `repr`."""
    constants = [
        (value.co_code, _constants_and_names(value)) if isinstance(value, CodeType) else value
        for value in code.co_consts
    ]
    return [constants, code.co_names]


class _Entries:
    """The files of one function. Numba's `key` has the signature, CPU, bytecode and closure."""

    def __init__(self, stem: Path, code: CodeType) -> None:
        self._stem, self._code = stem, code

    def _path(self, key: Any) -> Path:
        name = _hash(f"{key!r}{numba_settings()}".encode()).hex()[:16]
        return Path(f"{self._stem}.{name}.nbc")

    def _stamp(self) -> bytes:
        return _hash(source_stamp() + repr(_constants_and_names(self._code)).encode())

    def is_current(self, key: Any) -> bool:
        """Return whether there is an entry for today's source, without loading it."""
        with suppress(OSError), self._path(key).open("rb") as file:
            return file.read(32) == self._stamp()
        return False

    def load(self, key: Any) -> Any:
        content = self._path(key).read_bytes()
        header, payload = content[:64], content[64:]
        return pickle.loads(payload) if header == self._stamp() + _hash(payload) else None

    def save(self, key: Any, compiled: Any) -> None:
        payload = dumps(compiled)
        write_atomically(self._path(key), self._stamp() + _hash(payload) + payload)

    def flush(self) -> None:
        for path in self._stem.parent.glob(f"{self._stem.name}.*.nbc"):
            path.unlink()


def _is_stamped(numba_type: Any) -> bool:
    """Return whether the stamp covers a type. A named tuple from elsewhere has its own methods."""
    named_tuple = getattr(numba_type, "instance_class", None)
    if named_tuple and not named_tuple.__module__.startswith("bitboard2048."):
        return False
    return all(map(_is_stamped, getattr(numba_type, "types", ())))


class _StampedCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        python_version = self._impl.filename_base.rpartition(".")[2]
        name = f"{function.__module__}.{function.__qualname__}.{python_version}"
        stem = Path(self.cache_path, name.replace(".<locals>", ""))
        self._cache_file = _Entries(stem, function.__code__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first sets up the whole compiler. Finished code needs only the runtime.
        with suppress(OSError):
            rtsys.initialize(context)
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if all(map(_is_stamped, compiled.signature.args)):
            with suppress(OSError):
                super().save_overload(signature, compiled)

    def would_gain(self, signature: tuple[Any, ...], context: Any) -> bool:
        """Return whether compiling for these types of arguments would add an entry."""
        key = self._index_key(signature, context.codegen())
        return all(map(_is_stamped, signature)) and not self._cache_file.is_current(key)


def attach_cache(dispatcher: Any) -> None:
    """Give a kernel its `stamped_cache`. Raises RuntimeError if no folder is writable."""
    dispatcher._cache = dispatcher.stamped_cache = _StampedCache(dispatcher.py_func)
