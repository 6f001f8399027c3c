"""Points from PostGIS's stored form, which is several times faster than calling ST_X, ST_Y and ST_SRID.

A value is a length word, three bytes of SRID, a byte of flags, optional extended flags and box, the type, the
number of points, and the coordinates. Anything unexpected is reported as "not a point", and left to PostGIS.
"""

import math
import sys

from pgclust_engine.kernels.arrays import Bytes, Floats, Ints, Matrix, Words
from pgclust_engine.kernels.jit import kernel

_Z, _M, _BOX, _GEODETIC, _EXTENDED, _VERSION_2, _LATER_VERSION = 1, 2, 4, 8, 16, 64, 128
_POINT = 1
_LENGTH_SHIFT = 2 if sys.byteorder == "little" else 0


@kernel
def read_points(raw: Bytes, words: Words, floats: Floats, points: Matrix, srids: Ints) -> bool:
    """Whether all values were points. The three inputs are views of one buffer. An empty point gets SRID -1."""
    start = 0
    for row in range(len(points)):
        if start + 16 > len(raw):
            return False
        size, flags = words[start // 4] >> _LENGTH_SHIFT, int(raw[start + 7])
        body = start + 8 + (8 if flags & _VERSION_2 and flags & _EXTENDED else 0)
        if flags & _BOX:
            body += 8 * (3 if flags & _GEODETIC else 2 + (flags & _Z > 0) + (flags & _M > 0))
        if (
            flags & _LATER_VERSION
            or start + size > len(raw)
            or body + 8 > start + size
            or words[body // 4] != _POINT
        ):
            return False
        if words[body // 4 + 1] == 0 or body + 24 > start + size:
            points[row, 0], points[row, 1], srids[row] = math.nan, math.nan, -1
        else:
            points[row, 0], points[row, 1] = floats[body // 8 + 1], floats[body // 8 + 2]
            srids[row] = (raw[start + 4] & 0x1F) << 16 | raw[start + 5] << 8 | raw[start + 6]
        start += (size + 7) // 8 * 8
    return True
