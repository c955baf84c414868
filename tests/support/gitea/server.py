"""A real Gitea on loopback, with SQLite, that calls nothing but loopback."""

import os
import pwd
import subprocess

import requests

from tests.support.places import TOOLS, tool
from tests.support.servers import _Server

ROOT_USER = "site-admin"
PASSWORD = "password-for-tests"

_SETTINGS = """\
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
GRACEFUL_HAMMER_TIME = 1s
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 100
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[git.config]
core.hooksPath = {folder}/hooks
[log]
LEVEL = Warn
"""
# Gitea's own git hooks, less the starts of its large program that would do nothing. That halves the time of a test.
_HOOK = """\
#!/bin/sh
[ "$GITEA_INTERNAL_PUSH" = true ] || exec "{program}" hook --config "{settings}" {name}
"""


class Gitea(_Server):
    def __init__(self):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self._settings = self.folder / "app.ini"
        self._settings.write_text(_SETTINGS.format(folder=self.folder, port=self.port))
        (self.folder / "hooks").mkdir()
        for name in ("pre-receive", "post-receive"):
            hook = self.folder / "hooks" / name
            hook.write_text(_HOOK.format(program=tool("gitea"), settings=self._settings, name=name))
            hook.chmod(0o755)
        path = os.pathsep.join([str(TOOLS / "bin"), os.environ["PATH"]])
        self.process_options = {"env": {"HOME": str(self.folder), "PATH": path}}
        if os.geteuid() == 0:  # Gitea refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            for each in (self.folder, self._settings):
                os.chown(each, nobody.pw_uid, nobody.pw_gid)
            self.process_options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._run("migrate")
        account = ["--username", ROOT_USER, "--password", PASSWORD, "--email", f"{ROOT_USER}@example.com"]
        self._run("admin", "user", "create", "--admin", "--must-change-password=false", *account)

    def command(self, *arguments):
        return [tool("gitea"), "--config", str(self._settings), *(arguments or ["web"])]

    def is_ready(self):
        return super().is_ready() and self.call("GET", "/version").ok

    def call(self, method, path, body=None, *, by=ROOT_USER):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, f"{self.url}/api/v1{path}", json=body, auth=(by, PASSWORD), timeout=60)

    def do(self, method, path, body=None, *, by=ROOT_USER):
        """A call that must succeed."""
        reply = self.call(method, path, body, by=by)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def _run(self, *arguments):
        done = subprocess.run(self.command(*arguments), capture_output=True, cwd=self.folder, **self.process_options)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
