"""What the stress tests share: their length, their table, the extension's functions, and what counts as a fault."""

import os
import random
import re
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf, nan

import psycopg
from psycopg.sql import quote

from pgclust_engine.algorithms import algorithm_names, find_algorithm
from pgclust_engine.common.fit_aggregates import FIT_ARGUMENTS

# PGCLUST_STRESS=20 makes twenty times as many trials, and PGCLUST_STRESS_SEED other ones.
LENGTH = int(os.environ.get("PGCLUST_STRESS", "1"))
SEED = os.environ.get("PGCLUST_STRESS_SEED", "0")

ALGORITHMS = algorithm_names()
WITH_MODELS = [name for name in ALGORITHMS if find_algorithm(name).has_model]

ANY_TYPE = ('"any"', "anyarray", "anynonarray", "anyelement")
FLOATS = [0, -0.0, 1, -1, 0.5, 5e-324, 1e-300, 1e-160, 1e19, 1e160, 1.7e308, -1.7e308, inf, -inf, nan]

TABLES = """
    SELECT setseed(0.5);
    CREATE TABLE t AS
    SELECT id, x, y, ARRAY[x, y, x - y] AS v, point(x, y) AS p, id % 2 AS g, 1 + id % 3 / 2.0 AS w, id % 3 AS label,
           'row ' || id AS name, date '2020-01-01' + id % 5 AS day
    FROM (SELECT id, id % 3 * 10 + random() AS x, id % 3 % 2 * 10 + random() AS y FROM generate_series(1, 90) id) s;
    CREATE TABLE pairs AS SELECT id AS a, id + 3 AS b FROM t WHERE id <= 87;
    CREATE TABLE trees AS SELECT cf_tree(ARRAY[x, y], 0.3) AS tree FROM t;
    SELECT cluster_fit('m', 't', 'x, y', 'dbscan', '{"eps": 1}')"""

# Enough for every public function to succeed, and soon.
_GOOD = {
    "source": "'t'",
    "features": "'x, y'",
    "pairs": "'pairs'",
    "k": "3",
    "eps": "1",
    "sigma": "1",
    "epochs": "3",
    "signals_per_unit": "20",
    "eps_values": "'{0.5, 1}'",
    "label_column": "'label'",
    "model": "'m'",
    "replace": "true",
    "tree": "(SELECT tree FROM trees)",
    "point": "ARRAY[1, 2]",
    "fit": "(SELECT dbscan_fit(ARRAY[x, y], 1, 3) FROM t)",
}
_OWN = {
    "cluster_fit": {"model": "'new_model'"},
    "cluster_table": {"model": None, "label_column": None},
    "cf_tree": {"threshold": "0.5", "options": "'{}'"},
    **{f"{name}_fit": {"point": "ARRAY[x, y]", "options": "'{}'"} for name in FIT_ARGUMENTS},
}

_FUNCTIONS = """
    SELECT p.pronamespace::regnamespace::text, proname, prokind = 'a',
           prorettype = 'record'::regtype AND proargmodes IS NULL,
           coalesce(proargnames[:pronargs], '{}'), proargtypes::regtype[]::text[],
           ARRAY(SELECT pg_get_function_arg_default(p.oid, n) FROM generate_series(1, pronargs) n ORDER BY n),
           coalesce(pg_get_function_sqlbody(p.oid), '')
    FROM pg_proc p JOIN pg_depend d ON d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'
    JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'pgclust' ORDER BY p.oid::regprocedure::text"""

_HANG_SECONDS = 60
_TRIAL_TIMEOUT = "200ms"
# A trial that times out shows only that the call can be cancelled. With cold kernels on two busy cores, 92% finish.
_LEAST_FINISHED_SHARE = 0.7
# PL/Python's own errors, internal ones, and an aborted transaction, in which a trial would not even start.
_FAULTY_CLASSES = ("38", "39", "XX", "25P02")
_CRASH = re.compile(r"terminated by signal|exited with exit code [^01]|PANIC|Fatal Python|reinitializing")


def generator(*purpose):
    return random.Random(repr((SEED, purpose)))


@dataclass(frozen=True)
class Function:
    """Arguments are SQL expressions by name. An unnamed one goes by its position."""

    schema: str
    name: str
    is_aggregate: bool
    needs_columns: bool
    types: dict
    defaults: dict
    body: str

    @property
    def is_public(self):
        return self.schema != "pgclust"

    @property
    def writes(self):
        return "pgclust.write(" in self.body

    def good(self):
        given = {name: value for name, value in (_GOOD | _OWN.get(self.name, {})).items() if value}
        return {name: given.get(name) or self.defaults[name] or "NULL" for name in self.types}

    def call(self, **changed):
        values = self.good() | changed
        listed = ", ".join(
            values[name] if kind in ANY_TYPE else f"({values[name]})::{kind}"
            for name, kind in self.types.items()
        )
        return f"{self.schema}.{self.name}({listed})"

    def query(self, **changed):
        if self.is_aggregate and self.name.endswith("_fit"):
            return f"SELECT {self.schema}.cluster_of({self.call(**changed)} OVER (), ARRAY[x, y]) FROM t"
        if self.is_aggregate:
            return f"SELECT {self.call(**changed)} FROM t"
        return f"SELECT * FROM {self.call(**changed)}{' r(n integer)' * self.needs_columns}"


def functions(connection):
    """Every function of the extension, so that a new one is tested without being named here."""
    found = []
    with connection.transaction(force_rollback=True):
        # Types and defaults come out qualified, unless they are built in.
        connection.execute("SET LOCAL search_path = ''")
        for *head, names, types, defaults, body in connection.execute(_FUNCTIONS):
            names = names or [f"argument_{place}" for place in range(len(types))]
            by_name = (dict(zip(names, values, strict=True)) for values in (types, defaults))
            found.append(Function(*head, *by_name, body))
    return found


def fit(algorithm, connection, model, source="t", features="x, y", **options):
    """The statement that stores a model, with those options that the algorithm declares."""
    (function,) = (function for function in functions(connection) if function.name == algorithm)
    given = {name: value for name, value in ({"k": 3, "eps": 1} | options).items() if name in function.types}
    pairs = ", ".join(f"{quote(name)}, {quote(value)}" for name, value in given.items())
    names = ", ".join(map(quote, (model, source, features, algorithm)))
    return f"SELECT cluster_fit({names}, jsonb_build_object({pairs}), true)"


@contextmanager
def _patience(connection):
    """Hangs up on a backend that does not answer its timeout, so that the test fails rather than waits."""

    def hang_up():
        with socket.socket(fileno=os.dup(connection.fileno())) as line:
            line.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(_HANG_SECONDS, hang_up)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def end_timeout(connection):
    """Turns the statement timeout off, and raises QueryCanceled if it struck as the last statement ended.

    PostgreSQL reports such a timeout to the next statement. A ROLLBACK that gets it leaves the transaction open.
    """
    connection.execute("RESET statement_timeout")


@dataclass(frozen=True)
class Trial:
    """How a trial ended. `fault` is None for a valid result or a clean SQL error, else what was wrong."""

    fault: str | None
    timed_out: bool


def run_trial(connection, *statements, timeout=_TRIAL_TIMEOUT):
    """Runs the statements and undoes them."""
    timed_out = False
    try:
        with _patience(connection), connection.transaction(force_rollback=True):
            connection.execute(f"SET LOCAL statement_timeout = {quote(timeout)}")
            for statement in statements:
                cursor = connection.execute(statement)
            end_timeout(connection)
            wrong = _invalid(cursor)
    except psycopg.Error as error:
        assert not connection.broken, f"the backend crashed or hung in {statements}"
        timed_out = isinstance(error, psycopg.errors.QueryCanceled)
        faulty = error.sqlstate is None or error.sqlstate.startswith(_FAULTY_CLASSES)
        wrong = " ".join(str(error).split())[:400] if faulty else None
    return Trial(wrong and f"{'; '.join(statements)[:1500]}\n  -> {wrong}", timed_out)


def _invalid(cursor):
    if [column.name for column in cursor.description or ()][:4] != ["id", "cluster", "kind", "key"]:
        return None
    for row in cursor:
        number, cluster, kind, key = row[:4]
        kinds = ("noise", "skipped") if cluster is None else ("core", "border", "member")
        if (number is None) == (key is None) or kind not in kinds or (cluster or 0) < 0:
            return f"invalid row {row}"
    return None


def expect_no_faults(trials):
    """Fails if a trial has a fault, or if too few finished before their timeout to tell."""
    trials = list(trials)
    found = [trial.fault for trial in trials if trial.fault]
    assert not found, f"{len(found)} faults:\n" + "\n".join(found[:60])
    finished = sum(not trial.timed_out for trial in trials)
    assert finished >= max(_LEAST_FINISHED_SHARE * len(trials), 1), (
        f"only {finished} of {len(trials)} trials finished"
    )


def crashes(server):
    """The lines of the server's log that tell of one."""
    return [
        line for line in server.cluster.log.read_text(errors="replace").splitlines() if _CRASH.search(line)
    ]
