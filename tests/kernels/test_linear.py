"""Against LAPACK."""

import numpy as np
import pytest

from pgclust_engine.kernels.linear import invert_cholesky_factors, orthonormal, product, rotate_apart


@pytest.mark.parametrize("size", [1, 2, 7, 60])
def test_products_singular_values_and_cholesky_factors(size):
    random = np.random.default_rng(size)
    rows = random.normal(size=(size, size + 3)) * np.geomspace(1, 1e-3, size)[:, None]
    assert product(rows, rows.T) == pytest.approx(rows @ rows.T)
    inverses = np.empty((2, size, size))
    invert_cholesky_factors(np.stack([rows @ rows.T] * 2), inverses)
    assert inverses[1] == pytest.approx(np.linalg.inv(np.linalg.cholesky(rows @ rows.T)), rel=1e-6, abs=1e-9)
    expected = np.linalg.svd(rows, compute_uv=False)
    rotate_apart(rows, size + 3)
    assert sorted(np.linalg.norm(rows, axis=1), reverse=True) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("rank", [0, 1, 2, 4])
def test_an_orthonormal_basis_has_as_many_rows_as_the_rank(rank):
    random = np.random.default_rng(rank)
    rows = random.normal(size=(4, rank)) @ random.normal(size=(rank, 5))
    basis = orthonormal(rows)
    assert np.sort(basis @ basis.T, axis=None) == pytest.approx([0] * (16 - rank) + [1] * rank, abs=1e-12)
    assert rows @ basis.T @ basis == pytest.approx(rows)
