"""Where the tests find outside programs and sample files."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
SHARED = Path(os.environ.get("STOPBOX_TEST_SHARED", ROOT.parent / "shared")).resolve()
LAB = ROOT / "tests" / "lab"


def tool(name):
    path = TOOLS / "bin" / name
    assert path.exists(), f"{name} is not installed: run make test-stack"
    return str(path)
