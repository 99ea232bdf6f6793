"""How this package compiles its inner loops."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile without the GIL, free to reorder sums, but with infinities kept meaningful."""
    options = {"nogil": True, "cache": True, "error_model": "numpy"}
    fastmath = {"reassoc", "contract", "nsz", "arcp"}
    return cast(Function, numba.njit(fastmath=fastmath, **options)(function))
