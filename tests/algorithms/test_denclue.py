"""DENCLUE against direct kernel density, plain gradient ascent and DBSCAN."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import oracles
from pgclust_engine.algorithms import denclue
from pgclust_engine.common.contract import CORE, Dataset
from pgclust_engine.common.model_arrays import DamagedModel
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.errors import LimitExceeded

CENTRES = np.array([(10.0, 10), (30, 12), (20, 30), (34, 34)])


def fit(points, job, weights=None, **named):
    return denclue.cluster(Dataset(Space(points), weights=weights), denclue.Parameters(**named), job)


def blobs(count, seed=0, deviation=1.5):
    truth = np.arange(count) % len(CENTRES)
    return CENTRES[truth] + np.random.default_rng(seed).normal(0, deviation, (count, 2)), truth


def rings(count=2000):
    random, truth = np.random.default_rng(0), np.arange(count) % 2
    angles = random.uniform(0, 2 * np.pi, count)
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + truth[:, None])
    return points + random.normal(0, 0.08, points.shape), truth


def influences(at, points, sigma):
    return np.exp(-np.square(at[:, None] - points).sum(axis=2) / (2 * sigma**2))


def centres_of(result):
    return result.tables["attractors"]()["centre"].values


@pytest.mark.parametrize("dims", [1, 2, 5])
def test_the_local_density_is_within_the_papers_bound_of_the_direct_one(job, dims):
    random = np.random.default_rng(dims)
    points, weights = random.normal(0, 2, (500, dims)).round(1), random.integers(0, 4, 500) * 0.7
    direct = influences(points, points, 0.8)
    lacking = direct @ weights - fit(points, job, weights, sigma=0.8).measures["density"]
    assert (lacking >= -1e-9).all()
    assert (lacking <= (direct < np.exp(-7.999)) @ weights * np.exp(-7.999) + 1e-9).all()


def test_cubes_stand_in_for_their_rows_within_a_few_per_cent(job):
    points, _ = blobs(20_000)
    direct = influences(points[:200], points, 1.0).sum(axis=1)
    assert fit(points, job, sigma=1.0).measures["density"][:200] == pytest.approx(direct, rel=0.04)
    exact = fit(points[:3000], job, sigma=1.0, cube_side=0.0).measures["density"][:200]
    assert exact == pytest.approx(influences(points[:200], points[:3000], 1.0).sum(axis=1), rel=0.005)


@pytest.mark.parametrize("cube_side", [0.0, 0.5])
def test_rows_reach_the_attractors_of_plain_ascent(job, cube_side):
    points, _ = blobs(400, deviation=4.5)
    ends = points
    for _ in range(200):
        pull = influences(ends, points, 3.0)
        ends = pull @ points / pull.sum(axis=1, keepdims=True)
    result = fit(points, job, sigma=3.0, xi=0.0, cube_side=cube_side)
    reached = centres_of(result)[result.measures["attractor"].astype(int)]
    assert np.mean(np.linalg.norm(reached - ends, axis=1) < (0.2 if cube_side else 0.03)) > 0.97


@pytest.mark.parametrize("noise", [0.5, 0.8, 0.9])
def test_attractors_hold_as_uniform_noise_is_added(job, noise):
    points, _ = blobs(2000)
    uniform = np.random.default_rng(1).uniform(0, 44, (round(2000 * noise / (1 - noise)), 2))
    clean = centres_of(fit(points, job, sigma=1.5))
    for sigma in (1.5, None):
        noisy = centres_of(fit(np.vstack([points, uniform]), job, sigma=sigma))
        assert len(noisy) == len(clean) == 4
        # Half the deviation of a cluster.
        assert np.linalg.norm(clean[:, None] - noisy, axis=2).min(axis=1).max() < 0.75


@pytest.mark.parametrize("seed", range(12))
def test_the_square_wave_gives_the_core_clusters_of_dbscan(job, seed):
    random = np.random.default_rng(seed)
    dims, min_points = 1 + seed % 3, int(random.integers(2, 7))
    # A lattice, so that many distances are exactly sigma.
    points = random.integers(0, (250, 30, 11)[dims - 1], (250, dims)) * 0.1
    sigma, weights = 0.2 if seed % 2 else 0.15, random.integers(1, 3, 250) * 1.0 if seed > 5 else None
    result = fit(points, job, weights, sigma=sigma, xi=float(min_points), square_wave=True, borders=False)
    near = oracles.distances(points) <= sigma
    density = near @ (np.ones(250) if weights is None else weights)
    core = density >= min_points
    linked = near & core & core[:, None]
    for _ in range(8):
        linked = linked * 1.0 @ linked > 0
    assert result.measures["density"] == pytest.approx(density)
    assert np.array_equal(result.kinds == CORE, core)
    assert np.array_equal((result.labels == result.labels[:, None]) & (result.labels >= 0), linked)


def test_xi_decides_what_is_noise_and_what_is_joined(job):
    # The density is about 24 at the first two peaks, 18 between them, and 3 at the last.
    points = np.repeat([0.0, 2.5, 20.0], [20, 20, 3])[:, None]

    def labels(xi, multi_centre):
        return fit(points, job, sigma=1.0, xi=xi, multi_centre=multi_centre).labels[[0, 20, 40]].tolist()

    saddle = 40 * np.exp(-(1.25**2) / 2)
    assert sorted(labels(2.9, False)) == [0, 1, 2]
    assert labels(3.1, False)[2] == -1
    assert labels(saddle - 0.1, True) == [0, 0, -1]
    assert sorted(labels(saddle + 0.3, True)) == [-1, 0, 1]
    assert labels(22.0, True) == [-1, -1, -1]


def test_multi_centre_clusters_follow_rings(job):
    points, truth = rings()
    assert len(set(fit(points, job, sigma=0.1).labels)) > 10
    for named in ({"sigma": 0.1, "multi_centre": True}, {}, {"square_wave": True}):
        assert adjusted_rand_score(truth, fit(points, job, **named).labels) > 0.97


def test_sigma_is_chosen_where_the_number_of_attractors_is_stable(job):
    points, truth = blobs(1200)
    result = fit(points, job)
    levels, tree = result.tables["levels"](), result.tables["hierarchy"]()
    (chosen,) = np.flatnonzero(levels["chosen"])
    assert levels["attractors"][chosen - 1 : chosen + 3].tolist() == [4] * 4
    assert levels["attractors"].max() > 4 > levels["attractors"][-1]
    assert set(result.tables["attractors"]()["sigma"]) == {levels["sigma"][chosen]}
    assert adjusted_rand_score(truth, result.labels) > 0.99
    nodes = list(zip(tree["level"].tolist(), tree["attractor"].tolist(), strict=True))
    weight = dict(zip(nodes, tree["weight"], strict=True))
    for (level, attractor), parent in zip(nodes, tree["parent"], strict=True):
        assert (parent is None) == (level == len(levels["level"]) - 1)
        assert parent is None or weight[level + 1, parent] >= weight[level, attractor]


def test_a_weight_is_that_many_copies(job):
    points, _ = blobs(200, deviation=3)
    copies = np.arange(200) % 3 + 1
    weighted = fit(points, job, copies * 1.0, sigma=1.5, xi=6.0)
    repeated = fit(np.repeat(points, copies, axis=0), job, sigma=1.5, xi=6.0)
    assert np.array_equal(np.repeat(weighted.labels, copies), repeated.labels)


@pytest.mark.parametrize("square_wave", [False, True])
def test_a_model_labels_new_rows_and_is_checked(job, square_wave):
    points, _ = blobs(3000)
    parameters = denclue.Parameters(sigma=1.0, square_wave=square_wave)
    result = denclue.cluster(Dataset(Space(points)), parameters, job)
    new = Dataset(Space(np.vstack([points, CENTRES, [(100, 100)]])))
    model = result.model()
    labels = denclue.prepare(model, new, parameters, job)(new).labels
    assert np.array_equal(labels, [*result.labels, *result.labels[:4], -1])
    for name in model:
        with pytest.raises(DamagedModel):
            denclue.prepare({**model, name: model[name][1:]}, new, parameters, job)


@pytest.mark.parametrize("sigma", [5e-324, 1e-200, 1e200, 1e307])
@pytest.mark.parametrize("square_wave", [False, True])
def test_any_sigma(job, sigma, square_wave):
    points, _ = blobs(60)
    result = fit(points, job, sigma=sigma, xi=0.5, square_wave=square_wave, multi_centre=True, cube_side=0.5)
    assert len(set(result.labels) - {-1}) == (60 if sigma < 1 else 1)


def test_too_many_dimensions_are_refused(job):
    with pytest.raises(LimitExceeded, match="at most 16 dimensions, not 17"):
        fit(np.zeros((3, 17)), job)


@pytest.mark.parametrize("name", ["s1", "d31", "fcps_hepta", "fcps_chainlink", "elki_three_clusters"])
def test_the_defaults_on_labelled_sets(job, shared_data, name):
    columns = np.loadtxt(shared_data / "labelled" / f"{name}.csv", str, delimiter=",", skiprows=1)
    assert adjusted_rand_score(columns[:, -1], fit(columns[:, :-1].astype(float), job).labels) > 0.9
