"""Code that is written once and runs in two ways: as Python that hands long steps to threads, or wholly compiled.

Large inputs need the first, since only Python can use threads and let a cancel through. Small ones need the second,
since each return to Python costs more than their steps do.
"""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from numba.extending import overload, register_jitable

from pgclust_engine.kernels.jit import HELPER_OPTIONS, Kernel, kernel

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])


def routine(function: F) -> F:
    """Code that may create arrays. It runs as plain Python, or compiled into the `allocating_kernel` that calls it."""
    return cast(F, register_jitable(**HELPER_OPTIONS | {"_nrt": True})(function))


def compiled_as(form: Callable[..., Any]) -> Callable[[F], F]:
    """Give a Python function the form that compiled routines call in its place.

    The form creates no arrays, and gives the same digits.
    """

    def register(function: F) -> F:
        overload(function, jit_options=HELPER_OPTIONS, strict=False)(lambda *_: form)
        return function

    return register


def step(function: Callable[P, R]) -> Kernel[P, R]:
    """A `kernel` that compiled routines can call too."""
    compiled = kernel(function)
    overload(compiled, jit_options=HELPER_OPTIONS, strict=False)(lambda *_: function)
    return compiled
