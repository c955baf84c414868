"""Scores `stopbox recipe draft` against the renames that upgrade guides state.

    python -m benchmarks.drafting MODULES [GROUP]...

MODULES holds a copy of each labelled module as `OWNER/REPOSITORY/TAG`.
"""

from collections import Counter
from pathlib import Path
from typing import Any

import click
import yaml

from bot.drafting.comparison import Comparison, traced
from bot.drafting.resources import Seen
from bot.modules.module_files import open_module
from bot.terraform.packages import Package

LABELS = Path(__file__).with_name("drafting_labels.yml")
LAB = Path(__file__).parents[1] / "tests" / "lab" / "modules"
OUTCOMES = ("applied", "marked, right", "marked, wrong", "missed", "wrong", "unlabelled")

Guesses = dict[str, tuple[str | None, bool]]
"""By old name: the new one, and whether it is marked as unsure."""


@click.command()
@click.argument("modules", type=click.Path(exists=True, path_type=Path))
@click.argument("groups", nargs=-1)
def main(modules: Path, groups: tuple[str, ...]) -> None:
    for group, pairs in yaml.safe_load(LABELS.read_text()).items():
        if not groups or group in groups:
            report(group, sum((score(modules, pair) for pair in pairs), Counter()))


def score(modules: Path, pair: dict[str, Any]) -> Counter[str]:
    top = LAB if pair["repository"] == "lab" else modules / pair["repository"]
    old, new = (traced(Package(open_module((top / pair[side]).resolve()), ".")) for side in ("old", "new"))
    comparison = Comparison(old, new, Seen())
    guesses: dict[str, Guesses] = {
        "inputs": {
            str(mapping.old): (mapping.new and str(mapping.new), bool(mapping.doubt)) for mapping in comparison.mappings
        },
        "outputs": {mapping.old: (mapping.new, bool(mapping.doubt)) for mapping in comparison.outputs},
    }
    counts: Counter[str] = Counter()
    for kind, guessed in guesses.items():
        labels = pair.get(kind, {})
        applied = (name for name, (guess, is_marked) in guessed.items() if guess and not is_marked)
        for name in dict.fromkeys([*labels, *applied]):
            guess, is_marked = guessed.get(name, (None, False))
            found = outcome(labels.get(name), guess, is_marked)
            counts[found] += 1
            if found != "applied":
                click.echo(f"    {found}: {name} -> {guess} (label: {labels.get(name)})")
    report(f"  {pair['name']}", counts)
    return counts


def outcome(label: str | None, guess: str | None, is_marked: bool) -> str:
    if label is None:
        return "unlabelled"
    if is_marked:
        return "marked, right" if guess == label else "marked, wrong"
    return "applied" if guess == label else "wrong" if guess else "missed"


def report(name: str, counts: Counter[str]) -> None:
    figures = "; ".join(f"{each} {counts[each]}" for each in OUTCOMES)
    click.echo(f"{name}: {counts.total() - counts['unlabelled']} renames; {figures}")


if __name__ == "__main__":
    main()
