import ast
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from installations import ROOT, copy_checkout, pgclust
from pgclust.deploy import SetupError, conda, packages
from pgclust.deploy.release import SCRIPT_HEADER, Release


@pytest.fixture
def release(tmp_path):
    texts = {
        "sql/pgclust.control": "default_version = '@version@'",
        "sql/loader.sql": "LOADER=(@engine_paths@,@kernel_cache@)",
        "sql/call.in": "{function}",
        "sql/functions/b.sql": "@call a.b()@",
        "sql/functions/a.sql": "a",
        **{f"migrations/{version}.sql": f"to-{version}" for version in ("0.10.0", "0.2.0", "0.9.1")},
    }
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return Release("0.10.0", tmp_path / "engine", tmp_path / "sql", tmp_path / "migrations")


def test_scripts_run_migrations_in_version_order_and_then_the_functions(release):
    files = release.extension_files([Path("/e")], Path("/k"))
    parts = {name: text.removeprefix(SCRIPT_HEADER).split() for name, text in files.items()}
    functions = ["LOADER=(['/e'],'/k')", "a", "b"]
    assert parts["pgclust--0.10.0.sql"] == ["to-0.2.0", "to-0.9.1", "to-0.10.0", *functions]
    assert parts["pgclust--0.2.0--0.10.0.sql"] == ["to-0.9.1", "to-0.10.0", *functions]
    assert parts["pgclust--0.9.1--0.10.0.sql"] == ["to-0.10.0", *functions]
    assert list(files.items())[-1] == ("pgclust.control", "default_version = '0.10.0'")


def test_a_version_without_its_migration_is_refused(release):
    (release.migrations / "0.10.0.sql").unlink()
    with pytest.raises(SetupError, match=r"must be 0\.10\.0\.sql"):
        release.extension_files([Path("/e")], Path("/k"))


@pytest.mark.parametrize(
    "name", ["$python$", "it's", 'a"b\\', "a\nb", "@extschema@", "@kernel_cache@", "Köln 🐘"]
)
def test_paths_stay_text(release, name):
    script = release.extension_files([Path(name)], Path(name))["pgclust--0.10.0.sql"]
    literal = script.partition("LOADER=")[2].splitlines()[0]
    assert ast.literal_eval(literal) == ([name], name)
    assert literal.isascii()
    assert not set(literal) & set("$@")


@pytest.mark.parametrize("changed", ["plpython/pgclust_engine/__init__.py", "sql/loader.sql"])
def test_the_name_follows_the_contents_and_not_the_place(tmp_path, changed):
    copy_checkout(tmp_path)
    assert Release.from_checkout(tmp_path).name == Release.current().name
    with open(tmp_path / changed, "a") as file:
        file.write("\n")
    assert Release.from_checkout(tmp_path).name != Release.current().name


def test_servers_get_the_numba_that_the_engine_is_tested_with():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    [numba] = [requirement for requirement in map(Requirement, needed) if requirement.name == "numba"]
    assert numba.specifier.contains(packages.NUMBA_SERIES)
    assert f"numba={packages.NUMBA_SERIES}" in conda.PACKAGES


def test_the_sql_command_prints_the_functions_that_are_installed():
    printed = pgclust("sql")
    assert "CREATE OR REPLACE FUNCTION @extschema@.kmeans_centres(\n    source text,\n" in printed
    assert (
        printed
        in Release.current().extension_files([], Path("/k"))[f"pgclust--{Release.current().version}.sql"]
    )
