"""The decorators for compiled code.

A `kernel` is called from Python. Its annotations are its one signature, so it can be compiled ahead of any query
and never compiles again for other types. A `helper` is compiled into the kernels that call it.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
from numba import types
from numba.core.registry import cpu_target
from numba.extending import register_jitable

from pgclust_engine.kernels.cache import KernelCache

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
HELPER_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

KERNELS: list["Kernel[..., Any]"] = []


def _numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    fields = get_type_hints(annotation, include_extras=True).values()
    return types.BaseTuple.from_types([_numba_type(field) for field in fields], annotation)


class Kernel(Generic[P, R]):
    """A function compiled, or loaded from the cache, at its first call. It runs without the GIL."""

    def __init__(self, function: Callable[P, R], allocates: bool) -> None:
        self.name = f"{function.__module__}.{function.__name__}"
        self.__doc__ = function.__doc__
        self._function = function
        self._allocates = allocates
        self._cache = KernelCache(function.__module__, function.__name__)
        KERNELS.append(self)

    @cached_property
    def compiled(self) -> Callable[P, R]:
        """The machine code, from the cache or else compiled now."""
        hints = get_type_hints(self._function, include_extras=True)
        del hints["return"]
        compiler = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=self._allocates)
        dispatcher = compiler(self._function)
        dispatcher._cache = self._cache
        dispatcher.compile(tuple(_numba_type(hint) for hint in hints.values()))
        dispatcher.disable_compile()
        return cast(Callable[P, R], dispatcher)

    def load(self) -> None:
        """Compile or load the kernel now. Do so before `Job.map`: a backend that exits while a worker compiles
        crashes.
        """
        _ = self.compiled

    def is_cached(self) -> bool:
        """Whether the cache holds an intact copy."""
        return self._cache.read(cpu_target.target_context) is not None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.compiled(*args, **kwargs)


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """A kernel that allocates nothing: it counts no references, and its memory is the caller's to budget."""
    return Kernel(function, allocates=False)


def allocating_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """A kernel that may create arrays. Keep its hot loops in helpers, which count no references."""
    return Kernel(function, allocates=True)


def helper(function: F) -> F:
    """Compiled code that allocates nothing. Called from Python, it runs as plain Python."""
    return cast(F, register_jitable(**HELPER_OPTIONS)(function))


def inline(function: F) -> F:
    """A small helper that is always expanded where it is called."""
    return cast(F, register_jitable(**HELPER_OPTIONS, forceinline=True)(function))
