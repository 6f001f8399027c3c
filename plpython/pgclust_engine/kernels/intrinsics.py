"""What compiled code needs and numba lacks: atomic operations and arrays on the stack."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from pgclust_engine.kernels.arrays import Floats, Ints, Stop


def _element(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [position])


def _stopped(typing_context: Any, stop: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = context.get_constant(types.int64, 0)
        flag = builder.load_atomic(_element(context, builder, stop, arguments[0], zero), "monotonic", 8)
        return builder.icmp_signed("!=", flag, zero)

    return types.boolean(stop), generate


def _shared_load(typing_context: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_element(context, builder, array, *arguments), "monotonic", 8)

    return types.int64(array, types.int64), generate


def _compare_and_swap(typing_context: Any, array: Any, position: Any, expected: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = _element(context, builder, array, *arguments[:2])
        return builder.extract_value(builder.cmpxchg(element, *arguments[2:], "monotonic"), 1)

    return types.boolean(array, types.int64, types.int64, types.int64), generate


def _unsigned(typing_context: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.and_(arguments[0], context.get_constant(types.int64, 2**63 - 1))

    return types.int64(types.int64), generate


def _stack_array(element: Any) -> Any:
    def define(typing_context: Any, size: Any) -> Any:
        if not isinstance(size, types.IntegerLiteral):
            return None
        array_type = element[::1]

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            data = cgutils.alloca_once(builder, context.get_data_type(element), size=size.literal_value)
            array = context.make_array(array_type)(context, builder)
            length, stride = (context.get_constant(types.intp, value) for value in (size.literal_value, 8))
            populate_array(array, data, [length], [stride], stride, meminfo=None)
            return array._getvalue()

        return array_type(size), generate

    return intrinsic(prefer_literal=True)(define)


# A plain read of the flag would be hoisted out of a loop.
stopped: Callable[[Stop], bool] = intrinsic(_stopped)
shared_load: Callable[[Ints, int], int] = intrinsic(_shared_load)
compare_and_swap: Callable[[Ints, int, int, int], bool] = intrinsic(_compare_and_swap)

# Tells the compiler that an index is not negative, which spares the wraparound test on each use.
unsigned: Callable[[int], int] = intrinsic(_unsigned)

# Uninitialized scratch of a constant size. It lives until the function that asked for it returns.
stack_ints: Callable[[int], Ints] = _stack_array(types.int64)
stack_floats: Callable[[int], Floats] = _stack_array(types.float64)
