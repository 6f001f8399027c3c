"""The addresses that a connection can be opened with."""

import subprocess
import sys
import traceback
from urllib.parse import quote

import psycopg
import pytest
import sqlalchemy as sa
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from installations import ROOT, pgclust
from pgclust.connecting import _for_libpq, is_address, open_connection

USER = "odd user@:/"
PASSWORD = "p@ss:/?#%41 +&='\\é"


@pytest.fixture(scope="module")
def url(server, module_db):
    """Over TCP, where the password is checked."""
    module_db.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(sql.Identifier(USER), PASSWORD))
    host = "127.0.0.1" if server.cluster else server.host
    yield sa.URL.create("postgresql+asyncpg", USER, PASSWORD, host, server.port, module_db.info.dbname)
    module_db.execute(sql.SQL("DROP ROLE {}").format(sql.Identifier(USER)))


def text(url):
    return url.render_as_string(hide_password=False)


def ask(address, query="SELECT current_user", **parameters):
    with open_connection(address, **parameters) as connection:
        return connection.execute(query).fetchone()[0]


both_forms = pytest.mark.parametrize("form", [lambda url: url, text], ids=["object", "text"])


@both_forms
@pytest.mark.parametrize("driver", ["psycopg", "psycopg2", "asyncpg", "psycopg_async", "pg8000"])
def test_the_url_of_any_driver_logs_in(url, form, driver):
    url = url.set(drivername=f"postgresql+{driver}")
    assert ask(form(url)) == USER
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        ask(form(url.set(password="wrong")))


def test_an_object_need_name_no_driver_and_keywords_override_it(url):
    assert ask(url.set(drivername="postgresql"), "SELECT current_database()", dbname="postgres") == "postgres"


@both_forms
def test_the_query_reaches_the_server(url, form, server):
    query = {"options": "-c work_mem=5MB -c search_path=a,b", "prepared_statement_cache_size": "0"}
    settings = "SELECT current_setting('work_mem') || current_setting('search_path')"
    assert ask(form(url.set(query=query)), settings) == "5MBa,b"
    # The server has no certificate.
    assert ask(form(url.set(query={"ssl": "prefer"}))) == USER
    with pytest.raises(psycopg.OperationalError, match="SSL was required"):
        ask(form(url.set(query={"ssl": "require"})))


@both_forms
def test_a_socket_folder_is_a_host(server, form):
    if not server.cluster:
        pytest.skip("the server has no socket on this machine")
    for query in {"host": server.host, "port": str(server.port)}, {"host": f"{server.host}:{server.port}"}:
        url = sa.URL.create("postgresql+psycopg2", server.user, database="postgres", query=query)
        assert ask(form(url), "SELECT inet_server_addr() IS NULL")


@pytest.mark.parametrize(
    ("rest", "keywords"),
    [
        ("", ""),
        ("/shop", "dbname=shop"),
        ("u:@h:/", "user=u host=h"),
        ("u:a/b?c#d:e+f@h/shop", "user=u password=a/b?c#d:e+f host=h dbname=shop"),
        ("me@corp:p@h/shop", "user=me@corp password=p host=h dbname=shop"),
        ("u@[::1]:5433/shop", "user=u host=::1 port=5433 dbname=shop"),
        ("u@h/shop?user=v&database=other&timeout=3", "user=v host=h dbname=other connect_timeout=3"),
        ("/?host=a:1&host=b&host=[::1]:3", "host=a,b,::1 port=1,,3"),
        ("/?host=a,b&port=1,2", "host=a,b port=1,2"),
        ("/?host=::1", "host=::1"),
        ("/?ssl=True", "sslmode=require"),
        ("/?ssl=verify-full&sslrootcert=C:%5Cca.pem", r"sslmode=verify-full sslrootcert=C:\\ca.pem"),
        ("/?options=-c+a%3D1%2B2", "options='-c a=1+2'"),
    ],
)
def test_a_text_means_what_it_means_to_sqlalchemy(rest, keywords):
    written = f"postgresql+asyncpg://{rest}"
    assert conninfo_to_dict(_for_libpq(written)) == conninfo_to_dict(keywords)
    if ":/" not in rest:  # SQLAlchemy refuses an empty port
        assert conninfo_to_dict(_for_libpq(sa.make_url(written))) == conninfo_to_dict(keywords)


@pytest.mark.parametrize(
    "address", ["", "dbname=a password=x://y", "postgres://h/a?options=b+c", "postgresql://"]
)
def test_what_libpq_reads_is_left_to_it(address):
    assert _for_libpq(address) == address


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("mysql+pymysql://u:secret@h/shop", 'starts with "mysql\\+pymysql://"'),
        ("jdbc:postgresql://h/shop?password=secret", 'starts with "jdbc:postgresql://"'),
        (sa.URL.create("mssql", "u", "secret", "h"), 'starts with "mssql://"'),
        ("sqlite:///secret.db", 'starts with "sqlite://"'),
        ("postgresql+psycopg://u:a@secret@h/shop", "%40"),
        ("postgresql+psycopg://u:a@b/secret@h/shop", "%40"),
        ("postgresql+psycopg://u:secret", "not of the form"),
        ("postgresql+psycopg://u:secret%00@h", "NUL"),
        ("postgresql+asyncpg://u:secret@h?colour=red", 'invalid connection option "colour"'),
    ],
    ids=range(9),
)
def test_a_bad_url_is_refused_without_its_password(address, message):
    with pytest.raises(psycopg.ProgrammingError, match=message) as raised:
        _for_libpq(address)
    assert "secret" not in "".join(traceback.format_exception(raised.value))


def test_addresses_are_told_from_connections(url, module_db):
    assert all(map(is_address, ["", url]))
    assert not any(map(is_address, [None, module_db, sa.create_engine("sqlite://"), tuple(url)]))


def test_the_text_needs_no_sqlalchemy(url):
    script = f"""
import sys
sys.path.insert(0, {str(ROOT / "client")!r})
sys.modules["sqlalchemy"] = None
from pgclust.connecting import is_address, open_connection
assert is_address(sys.argv[1]) and not is_address(5)
open_connection(sys.argv[1]).close()"""
    subprocess.run([sys.executable, "-c", script, text(url)], check=True)


def test_commands_take_a_url(server, module_db):
    module_db.execute("CREATE TABLE points (id, x) AS VALUES (1, 0), (2, 1), (3, 9)")
    address = (
        f"{server.user}:{server.password}@/{module_db.info.dbname}?host={quote(server.host)}:{server.port}"
    )
    label = "label", "points", "x", "--eps", 1, "--min-points", 2, "--dsn"
    assert "1 clusters, 1 noise" in pgclust(*label, f"postgresql+psycopg2://{address}")
    assert "two pairs" in pgclust("doctor", "--dsn", f"postgresql+asyncpg://{address}")
    for command in label, ("doctor", "--dsn"), ("report", "points", "x", "--dsn"):
        printed = pgclust(*command, f"mysql://{address}", exit_code=1)
        assert 'starts with "mysql://"' in printed
        assert server.password not in printed
