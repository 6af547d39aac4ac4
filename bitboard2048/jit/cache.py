"""A disk cache for kernels that is never stale and never fatal.

Numba's own watches only the file that defines a function, so it misses a change to a callee, to a
constant or to Numba's settings. It offers no public way to widen that, so this module extends
its private classes. If they change, `compiler` does without it.
"""

import hashlib
import marshal
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from bitboard2048._util.files import write_atomically

_NEVER_COMPILED = {"_util", "cli", "formats", "review", "session", "tui"}
_SETTINGS = (  # those of `numba.config` that change the code, beyond the choice of CPU
    "BOUNDSCHECK",
    "DEBUGINFO_DEFAULT",
    "DEBUG_JIT",
    "DEBUG_NRT",
    "DISABLE_INTEL_SVML",
    "ENABLE_AVX",
    "EXTEND_VARIABLE_LIFETIMES",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
)


@cache
def _package_stamp() -> bytes:
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(package.rglob("*.py")):
        if source.relative_to(package).parts[0] not in _NEVER_COMPILED:
            digest.update(source.read_bytes())
    return digest.digest()


class _Entries:
    """One file for each variant of a function. With no shared index, processes cannot race."""

    def __init__(self, stem: Path, function: Callable[..., Any]) -> None:
        self._stem, self._code = stem, function.__code__

    def _path(self, key: Any) -> Path:
        """Numba's `key` holds the signature, the CPU, and hashes of the bytecode and closure."""
        settings = [getattr(numba.config, name, None) for name in _SETTINGS]
        name = hashlib.sha256(repr((key, settings)).encode()).hexdigest()[:16]
        return Path(f"{self._stem}.{name}.nbc")

    def load(self, key: Any) -> Any:
        content = self._path(key).read_bytes()
        checksum, payload = content[:32], content[32:]
        return pickle.loads(payload) if checksum == self._checksum(payload) else None

    def save(self, key: Any, compiled: Any) -> None:
        payload = dumps(compiled)
        write_atomically(self._path(key), self._checksum(payload) + payload)

    def flush(self) -> None:
        for path in self._stem.parent.glob(f"{self._stem.name}.*.nbc"):
            path.unlink()

    def _checksum(self, payload: bytes) -> bytes:
        """Differs if the source has changed or the file is damaged."""
        # Bytecode leaves these out. Marshal's version 2 is the last that always writes alike.
        constants = marshal.dumps((self._code.co_consts, self._code.co_names), 2)
        return hashlib.sha256(_package_stamp() + constants + payload).digest()


def _is_stamped(kind: Any) -> bool:
    """Whether the stamp covers a type. A named tuple from elsewhere brings its own methods."""
    module = getattr(kind, "instance_class", _Entries).__module__
    return module.startswith("bitboard2048.") and all(map(_is_stamped, getattr(kind, "types", ())))


class _StampedCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        python = self._impl.filename_base.rpartition(".")[2]
        name = f"{function.__module__}.{function.__qualname__}.{python}"
        self._cache_file = _Entries(Path(self.cache_path, name.replace(".<locals>", "")), function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first readies its whole compiler. Finished code needs only its runtime."""
        with suppress(OSError, AttributeError, TypeError):
            rtsys.initialize(context)
            return self._load_overload(signature, context)

    def awaits(self, kinds: tuple[Any, ...], context: Any) -> bool:
        """Whether it lacks the code for some types of arguments, and would keep that."""
        with suppress(OSError):
            if self._cache_file.load(self._index_key(kinds, context.codegen())):
                return False
        return all(map(_is_stamped, kinds))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, AttributeError, TypeError):
            if all(map(_is_stamped, compiled.signature.args)):
                super().save_overload(signature, compiled)


def attach_cache(dispatcher: Any) -> None:
    """Raises RuntimeError if no folder is writable."""
    dispatcher._cache = _StampedCache(dispatcher.py_func)
