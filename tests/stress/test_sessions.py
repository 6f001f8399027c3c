"""Many sessions at once, interrupted at random, and one session that lives long."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from stressing import ALGORITHMS, LENGTH, end_timeout, functions, generator

pytestmark = pytest.mark.skipif(
    not Path("/proc/self/task").exists(), reason="threads and memory are read in /proc"
)

SESSIONS = 16
CALLS = 8 * LENGTH
TERMINATIONS = 8 * LENGTH
MEGABYTE = 2**20


def status(connection, field):
    lines = Path(f"/proc/{connection.info.backend_pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def private_bytes(connection):
    return status(connection, "RssAnon") * 1024


def assert_nothing_is_left(connection):
    left = """SELECT (SELECT count(*) FROM pg_cursors), (SELECT count(*) FROM pg_prepared_statements),
                     (SELECT count(*) FROM pg_class WHERE relnamespace = pg_my_temp_schema()),
                     current_setting('application_name'), current_setting('transaction_read_only')"""
    assert connection.execute(left).fetchone() == (0, 0, 0, "", "off")
    # The system lists a thread for a moment after it was joined.
    deadline = time.monotonic() + 5
    while status(connection, "Threads") > 1:
        assert time.monotonic() < deadline, "a thread is left"
        time.sleep(0.01)


def digest(query, memory="1GB"):
    summed = f"SELECT count(*), sum(hashtextextended(r::text, 0)) FROM ({query}) r"
    return f"SELECT set_config('pgclust.max_memory', '{memory}', true); {summed}"


def answer(connection, statements):
    return connection.execute(statements).set_result(-1).fetchone()


def expect_answer(connection, statements, expected, timeout):
    """Compares the answer, or raises the statements' error. The timeout ends with them."""
    found = answer(connection, f"SET LOCAL statement_timeout = {timeout}; {statements}")
    assert found == expected, statements
    end_timeout(connection)


@pytest.fixture(scope="module")
def by_name(user):
    return {function.name: function for function in functions(user)}


@pytest.fixture(scope="module")
def work(user, by_name):
    """Each statement with its undisturbed answer."""
    user.execute("""
        CREATE TABLE many AS
        SELECT id, x, y, ARRAY(SELECT (x + random())::real FROM generate_series(1, 32)) AS wide
        FROM (SELECT id, id % 4 * 9 + random() * 3 AS x, id % 3 * 9 + random() * 3 AS y
              FROM generate_series(1, 8000) id) s""")
    statements = [digest(by_name[name].query(source="'many'")) for name in ALGORITHMS]
    statements += [
        digest("SELECT * FROM dbscan('many', 'x, y', 0.1)", "700kB"),
        digest(
            "SELECT * FROM dbscan('SELECT * FROM many WHERE id < $1', 'x, y', 0.1, 4, 'gist', params => '{2000}')"
        ),
        digest("SELECT * FROM dbscan('SELECT * FROM many WHERE id < 3000', 'wide', 1.8, method => 'scan')"),
        digest("SELECT * FROM cluster_predict('m', 'many')"),
        digest("SELECT * FROM dbscan_sweep('many', 'x, y', '{0.1, 0.2}')"),
        digest("SELECT cf_tree(ARRAY[x, y] ORDER BY id) FROM many GROUP BY id % 3"),
    ]
    return {statement: answer(user, statement) for statement in statements}


class Session:
    def __init__(self, url, number):
        self.url, self.random, self.outcomes = url, generator("session", number), Counter()
        self.connect()

    def connect(self):
        self.connection = psycopg.connect(self.url, autocommit=True, prepare_threshold=None)
        self.pid = self.connection.info.backend_pid

    def call(self, statement, expected, timeout):
        try:
            expect_answer(self.connection, statement, expected, timeout)
            self.outcomes["right"] += 1
        except psycopg.errors.QueryCanceled as error:
            self.outcomes["timeout" if "timeout" in str(error) else "cancel"] += 1
        except psycopg.OperationalError:
            if not self.connection.broken:
                raise
            self.outcomes["termination"] += 1
            self.connect()

    def run(self, work):
        for _ in range(CALLS):
            timeout = self.random.choice([0, 0, int(2 ** self.random.uniform(0, 10))])
            self.call(*self.random.choice(list(work.items())), timeout)


def interrupt(connection, sessions, finished):
    random, terminations = generator("interruptions"), 0
    busy = "FROM pg_stat_activity WHERE pid = %s AND state = 'active'"
    while not finished.wait(random.expovariate(8)):
        pid = random.choice(sessions).pid
        if terminations < TERMINATIONS and random.random() < 0.3:
            # A new backend takes long to load the engine, so the few terminations go to calls that are past that.
            working = f"{busy} AND application_name ~ '^pgclust .*: (?!starting)'"
            terminations += connection.execute(f"SELECT pg_terminate_backend(pid) {working}", [pid]).rowcount
        else:
            connection.execute(f"SELECT pg_cancel_backend(pid) {busy}", [pid])


def test_sessions_that_are_cancelled_timed_out_and_terminated(server, module_db, work):
    url = server.url(module_db.info.dbname, "ordinary")
    sessions, finished = [Session(url, number) for number in range(SESSIONS)], threading.Event()
    with ThreadPoolExecutor(SESSIONS + 1) as pool:
        interruptions = pool.submit(interrupt, module_db, sessions, finished)
        try:
            list(pool.map(lambda session: session.run(work), sessions))
        finally:
            finished.set()
        interruptions.result()
    outcomes = sum((session.outcomes for session in sessions), Counter())
    assert outcomes.keys() == {"right", "cancel", "timeout", "termination"}
    for session in sessions:
        # The first may still meet the last interruption.
        session.call("SELECT 1", (1,), 0)
        with session.connection as connection:
            statement = session.random.choice(list(work))
            assert answer(connection, statement) == work[statement]
            assert_nothing_is_left(connection)
    assert module_db.execute("SELECT * FROM pg_ls_tmpdir()").fetchall() == []


@pytest.mark.parametrize(
    "arguments",
    ["0.8, method => 'kdtree'", "0.01, 1000000, 'scan', metric => 'cosine'"],
    ids=["kernels", "matrix products"],
)
def test_a_termination_while_the_workers_run(server, module_db, arguments):
    module_db.execute("""
        CREATE UNLOGGED TABLE IF NOT EXISTS slow AS
        SELECT id, ARRAY(SELECT random() + 0 * id FROM generate_series(1, 24))::real[] AS v
        FROM generate_series(1, 60000) id""")
    counting = "SELECT FROM pg_stat_activity WHERE pid = %s AND application_name ~ 'counting'"
    for _ in range(LENGTH):
        with server.connect(module_db.info.dbname) as connection, ThreadPoolExecutor() as pool:
            pid = [connection.info.backend_pid]
            # The first call loads the kernels.
            connection.execute(f"SELECT dbscan('TABLE slow LIMIT 50', 'v', {arguments})")
            running = pool.submit(
                connection.execute, f"SELECT count(*) FROM dbscan('slow', 'v', {arguments})"
            )
            while not running.done() and not module_db.execute(counting, pid).rowcount:
                time.sleep(0.01)
            time.sleep(0.1)
            assert status(connection, "Threads") > 1
            assert module_db.execute("SELECT pg_terminate_backend(%s, 10000)", pid).fetchone() == (True,)
            assert isinstance(running.exception(), psycopg.errors.AdminShutdown)


def test_a_timeout_at_any_moment_leaves_nothing(user, work):
    """It may strike in any clean-up too, so each statement gets it at moments spread over its whole time."""
    random, failing = generator("moments"), "SELECT * FROM dbscan('SELECT 1 AS id, x FROM many', 'x', 1)"
    for statement in [*list(work)[len(ALGORITHMS) :], failing]:
        seconds = 0.0
        for _ in range(1 + 6 * LENGTH):
            start, timeout = time.monotonic(), seconds and 1 + int(random.random() * seconds * 1000)
            try:
                expect_answer(user, statement, work.get(statement), timeout)
            except psycopg.Error as error:
                if error.sqlstate != "57014" and (statement, error.sqlstate) != (failing, "23505"):
                    raise
            seconds = seconds or time.monotonic() - start
            assert_nothing_is_left(user)


def test_memory_is_flat_over_a_thousand_calls(user, by_name):
    statements = [by_name[name].query() for name in ALGORITHMS]
    statements += [
        by_name[name].query()
        for name in ("cluster_predict", "cf_tree", "cf_merge", "cf_predict", "dbscan_join")
    ]
    statements += [
        "SELECT * FROM dbscan('SELECT * FROM t WHERE id > $1', 'v', 1, params => '{3}', id_column => 'name')",
        "SELECT * FROM dbscan('t', 'x, y', 1) LIMIT 1",
        "SELECT * FROM dbscan('t', 'x, y', -1)",
        "SELECT * FROM dbscan('SELECT id, 1 / (id - 50) AS x FROM t', 'x', 1)",
        "SELECT cf_tree(v[:id]) FROM t",
    ]

    def run(calls):
        failed = 0
        for number in range(calls):
            try:
                user.execute(statements[number % len(statements)])
            except psycopg.DataError:
                failed += 1
        assert 0 < failed < calls / 5
        return private_bytes(user)

    warm = run(4 * len(statements))
    first, second = run(1000 * LENGTH), run(1000 * LENGTH)
    # A leak shows in both rounds. The heap also grows by about 2 MB once, at no fixed call.
    grown = min(first - warm, second - first)
    assert grown < 2 * MEGABYTE
    assert_nothing_is_left(user)


@pytest.mark.parametrize(
    "ending", ["", "LIMIT 1", "WHERE 1 / (id - 1000) > 5"], ids=["whole", "limit", "error"]
)
def test_memory_returns_to_the_system_after_a_large_call(user, ending):
    def call(rows):
        source = f"SELECT id, id % 1000 AS x, id / 1000 AS y FROM generate_series(1, {rows}) id"
        try:
            user.execute(f"SELECT count(*) FROM (SELECT FROM dbscan('{source}', 'x, y', 1.5) {ending}) r")
        except psycopg.errors.DivisionByZero:
            assert "WHERE" in ending
        return private_bytes(user)

    before = call(5000)
    kept = call(1_000_000) - before
    assert kept < 12 * MEGABYTE
