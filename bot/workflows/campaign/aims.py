"""What a campaign wants of the calls at one commit: by a written recipe, or by a module and a version."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property, partial

from msgspec.structs import replace

from bot.basics.errors import InputError, UnavailableError
from bot.changes.detect import Detection
from bot.changes.recognising import detect_reading, with_tags
from bot.editing.call import NotEditableError
from bot.editing.choose import CallToMigrate, calls_to_finish, calls_to_migrate, calls_under
from bot.editing.rewrite import CallRewrite, Rewrite, rewrite
from bot.fixing.bumping import Bumps, at_ref, bumps_to, fix_bumps, only_bumped, repointed
from bot.fixing.deriving import not_derived
from bot.fixing.model import Code, Fix
from bot.forecast.sides import package_of
from bot.policy.model import Policy
from bot.recipes.book import RecipeBook
from bot.recipes.loading import parse_recipe
from bot.recipes.patterns import fits, names, new_pattern
from bot.recipes.published import published_recipes
from bot.records.campaign import Campaign
from bot.report.fix import ProposedFix
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.terraform.packages import ModuleRequest, Package, Unread
from bot.terraform.sources import Source, parse_source
from bot.terraform.versions import parse_version
from bot.workflows.campaign.model import Pin
from bot.workflows.campaign.target import is_namesake, is_of, release_of
from bot.workflows.proposing import propose, refuse_other_files
from bot.workflows.session import Session


class Aim(ABC):
    def __init__(self, session: Session, campaign: Campaign, policy: Policy, commit: str) -> None:
        self.campaign = campaign
        self.policy = policy
        self.config = session.configuration(commit)
        self.calls = list(calls_under(self.config, "."))
        self.reads_modules = policy.names_every_loss and session.services.modules is not None
        self._session = session
        self._commit = commit
        self._fetch = session.module_fetch(self.config, from_fork=False)

    @cached_property
    def old_calls(self) -> list[ModuleCall]:
        """Those that a pull request would take to the new version."""
        return [call for call in self.calls if self.is_old(call)]

    def fetch(self, request: ModuleRequest) -> Package | Unread:
        if not self.policy.names_every_loss:
            return Unread(f"`no_recipe` is `{self.policy.no_recipe}` here")
        return self._fetch(request)

    def code(self, after: Configuration, book: RecipeBook) -> Code:
        session, branch = self._session, self._session.repo.default_branch
        find = partial(session.workspaces, after, policy=self.policy, base=self.config, base_branch=branch)
        return Code(self.config, after, book, self.fetch, find)

    def pin(self, call: ModuleCall) -> Pin:
        source = call.source
        if source.kind == "unknown" or call.computed:
            return "computed"
        if source.is_commit:
            return "commit"
        if source.kind == "git" and source.ref:
            if source.version and source.version.count(".") > 1:
                return "version"
            package = package_of(call, "base", self.fetch)
            is_branch = package.is_assumed if isinstance(package, Package) else not source.version
            return "branch" if is_branch else "version"
        if call.constraint is None:
            return "no ref"
        return "version" if call.constraint.exact else "range"

    def has_arrived(self, call: ModuleCall) -> bool:
        """Of any call: whether it is where the campaign would take it."""
        return self.names(call.source) and self.is_current(call)

    def is_namesake(self, source: Source) -> bool:
        return False

    @property
    @abstractmethod
    def book(self) -> RecipeBook: ...

    @property
    @abstractmethod
    def short_names(self) -> Collection[str]:
        """What a source that is computed would have to mention."""

    @abstractmethod
    def names(self, source: Source) -> bool:
        """Whether it is the campaign's module, at any version."""

    @abstractmethod
    def is_old(self, call: ModuleCall) -> bool: ...

    @abstractmethod
    def is_current(self, call: ModuleCall) -> bool:
        """Whether a call of the module has the new version, or a later one."""

    @abstractmethod
    def edit(self, calls: Sequence[ModuleCall]) -> ProposedFix: ...

    @abstractmethod
    def is_begun_by(self, detection: Detection, *, by_a_campaign: bool) -> bool: ...


class RecipeAim(Aim):
    @cached_property
    def book(self) -> RecipeBook:
        """The campaign's recipe alone, in the repository's own version if it has one, as the check will use it."""
        name = self.campaign.name
        recipe = self._session.recipes_at(self._commit).get(name) or parse_recipe(self.campaign.recipe_text, name)
        return with_tags(RecipeBook(recipe.links), self.calls, self.fetch)

    @property
    def short_names(self) -> Collection[str]:
        olds = [recipe.old for recipe in self.book]
        found = {one.registry.split("/")[1] for one in olds if one.registry}
        return found | {path.rpartition("/")[2] for one in olds for path in (one.git, one.archive) if path}

    def names(self, source: Source) -> bool:
        olds = (recipe.old for recipe in self.book)
        return any(names(replace(old, subdir=old.subdir or source.subdirectory), source) for old in olds)

    def is_old(self, call: ModuleCall) -> bool:
        return self.book.for_call(call) is not None

    def is_current(self, call: ModuleCall) -> bool:
        call = self.book.released(call)
        lowest = call.constraint.lowest if call.constraint else None
        news = [new_pattern(recipe) for recipe in self.book]
        versions = [parse_version(new.version or "") for new in news if names(new, call.source)]
        return any(fits(new, call) for new in news) or any(lowest and one and lowest >= one for one in versions)

    def has_arrived(self, call: ModuleCall) -> bool:
        """The new module may have another name."""
        return self.is_current(call) and not self.is_old(call)

    def edit(self, calls: Sequence[ModuleCall]) -> ProposedFix:
        return propose(self._session, self.policy, self.code(self.config, self.book), self._written(calls))

    def on_trust(self, calls: Sequence[ModuleCall]) -> Rewrite:
        """What a run that could not read the modules would have written."""
        return rewrite(self.config, self._written(calls))

    def is_begun_by(self, detection: Detection, *, by_a_campaign: bool) -> bool:
        wanted = {family(recipe.id) for recipe in self.book}
        return any(family(link.id) in wanted for one in detection.migrations for link in one.recipe.links)

    def _written(self, calls: Sequence[ModuleCall]) -> list[CallToMigrate]:
        """A call that someone left half translated is finished too, unless environments take turns."""
        is_all = len(calls) == len(self.old_calls)
        return [one for one in calls_to_migrate(self.config, self.book) if is_all or one.call in calls]


class VersionAim(Aim):
    def __init__(self, session: Session, campaign: Campaign, policy: Policy, commit: str) -> None:
        super().__init__(session, campaign, policy, commit)
        self.module = parse_source(campaign.module)
        self.release = release_of(campaign.version)

    @cached_property
    def book(self) -> RecipeBook:
        kept = (parse_recipe(text, self.campaign.name) for text in self.campaign.recipes_used)
        book = self._session.recipes_at(self._commit).with_last_resorts(kept)
        return with_tags(book, (call for call in self.calls if self.names(call.source)), self.fetch)

    @property
    def short_names(self) -> Collection[str]:
        return [self.module.name]

    def names(self, source: Source) -> bool:
        return source.kind not in ("local", "unknown") and is_of(self.module, source)

    def is_namesake(self, source: Source) -> bool:
        return source.kind not in ("local", "unknown") and is_namesake(self.module, source)

    def is_old(self, call: ModuleCall) -> bool:
        if not self.names(call.source) or self.is_current(call):
            return False
        pin, constraint = self.pin(call), self._released(call).constraint
        if pin == "range":
            return not (self.release and constraint and constraint.allows(self.release))
        # With no version in sight, it may be newer than the campaign's.
        return pin in ("version", "commit") and (constraint is not None or self.release is None)

    def is_current(self, call: ModuleCall) -> bool:
        if self.release is None:
            return call.source.ref == self.campaign.version
        constraint = self._released(call).constraint
        return bool(constraint and constraint.lowest and constraint.lowest >= self.release)

    def is_begun_by(self, detection: Detection, *, by_a_campaign: bool) -> bool:
        """A small bump that stops short of the version, as Renovate keeps open for months, is no migration."""
        return any(self.is_old(one.old) for one in detection.migrations) or any(
            self.is_old(one.old) and (by_a_campaign or one.is_major or not self.is_old(one.new))
            for one in detection.without_recipe
        )

    def edit(self, calls: Sequence[ModuleCall]) -> ProposedFix:
        bumps, proposals = self._bumps(calls), []
        refused: list[str] = []
        by_recipe = [CallToMigrate(call, recipe, "old", bump=True) for call, recipe in bumps.by_recipe]

        def fixed(after: Configuration, _: object) -> Fix:
            book, published = self._as_if_released(bumps.plain), self.policy.names_every_loss
            book, found = detect_reading(self.config, after, book, self.fetch, published=published)
            refused.extend(found.refused_recipes)
            written = [*by_recipe, *calls_to_finish(found.migrations, self.config, after)]
            proposals.append(propose(self._session, self.policy, self.code(after, book), written, found.without_recipe))
            done = proposals[-1].fix
            return replace(done, rewrite=replace(done.rewrite, calls=(*done.rewrite.calls, *done.underived)))

        done = fix_bumps(self.config, bumps, self.repointed, fixed)
        refuse_other_files(self.policy, done.rewrite.files)
        told = {(one.directory, one.label) for one in done.rewrite.calls}
        rest = (only_bumped(call, self.campaign.version) for call in calls if (call.directory, call.label) not in told)
        in_order = sorted((*done.rewrite.calls, *rest), key=lambda one: (one.file, one.line))
        done = replace(done, rewrite=replace(done.rewrite, calls=tuple(in_order)))
        return replace(proposals[-1], fix=done, unproved=(*proposals[-1].unproved, *dict.fromkeys(refused)))

    def _as_if_released(self, calls: Sequence[ModuleCall]) -> RecipeBook:
        """An unreleased ref counts as the newest version that its own recipes lead to, so that they are tried too."""
        book = self.book
        for call in calls if self.release is None else ():
            source = parse_source(call.source.with_ref(self.campaign.version))
            package = self.package_at(call, self.campaign.version)
            with suppress(InputError):  # `detect_reading` names what is broken.
                recipes = published_recipes(package, source, book.no_recipe) if isinstance(package, Package) else ()
                if versions := [*filter(None, (parse_version(one.new.version or "") for one in recipes))]:
                    book = book.with_release(source, str(max(versions)))
        return book

    def repointed(self, calls: Sequence[ModuleCall]) -> dict[str, bytes]:
        return (repointed if self.release else at_ref)(self.config, calls, self.campaign.version)

    def package_at(self, call: ModuleCall, version: str) -> Package | Unread:
        """Asked for in this call's spelling."""
        source = call.source
        if source.kind == "registry" and self.release:
            return self.fetch(ModuleRequest(parse_source(source.with_version(version)), version, "head"))
        text = source.with_version(version) if self.release else source.with_ref(version)
        found = self.fetch(ModuleRequest(parse_source(text), None, "head"))
        if self.release and source.kind == "git" and isinstance(found, Package) and found.is_assumed:
            return Unread("it is a branch, and no tag")
        return found

    def _released(self, call: ModuleCall) -> ModuleCall:
        """With the version of its commit, where a tag tells it."""
        if call.source.is_commit and not call.pinned:
            package = package_of(call, "base", self.fetch)
            if isinstance(package, Package):
                return replace(call, source=replace(call.source, version=package.version))
        return call

    def _bumps(self, calls: Sequence[ModuleCall]) -> Bumps:
        found, unread = Bumps(), []
        for call in calls:
            if self.release is None and call.source.kind != "git":
                found.refused.append(self._refusal(call, "its source is no git repository, so it has no such ref"))
                continue
            if self.reads_modules and isinstance(new := self.package_at(call, self.campaign.version), Unread):
                unread.append(f"`{self.module.safe_name}` {self.campaign.version} cannot be read: {new.reason}")
                if new.is_passing:
                    raise UnavailableError(unread[-1])
                found.refused.append(self._refusal(call, unread[-1]))
                continue
            try:
                one = self._bump(call)
            except (InputError, NotEditableError) as error:
                reason = error.reason if isinstance(error, InputError) else str(error)
                one = Bumps(refused=[self._refusal(call, reason)])
            found.by_recipe += one.by_recipe
            found.plain += one.plain
            found.refused += one.refused
        if unread and len(unread) == len(calls):
            raise InputError(unread[0])  # Most likely a typing mistake, which must not reach the dashboard.
        return found

    def _bump(self, call: ModuleCall) -> Bumps:
        if self.release:
            to, published = self.campaign.version, self.policy.names_every_loss
            return bumps_to(to, self.config, [call], self.book, None, self.fetch, derives=True, published=published)
        if not self.reads_modules and isinstance(new := self.package_at(call, self.campaign.version), Unread):
            raise NotEditableError(new.reason)
        self.repointed([call])
        return Bumps(plain=[call])

    def _refusal(self, call: ModuleCall, reason: str) -> CallRewrite:
        return not_derived(call, reason, self.config, call)


def aim_of(session: Session, campaign: Campaign, policy: Policy, commit: str) -> Aim:
    return (VersionAim if campaign.module else RecipeAim)(session, campaign, policy, commit)


def family(recipe_id: str) -> str:
    """A sub-module's recipe belongs with its module's."""
    return recipe_id.partition("//")[0]
