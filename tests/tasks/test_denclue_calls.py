"""What denclue() says about its arguments."""

import re

import pytest

from queries import labels, messages, refused


@pytest.fixture(scope="module", autouse=True)
def _table(module_db):
    module_db.execute("""
        SELECT setseed(0.5);
        CREATE TABLE t AS SELECT id, id % 2 AS part, id % 3 * 20 + 3 * (random() + random()) AS x, random() AS y
        FROM generate_series(1, 400) id""")


def test_the_values_in_the_notice_repeat_the_result(sql):
    with messages(sql) as received:
        chosen = labels(sql, "t", "x, y", function="denclue")
    ((_, text, _),) = received
    named = dict(re.findall(r"(\w+) => ([^,]+)", text))
    assert named.keys() == {"sigma", "xi", "multi_centre"}
    assert labels(sql, "t", "x, y", function="denclue", **named) == chosen


def test_partitions_share_one_notice_and_each_has_its_sigma(sql):
    with messages(sql) as received:
        query = (
            "SELECT DISTINCT partition, sigma FROM denclue_attractors('t', 'x, y', partition_by => 'part')"
        )
        used = set(sql.execute(query))
    assert [text for _, text, _ in received] == ["no sigma was given; it was chosen for each partition"]
    query = "SELECT partition, sigma FROM denclue_levels('t', 'x, y', partition_by => 'part') WHERE chosen"
    assert used == set(sql.execute(query))
    assert len(used) == 2


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": 1e308}, "sigma must be at most"),
        ({"xi": -1}, "xi must be at least 0"),
        ({"influence": "triangle"}, 'unrecognized influence "triangle"'),
        ({"options": '{"cube_side": 3}'}, "cube_side must be at most 2"),
    ],
)
def test_bad_arguments(sql, named, message):
    with refused(sql, "22023", message):
        labels(sql, "t", "x, y", function="denclue", **named)
