"""A bare clone. Commits reach Gitea as they do in life, by `git push`."""

import json
import os
import subprocess
import time

from bot.sandbox.git import FILE, LINK, Link
from tests.support.gitea.server import ROOT_USER


class Clone:
    def __init__(self, folder, url, password):
        self._folder = folder
        self._host = url.removeprefix("http://")
        self._password = password
        self._git("init", "--bare", "--quiet")

    def commit(self, parent, edits, by, message):
        text = message.encode()
        stream = b"commit refs/heads/work\ncommitter %b <%b@example.com> %d +0000\n" % (*[by.encode()] * 2, time.time())
        stream += b"data %d\n%b\n" % (len(text), text) + (b"from %b\n" % parent.encode() if parent else b"")
        stream += b"".join(_change(path, content) for path, content in edits.items())
        self._git("update-ref", "-d", "refs/heads/work")
        self._git("fast-import", "--quiet", stdin=stream)
        return self._git("rev-parse", "work").decode().strip()

    def push(self, path, branch, commit, by):
        self._git("push", "--quiet", "--force", self._url(path, by), f"{commit or ''}:refs/heads/{branch}")

    def fetch(self, path, by=ROOT_USER):
        self._git("fetch", "--quiet", "--force", self._url(path, by), f"refs/*:refs/seen/{path}/*")

    def files(self, commit):
        paths = self._git("ls-tree", "-r", "-z", "--name-only", commit).decode().split("\0")[:-1]
        return {path: self._git("cat-file", "blob", f"{commit}:{path}") for path in paths}

    def changes(self, base, head):
        """Old and new paths, with a rename as a deletion and an addition."""
        fields = self._git("diff", "--no-renames", "--name-status", "-z", f"{base}...{head}").decode().split("\0")
        pairs = zip(fields[:-1:2], fields[1::2], strict=True)
        return [(None if kind == "A" else path, None if kind == "D" else path) for kind, path in pairs]

    def _url(self, path, login):
        return f"http://{login}:{self._password}@{self._host}/{path}.git"

    def _git(self, *arguments, stdin=None):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self._folder), "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(["git", *arguments], input=stdin, capture_output=True, cwd=self._folder, env=environment)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout


def _change(path, content):
    name = json.dumps(path, ensure_ascii=False).encode()
    if content is None:
        return b"D %b\n" % name
    mode, data = (LINK, content.target) if isinstance(content, Link) else (FILE, content)
    data = data.encode() if isinstance(data, str) else data
    return b"M %b inline %b\ndata %d\n%b\n" % (mode.encode(), name, len(data), data)
