"""Teams of many shapes make changes with and without a recipe, against a model of what each state really holds."""

import re
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from tests.support import posters
from tests.support.exploring import explore
from tests.support.guide import APPLIED, NO_CHANGES, code, create_repo, post_apply, post_plan
from tests.support.installation import installed
from tests.support.team import DB, GOOD, TFVARS, TRUSTING, call, plan

BACKEND = 'terraform {\n  backend "s3" {}\n}\n'
TABLE = 'resource "aws_dynamodb_table" "{}" {{\n  name = "orders"\n}}\n'
MOVED = "moved {\n  from = aws_dynamodb_table.this\n  to   = aws_dynamodb_table.orders\n}\n"
MOVE = (
    "  # aws_dynamodb_table.this has moved to aws_dynamodb_table.orders\n"
    '    resource "aws_dynamodb_table" "orders" {\n    }\n\n'
)
LOSSES = {"stop": DB, "unexpected": "aws_lb.front"}
CHANGES = [
    {"refactor"},
    {"major", "refactor"},
    {"recipe", "major"},
    {"recipe", "minor", "refactor"},
    {"major", "minor"},
    {"minor"},
]
LAYOUTS = ["two roots", "named matrix", "unnamed matrix", "one root"]
STARTS = ["stop", "merged", "unexpected", "unplanned"]

places = st.integers(0, 1)
losses = st.sampled_from([None, "stop", None, "unexpected"])


@dataclass
class State:
    directory: str
    var_file: str | None = None
    applied: bool = False
    loss: str | None = None
    """What the newest plan that was really of this state showed."""
    loss_is_named: bool = False
    overridden: set = field(default_factory=set)


def files(directory, changes=()):
    label = "orders" if "refactor" in changes else "this"
    return {
        **code("after" if "recipe" in changes else "before", [directory]),
        f"{directory}/backend.tf": BACKEND,
        f"{directory}/db.tf": call("db", "2.0.0" if "major" in changes else "1.0.0"),
        f"{directory}/dns.tf": call("dns", "1.1.0" if "minor" in changes else "1.0.0"),
        f"{directory}/table.tf": TABLE.format(label) + (MOVED if "refactor" in changes else ""),
    }


def plan_of(changes, state, loss):
    """Terraform's text for what is left of the changes in that state."""
    left = set() if state.applied else changes
    rows = [("~", "module.dns.aws_route53_record.this")] if left & {"major", "minor"} else []
    rows += [("-/+", LOSSES[loss])] if loss else []
    texts = [GOOD, plan(*rows)] if "recipe" in left else [plan(*rows)]
    if not rows and not left:
        return NO_CHANGES
    found = [
        re.search(r"actions:\n\n(.*)Plan: (\d+) to add, (\d+) to change, (\d+)", text, re.DOTALL) for text in texts
    ]
    add, change, destroy = (sum(int(one[n]) for one in found) for n in (2, 3, 4))
    body = "".join(one[1] for one in found) + (MOVE if "refactor" in left else "")
    summary = f"Plan: {add} to add, {change} to change, {destroy} to destroy."
    return f"Terraform will perform the following actions:\n\n{body}{summary}\n"


def is_open(team):
    return team.pull.state == "open"


def is_merged(team):
    return team.pull.state == "merged"


class Team(RuleBasedStateMachine):
    def __init__(self, forge):
        super().__init__()
        self.resources = ExitStack()
        folder = self.resources.enter_context(tempfile.TemporaryDirectory())
        self.stopbox = self.resources.enter_context(installed(forge, folder))
        self.pull = None

    @initialize(layout=st.sampled_from(LAYOUTS), changes=st.sampled_from(CHANGES), start=st.sampled_from(STARTS))
    def open_the_change(self, layout, changes, start):
        """A short random walk from the very start would seldom come near a loss that could be cleared."""
        self.layout, self.changes = layout, changes
        if "matrix" in layout:
            self.states = [State("app", path) for path in TFVARS]
        else:
            self.states = [State("envs/prod"), State("envs/staging")][: 1 if layout == "one root" else 2]
        directories = {state.directory for state in self.states}
        before, after = ({k: v for one in directories for k, v in files(one, own).items()} for own in ((), changes))
        more = {**before, **(TFVARS if "matrix" in layout else {})}
        self.repo = create_repo(self.stopbox.sandbox, (), TRUSTING, more)
        self.pull = self.repo.open_pull("change", after)
        self.stopbox.settle()
        if start != "unplanned":
            for place in range(len(self.states)):
                self.plan(place, start if start in LOSSES and place == 0 else None)
        if start == "merged":
            self.merge("merge")

    def state_at(self, place):
        return self.states[place % len(self.states)]

    # What tools post

    @precondition(is_open)
    @rule(place=places, loss=losses)
    def plan(self, place, loss):
        state = self.state_at(place)
        text = plan_of(self.changes, state, loss)
        if self.layout == "named matrix":
            self.pull.comment(posters.dflook("app", text, var_file=state.var_file), by=posters.ACTIONS)
        elif self.layout == "unnamed matrix":
            self.stopbox.upload(self.repo, "app", self.pull.head, plan=text, pull=self.pull)
        else:
            post_plan(self.pull, state.directory, text=text)
        state.loss, state.loss_is_named = loss, self.layout != "unnamed matrix"

    def plan_everything(self):
        for place in range(len(self.states)):
            self.plan(place, None)

    @precondition(is_merged)
    @rule(place=places)
    def apply(self, place):
        state = self.state_at(place)
        if self.layout == "named matrix":
            text = plan_of(self.changes, state, None)
            body = posters.dflook("app", text, ":white_check_mark: Plan applied", state.var_file)
            self.pull.comment(body, by=posters.ACTIONS)
        elif self.layout == "unnamed matrix" or not state.directory.startswith("envs/"):
            self.stopbox.upload(self.repo, state.directory, self.repo.resolve(), kind="apply")
        else:
            post_apply(self.pull, state.directory)
        state.applied = True

    @precondition(lambda self: is_merged(self) and "matrix" not in self.layout)
    @rule(place=places, loss=st.sampled_from(list(LOSSES)))
    def gate_a_loss(self, place, loss):
        state = self.state_at(place)
        if not state.applied and loss not in state.overridden and self.changes & {"recipe", "refactor"}:
            text = plan_of(self.changes, state, loss)
            answer = self.stopbox.upload(self.repo, state.directory, self.repo.resolve(), plan=text)
            assert answer.verdict != "pass"

    # What people do

    @precondition(is_open)
    @rule(place=places, loss=st.sampled_from([None, "stop"]), named=st.booleans())
    def paste_a_plan(self, place, loss, named):
        state = self.state_at(place)
        named = named and not state.var_file
        heading = f"workspace: {state.directory}" if named else "Here is mine:"
        self.pull.comment(f"{heading}\n\n```\n{plan_of(self.changes, state, loss)}```\n", by="author")
        state.loss, state.loss_is_named = loss, named

    @rule(text=st.sampled_from([NO_CHANGES, APPLIED]), quoted=st.booleans())
    def paste_news_of_another_state(self, text, quoted):
        body = f"> {text}" if quoted else f"```\n{text}```\n"
        if self.layout != "one root" or any(state.loss_is_named and state.loss for state in self.states):
            self.pull.comment(f"On my sandbox account I got:\n\n{body}", by="author")

    @precondition(is_open)
    @rule(edits_the_code=st.booleans())
    def push(self, edits_the_code):
        paths = {f"{state.directory}/notes.tf" for state in self.states} if edits_the_code else {"README.md"}
        self.pull.push(dict.fromkeys(paths, f"# {self.pull.head}\n"))
        for state in self.states:
            if edits_the_code and not state.loss_is_named:
                state.loss = None  # Nothing could tell a later plan of that state from one of another.
        self.stopbox.wait(minutes=10)

    @precondition(is_open)
    @rule()
    def rebase(self):
        self.repo.push("main", {"docs/news.md": self.pull.head})
        self.pull.rebase()
        self.stopbox.wait(minutes=10)

    @precondition(is_open)
    @rule(loss=st.sampled_from(list(LOSSES)))
    def override(self, loss):
        self.pull.comment(f"/stopbox {'waive' if loss == 'stop' else 'accept'} it is intended", by="admin")
        showing = [state for state in self.states if state.loss == loss]
        is_certain = showing and all(state.loss_is_named for state in self.states)
        for state in showing if is_certain else self.states:
            state.overridden.add(loss)

    @precondition(is_open)
    @rule(method=st.sampled_from(["merge", "squash", "rebase"]))
    def merge(self, method):
        self.pull.merge(method, by="admin", bypass=True)
        self.stopbox.settle()

    @precondition(lambda self: is_merged(self) and not self.cleanups() and "matrix" not in self.layout)
    @rule(place=places)
    def rename_a_root(self, place):
        state = self.state_at(place)
        old, new = state.directory, f"live/{state.directory.rpartition('/')[2]}-{len(self.repo.pulls)}"
        own = {path: text for path, text in self.repo.files().items() if path.startswith(f"{old}/")}
        edits = {**dict.fromkeys(own), **{path.replace(old, new, 1): text for path, text in own.items()}}
        renaming = self.repo.open_pull(f"rename-{len(self.repo.pulls)}", edits)
        state.directory = new
        post_plan(renaming, new, text=plan_of(self.changes, state, None))
        assert self.stopbox.check(renaming) == "success", self.stopbox.comment(renaming)
        renaming.merge()

    @rule(minutes=st.sampled_from([16, 90, 5 * 24 * 60]))
    def let_time_pass(self, minutes):
        self.stopbox.clock.advance(minutes=minutes)
        self.stopbox.sweep(self.repo)

    # What must hold

    def cleanups(self):
        return self.stopbox.cleanups(self.repo)

    @invariant()
    def it_is_never_green_over_a_loss(self):
        if is_open(self) and any(state.loss and state.loss not in state.overridden for state in self.states):
            assert self.stopbox.check(self.pull) != "success", self.states

    @invariant()
    def no_cleanup_opens_before_every_state_has_applied(self):
        branches = [pull.head_branch for pull in self.cleanups()]
        assert not branches or all(state.applied for state in self.states), self.states
        assert len(branches) == len(set(branches))

    def teardown(self):
        with self.resources:
            if self.pull and sys.exception() is None:
                self.there_is_always_a_way_forward()

    def there_is_always_a_way_forward(self):
        if is_open(self):
            self.follow_the_comment(lambda: self.stopbox.check(self.pull) == "success")
            self.merge("squash")
        if self.changes & {"recipe", "refactor"}:
            for place in range(len(self.states)):
                self.apply(place)
                self.no_cleanup_opens_before_every_state_has_applied()
            self.follow_the_comment(self.cleanups)

    def follow_the_comment(self, is_done):
        """Does only what the comment asks for: each command that it names, then a plan, then the wait."""
        tried = set()
        while not is_done():
            comment = self.stopbox.comment(self.pull) or ""
            said = comment.partition("<details")[0] or self.pull.check().summary
            rows = re.findall(r"^\| `([^`]+)` \|(?!.*✅)", comment, re.MULTILINE) or ["*"]
            commands = [
                command.replace("WORKSPACE", row).replace("REASON", "we checked")
                for command in re.findall(r"`(/stopbox (?:waive|accept|skip|applied|cleanup)[^`]*)`", said)
                for row in rows
            ]
            ways = [*commands, *(["plan"] if is_open(self) and "plan" in said.lower() else [])]
            ways += ["wait"] if "by itself" in said else []
            way = next((way for way in ways if (way, said) not in tried), None)
            assert way, comment
            assert len(tried) < 12, comment
            tried.add((way, said))
            if way == "plan":
                self.plan_everything()
            elif way == "wait":
                self.stopbox.wait(minutes=16)
            else:
                self.pull.comment(way, by="admin")


@pytest.mark.stack
@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_no_team_gets_green_over_a_loss_or_an_early_cleanup_or_stuck(forge):
    explore(partial(Team, forge), runs=25, steps=15)
