"""Works out a repository's policy: the defaults, then the operator's file, then `.stopbox.yml`."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct, field

from bot.basics.suggestions import suggestion
from bot.basics.yaml_document import YamlDocument, YamlPath
from bot.policy.globs import matches
from bot.policy.model import POLICY_FILE, CleanupPolicy, Policy
from bot.terraform.address import is_type_or_address_glob
from bot.terraform.paths import join, normalise_directory

_CLEANUP = "cleanup."
_KEYS = (*Policy.__struct_fields__, *(_CLEANUP + name for name in CleanupPolicy.__struct_fields__))


class _Entry(Struct, frozen=True, forbid_unknown_fields=True):
    match: str | tuple[str, ...]
    policy: Policy = Policy()
    locked: tuple[str, ...] = ()


class _OperatorFile(Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1] = 1
    repositories: tuple[_Entry, ...] = ()


class Rule(Struct, frozen=True):
    globs: tuple[str, ...]
    settings: Mapping[str, object] = field(default_factory=dict)
    """Only those that the rule sets, by keys such as `mode` and `cleanup.mode`."""
    locked: tuple[str, ...] = ()


class OperatorPolicy(Struct, frozen=True):
    rules: tuple[Rule, ...] = ()

    def for_repo(self, path: str, repo_file: bytes | None) -> Policy:
        """`repo_file` is `.stopbox.yml` from the base branch. What it says of a locked key is passed over."""
        settings = self._settings(path)
        settings |= {key: value for key, value in _repo_settings(repo_file).items() if not self._is_locked(path, key)}
        return _policy(settings)

    def overruled(self, path: str, repo_file: bytes | None) -> tuple[str, ...]:
        """The locked keys to which `.stopbox.yml` gives another value, so that its author can be told."""
        in_force = _flat(self.for_repo(path, repo_file))
        return tuple(key for key, value in _repo_settings(repo_file).items() if value != in_force[key])

    def _rules(self, path: str) -> list[Rule]:
        # Both forges ignore case in a repository's path.
        return [rule for rule in self.rules if any(matches(glob.lower(), path.lower()) for glob in rule.globs)]

    def _settings(self, path: str) -> dict[str, object]:
        return {key: value for rule in self._rules(path) for key, value in rule.settings.items()}

    def _is_locked(self, path: str, key: str) -> bool:
        return any(lock in (key, key.partition(".")[0]) for rule in self._rules(path) for lock in rule.locked)


def load_operator_policy(data: bytes | str, file: str) -> OperatorPolicy:
    document = YamlDocument(data, file)
    entries = document.convert(_OperatorFile).repositories
    rules = []
    for index, entry in enumerate(entries):
        place = ("repositories", index)
        for position, key in enumerate(entry.locked):
            if key not in _KEYS:
                reason = f"`{key[:60]}` is not a key that can be locked. {suggestion(key, _KEYS)}"
                raise document.error(reason, *place, "locked", position)
        _check_workspaces(entry.policy, document, (*place, "policy"))
        _check_protect(entry.policy, document, (*place, "policy"))
        _check_promote(entry.policy, document, (*place, "policy"))
        written = document.plain()["repositories"][index].get("policy")
        globs = (entry.match,) if isinstance(entry.match, str) else entry.match
        rules.append(Rule(globs, _written_settings(entry.policy, written), entry.locked))
    return OperatorPolicy(tuple(rules))


def _repo_settings(data: bytes | None) -> dict[str, object]:
    if data is None:
        return {}
    document = YamlDocument(data, POLICY_FILE)
    policy = document.convert(Policy)
    _check_workspaces(policy, document, ())
    _check_protect(policy, document, ())
    _check_promote(policy, document, ())
    return _written_settings(policy, document.plain())


def _check_workspaces(policy: Policy, document: YamlDocument, place: YamlPath) -> None:
    for index, setting in enumerate(policy.workspaces):
        directory = normalise_directory(setting.dir)
        paths = {"dir": [directory], "var_files": [join(directory, file) for file in setting.var_files]}
        for key, found in paths.items():
            if any(path.split("/")[0] == ".." for path in found):
                raise document.error(f"`{key}` leads outside the repository", *place, "workspaces", index, key)


def _check_protect(policy: Policy, document: YamlDocument, place: YamlPath) -> None:
    """An entry that can match nothing would protect nothing, in silence."""
    for index, glob in enumerate(policy.protect):
        if not is_type_or_address_glob(glob):
            reason = f"`{glob[:60]}` is not a resource type or an address, such as `aws_lb` or `module.db.aws_eip.*`"
            raise document.error(reason, *place, "protect", index)


def _check_promote(policy: Policy, document: YamlDocument, place: YamlPath) -> None:
    """An order that cannot hold would order nothing, in silence."""
    if len(policy.promote) == 1:
        raise document.error("it takes two environments or more, as in `[dev/*, prod/*]`", *place, "promote")
    globs = [normalise_directory(glob) for glob in policy.promote]
    for index, glob in enumerate(globs):
        if not policy.promote[index].strip() or glob.split("/")[0] == "..":
            raise document.error("this is no glob of workspaces in the repository", *place, "promote", index)
        if earlier := next((one for one in globs[:index] if one == glob or _covers(one, glob)), None):
            reason = f"`{earlier[:60]}` comes first, and takes every workspace of `{glob[:60]}`"
            raise document.error(reason, *place, "promote", index)


def _covers(glob: str, other: str) -> bool:
    """Only a `*` is sure to match all that another wildcard does."""
    return "?" not in glob and "[" not in glob + other and matches(glob, other)


def _written_settings(policy: Policy, written: Mapping[str, Any] | None) -> dict[str, object]:
    """A key that a file leaves out, or leaves empty, must not reset an earlier value to the default."""
    written = written or {}
    keys = {key for key, value in written.items() if value is not None}
    keys |= {_CLEANUP + key for key, value in (written.get("cleanup") or {}).items() if value is not None}
    return {key: value for key, value in _flat(policy).items() if key in keys}


def _flat(policy: Policy) -> dict[str, object]:
    top = {name: getattr(policy, name) for name in Policy.__struct_fields__ if name != "cleanup"}
    return top | {_CLEANUP + name: getattr(policy.cleanup, name) for name in CleanupPolicy.__struct_fields__}


def _policy(settings: Mapping[str, Any]) -> Policy:
    cleanup = {key.removeprefix(_CLEANUP): value for key, value in settings.items() if key.startswith(_CLEANUP)}
    top = {key: value for key, value in settings.items() if not key.startswith(_CLEANUP)}
    return Policy(**top, cleanup=CleanupPolicy(**cleanup))
