"""What a release newly asks of the providers that a call passes."""

from collections.abc import Iterator

from bot.breaking.model import Break, Place, Versions


def provider_breaks(versions: Versions) -> Iterator[Break]:
    old, new = (one.code.module(one.directory) for one in (versions.old, versions.new))
    had = {alias for one in old.required_providers for alias in one.aliases}
    for one in new.required_providers:
        for alias in (alias for alias in one.aliases if alias not in had):
            message = f"The provider `{alias}` must now be passed, so Terraform refuses a call that leaves it out."
            yield versions.found("providers-changed", alias, message, Place("new", one.file, one.line))
    if new.configures_providers and not old.configures_providers:
        blocks = ((file, one) for file in new.files for one in versions.new.code.files.resource_blocks(file))
        places = (Place("new", file, one.line) for file, one in blocks if one.type == "provider")
        message = (
            "The module now configures a provider in place of its callers, and Terraform refuses a call "
            "with `count`, `for_each` or `depends_on`."
        )
        yield versions.found("providers-changed", "provider", message, next(places, Place("new", new.files[0], 1)))
