"""A recipe: everything that Stopbox knows about one migration, as data."""

from typing import Annotated, Literal

from msgspec import Meta, field

from bot.migration.conditions import Condition, RecipePart
from bot.migration.edits import Edit
from bot.migration.plan_rules import PlanRules

NO_RECIPE = "no-recipe"

Name = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9._+/-]*$", max_length=200)]
Version = Annotated[str, Meta(pattern=r"^\d+(\.\d+){0,2}$")]


class ModulePattern(RecipePart, frozen=True):
    """The ways to name one module. The host is never part of it, so that mirrors match."""

    name: str = ""
    """What people call it."""
    registry: str | None = None
    """`namespace/name/provider`."""
    git: str | None = None
    """`owner/repository`."""
    archive: str | None = None
    """The archive's file name, less its version and extension."""
    local: str | None = None
    """The last folders of a local path."""
    subdir: str = ""
    versions: str | None = None
    """A version constraint, such as `~> 20.0`."""
    version: Version | None = None
    """Under `new` only: the version that a translated call gets."""


class Floor(RecipePart, frozen=True):
    """The lowest versions that the new module works with."""

    terraform: Version | None = None
    providers: dict[str, Version] = field(default_factory=dict)
    since: Version | None = None
    """The version of the module from which this floor holds."""


class Move(RecipePart, frozen=True):
    """Addresses are relative to the call, or to the calling module when they start with `/`."""

    source: str = field(name="from")
    target: str = field(name="to")
    each: str | None = None
    """A path in the old call. The move is repeated for each match."""
    when: Condition | None = None


class Forget(RecipePart, frozen=True):
    """A resource that leaves the state and stays in the cloud."""

    address: str
    when: Condition | None = None


class Import(RecipePart, frozen=True):
    target: str = field(name="to")
    id: str | None = None
    """Left out when only a person can find it."""
    find: str = ""
    """How a person finds the id."""
    each: str | None = None
    when: Condition | None = None


class OutputChange(RecipePart, frozen=True):
    old: str
    new: str | None = None
    """Left out when the output is gone."""
    each: str | None = None
    why: str = ""


class Step(RecipePart, frozen=True):
    """Work for a person. It holds the check until `done` is true, or someone accepts it."""

    id: Name
    do: str
    when: Condition | None = None
    done: Condition | None = None
    each: str | None = None
    """A path in the old call. The step is repeated for each match, of which `when` and `done` then speak."""


class Rejection(RecipePart, frozen=True):
    """Inputs that the new module refuses together."""

    when: Condition
    why: str


class WrongTarget(RecipePart, frozen=True):
    """A part of the new module that the caller's `moved` blocks must not point into."""

    address: str
    why: str


class Feature(RecipePart, frozen=True):
    """Something to switch on only after the migration."""

    name: str
    how: str
    when: Condition | None = None
    """True of a call that has it on."""


class HealthCheck(RecipePart, frozen=True):
    kind: Literal["ecs-services", "autoscaling-groups", "eks-cluster"]
    addresses: tuple[str, ...]
    """Globs of the resources that it covers, relative to the call and without instance keys."""
    description: str


class Example(RecipePart, frozen=True):
    """A caller before and after `stopbox migrate`, which `stopbox recipe check` runs."""

    name: str
    before: str
    after: str | None = None
    blocks: str | None = None
    """The whole of `moved.tf`."""
    problems: tuple[str, ...] = ()
    """A piece of the text of each problem."""


class Rules(RecipePart, frozen=True, kw_only=True):
    """What a recipe says about one module, or about one of its sub-modules."""

    title: str = ""
    requires: tuple[Floor, ...] = ()
    inputs: tuple[Edit, ...] = ()
    other_inputs: Literal["keep", "report"] = "keep"
    """`report` says that `inputs` names every input, so that any other needs a person."""
    may_add: tuple[str, ...] = ()
    """New paths that a caller may set in the same change without a finding."""
    rejects: tuple[Rejection, ...] = ()
    secrets: tuple[str, ...] = ()
    """New paths that hold credentials."""
    outputs: tuple[OutputChange, ...] = ()
    moves: tuple[Move, ...] = ()
    never_move_to: tuple[WrongTarget, ...] = ()
    forget: tuple[Forget, ...] = ()
    imports: tuple[Import, ...] = ()
    steps: tuple[Step, ...] = ()
    plan: PlanRules = field(default_factory=PlanRules)
    downtime: str = ""
    """One line."""
    downtime_details: tuple[str, ...] = ()
    after_apply: tuple[str, ...] = ()
    health: tuple[HealthCheck, ...] = ()
    later: tuple[Feature, ...] = ()
    unknowns: tuple[str, ...] = ()
    """What the recipe does not know, said plainly to whoever uses it."""


class Recipe(Rules, frozen=True, kw_only=True):
    version: Literal[1] = 1
    id: Name
    guide: str = ""
    """Where the facts come from."""
    proof: str = ""
    """How the recipe was tried."""
    old: ModulePattern = ModulePattern()
    new: ModulePattern = ModulePattern()
    """What it leaves out is as in `old`, but for the versions."""
    apply_before_next: str = ""
    """Why this migration must be applied before a later one, if it must."""
    submodules: dict[str, Rules] = field(default_factory=dict)
    """Rules for calls of a sub-module, by its folder. Each is a recipe of its own, with the id `ID//FOLDER`."""
    examples: tuple[Example, ...] = ()
    chain: tuple["Recipe", ...] = ()
    """Set by Stopbox on a jump over several recipes: those recipes, in order."""
    text: str = ""
    """Set by Stopbox: a file that gives this very recipe, for a rollout to keep."""

    @property
    def links(self) -> tuple["Recipe", ...]:
        """The recipes to translate by, one after the other."""
        return self.chain or (self,)
