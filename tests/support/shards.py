"""A partitioned table whose partitions are postgres_fdw tables on other servers."""

import socket
import threading
from contextlib import contextmanager, suppress

from psycopg import sql


def attach_shard(
    home,
    name,
    shard,
    table,
    columns,
    bounds,
    port=None,
    options="extensions 'pgclust, cube', async_capable 'true'",
):
    """Makes `table` on the shard, and attaches it to the table of that name at home. `port` may be a tap's."""
    with shard.connect() as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS pgclust CASCADE")
        connection.execute(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns})")
    home.execute(f"""
        CREATE EXTENSION IF NOT EXISTS postgres_fdw;
        CREATE SERVER IF NOT EXISTS {name} FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '127.0.0.1', port '{port or shard.port}', dbname 'postgres', batch_size '1000', {options});
        CREATE USER MAPPING IF NOT EXISTS FOR PUBLIC SERVER {name}
            OPTIONS (user 'postgres', password {sql.quote(shard.password)});
        CREATE FOREIGN TABLE {table}_{name} PARTITION OF {table} {bounds} SERVER {name}
            OPTIONS (table_name '{table}')""")


@contextmanager
def wrapped_step(shard, step, expression):
    """On a shard, a step becomes an expression of its order m and its columns c. It may call pgclust.honest(m, c)."""
    with shard.connect() as connection:
        connection.execute(f"""
            ALTER FUNCTION pgclust.{step} RENAME TO honest;
            CREATE FUNCTION pgclust.{step}(m bytea, c bytea[]) RETURNS bytea RETURN {expression}""")
    try:
        yield
    finally:
        with shard.connect() as connection:
            connection.execute(
                f"DROP FUNCTION pgclust.{step}; ALTER FUNCTION pgclust.honest RENAME TO {step}"
            )


class Tap:
    """A loopback relay to one of the tests' servers, which records what that server sends."""

    def __init__(self, port):
        self.received = bytearray()
        self._target = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._target))
                for ends in ((client, server, bytearray()), (server, client, self.received)):
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    @staticmethod
    def _relay(source, target, record):
        with suppress(OSError), source:
            while data := source.recv(1 << 16):
                record += data
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
