"""A throw-away PostgreSQL on loopback, for tests and benchmarks."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.serving import free_port


def programs():
    """The folder of PostgreSQL's server programs, or None. Debian keeps it off the PATH."""
    found = shutil.which("pg_ctl") or max(
        Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None
    )
    return found and Path(found).parent


class Postgres:
    def __init__(self, folder):
        self._folder, self._port, password = Path(folder), free_port(), secrets.token_hex()
        self.url = f"postgresql://jobs:{password}@127.0.0.1:{self._port}/postgres"
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        (self._folder / "password").write_text(password)
        self._run("initdb", "-U", "jobs", "--pwfile=password", "--auth=scram-sha-256", "--no-sync")

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def crash(self):
        if (self._folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(folder)
        try:
            postgres.start()
            yield postgres
        finally:
            postgres.crash()
