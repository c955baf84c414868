"""The Dockerfile's own install, start and health commands, run outside a container."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bot.sandbox.server import start_sandbox
from tests.support.places import ROOT
from tests.support.processes import environment_with
from tests.support.servers import free_port, wait_until

BUILD, FINAL = (
    [line.split(" ", 1) for line in stage.replace("\\\n", "").splitlines()[1:] if line and not line.startswith("#")]
    for stage in re.split(r"(?m)^FROM ", (ROOT / "Dockerfile").read_text())[1:]
)


def test_the_pins_satisfy_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    needed = map(Requirement, [*project["dependencies"], *extras["postgres"], *extras["redis"]])
    lines = [line for line in (ROOT / "deploy/requirements.txt").read_text().splitlines() if not line.startswith("#")]
    pins = dict(re.fullmatch(r"([\w-]+)==([\w.]+)(?: ; .*)?", line).groups() for line in lines)
    unmet = [str(each) for each in needed if pins.get(canonicalize_name(each.name), "0") not in each.specifier]
    assert unmet == [], "run the command at the top of deploy/requirements.txt"


def build(source, prefix):
    let_in = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    environment = environment_with({})
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    for instruction, text in BUILD:
        if instruction == "COPY":
            *paths, target = text.split()
            assert set(paths) <= set(let_in)
            for path in paths:
                (shutil.copytree if (ROOT / path).is_dir() else shutil.copy)(ROOT / path, source / target)
        elif instruction == "RUN":
            subprocess.run(
                text.replace("/opt/stopbox", str(prefix)), shell=True, check=True, cwd=source, env=environment
            )


@pytest.mark.stack
def test_the_images_commands_install_start_and_stop_the_server(tmp_path):
    source, prefix, data = tmp_path / "src", tmp_path / "opt", tmp_path / "data"
    source.mkdir()
    data.mkdir()
    build(source, prefix)
    shutil.rmtree(source)
    assert list(prefix.glob("lib/*/site-packages/bot/cli/__pycache__/serve.*.pyc"))

    port = str(free_port())
    final = {name: text.replace("8080", port).replace("0.0.0.0", "127.0.0.1") for name, text in FINAL}
    start = json.loads(final["ENTRYPOINT"]) + json.loads(final["CMD"])
    probe = json.loads(final["HEALTHCHECK"].partition("CMD ")[2])
    with start_sandbox("github") as sandbox:
        options = {"cwd": data, "env": {"PATH": str(prefix / "bin"), **sandbox.face.settings()}}
        with subprocess.Popen(start, **options) as server:
            try:
                wait_until(lambda: subprocess.run(probe, capture_output=True, **options).returncode == 0, 60)
            finally:
                server.terminate()
    assert server.returncode == 0
    assert (data / "stopbox.db").exists()
    assert final["USER"] == "10001:10001"
