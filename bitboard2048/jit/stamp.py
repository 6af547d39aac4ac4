"""A hash of all that compiled code depends on, which keeps stale code from being loaded.

Numba's cache watches only the file that defines a function. It misses a change to a function that
is called, to a constant or to Numba's settings.
"""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numba

_NEVER_COMPILED = {"_util", "cli", "formats", "review", "session", "tui"}
_SETTINGS = (  # those in `numba.config` that change the code, apart from the choice of CPU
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
def source_stamp() -> bytes:
    """Return a hash of Numba's version and of the source that may be compiled."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(package.rglob("*.py")):
        if source.relative_to(package).parts[0] not in _NEVER_COMPILED:
            digest.update(source.read_bytes())
    return digest.digest()


def numba_settings() -> str:
    """Return the settings of Numba that change the code that it makes."""
    return repr([getattr(numba.config, name, None) for name in _SETTINGS])


@contextmanager
def stamped_cache_folder() -> Iterator[None]:
    """Point Numba's own cache at a folder for this source and these settings, within the block.

    Raises OSError if that folder cannot be written, since Numba would then use an unstamped one.
    """
    before = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _make_folder(before, numba_settings())
    try:
        yield
    finally:
        numba.config.CACHE_DIR = before


@cache
def _make_folder(parent: str, settings: str) -> str:
    import platformdirs

    parent = parent or platformdirs.user_cache_dir("bitboard2048", appauthor=False)
    name = hashlib.sha256(source_stamp() + settings.encode()).hexdigest()[:16]
    folder = Path(parent, f"compiled-{name}")
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return str(folder)
