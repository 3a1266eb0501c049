"""How terpy compiles a function with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, with the GIL released, and keep the result on disk if that can be."""
    try:
        return cast(Function, njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:
        # Neither the install nor the user's cache folder is writable.
        return cast(Function, njit(nogil=True, **options)(function))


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
