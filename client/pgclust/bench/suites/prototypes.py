"""gaussian_mixture() against scikit-learn, and how clarans(), som() and neural_gas() grow with the rows."""

from functools import partial

import numpy as np

from pgclust.bench import Bench, Rows, at_most, call, case, faster, figure, peers
from pgclust.bench.results import Timing

# The mean log density that counts as the same: scikit-learn's own tolerance.
SAME_LIKELIHOOD = 1e-3
ROWS_PER_BLOB = 10_000


@case("gaussian-mixture", "gaussian_mixture, Blobs 200,000, k 20")
def against_scikit_learn(bench: Bench) -> Rows:
    from sklearn.mixture import GaussianMixture

    data = bench.data.blobs(200_000)
    table = bench.table(data)
    theirs = bench.python(peers.SCIKIT_LEARN, partial(GaussianMixture(20, random_state=0).fit, data.points))
    yield faster(bench.algorithm("gaussian_mixture", table, k=20), theirs, 2)
    (densities,) = bench.by_id(call("gaussian_mixture", table, k=20), log_density=np.float64)
    gain = densities.mean() - theirs.value.score(data.points)
    yield figure("mean log density above scikit-learn's", gain, at_least=-SAME_LIKELIHOOD)


@case(
    "clarans-growth",
    "clarans, Blobs 1 M against 100,000 at the same density, a medoid per blob",
    function="clarans",
)
@case("som-growth", "som, Blobs 1 M against 100,000 at the same density", function="som")
@case("neural-gas-growth", "neural_gas, Blobs 1 M against 100,000 at the same density", function="neural_gas")
def growth(bench: Bench, function: str) -> Rows:
    def timed(rows: int) -> Timing:
        arguments = {"k": rows // ROWS_PER_BLOB} if function == "clarans" else {}
        return bench.at_size(rows, function, **arguments)

    yield at_most(timed(1_000_000), timed(100_000), 15)
