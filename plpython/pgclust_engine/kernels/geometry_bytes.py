"""Points from PostGIS's bytes, which is faster than calling ST_X, ST_Y and ST_SRID.

The server reads the stored form: a length word, three bytes of SRID, a byte of flags, optional extended flags and box,
and then the parts. Each part is a type and a count, followed in a point by the coordinates and in a collection by its
own parts. A client reads extended well-known binary. Anything unexpected is "not a point", and is left to PostGIS.
"""

import math
import sys

import numpy as np

from pgclust_engine.kernels.arrays import Bytes, Floats, Ints, Matrix, Words
from pgclust_engine.kernels.jit import inline, kernel

_Z, _M, _BOX, _GEODETIC, _EXTENDED, _VERSION_2, _LATER_VERSION = 1, 2, 4, 8, 16, 64, 128
_POINT, _MULTIPOINT, _COLLECTION = 1, 4, 7
_WKB_Z, _WKB_M, _WKB_SRID = 2**31, 2**30, 2**29
_LENGTH_SHIFT = 2 if sys.byteorder == "little" else 0


@kernel
def read_points(
    raw: Bytes, words: Words, floats: Floats, points: Matrix, heights: Floats, srids: Ints
) -> tuple[bool, bool, bool, bool]:
    """Read values that each hold at most one point. The three inputs are views of one buffer.

    An empty value gets NaN and SRID -1, and `heights` is written only where a point has a Z. Returns whether all
    values could be read, whether any has another type than point, and whether any point has and any lacks a Z.
    """
    start, other_types, with_z, without_z = 0, False, False, False
    for row in range(len(points)):
        if start + 16 > len(raw):
            return False, other_types, with_z, without_z
        end, flags = start + (words[start // 4] >> _LENGTH_SHIFT), int(raw[start + 7])
        ordinates = 2 + (flags & _Z > 0) + (flags & _M > 0)
        part = start + 8 + (8 if flags & _VERSION_2 and flags & _EXTENDED else 0)
        if flags & _BOX:
            part += 8 * (3 if flags & _GEODETIC else ordinates)
        if flags & _LATER_VERSION or end > len(raw) or part + 8 > end:
            return False, other_types, with_z, without_z
        point = -1
        while part + 8 <= end:
            kind, count = words[part // 4], words[part // 4 + 1]
            part += 8
            other_types |= kind != _POINT
            if kind == _POINT and count > 0 and point < 0 and part + 8 * ordinates <= end:
                point, part = part // 8, part + 8 * ordinates
            elif count > 0 and not _MULTIPOINT <= kind <= _COLLECTION:
                return False, other_types, with_z, without_z
        if point < 0:
            points[row, 0], points[row, 1], srids[row] = math.nan, math.nan, -1
        else:
            points[row, 0], points[row, 1] = floats[point], floats[point + 1]
            srids[row] = (raw[start + 4] & 0x1F) << 16 | raw[start + 5] << 8 | raw[start + 6]
            if flags & _Z:
                heights[row], with_z = floats[point + 2], True
            else:
                without_z = True
        start = (end + 7) // 8 * 8
    return True, other_types, with_z, without_z


@inline
def _little_endian(raw: Bytes, start: int, size: int) -> int:
    value = 0
    for at in range(size):
        value |= np.int64(raw[start + at]) << 8 * at  # type: ignore[assignment]
    return value


@kernel
def read_wkb_points(raw: Bytes, bits: Ints, srids: Ints) -> tuple[bool, bool, bool, bool]:
    """Do as `read_points` for little-endian extended well-known binary, in which a zero byte stands for NULL.

    `bits` is a view of three floats for each row: x, y and z. Only those that a point has are written, and its SRID.
    """
    at, other_types, with_z, without_z = 0, False, False, False
    for row in range(len(srids)):
        if at < len(raw) and raw[at] == 0:
            at += 1
            continue
        parts, srid = 1, 0
        while parts > 0:
            if at + 9 > len(raw):
                return False, other_types, with_z, without_z
            word = _little_endian(raw, at + 1, 4)
            at, parts, kind = at + 5, parts - 1, word & 0xFFFF
            if word & _WKB_SRID:
                srid, at = _little_endian(raw, at, 4), at + 4
            size = 8 * (2 + (word & _WKB_Z > 0) + (word & _WKB_M > 0)) if kind == _POINT else 4
            if at + size > len(raw):
                return False, other_types, with_z, without_z
            if kind != _POINT:
                count, other_types = _little_endian(raw, at, 4), True
                if count > 0 and not _MULTIPOINT <= kind <= _COLLECTION:
                    return False, other_types, with_z, without_z
                parts += count
            elif _little_endian(raw, at + 6, 2) != 0x7FF8 or _little_endian(raw, at + 14, 2) != 0x7FF8:
                # An empty point is written as two NaN.
                if srids[row] >= 0:
                    return False, other_types, with_z, without_z
                has_z = word & _WKB_Z > 0
                for axis in range(2 + has_z):
                    bits[3 * row + axis] = _little_endian(raw, at + 8 * axis, 8)
                srids[row], with_z, without_z = srid, with_z or has_z, without_z or not has_z
            at += size
    return True, other_types, with_z, without_z
