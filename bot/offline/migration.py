"""Migrating the calls in a folder on this machine."""

import os
import shutil
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.basics.errors import InputError
from bot.editing.choose import calls_to_migrate
from bot.editing.rewrite import Rewrite, rewrite
from bot.offline.recipes import RecipeChoice, chosen_recipe, recipe_book
from bot.recipes.book import RecipeBook
from bot.terraform.configuration import Configuration
from bot.terraform.paths import is_within
from bot.terraform.plans.model import Plan
from bot.terraform.tree import DiskTree, GitTree, merge_base, repository_top
from bot.workspaces.instances import directories_reached


@dataclass(frozen=True)
class FolderMigration:
    rewrite: Rewrite
    """Its paths start at `top`: the top of the repository, where there is one."""
    before: Configuration
    top: Path
    folder: Path
    book: RecipeBook

    def old_calls_outside(self) -> list[str]:
        """The local modules with an old call that the folder uses and does not hold."""
        config, under = self.before, self.folder.relative_to(self.top).as_posix()
        inside = {directory for directory in config.directories if is_within(directory, under)}
        outside = {each for directory in inside for each in directories_reached(config, directory)} - inside
        return sorted(
            self.relative(each) for each in outside if any(map(self.book.for_call, config.module(each).calls))
        )

    def relative(self, path: str) -> str:
        """One of the rewrite's paths, from the folder that was named."""
        return Path(os.path.relpath(self.top / path, self.folder)).as_posix()


def migrate_folder(
    folder: Path,
    *,
    recipe: RecipeChoice | None = None,
    recipes: Sequence[RecipeChoice] = (),
    plans: Sequence[Plan] = (),
    write: bool = False,
) -> FolderMigration:
    """`recipe` is the only one to use; `recipes` are more to choose from."""
    if not folder.is_dir():
        raise InputError("is not a folder", file=str(folder))
    here = folder.resolve()
    repository = repository_top(here)
    top = repository.resolve() if repository else here
    config = Configuration(DiskTree(top))
    under = here.relative_to(top).as_posix()
    if not any(is_within(directory, under) for directory in config.directories):
        raise InputError("holds no Terraform or Terragrunt files", file=str(folder))
    book = recipe_book(recipes, config.tree)
    only = chosen_recipe(recipe, book) if recipe else None
    if only and not only.chain:
        book = book.with_recipes([only])
    history = _history(top) if repository else []
    result = rewrite(config, calls_to_migrate(config, book, under=under, only=only, plans=plans, history=history))
    if write:
        _save(top, result.files, first=[call.moved_file for call in result.calls])
    return FolderMigration(result, config, top, here, book)


def _history(top: Path) -> list[Configuration]:
    """The last commit, for a bump that is not yet committed; then where this branch began."""
    commits = dict.fromkeys(filter(None, (merge_base(top, "HEAD"), merge_base(top))))
    return [Configuration(GitTree(top, commit)) for commit in commits]


def _save(top: Path, files: Mapping[str, bytes], first: Sequence[str]) -> None:
    """No file is replaced until all are written beside their places.

    The blocks go in first, because a second run would take a translated call without them for a finished one.
    """
    staged: dict[Path, Path] = {}
    try:
        for path in sorted(files, key=lambda path: path not in first):
            target = (top / path).resolve()
            staged[target] = staged.get(target) or target.with_name(f".stopbox-{uuid.uuid4().hex}.tmp")
            _stage(files[path], staged[target], target)
        for target, temporary in staged.items():
            temporary.replace(target)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", file=str(target)) from None
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)


def _stage(content: bytes, temporary: Path, target: Path) -> None:
    with temporary.open("wb") as file:
        _copy_owner(target, temporary)
        if target.exists():
            shutil.copymode(target, temporary)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _copy_owner(target: Path, temporary: Path) -> None:
    """Root, as in a container, must not take a checkout's files from their owner. A new file gets its folder's."""
    own = temporary.stat()
    wanted = target.stat() if target.exists() else target.parent.stat()
    if wanted.st_uid != own.st_uid or (target.exists() and wanted.st_gid != own.st_gid):
        with suppress(PermissionError):  # Only root may give a file away, but its group can often be kept.
            os.chown(temporary, -1, wanted.st_gid)
            os.chown(temporary, wanted.st_uid, -1)
