"""Linear algebra for small matrices. Each build of BLAS sums in an order of its own, and these always in the same."""

import math

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Matrices, Matrix
from pgclust_engine.kernels.jit import inline, kernel

_SWEEPS = 30
# A row that is shorter than this share of the longest holds nothing but rounding.
_NEGLIGIBLE = 1e-14


def product(a: Matrix, b: Matrix) -> Matrix:
    """Multiply two matrices."""
    out = np.zeros((len(a), b.shape[1]))
    _add_product(np.ascontiguousarray(a, np.float64), np.ascontiguousarray(b, np.float64), out)
    return out


@kernel
def _add_product(a: Matrix, b: Matrix, out: Matrix) -> None:
    for row in range(len(a)):
        sums = out[row]
        for inner in range(len(b)):
            factor, line = a[row, inner], b[inner]
            if factor != 0:
                for column in range(len(line)):
                    sums[column] += factor * line[column]


@kernel
def rotate_apart(rows: Matrix, columns: int) -> None:
    """Rotate pairs of rows until their first `columns` are orthogonal: Hestenes' one-sided Jacobi method (1958)."""
    for _ in range(_SWEEPS):
        is_done = True
        for first in range(len(rows)):
            for second in range(first):
                a, b, aa, bb, ab = rows[first], rows[second], 0.0, 0.0, 0.0
                for at in range(columns):
                    aa, bb, ab = aa + a[at] * a[at], bb + b[at] * b[at], ab + a[at] * b[at]
                if abs(ab) <= _NEGLIGIBLE * math.sqrt(aa) * math.sqrt(bb):
                    continue
                is_done, slope = False, (bb - aa) / (2 * ab)
                tangent = math.copysign(1, slope) / (abs(slope) + math.sqrt(1 + slope * slope))
                cosine = 1 / math.sqrt(1 + tangent * tangent)
                for at in range(len(a)):
                    a[at], b[at] = cosine * (a[at] - tangent * b[at]), cosine * (b[at] + tangent * a[at])
        if is_done:
            return


def orthonormal(rows: Matrix) -> Matrix:
    """Return orthogonal rows of length 1 that span the same space, and zeros for any that are left over."""
    rows = rows.copy()
    rotate_apart(rows, rows.shape[1])
    lengths = np.sqrt(np.square(rows).sum(axis=1, keepdims=True))
    rows /= np.where(lengths > _NEGLIGIBLE * lengths.max(), lengths, math.inf)
    return rows


@kernel
def invert_cholesky_factors(matrices: Matrices, inverses: Matrices) -> None:
    """Factor each positive definite matrix as L L', and write the inverse of L. The matrices are overwritten."""
    for number in range(len(matrices)):
        rest, inverse = matrices[number], inverses[number]
        inverse[:] = 0.0
        for row in range(len(rest)):
            inverse[row, row] = 1.0
        for row in range(len(rest)):
            # This row of `rest` becomes a column of L, which is then taken out of all later rows.
            pivot, column, line = math.sqrt(rest[row, row]), rest[row], inverse[row]
            for at in range(len(rest)):
                column[at], line[at] = column[at] / pivot, line[at] / pivot
            for later in range(row + 1, len(rest)):
                _subtract(rest[later, later:], column[later], column[later:])
                _subtract(inverse[later, : row + 1], column[later], line)


@inline
def _subtract(values: Floats, factor: float, other: Floats) -> None:
    for at in range(len(values)):
        values[at] -= factor * other[at]
