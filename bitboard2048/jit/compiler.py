"""`kernel`: `numba.njit` with a disk cache that is never stale and never fatal.

Numba's own cache watches only the file that defines a function, so it misses a change to a callee
or a constant. This one is stamped with the source of the whole package.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps
from numpy.typing import NDArray

from bitboard2048.files import write_atomically

_Function = TypeVar("_Function", bound=Callable[..., Any])

# A machine integer. Numba tracks its width and sign; mypy cannot follow those rules.
Word = Any
Array = NDArray[Any]

_NEVER_COMPILED = {"cli", "formats", "position", "tui"}


@cache
def _stamp() -> bytes:
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(package.rglob("*.py")):
        if source.relative_to(package).parts[0] not in _NEVER_COMPILED:
            digest.update(source.read_bytes())
    return digest.digest()


class _Entries:
    """One file for each signature and CPU. With no shared index, processes cannot race on one."""

    def __init__(self, stem: Path) -> None:
        self._stem = stem

    def _path(self, key: Any) -> Path:
        signature, cpu, _ = key
        name = hashlib.sha256(repr((signature, cpu)).encode()).hexdigest()[:16]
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

    @staticmethod
    def _checksum(payload: bytes) -> bytes:
        """Differs if the source has changed or the file is damaged."""
        return hashlib.sha256(_stamp() + payload).digest()


class _StampedCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        python = self._impl.filename_base.rpartition(".")[2]
        name = f"{function.__module__}.{function.__name__}.{python}"
        self._cache_file = _Entries(Path(self.cache_path, name))

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _WideDispatcher(CPUDispatcher):  # type: ignore[misc]
    """Takes any 64-bit Python int. Once Numba has seen a small one, it fails on the large ones."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(*map(_wide, args), **{k: _wide(v) for k, v in kwargs.items()})


def _wide(value: Any) -> Any:
    return np.uint64(value) if type(value) is int and value >= 2**63 else value


def _compile(function: _Function, **options: bool) -> _Function:
    # Kernels allocate nothing, so they can do without reference counts (`_nrt`) on their arrays.
    dispatcher = numba.njit(nogil=True, error_model="numpy", _nrt=False, **options)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in every process instead
        dispatcher._cache = _StampedCache(function)
    return cast(_Function, dispatcher)


def kernel(function: _Function) -> _Function:
    """Compile a function on first use. It runs without the GIL and checks no bounds."""
    return _compile(function)


def inline(function: _Function) -> _Function:
    """A `kernel` that is always merged into its callers, so that their loops can vectorise."""
    dispatcher = _compile(function, forceinline=True)
    cast(Any, dispatcher).__class__ = _WideDispatcher
    return dispatcher
