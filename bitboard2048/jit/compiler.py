"""`numba.njit` as this package uses it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload, register_jitable, typeof_impl
from numpy.typing import NDArray

import bitboard2048.jit.clock  # noqa: F401 (it listens to the compiler)
from bitboard2048.core.nibbles import Bits
from bitboard2048.errors import Bitboard2048Error

_Function = TypeVar("_Function", bound=Callable[..., Any])

# A machine integer. Numba tracks its width and sign; mypy cannot follow those rules.
Word = Any
Array = NDArray[Any]

if numba.config.DISABLE_JIT:
    raise Bitboard2048Error(
        "NUMBA_DISABLE_JIT is set, but bitboard2048's compiled code cannot run as Python: unset it"
    )

# Or a `board.bits` under 2**63 would reach a user's compiled function as int64, which Numba
# compares with uint64 by way of floats.
typeof_impl.register(Bits)(lambda value, context: numba.uint64)

_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
with suppress(ImportError):
    from numba.core.options import DefaultOptions

    # Kernels allocate nothing, so they can do without reference counts on their arrays.
    _OPTIONS |= {"_nrt": False} if hasattr(DefaultOptions, "_nrt") else {}

_MERGED = _OPTIONS | {"forceinline": True, "no_cfunc_wrapper": True}
with suppress(ImportError):
    from bitboard2048.jit.merging import HelperCompiler, KernelCompiler

    _OPTIONS["pipeline_class"], _MERGED["pipeline_class"] = KernelCompiler, HelperCompiler


def _compile(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    # With no writable folder, or a Numba whose private classes differ, each process compiles anew.
    with suppress(RuntimeError, ImportError, AttributeError, TypeError):
        from bitboard2048.jit.cache import attach_cache

        attach_cache(dispatcher)
    return dispatcher


def kernel(function: _Function) -> _Function:
    """Compile a function on first use. It runs without the GIL and checks no bounds."""
    return cast(_Function, _compile(function, no_cfunc_wrapper=True))  # which would be a copy


def inline(function: _Function) -> _Function:
    """A `kernel` that is always merged into its callers, so that their loops can vectorise."""
    dispatcher = _compile(function, forceinline=True)
    dispatcher.__class__ = _taking_any_int(dispatcher.__class__)
    return cast(_Function, dispatcher)


def for_users(function: _Function) -> _Function:
    """Compile a closure that may allocate. It is never cached."""
    dispatcher = numba.njit(nogil=True)(function)
    dispatcher.__class__ = _taking_any_int(dispatcher.__class__)
    return cast(_Function, dispatcher)


@cache
def _taking_any_int(dispatcher: Any) -> type:
    """Once Numba has seen a small Python int as an argument, it fails on those of 64 bits."""

    def wide(value: Any) -> Any:
        return np.uint64(value) if isinstance(value, int) and 2**63 <= value < 2**64 else value

    class WideDispatcher(dispatcher):  # type: ignore[misc]
        def __call__(self, *args: Any, **kwargs: Any) -> Any:
            return super().__call__(*map(wide, args), **{k: wide(v) for k, v in kwargs.items()})

    return WideDispatcher


def helper(function: _Function) -> _Function:
    """An `inline` with no machine code of its own, which compiles faster. Python calls it plain."""
    return cast(_Function, register_jitable(**_MERGED)(function))


def method(declaration: _Function) -> _Function:
    """Let compiled code call the method of this name on its first argument, a named tuple.

    The method is compiled as a `helper`. It is chosen when the caller is compiled, at no cost.
    """

    @wraps(declaration)
    def choose(receiver: Any, *_: Any) -> Any:
        return getattr(receiver.instance_class, declaration.__name__)

    overload(declaration, strict=False, jit_options=_MERGED)(choose)
    return declaration
