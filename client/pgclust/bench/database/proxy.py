"""A slow network on loopback: a proxy that delays what passes through it, and counts the round trips."""

import asyncio
import multiprocessing
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from psycopg.conninfo import make_conninfo

from pgclust.bench.errors import Skip
from pgclust.connecting import open_connection

_CHUNK_BYTES = 2**20


@contextmanager
def delayed(dsn: str, seconds: float) -> Iterator[tuple[str, Callable[[], int]]]:
    """Yield an address that adds `seconds` to each round trip, and a function that tells how many there have been."""
    with open_connection(dsn) as connection:
        host, port = connection.info.hostaddr or connection.info.host, connection.info.port
        login: dict[str, Any] = {"dbname": connection.info.dbname, "password": connection.info.password}
    if not host.startswith(("/", "127.", "::1")):
        raise Skip("needs a server on this machine")
    # The server may trust whoever reaches its socket, so the proxy lets only this secret through.
    secret, context = secrets.token_hex(16), multiprocessing.get_context("spawn")
    trips = context.RawValue("q")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = context.Process(
            target=_serve, args=(listener, host, port, secret, seconds, trips), daemon=True
        )
        process.start()
        login |= {
            "host": "127.0.0.1",
            "hostaddr": "",
            "port": listener.getsockname()[1],
            "application_name": secret,
        }
        try:
            yield make_conninfo(dsn, sslmode="disable", gssencmode="disable", **login), lambda: trips.value
        finally:
            process.terminate()
            process.join()


def _serve(listener: socket.socket, host: str, port: int, secret: str, seconds: float, trips: Any) -> None:
    """It has a process of its own, so that it does not wait for the client's Python."""
    client_spoke_last = False

    async def forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, is_client: bool) -> None:
        nonlocal client_spoke_last
        later = asyncio.get_running_loop().call_later
        while data := await reader.read(_CHUNK_BYTES):
            trips.value += is_client and not client_spoke_last
            client_spoke_last = is_client
            later(seconds / 2, writer.write, data)
        later(seconds, writer.close)

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if secret.encode() not in (startup := await reader.read(_CHUNK_BYTES)):
            writer.close()
            return
        is_socket = host.startswith("/")
        opening = (
            asyncio.open_unix_connection(f"{host}/.s.PGSQL.{port}")
            if is_socket
            else asyncio.open_connection(host, port)
        )
        from_server, to_server = await opening
        to_server.write(startup)
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        await asyncio.gather(forward(reader, to_server, True), forward(from_server, writer, False))

    async def serve() -> None:
        await (await asyncio.start_server(connect, sock=listener)).serve_forever()

    asyncio.run(serve())
