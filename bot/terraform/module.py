"""What Stopbox reads in one directory of Terraform code."""

from functools import cached_property
from typing import Literal

from msgspec import Struct, field

from bot.basics.errors import InputError
from bot.terraform.address import Address, parse_address
from bot.terraform.hcl.syntax import Attribute, Block, Expression
from bot.terraform.hcl.syntax import Literal as Constant
from bot.terraform.paths import directory_of, join
from bot.terraform.sources import Source
from bot.terraform.versions import Constraint, parse_constraint

META_ARGUMENTS = ("source", "version", "count", "for_each", "providers", "depends_on")


class ModuleCall(Struct, frozen=True):
    """A `module` block, or a Terragrunt unit. A unit's label is empty and its addresses have no module prefix."""

    directory: str
    file: str
    line: int
    label: str
    source: Source
    version: str | None = None
    """The `version` argument."""
    inputs: dict[str, Attribute] = field(default_factory=dict)
    """In the order written. A unit's are the items of `inputs`, with those that it includes."""
    meta: dict[str, Attribute] = field(default_factory=dict)
    """The meta-arguments, `source` among them."""
    block: Block | None = None
    """The `module` block, or a unit's own `terraform` block. None in JSON, where spans mean nothing."""
    is_unit: bool = False
    written_in: dict[str, str] = field(default_factory=dict)
    """The file of each input that is not in `file`, but in an override file or an included one."""
    meta_written_in: dict[str, str] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()
    """What Stopbox could not follow, as sentences. With any, `inputs` may lack some."""
    linked_directory: str | None = None
    """Where a local source really leads, if a symbolic link is on the way."""
    computed: str = ""
    """Where the source or the version cannot be worked out, a term that changes when what they are made of does."""

    def __hash__(self) -> int:
        return hash((self.directory, self.file, self.label))

    def __repr__(self) -> str:
        return f"ModuleCall({self.file}:{self.line}, {self.label!r}, {self.source.safe!r})"

    @property
    def count(self) -> Expression | None:
        return self.meta["count"].value if "count" in self.meta else None

    @property
    def for_each(self) -> Expression | None:
        return self.meta["for_each"].value if "for_each" in self.meta else None

    @property
    def pinned(self) -> str | None:
        """The version or constraint, from the `version` argument or from the source."""
        return self.version or self.source.version

    @property
    def constraint(self) -> Constraint | None:
        return parse_constraint(self.pinned, of_module=True) if self.pinned else None

    @property
    def has_computed_source(self) -> bool:
        """Whether its `source` or its `version` is more than a plain string."""
        return any(
            not isinstance(self.meta[name].value, Constant) for name in ("source", "version") if name in self.meta
        )

    @property
    def is_generated(self) -> bool:
        """A unit that a `terragrunt.stack.hcl` declares. Its directory is not in the repository."""
        return self.is_unit and directory_of(self.file) != self.directory

    @property
    def local_directory(self) -> str | None:
        """The directory that a local source names, from the top of the repository."""
        if self.source.kind != "local":
            return None
        return self.linked_directory or join(self.directory, self.source.path)

    def input(self, name: str) -> Expression | None:
        return self.inputs[name].value if name in self.inputs else None


class StateBlock(Struct, frozen=True):
    """A `moved`, `removed` or `import` block. `source` and `target` are `from` and `to`, as a plan would spell them.

    A `removed` block has an empty `target`, and an `import` block an empty `source`.
    """

    directory: str
    file: str
    line: int
    source: str
    target: str
    block: Block | None = None
    """None in JSON."""

    @property
    def kind(self) -> Literal["moved", "removed", "import"]:
        return "moved" if self.source and self.target else "removed" if self.source else "import"

    @property
    def parsed_source(self) -> Address | None:
        return _parsed(self.source)

    @property
    def parsed_target(self) -> Address | None:
        return _parsed(self.target)


class Variable(Struct, frozen=True):
    name: str
    file: str
    line: int
    default: Expression | None = None
    type: Expression | None = None
    sensitive: bool = False
    nullable: bool = True


class Requirement(Struct, frozen=True):
    """An entry of `required_providers`, a `required_version`, or a provider in the lock file."""

    name: str
    """The provider's local name, or `terraform`."""
    source: str
    """`hashicorp/aws`, without a public registry's host."""
    version: str | None
    """A constraint; in the lock file, the locked version."""
    file: str
    line: int
    aliases: tuple[str, ...] = ()
    """Its `configuration_aliases`, such as `aws.replica`, which every caller has to pass."""

    @property
    def constraint(self) -> Constraint | None:
        return parse_constraint(self.version) if self.version else None


class Module(Struct, frozen=True, dict=True):
    directory: str
    files: tuple[str, ...] = ()
    calls: tuple[ModuleCall, ...] = ()
    """A label comes twice only when `x.tf` and `x.tofu` both have it."""
    state_blocks: tuple[StateBlock, ...] = ()
    variables: dict[str, Variable] = field(default_factory=dict)
    locals: dict[str, Expression] = field(default_factory=dict)
    files_of_locals: dict[str, str] = field(default_factory=dict)
    required_providers: tuple[Requirement, ...] = ()
    required_versions: tuple[Requirement, ...] = ()
    has_backend: bool = False
    """Whether it has a `backend` or `cloud` block, as only a root module does."""
    configures_providers: bool = False
    remote_workspace: str | None = None
    """The HCP Terraform workspace that its `cloud` block or `remote` backend names."""

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        return *self.required_versions, *self.required_providers

    @property
    def moved(self) -> tuple[StateBlock, ...]:
        return tuple(block for block in self.state_blocks if block.kind == "moved")

    def call(self, label: str) -> ModuleCall | None:
        return self._by_label.get(label)

    @cached_property
    def _by_label(self) -> dict[str, ModuleCall]:
        return {call.label: call for call in reversed(self.calls)}

    @property
    def unit(self) -> ModuleCall | None:
        return next((call for call in self.calls if call.is_unit), None)


def _parsed(text: str) -> Address | None:
    try:
        return parse_address(text) if text else None
    except InputError:
        return None
