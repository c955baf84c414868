"""A forecast. It holds no value that may be a secret, and equal inputs give equal forecasts."""

from typing import Literal

from msgspec import Struct

from bot.terraform.packages import Side, Unread

Action = Literal["create", "update", "replace", "delete", "move", "forget"]
ProblemKind = Literal[
    "module-gone",
    "input-refused",
    "input-required",
    "key-dropped",
    "value-lost",
    "default-causes-loss",
    "moved-block-missing",
    "output-gone",
]


class AttributeChange(Struct, frozen=True):
    path: str
    """Dotted, with no indexes."""
    before: str
    after: str
    """Both are short, and masked where they may be secret."""
    forces: bool = False
    """It forces a replacement, or may."""


class Cause(Struct, frozen=True):
    """An input of a call that a row comes from."""

    input: str
    is_default: bool = False
    """The caller does not set it, and its default is new or has changed."""
    old_default: str | None = None
    """As HCL. To set the input to this would keep the old value. None if it is long or may be secret."""
    had_default: bool = False
    """The old module had the input too."""


class Row(Struct, frozen=True):
    address: str
    """`[*]` stands for keys that only an apply can know."""
    action: Action
    sure: bool
    previous_address: str | None = None
    attributes: tuple[AttributeChange, ...] = ()
    causes: tuple[Cause, ...] = ()

    @property
    def is_loss(self) -> bool:
        return self.action in ("replace", "delete")

    @property
    def may_be_a_loss(self) -> bool:
        return self.is_loss or any(one.forces for one in self.attributes)


class Problem(Struct, frozen=True):
    kind: ProblemKind
    call: str
    """The address of the call, without keys. Empty for a Terragrunt unit."""
    input: str
    """An input with the keys below it, an output, or a resource's address. With the kind, it identifies the problem."""
    message: str
    """One sentence, with the consequence."""
    file: str
    line: int
    moved_block: str = ""


class ReadModule(Struct, frozen=True):
    call: str
    side: Side
    version: str | None
    is_assumed: bool
    guide: str | None


class UnreadModule(Struct, frozen=True):
    call: str
    name: str
    why: Unread


class Forecast(Struct, frozen=True):
    rows: tuple[Row, ...] = ()
    problems: tuple[Problem, ...] = ()
    modules: tuple[ReadModule, ...] = ()
    """Those that the repository's own code calls."""
    unread: tuple[UnreadModule, ...] = ()
    """Nothing is forecast in these calls."""
    not_evaluated: tuple[str, ...] = ()
    """What else it leaves open, as sentences."""
    has_failed: bool = False
    """Nothing could be evaluated."""

    @property
    def is_whole(self) -> bool:
        return not self.unread and not self.not_evaluated

    @property
    def is_empty(self) -> bool:
        """Whether the change is known to change nothing."""
        return self.is_whole and not self.rows and not self.problems

    @property
    def has_loss(self) -> bool:
        """Or may have, since an attribute may force a replacement."""
        return any(row.may_be_a_loss for row in self.rows)
