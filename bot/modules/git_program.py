"""A repository read with the git program, so that its settings, credential helpers and SSH keys apply."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bot.modules.errors import PassingError, UnreadError
from bot.modules.hosts import Host, host_of
from bot.modules.locations import locate
from bot.modules.refs import Revision, no_such_ref
from bot.modules.unpacking import MAX_UNPACKED_BYTES, Contents, TooLargeError, unpack
from bot.modules.web import Web

_UNREACHABLE = re.compile(rb"resolve host|to connect|t connect|connect to host|Connection refused|is unreachable")
_PASSING = re.compile(rb"error: (?:5\d\d|429)|timed out|early EOF|Connection reset")
# A hook or an alias that starts Stopbox sets these for the repository that it runs in.
_OF_ANOTHER_REPOSITORY = re.compile(r"GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|\w*OBJECT_DIRECTOR\w+|NAMESPACE)")
_AS_COMMITTED = "* -export-ignore -export-subst -filter -ident -text -working-tree-encoding\n"


class GitProgram:
    def __init__(self, web: Web, url: str, environment: Mapping[str, str]) -> None:
        self._web = web
        self._url = url
        self._host: Host | None = None
        self._environment = {
            **{name: value for name, value in environment.items() if not _OF_ANOTHER_REPOSITORY.fullmatch(name)},
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
            "LC_ALL": "C",
        }

    def refs(self) -> Mapping[str, str]:
        with tempfile.TemporaryDirectory(prefix="stopbox-") as folder:
            self._admit(folder)
            listing = self._run(folder, "ls-remote", "--", self._url).decode(errors="replace")
        return {name: commit for commit, _, name in (line.partition("\t") for line in listing.splitlines())}

    def contents(self, revision: Revision) -> Contents:
        with tempfile.TemporaryDirectory(prefix="stopbox-") as folder:
            self._admit(folder)
            self._run(folder, "init", "--bare", "--template=", ".")
            Path(folder, "info").mkdir()
            Path(folder, "info/attributes").write_text(_AS_COMMITTED)
            try:
                self._run(folder, "--git-dir=.", "fetch", "--depth=1", "--", self._url, revision.commit)
            except PassingError:
                raise
            except UnreadError:  # An abbreviated commit, or a server that gives only what a ref names.
                self._run(folder, "--git-dir=.", "fetch", "--tags", "--", self._url, "+refs/heads/*:refs/heads/*")
            try:
                self._run(folder, "--git-dir=.", "archive", "--output=files.tar", revision.commit)
            except (PassingError, TooLargeError):
                raise
            except UnreadError:
                raise no_such_ref() from None
            with Path(folder, "files.tar").open("rb") as archive:
                return unpack(archive)

    def _admit(self, folder: str) -> None:
        """It is the address after git's `insteadOf` that counts."""
        real = os.fsdecode(self._run(folder, "ls-remote", "--get-url", "--", self._url)).strip()
        if not real.startswith(("file://", "/")):
            self._host = host_of(locate(f"git::{real}" if "://" in real or "@" in real else f"git::git@{real}").url)
            self._web.admit(self._host)

    def _run(self, folder: str, *arguments: str) -> bytes:
        """What git says of a failure is never shown, since it can hold the remote's credentials."""
        options = ["-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", f"core.hooksPath={os.devnull}"]
        options += ["-c", "http.followRedirects=false"] if self._web.hosts else []
        with subprocess.Popen(
            ["git", *options, *arguments],
            cwd=folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # With no terminal, ssh cannot wait for an answer.
        ) as process:
            try:
                output, said = self._wait(process, folder)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        if process.returncode == 0:
            return output
        if self._host and _UNREACHABLE.search(said):
            raise self._web.unreachable(self._host)
        if _PASSING.search(said):
            raise PassingError(f"{self._host or 'git'} broke off its answer")
        where = f" at {self._host}" if self._host else ""
        raise UnreadError(f"git cannot read its repository{where}; `git ls-remote` must work there with no prompt")

    def _wait(self, process: "subprocess.Popen[bytes]", folder: str) -> tuple[bytes, bytes]:
        while time.monotonic() < self._web.deadline:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=0.25)
            with suppress(FileNotFoundError):
                if sum(path.stat().st_size for path in Path(folder).rglob("*")) > MAX_UNPACKED_BYTES:
                    raise TooLargeError
        raise PassingError(f"{self._host or 'git'} did not send it in time")
