"""Real `stopbox serve` and `stopbox worker` processes on loopback."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.support.places import ROOT
from tests.support.servers import wait_until


def environment_with(settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("STOPBOX_")}
    return {**inherited, "STOPBOX_MODULE_HOSTS": "", **settings}


class Stopbox:
    """`with Stopbox("serve", settings) as server` waits until it answers. It can be started again after a kill.

    `program` is a module that calls `bot.cli.main.main(obj=[part])`, to add a forge of its own.
    """

    def __init__(self, command, settings, *arguments, program="bot", port=0):
        self._command = [sys.executable, "-m", program, command, *arguments]
        self._folder = tempfile.TemporaryDirectory(prefix="stopbox-test-")
        self._environment = environment_with({"TMPDIR": self._folder.name, **settings})
        self._log = Path(self._folder.name, "log")
        self.port = port

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        starts = len(self.logged("listening"))
        with self._log.open("ab") as output:
            self.process = subprocess.Popen(
                [*self._command, "--port", str(self.port)],
                env=self._environment,
                cwd=ROOT,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        wait_until(lambda: self.process.poll() is not None or len(self.logged("listening")) > starts, 90)
        assert self.process.poll() is None, self.output()
        self.port = self.logged("listening")[-1]["port"]
        assert self.get("/healthz").ok

    def stop(self):
        """SIGTERM. Returns the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """`kill -9` of the process and its children."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def get(self, path):
        return requests.get(self.url + path, timeout=30)

    def output(self):
        return self._log.read_text() if self._log.exists() else ""

    def logged(self, message):
        lines = [json.loads(line) for line in self.output().splitlines(keepends=True) if line.endswith("}\n")]
        return [line for line in lines if line["message"] == message]

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if sample.labels.items() >= labels.items())
