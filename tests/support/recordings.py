"""Our own callers of the real modules, with the plans that Terraform made of them against moto."""

from bot.posts.reading import read_file
from tests.support.places import ROOT

_FOLDER = ROOT / "tests" / "recipes" / "recordings"

RECORDINGS = sorted(path.name for path in _FOLDER.iterdir() if path.is_dir())


def files_of(recording, side):
    return {path.name: path.read_text() for path in sorted((_FOLDER / recording / side).iterdir())}


def recorded_plan(recording, file="plan.txt"):
    return read_file((_FOLDER / recording / file).read_bytes(), file).plans[0].plan
