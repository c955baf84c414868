"""Plans one resource type from one configuration to another, as Terraform would ask for it."""

import time
from contextlib import suppress
from typing import Any

from scripts.providers.plugin import NoAnswerError, Plan, Plugin
from scripts.providers.samples import samples
from scripts.providers.schema import Values, ancestors, build, value_at, walk

_NO_ARGUMENTS = ("id", "tags_all", "timeouts")


class OutOfTimeError(Exception):
    pass


class Planner:
    def __init__(self, plugin: Plugin, name: str, inherited: Values, seconds: float) -> None:
        self._plugin, self._name = plugin, name
        self._schema = plugin.schema(name)
        self._deadline = time.monotonic() + seconds / 3
        self.fields = {field.path: field for field in walk(self._schema)}
        self.arguments = {
            path: field
            for path, field in self.fields.items()
            if field.is_argument and (field.required or path.partition(".")[0] not in _NO_ARGUMENTS)
        }
        self.samples = samples(name, [field for field in self.fields.values() if not field.write_only], self._validate)
        self._deadline = time.monotonic() + seconds
        self.defaults: dict[str, Any] = {}
        self.is_legacy = True
        self._stored: dict[tuple[str, str], str] = {}
        self._computed = {
            path: self.samples[path][0]
            for path, field in self.fields.items()
            if field.computed and not field.is_block and (field.kind == "string" or path in self.arguments)
        }
        for path in inherited.keys() & self._computed.keys():
            self._computed[path] = inherited[path]
            self.samples[path] = [inherited[path], inherited[path].replace("1", "2")]

    def required(self, *present: str) -> dict[str, Any]:
        """The least configuration that has these blocks."""
        values: dict[str, Any] = dict.fromkeys(present, True)
        for path, field in self.arguments.items():
            if field.required and path in self.samples and all(block in values for block in ancestors(path)):
                values[path] = self.samples[path][0]
        return values

    def create(self, values: Values) -> Plan | None:
        config = build(self._schema, values)
        return self._plan(None, config, config)

    def state(self, values: Values) -> dict[str, Any]:
        """What an apply of this configuration might leave."""
        given = {
            path: self._stored.get((path, str(value)), value) for path, value in values.items() if value is not None
        }
        # Google keeps a copy of the labels, and replaces some types if the copy differs.
        copies: dict[str, Any] = dict.fromkeys(["effective_labels", "terraform_labels"], given.get("labels", {}))
        return build(self._schema, self._computed | self.defaults | copies | given)

    def update(self, before: Values, after: Values) -> Plan | None:
        prior = self.state(before)
        kept = {path: value_at(prior, path) for path, field in self.fields.items() if field.computed}
        proposed = kept | {path: value for path, value in after.items() if value is not None}
        plan = self._plan(prior, build(self._schema, proposed), build(self._schema, after))
        if plan:
            # SDKv2 adds `id` to any other path, and Terraform passes over a path whose value stays.
            paths = plan.replace_paths - {"id"} or plan.replace_paths
            plan.replace_paths = {path for path in paths if value_at(prior, path) != value_at(plan.state, path)}
        return plan

    def is_stable(self, values: Values) -> bool:
        """Whether the provider takes this configuration, and plans no replacement while it stays."""
        plan = self.update(values, values)
        if plan and plan.replace_paths:
            # A provider may store a text in capitals, or as its hash.
            for path, value in values.items():
                if isinstance(value, str) and isinstance(stored := value_at(plan.state, path), str):
                    self._stored[path, value] = stored
            plan = self.update(values, values)
        return plan is not None and not plan.replace_paths

    def _plan(self, prior: object, proposed: object, config: object) -> Plan | None:
        if time.monotonic() > self._deadline:
            raise OutOfTimeError
        try:
            plan = self._plugin.plan(self._name, prior, proposed, config)
        except NoAnswerError:
            return None
        if plan:
            self.is_legacy = plan.is_legacy
        return plan

    def _validate(self, values: Values) -> list[tuple[str, str]]:
        with suppress(NoAnswerError):
            if time.monotonic() < self._deadline:
                return self._plugin.validate(self._name, build(self._schema, values))
        return []
