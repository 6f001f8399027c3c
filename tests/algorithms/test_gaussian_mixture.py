from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from pgclust_engine.algorithms import gaussian_mixture
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.model_arrays import DamagedModel
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.errors import LimitExceeded, MemoryLimit
from pgclust_engine.runtime.job import Job

PARAMETERS = gaussian_mixture.Parameters(3, "full", 1e-9, 1, 5000, 1e-12, 0)
SCIKIT_LEARN_NAMES = {"full": "full", "diagonal": "diag", "spherical": "spherical"}
every_covariance = pytest.mark.parametrize("covariance", SCIKIT_LEARN_NAMES)


def overlapping(dims, rows=150):
    random = np.random.default_rng(dims)
    shapes = np.eye(dims) + random.normal(size=(3, dims, dims)) * 0.25
    return np.vstack([random.normal(size=(rows + 40 * c, dims)) @ shapes[c] + 4 * c + 100 for c in range(3)])


def fit(points, job, weights=None, **changes):
    data = Dataset(Space(np.asarray(points, np.float64)), weights=weights)
    found = gaussian_mixture.cluster(data, replace(PARAMETERS, **changes), job)
    table = found.tables["components"]()
    return found, {name: getattr(column, "values", column) for name, column in table.items()}


@every_covariance
@pytest.mark.parametrize("dims", [1, 2, 5])
def test_it_reaches_the_likelihood_and_bic_of_scikit_learn(job, covariance, dims):
    points = overlapping(dims)
    found, table = fit(points, job, covariance=covariance)
    theirs = GaussianMixture(
        3,
        covariance_type=SCIKIT_LEARN_NAMES[covariance],
        tol=1e-12,
        max_iter=5000,
        reg_covar=1e-9,
        random_state=0,
    ).fit(points)
    assert table["log_likelihood"] == pytest.approx(theirs.score(points) * len(points), rel=1e-8)
    assert table["bic"] == pytest.approx(theirs.bic(points), rel=1e-8)
    assert found.measures["probability"] == pytest.approx(theirs.predict_proba(points).max(axis=1), abs=1e-3)
    assert len(set(zip(found.labels, theirs.predict(points), strict=True))) == 3


@every_covariance
def test_the_measures_follow_from_the_listed_components(job, covariance):
    points = overlapping(3) * [1, 1000, 0.01]
    found, table = fit(points, job, covariance=covariance, max_iterations=2)
    matrices = (
        table["covariance"] if covariance == "full" else [np.diag(row**2) for row in table["deviation"]]
    )
    assert np.sqrt(np.diagonal(matrices, axis1=1, axis2=2)) == pytest.approx(table["deviation"])
    unit = table["deviation"][0]
    scores = np.log(table["share"] / unit.prod()) + np.column_stack(
        [
            multivariate_normal(mean / unit, matrix / np.outer(unit, unit)).logpdf(points / unit)
            for mean, matrix in zip(table["mean"], matrices, strict=True)
        ]
    )
    densities = logsumexp(scores, axis=1)
    assert (found.labels == scores.argmax(axis=1)).all()
    assert found.measures["log_density"] == pytest.approx(densities, abs=1e-9)
    assert found.measures["probability"] == pytest.approx(np.exp(scores.max(axis=1) - densities), abs=1e-9)
    assert table["log_likelihood"] == pytest.approx(densities.sum())
    assert (table["n"] == np.bincount(found.labels)).all()


def test_a_weight_counts_as_so_many_rows(job):
    points = overlapping(2)
    counts = np.arange(len(points)) % 4
    weighted, repeated = fit(points, job, counts * 1.0)[1], fit(np.repeat(points, counts, axis=0), job)[1]
    assert weighted["bic"] == pytest.approx(repeated["bic"], rel=1e-8)
    assert np.sort(weighted["share"]) == pytest.approx(np.sort(repeated["share"]), abs=1e-4)


def test_the_bic_is_lowest_at_the_true_k(job):
    assert np.argmin([fit(overlapping(2), job, k=k, tolerance=1e-4)[1]["bic"][0] for k in range(1, 7)]) == 2


def test_further_starts_find_the_stripes_that_k_means_cuts_across(job):
    random = np.random.default_rng(0)
    stripe = np.arange(600) % 3
    points = np.column_stack([random.normal(size=600) * 6, stripe * 2 + random.normal(size=600) * 0.1])
    (one, _), (many, _) = (fit(points, job, starts=starts, tolerance=1e-4) for starts in (1, 30))
    assert many.measures["log_density"].mean() >= one.measures["log_density"].mean()
    assert len(set(zip(many.labels, stripe, strict=True))) == 3


@every_covariance
def test_no_component_collapses_onto_copies_or_a_line(job, covariance):
    line = np.linspace(0, 1, 50)[:, None] * [1, 2, 0]
    found, table = fit(
        np.vstack([line, np.full((20, 3), 9.1)]), job, k=2, covariance=covariance, regularization=1e-6
    )
    assert sorted(table["n"]) == [20, 50]
    assert np.isfinite(found.measures["log_density"]).all()
    assert table["deviation"].min() > 1e-5


def test_a_far_outlier_does_not_blur_the_rest(job):
    points = overlapping(2)
    plain, with_outlier = (
        fit(points, job)[1],
        fit(np.vstack([points, [1e30, 0]]), job, k=4, regularization=1e-6)[1],
    )
    assert sorted(with_outlier["n"]) == [1, *sorted(plain["n"])]


def test_predict_gives_only_clusters_that_exist_and_checks_the_model(job):
    found, _ = fit(overlapping(2), job)
    model, rows = dict(found.model()), Dataset(Space(np.array([[100.0, 100], [1e300, -1e300]])))
    near, far = gaussian_mixture.predict(model, rows, PARAMETERS, job).labels
    assert (near, far) == (found.labels[0], -1)
    emptied = model | {"labels": np.where(model["labels"] == near, -1, model["labels"])}
    assert gaussian_mixture.predict(emptied, rows, PARAMETERS, job).labels[0] not in (near, -1)
    for name in model:
        with pytest.raises(DamagedModel):
            gaussian_mixture.predict(model | {name: model[name][:1]}, rows, PARAMETERS, job)


def test_large_covariances_are_refused(job):
    points = np.random.default_rng(0).normal(size=(50, 513))
    with pytest.raises(LimitExceeded, match="at most 512 dimensions"):
        fit(points, job)
    with Job(max_memory=2**25) as small, pytest.raises(MemoryLimit):
        fit(points[:, :512], small)
    assert len(fit(points, job, covariance="diagonal")[1]["share"]) == 3
