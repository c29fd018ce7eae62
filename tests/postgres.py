"""A PostgreSQL server of our own on loopback, and what may stand in front of it."""

import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import asynccontextmanager, closing, suppress
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg

from channels_core.testing.server import stop_listening


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _programs():
    # Debian keeps them off PATH.
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        raise RuntimeError("PostgreSQL is not installed. scripts/test installs it.")
    return Path(found[-1]).resolve().parent


class Postgres:
    def __init__(self, *, fsync=False):
        self._folder = Path(tempfile.mkdtemp(prefix="agent-channels-pg-"))
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._port = free_port()
        self._fsync = "on" if fsync else "off"
        self._numbers = count()

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-D", "data", "-U", "bot", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    @property
    def pid(self):
        return int((self._folder / "data/postmaster.pid").read_text().split()[0])

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync={self._fsync}"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        self._run("pg_ctl", "-D", "data", "-m", "fast", "-w", "stop")

    def use_tls(self):
        """Restart with a self-signed certificate for 127.0.0.1, and return its file."""
        command = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext "
            "subjectAltName=IP:127.0.0.1 -keyout data/server.key -out data/server.crt"
        )
        self._call(command.split())
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write("ssl = on\n")
        self.stop()
        self.start()
        return self._folder / "data/server.crt"

    def new_database(self):
        name = f"bot{next(self._numbers)}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self._port), "-U", "bot", name)
        return f"postgresql://bot@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        self._call([_programs() / program, *arguments])

    def _call(self, command):
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)


@asynccontextmanager
async def connected(url):
    """Another client of the database."""
    connection = await asyncpg.connect(url, statement_cache_size=0)
    try:
        yield connection
    finally:
        await connection.close()


def _at_port(url, port):
    return urlsplit(url)._replace(netloc=f"bot@127.0.0.1:{port}").geturl()


@asynccontextmanager
async def pgbouncer(url, mode):
    """Yields the URL of a PgBouncer in front of `url`. It changes sessions as often as it may."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "PgBouncer is not installed. scripts/test installs it."
    port = free_port()
    settings = f"""
        [databases]
        * = host=127.0.0.1 port={urlsplit(url).port} user=bot
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = {port}
        unix_socket_dir =
        auth_type = any
        pool_mode = {mode}
        default_pool_size = {30 if mode == "session" else 4}
        server_round_robin = 1
        {"user = postgres" if os.geteuid() == 0 else ""}
    """
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
        print(*map(str.strip, settings.splitlines()), sep="\n", file=file, flush=True)
        process = await asyncio.create_subprocess_exec(program, "--quiet", file.name)
        try:
            await _until_listening(port)
            yield _at_port(url, port)
        finally:
            process.kill()
            await process.wait()


async def _until_listening(port):
    async with asyncio.timeout(20):
        while True:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                return
            await asyncio.sleep(0.01)


class Network:
    """A TCP proxy to a database. While `silent`, it drops every byte and closes nothing."""

    def __init__(self, url):
        self.silent = False
        self._target = url
        self._links = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = _at_port(self._target, self._server.sockets[0].getsockname()[1])
        return self

    async def __aexit__(self, *_):
        await stop_listening(self._server)
        await asyncio.sleep(0)  # The newest link has yet to start.
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links)

    async def _serve(self, reader, writer):
        self._links.add(asyncio.current_task())
        port = urlsplit(self._target).port
        with closing(writer), suppress(asyncio.CancelledError):
            answers, onward = await asyncio.open_connection("127.0.0.1", port)
            with closing(onward):
                await asyncio.gather(self._copy(reader, onward), self._copy(answers, writer))

    async def _copy(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                if not self.silent:
                    writer.write(data)
        writer.close()
