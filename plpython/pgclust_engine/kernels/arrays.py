"""The array types that kernels take. Each is C-contiguous and writable."""

from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

Floats = Annotated[NDArray[np.float64], types.float64[::1]]
Matrix = Annotated[NDArray[np.float64], types.float64[:, ::1]]
Matrices = Annotated[NDArray[np.float64], types.float64[:, :, ::1]]
Matrix32 = Annotated[NDArray[np.float32], types.float32[:, ::1]]
Ints = Annotated[NDArray[np.int64], types.int64[::1]]
IntMatrix = Annotated[NDArray[np.int64], types.int64[:, ::1]]
Words = Annotated[NDArray[np.uint32], types.uint32[::1]]
WordMatrix = Annotated[NDArray[np.uint32], types.uint32[:, ::1]]
Bytes = Annotated[NDArray[np.uint8], types.uint8[::1]]
Mask = Annotated[NDArray[np.bool_], types.boolean[::1]]

# One element, raised when the call is cancelled. Read it with `intrinsics.stopped`.
Stop = Ints
