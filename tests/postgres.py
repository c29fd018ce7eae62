"""A PostgreSQL server of our own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path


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

    def new_database(self):
        name = f"bot{next(self._numbers)}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self._port), "-U", "bot", name)
        return f"postgresql://bot@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        command = [_programs() / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)
