"""Real PostgreSQL, Redis and Vault servers on loopback. Each is a context manager that can also stop and restart."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.places import tool


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return value


class _Server:
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="stopbox-test-"))
        self.process_options = {}
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, **self.process_options
            )
        wait_until(lambda: self._process.poll() is not None or self.is_ready())
        assert self._process.poll() is None, log.read_text()

    def stop(self):
        self._process.send_signal(self.stop_signal)
        self._process.wait(30)

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Postgres(_Server):
    stop_signal = signal.SIGINT

    def __init__(self):
        super().__init__()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.process_options = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        command = [tool("initdb"), "-D", "data", "-U", "stopbox", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder, **self.process_options)

    def command(self):
        return [tool("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def is_ready(self):
        command = [tool("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port), "-U", "stopbox"]
        return subprocess.run(command).returncode == 0

    def new_database(self):
        """The URL of an empty database."""
        import psycopg

        server, name = f"postgresql://stopbox@127.0.0.1:{self.port}", f"test_{secrets.token_hex(4)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class Redis(_Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [tool("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]


class Vault(_Server):
    """A dev server, with KV 2 at `secret/`. `root` is an hvac client that may do anything."""

    root_token = "test-root-token"

    def __init__(self):
        import hvac

        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.root = hvac.Client(url=self.url, token=self.root_token)
        self.process_options = {"env": {"HOME": str(self.folder), "PATH": os.environ["PATH"]}}

    def command(self):
        options = [f"-dev-listen-address=127.0.0.1:{self.port}", f"-dev-root-token-id={self.root_token}"]
        return [tool("vault"), "server", "-dev", "-dev-no-store-token", *options]

    def is_ready(self):
        return "Unseal Key: " in (self.folder / "log").read_text()

    def put(self, path, **values):
        self.root.secrets.kv.v2.create_or_update_secret(path, values)

    def seal(self):
        self.root.sys.seal()

    def unseal(self):
        key = (self.folder / "log").read_text().rpartition("Unseal Key: ")[2].split()[0]
        self.root.sys.submit_unseal_key(key)
        wait_until(lambda: self.root.sys.read_health_status(method="HEAD").status_code == 200)

    def cli(self, *arguments):
        environment = {**self.process_options["env"], "VAULT_ADDR": self.url, "VAULT_TOKEN": self.root_token}
        subprocess.run([tool("vault"), *arguments], env=environment, check=True, capture_output=True)
