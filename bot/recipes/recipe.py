"""A recipe: everything that Stopbox knows about one migration, as data."""

from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, field

from bot.recipes.conditions import Condition, RecipePart
from bot.recipes.plan_rules import PlanRules
from bot.recipes.syntax import APPEND

_VERBS = (
    *("keep", "rename", "drop", "set", "replace", "wrap", "unwrap"),
    *("merge", "split", "to_map", "to_list", "key_of", "in"),
    *("copy", "invert", "trim", "append", "by_hand"),
)

NO_RECIPE = "no-recipe"
DERIVED = "derived"
"""The id of every derived recipe."""

Name = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9._+/-]*$", max_length=200)]
RecipeId = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9._+/-]*$", max_length=2500)]
"""That of a chain joins those of all its links."""
VersionText = Annotated[str, Meta(pattern=r"^\d+(\.\d+){0,2}$")]


class Edit(RecipePart, frozen=True, dict=True):
    """One verb, with an optional `when` and `why`. Paths are the old module's, but for targets and `set`."""

    keep: tuple[str, ...] = ()
    """Inputs that stay as they are."""
    rename: dict[str, str] = field(default_factory=dict)
    """Old path to new path. This also nests and un-nests."""
    drop: tuple[str, ...] = ()
    set: dict[str, Any] = field(default_factory=dict)
    """New path to a value, written only where the call has none."""
    replace: tuple[str, ...] = ()
    """Inputs whose literal `from` becomes the literal `to`."""
    old_value: Any = field(name="from", default=UNSET)
    new_value: Any = field(name="to", default=UNSET)
    wrap: tuple[str, ...] = ()
    """Single values that become a list of one."""
    unwrap: tuple[str, ...] = ()
    """Lists of one that become their item."""
    merge: str | None = None
    """Defaults that go `into` each element, whose own keys win. With `as`, one value under that key."""
    into: str | None = None
    merge_as: str | None = field(name="as", default=None)
    split: str | None = None
    """A map's elements, each of which becomes one element for every item of its lists that `by` names."""
    by: tuple[str, ...] = ()
    to_map: tuple[str, ...] = ()
    """Lists that become maps. The first of `keys` that gives each item its own key is used."""
    keys: tuple[str, ...] = ()
    to_list: tuple[str, ...] = ()
    """Maps that become the list of their values."""
    key_of: dict[str, str] = field(default_factory=dict)
    """An input that holds a position, to the list that it points into. The position becomes that item's new key."""
    scope: str | None = field(name="in", default=None)
    """Applies `edits` inside every object that this path matches."""
    edits: tuple["Edit", ...] = ()
    when: Condition | None = None
    why: str = ""
    copy: dict[str, str] = field(default_factory=dict)
    """Old path to a new path that gets the same value too, where the call has none."""
    invert: tuple[str, ...] = ()
    """Flags that now mean the opposite."""
    trim: dict[str, str] = field(default_factory=dict)
    """Strings, each with an ending that it loses if it has it."""
    append: dict[str, str] = field(default_factory=dict)
    """Strings, each with an ending that it gains."""
    by_hand: tuple[str, ...] = ()
    """Inputs that have no translation. They stay as they are, and a person is told `why`."""
    beside: dict[str, Any] = field(name="with", default_factory=dict)
    """For a `rename` whose target has a `+`: what else the new item of that list holds."""

    def __post_init__(self) -> None:
        if len(self._verbs()) != 1:
            raise ValueError("An edit takes exactly one of " + ", ".join(f"`{verb}`" for verb in _VERBS))
        companions = {
            "replace": ("`from` and `to`", [self.old_value is not UNSET, self.new_value is not UNSET]),
            "merge": ("`into`", [self.into is not None]),
            "split": ("`by`", [bool(self.by)]),
            "in": ("`edits`", [bool(self.edits)]),
            "to_map": ("`keys`", [bool(self.keys)]),
        }
        for verb, (names, given) in companions.items():
            if not all(given) if verb == self.verb else any(given):
                raise ValueError(f"Write `{verb}` together with {names}")
        if self.beside and not (self.rename and all(f".{APPEND}." in target for target in self.rename.values())):
            raise ValueError("`with` belongs to a `rename` to a key of a new item, such as `rules.+.ports`")

    @cached_property
    def verb(self) -> str:
        return self._verbs()[0]

    @property
    def subjects(self) -> tuple[str, ...]:
        """The paths that follow the verb."""
        paths = self._operand(self.verb)
        return (paths,) if isinstance(paths, str) else tuple(paths)

    @property
    def targets(self) -> tuple[str, ...]:
        """The new paths that get an old value."""
        return (*self.rename.values(), *self.copy.values())

    def _verbs(self) -> list[str]:
        return [verb for verb in _VERBS if self._operand(verb)]

    def _operand(self, verb: str) -> Any:
        return getattr(self, "scope" if verb == "in" else verb)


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
    version: VersionText | None = None
    """Under `new` only: the version that a translated call gets."""
    gone_subdir: str | None = None
    """Under `new` only: the old folder, which these versions lack. A call that still names it gets `subdir`."""


class Floor(RecipePart, frozen=True):
    """The lowest versions that the new module works with."""

    terraform: VersionText | None = None
    providers: dict[str, VersionText] = field(default_factory=dict)
    since: VersionText | None = None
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
    before: VersionText | None = None
    """It does not apply to a call that is known to have had this version or a later one."""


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
    free_keys: tuple[str, ...] = ()
    """New maps that the edits make, whose keys a caller may choose."""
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
    becomes: str | None = None
    """Under `submodules` only: the folder in the new version, where the old folder is gone."""


class Recipe(Rules, frozen=True, kw_only=True):
    version: Literal[1] = 1
    id: RecipeId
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
    no_recipe_plan: PlanRules | None = None
    """Set by Stopbox on a published recipe that is not trusted: the rules for no recipe, which hold beside its own."""

    @property
    def is_trusted(self) -> bool:
        return self.no_recipe_plan is None

    @property
    def links(self) -> tuple["Recipe", ...]:
        """The recipes to translate by, one after the other."""
        return self.chain or (self,)
