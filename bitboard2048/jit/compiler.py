"""The decorators that compile this package's code with Numba.

    kernel      called from Python, and cached on disk
    inline      a kernel that is also merged into the compiled code that calls it
    helper      only ever merged into its callers, which is the quickest to compile
    method      calls a named tuple's own method from compiled code

`merging` and `cache` make compiling and loading quicker, by extending Numba's private classes. So
they are used only with the versions of Numba in `TESTED_NUMBA`. Any other version gets plain
`numba.njit(cache=True)`, which gives the same results.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from bitboard2048.errors import Bitboard2048Error
from bitboard2048.jit import argument_types, clock, stamp  # noqa: F401 (two register with Numba)

_Function = TypeVar("_Function", bound=Callable[..., Any])

Word = Any  # a machine integer: Numba tracks its width and sign, by rules that mypy cannot follow
Array = NDArray[Any]

# To add a version, list it here and run tests/compiled with it.
TESTED_NUMBA = ("0.61.2", "0.68.1")
_IS_TESTED = numba.__version__ in TESTED_NUMBA

if numba.config.DISABLE_JIT:
    raise Bitboard2048Error(
        "NUMBA_DISABLE_JIT is set, but bitboard2048's compiled code cannot run as Python: unset it"
    )

_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
with suppress(ImportError):
    from numba.core.options import DefaultOptions

    # Kernels allocate nothing, so they skip reference counting wherever Numba offers to.
    if hasattr(DefaultOptions, "_nrt"):
        _OPTIONS["_nrt"] = False

_INLINE_OPTIONS = _OPTIONS | {"forceinline": True}
_KERNEL_OPTIONS, _HELPER_OPTIONS = _OPTIONS.copy(), _INLINE_OPTIONS.copy()
if _IS_TESTED:
    from bitboard2048.jit.cache import attach_cache
    from bitboard2048.jit.merging import HelperCompiler, KernelCompiler

    # A C wrapper is a second copy of the code. Only `inline` needs one, as a first-class function.
    _INLINE_OPTIONS |= {"pipeline_class": KernelCompiler}
    _KERNEL_OPTIONS |= {"pipeline_class": KernelCompiler, "no_cfunc_wrapper": True}
    _HELPER_OPTIONS |= {"pipeline_class": HelperCompiler, "no_cfunc_wrapper": True}


def _compile(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    dispatcher = numba.njit(nogil=True, **options)(function)
    # Where no cache folder can be written, each process compiles for itself.
    with suppress(RuntimeError, OSError):
        if _IS_TESTED:
            attach_cache(dispatcher)
        else:
            with stamp.stamped_cache_folder():
                dispatcher = numba.njit(nogil=True, cache=True, **options)(function)
    return dispatcher


def kernel(function: _Function) -> _Function:
    """Compile a function on first use. It drops the GIL, checks no bounds and cannot allocate."""
    return cast(_Function, _compile(function, _KERNEL_OPTIONS))


def inline(function: _Function) -> _Function:
    """Compile a `kernel` that is always merged into its callers, so their loops can vectorise."""
    return cast(_Function, _accept_any_int(_compile(function, _INLINE_OPTIONS)))


def for_users(function: _Function) -> _Function:
    """Compile a closure to hand to a user's code. It may allocate, and is never cached."""
    return cast(_Function, _accept_any_int(numba.njit(nogil=True)(function)))


def helper(function: _Function) -> _Function:
    """Let compiled code call a function, which is merged into it. Python calls it uncompiled."""
    return cast(_Function, register_jitable(**_HELPER_OPTIONS)(function))


def method(declaration: _Function) -> _Function:
    """Make `declaration(receiver, ...)` call the named tuple `receiver`'s method of that name.

    It works in compiled code only. The method is compiled as a `helper`, and is chosen when the
    caller is compiled, so the choice costs nothing at run time. A class that lacks the method gets
    the declaration's own body.
    """

    @wraps(declaration)
    def choose(receiver: Any, *_: Any) -> Any:
        return getattr(receiver.instance_class, declaration.__name__, declaration)

    overload(declaration, strict=False, jit_options=_HELPER_OPTIONS)(choose)
    return declaration


def with_fixed_types(compiled: _Function) -> _Function:
    """Return a quicker way to call a `kernel`, whose arguments must always have the same types.

    Numba works out their types at every call, which for nested tuples takes several microseconds.
    """
    entry_point = None

    def call(*arguments: Any) -> Any:
        nonlocal entry_point
        if entry_point is None:
            entry_point = cast(Any, compiled).compile(tuple(map(numba.typeof, arguments)))
        return entry_point(*arguments)

    return cast(_Function, call)


def _accept_any_int(dispatcher: Any) -> Any:
    """Once Numba has seen a small Python int as an argument, it fails on those of 64 bits."""
    dispatcher.__class__ = _widening_subclass(dispatcher.__class__)
    return dispatcher


@cache
def _widening_subclass(dispatcher_class: Any) -> type:
    def widen(value: Any) -> Any:
        return np.uint64(value) if isinstance(value, int) and 2**63 <= value < 2**64 else value

    class WideDispatcher(dispatcher_class):  # type: ignore[misc]
        def __call__(self, *args: Any, **kwargs: Any) -> Any:
            return super().__call__(*map(widen, args), **{k: widen(v) for k, v in kwargs.items()})

    return WideDispatcher
