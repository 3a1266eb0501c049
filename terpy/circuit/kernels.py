"""How terpy compiles a function with Numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """Before a load, Numba's own imports all that it could ever compile, and SciPy with it.

    That is a third of an easy `terpy solve`. Machine code needs only the runtime, and the compiler
    makes those imports itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, with the GIL released, and keep the result on disk if that can be."""
    dispatcher = njit(nogil=True, **options)(function)
    # It may be that neither the install nor the user's cache folder is writable.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


def borrowing_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so can skip Numba's counting of references to them."""
    return kernel(function, _nrt=False)


def real_kernel(function: Function) -> Function:
    """A borrowing kernel in which dividing by zero gives infinity, and raises nothing."""
    return kernel(function, _nrt=False, error_model="numpy")


def inlined(function: Function) -> Function:
    """A piece of a kernel that is too small to be worth a call."""
    return cast(Function, njit(inline="always")(function))


def subroutine(function: Function) -> Function:
    """A larger piece of a borrowing kernel, which only kernels can call.

    LLVM inlines it, far sooner than Numba would, and nothing is compiled to unpack its arguments.
    """
    hidden: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, njit(forceinline=True, **hidden)(function))
