"""docs/limits.md states the engine's limits, and past each the refusal comes before the work."""

import re
from importlib import import_module
from pathlib import Path

import pytest
from psycopg.sql import quote

from pgclust_engine.algorithms import sting
from pgclust_engine.algorithms.clique import search
from pgclust_engine.common.cells import frame, sparse, stencil
from queries import refused
from stressing import ALGORITHMS, functions

PAGE = (Path(__file__).parents[2] / "docs/limits.md").read_text()
# Reading it is an error, so a refusal that comes instead has read no row.
UNREADABLE = "'SELECT id, x, y / (id - id) AS y FROM t'"


def table(heading):
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    lines = re.findall(r"(?m)^\|(.*)\|$", section)[2:]
    return [[cell.strip().replace("`", "") for cell in line.split("|")] for line in lines]


def number(text):
    return 2 ** int(text[2:]) if text.startswith("2^") else int(text.replace(",", ""))


def stated(start):
    rows = table("Every function") + table("Cells, units and entries")
    (limit,) = (limit for what, limit in rows if what.startswith(start))
    return number(limit)


def wide(dimensions):
    """A source that fails if it is read far."""
    return quote(f"""SELECT id, array_fill(id / (id < 5000)::int, ARRAY[{dimensions}]) AS v
                     FROM generate_series(1, 5000) id""")


@pytest.fixture(scope="module")
def by_name(user):
    return {function.name: function for function in functions(user)}


@pytest.mark.parametrize(("name", "argument", "limit"), table("Arguments"))
def test_an_argument(user, by_name, name, argument, limit):
    with refused(user, "22023", f"{argument} must be at most {number(limit)}, not"):
        user.execute(by_name[name].query(source=UNREADABLE, **{argument: number(limit) + 1}))


@pytest.mark.parametrize(("name", "limit"), [row[:2] for row in table("Dimensions")])
def test_the_dimensions_of_an_algorithm(user, by_name, name, limit):
    with refused(user, "54000", f"at most {limit} dimensions"):
        user.execute(by_name[name].query(source=wide(number(limit) + 1), features="'v'"))


def test_the_page_lists_every_algorithm_that_limits_its_dimensions():
    modules = {name: import_module(f"pgclust_engine.algorithms.{name}") for name in ALGORITHMS}
    limited = {name for name, module in modules.items() if hasattr(module, "check_dimensions")}
    assert limited == {row[0] for row in table("Dimensions")}


def test_the_dimensions_of_any_point(user, by_name):
    limit = stated("Dimensions")
    for function in (function for function in by_name.values() if "features" in function.types):
        labels = {"output_table": "'o'"} if function.writes else {"label_column": "'id'"}
        with refused(user, "54000", f"limit of {limit}"):
            user.execute(function.query(source=wide(limit + 1), features="'v'", **labels))
    with refused(user, "54000", f"at most {limit} dimensions"):
        user.execute(f"SELECT cf_tree(array_fill(1, ARRAY[{limit + 1}]))")


def test_the_rows(module_db, user):
    """With a lower limit, as no test can hold that many."""
    with module_db.transaction(force_rollback=True):
        module_db.execute("""
            SELECT pgclust.load();
            CREATE FUNCTION swap_limit(n bigint) RETURNS bigint LANGUAGE plpython3u AS
                'from pgclust_engine.pipeline import reading as r; old, r.MAX_ROWS = r.MAX_ROWS, n; return old'""")
        (limit,) = module_db.execute("SELECT swap_limit(90)").fetchone()
        try:
            assert module_db.execute("SELECT kmeans('t', 'x', 2)").rowcount == 90
            with refused(module_db, "54000", "more than the limit of 90 rows"):
                module_db.execute(f"SELECT kmeans({wide(1)}, 'v', 2)")
        finally:
            module_db.execute("SELECT swap_limit(%s)", [limit])
    assert limit == stated("Rows") == stated("Clusters") == 2**31 - 1


def test_nesting(user):
    def nest(depth):
        source = "t"
        for level in range(depth):
            view = f"SELECT id, cluster AS x FROM dbscan('{source}', 'x', 0.5)"
            user.execute(f"CREATE TEMP VIEW {(source := f'level_{level}')} AS {view}")
        return user.execute(f"TABLE {source}").rowcount

    with user.transaction(force_rollback=True):
        assert nest(stated("Calls")) == 90
    with refused(user, "54000", "nested more than"):
        nest(stated("Calls") + 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("wavecluster('t', 'x', 1e-14)", "too small for the range"),
        ("wavecluster('t', 'x, y', 1e-9)", "too small for the range"),
        (f"sting({UNREADABLE}, 'x, y', {stated('Cells that') + 1}, 4, 1)", "eps spans"),
        ("sting('t', 'x, y, g, w', 500, 4, 1)", "eps spans"),
        (f"som({UNREADABLE}, 'x, y', 100, 101)", f"at most {stated('Units')} units"),
        (
            f"dbscan_sweep({UNREADABLE}, 'x, y', array_fill(1, '{{1001}}'))",
            f"may hold {stated('Values')} values",
        ),
        (
            "birch('SELECT id, v || v || v AS v FROM t', 'v', 2, max_entries => 1000000)",
            f"{stated('Numbers') // 11} in",
        ),
    ],
)
def test_cells_units_and_entries(user, call, message):
    with refused(user, "54000", message):
        user.execute(f"SELECT * FROM {call}")


def test_the_counts_that_only_large_tables_reach():
    assert stated("Occupied") == sparse.MAX_CELLS
    assert (stated("Cells along"), stated("Cells of a grid")) == (frame.MAX_SIDE, frame.MAX_KEYS)
    assert (stated("Cells that"), stated("Lines")) == (sting.MAX_RADIUS, stencil.MAX_RUNS)
    assert (stated("Subspaces"), stated("Dense")) == (search.MAX_SUBSPACES, search.MAX_UNITS)
