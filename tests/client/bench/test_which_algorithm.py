"""The suite behind docs/which_algorithm.md, at a size whose figures mean nothing."""

from pathlib import Path

import numpy as np
from matplotlib.image import imread

from pgclust.bench import Bench
from pgclust.bench.datasets import Datasets
from pgclust.bench.suites import which_algorithm
from pgclust_engine.algorithms import algorithm_names


def test_every_algorithm_is_found_and_refusals_are_shown(dsn, tmp_path, monkeypatch):
    monkeypatch.setattr(which_algorithm, "GENERATED", ((2, 0.0), (5, 0.0)))
    (tmp_path / "labelled").mkdir()
    data = which_algorithm.generated(100, 5, 0.1)
    columns = np.column_stack([data.points, data.labels + 1])
    np.savetxt(tmp_path / "labelled" / "mine.csv", columns, "%g", ",", header="a,b,c,d,e,label", comments="")
    with Bench(dsn, Datasets(tmp_path, 0.03), out=tmp_path) as bench:
        for body in (which_algorithm.noise_and_dimensions, which_algorithm.picture):
            assert len(list(body(bench))) == len(algorithm_names())
    lines = [
        line.strip("| ").split(" | ") for line in (tmp_path / "which_algorithm.md").read_text().splitlines()
    ]
    cells = {line[0].split("`")[1]: line[1:] for line in lines[2:]}
    assert cells.keys() == set(algorithm_names())
    assert cells["dbclasd"][1] == "refused"
    assert cells["kmeans"][1].startswith("1.00 (")
    assert imread(tmp_path / "which_algorithm.png").std() > 0


def test_the_page_measures_every_algorithm():
    page = (Path(__file__).parents[3] / "docs" / "which_algorithm.md").read_text()
    assert [name for name in algorithm_names() if f"\n| `{name}`" not in page] == []
