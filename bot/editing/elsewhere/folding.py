"""Takes a translated tree apart again, into a new text for each place that it was read from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bot.editing.elsewhere.places import ClosedError, Graft, Origin, Site, Steps, Written, origin_of
from bot.editing.elsewhere.texts import Texts, laid_out
from bot.recipes.syntax import WILDCARD
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.hcl.syntax import Expression, ListExpr, ObjectExpr, Span
from bot.terraform.hcl.tokens import significant, tokenize
from bot.translation.paths import ANY_KEY, path_of

_RESHAPED = "the edit changes how its parts are put together"


class Change(NamedTuple):
    steps: Steps
    is_only_a_key: bool = False


@dataclass(frozen=True)
class Visit:
    """What one translation makes of a site."""

    site: Site
    input: str
    text: str | None = None
    """None if it stays as it is."""
    changes: Sequence[Change] = ()
    """With no text, what it held has moved to another place."""


@dataclass
class Folder:
    """Raises `ClosedError` where the places cannot hold what the translation asks of them."""

    texts: Texts
    visits: list[Visit] = field(default_factory=list)
    spelled: dict[str, Origin] = field(default_factory=dict)

    def fold(self, root: EditableValue, grafted: Sequence[Origin]) -> EditableValue:
        """Gives the call's own inputs, which are the last site of the root's graft."""
        self._follow_elements(root, grafted)
        paths = {entry: path_of(entry) for entry in root.walk()}
        for entry in reversed(list(root.walk())[1:]):
            if isinstance(entry.origin, Origin) and entry.origin.graft:
                self._fold(entry, entry.origin, entry.origin.graft, paths[entry])
        graft = origin_of(root).graft
        assert graft is not None
        return [self._visit(site, part, "") for site, part in _parts(root, graft, self.texts)][-1]

    def _follow_elements(self, root: EditableValue, grafted: Sequence[Origin]) -> None:
        """An expression goes where all its elements went. If they were dealt out, its places are left unread."""
        entries = {entry.origin: entry for entry in root.walk()}
        for origin in grafted:
            if origin in entries or origin.graft is None:
                continue
            if origin.graft.is_spelled:
                if not origin.is_made and not entries.keys().isdisjoint(origin.children):
                    self.spelled[origin.key or ""] = origin
                continue
            own = {child for site in origin.graft.sites for child in site.origin.children}
            holders = {entries[child].parent for child in own if child in entries}
            holder = holders.pop() if len(holders) == 1 else None
            is_free = holder and holder.parent and not (isinstance(holder.origin, Origin) and holder.origin.graft)
            if holder and is_free and own <= entries.keys() and all(one.origin in own for one in holder.children):
                holder.origin = replace(origin, key=holder.key)
            elif not origin.graft.sites or any(site.is_loop or _varies(site.written) for site in origin.graft.sites):
                raise ClosedError(_RESHAPED, [origin.name])
            else:
                self.visits += [Visit(site, origin.key or "", changes=[Change(())]) for site in origin.graft.sites]

    def _fold(self, entry: EditableValue, origin: Origin, graft: Graft, path: str) -> None:
        if graft.is_spelled:
            if any(_changes(entry, replace(origin, kind=graft.kind))):
                self.spelled |= {} if entry.parent and _is_spelled(entry.parent) else {path: origin}
            else:
                entry.assign(EditableValue("expression", origin.text))
            return
        is_emptied = not graft.sites and (entry.children or entry.text not in ("", "null"))
        if is_emptied or (entry.kind != graft.kind and (graft.is_joined or not graft.sites)):
            raise ClosedError(_RESHAPED, [origin.name])
        for site, part in _parts(entry, graft, self.texts):
            self._visit(site, part, path)
        entry.assign(EditableValue("expression", self.texts.stand_in(origin.written.place)))

    def _visit(self, site: Site, entry: EditableValue, path: str) -> EditableValue:
        changes = list(_changes(entry, site.origin))
        if site.written.only_keys and not all(change.is_only_a_key for change in changes):
            raise ClosedError("a type holds it to its shape", [site.owner])
        for inner in entry.walk():
            if isinstance(inner.origin, Origin) and inner is not entry and not _can_move(inner, inner.origin, site):
                owner = (inner.origin.site.owner if inner.origin.site else None) or site.owner
                raise ClosedError("a part of it would have to move to another scope", [owner])
        if site.is_loop or (site.written.is_type and not isinstance(site.written.expression, ObjectExpr)):
            text = self._generic_text(site, entry)
        else:
            text = self._text(entry, site.origin)
            entry.text = site.origin.text if site.owner is None and not changes else entry.text
        if ANY_KEY in text or "\\u0000" in text:
            raise ClosedError("the edit depends on keys that a `for` expression makes", [site.owner])
        self.visits.append(Visit(site, path, text if changes else None, changes))
        return entry

    def _generic_text(self, site: Site, entry: EditableValue) -> str:
        olds = site.origin.children
        if [(one.origin, one.key) for one in entry.children] == [(one, one.key) for one in olds]:
            first, second = (self._text(one, origin_of(one)) for one in entry.children)
            if first == second:
                return self.texts.spliced(site.written.place, {olds[0].written.expression.span: first})
        raise ClosedError("the edit depends on the elements that a `for` expression makes", [site.owner])

    def _text(self, entry: EditableValue, origin: Origin | None) -> str:
        """Where the entries are the same ones, only keys and values are replaced, and the layout stays."""
        if entry.text and (entry.kind != "expression" or origin is None or entry.text == origin.text):
            return entry.text
        texts = [self._text(one, one.origin if isinstance(one.origin, Origin) else None) for one in entry.children]
        if origin is None:
            return entry.render()
        same = entry.kind == origin.kind and [one.origin for one in entry.children] == origin.children
        if same and isinstance(origin.written.expression, ObjectExpr | ListExpr) and not origin.is_made:
            entry.text = self.texts.spliced(
                origin.written.place, dict(_pieces(origin.written.expression, entry, texts))
            )
            return entry.text
        return laid_out(entry.render(), self.texts.indent(origin.written.place))


def _is_spelled(entry: EditableValue) -> bool:
    return isinstance(entry.origin, Origin) and entry.origin.graft is not None and entry.origin.graft.is_spelled


def _pieces(old: Expression, entry: EditableValue, texts: Sequence[str]) -> Iterator[tuple[Span, str]]:
    for at, (child, text) in enumerate(zip(entry.children, texts, strict=True)):
        origin = origin_of(child)
        if text != origin.text:
            yield origin.written.expression.span, text
        if isinstance(old, ObjectExpr) and child.key != origin.key:
            key, new = old.items[at].key, child.written_key.removesuffix(" =")
            yield key.span, f'"{new}"' if key.text.startswith('"') and not new.startswith('"') else new


def _parts(entry: EditableValue, graft: Graft, texts: Texts) -> Iterator[tuple[Site, EditableValue]]:
    """An entry stays with its site. A new one goes where its parts came from, or else to the last."""
    dealt = defaultdict(list)
    for child in entry.children:
        sites = (one.origin.site for one in child.walk() if isinstance(one.origin, Origin))
        dealt[next((site for site in sites if site in graft.sites), graft.sites[-1])].append(child)
    keys = {child.origin: child.key for child in entry.children}
    for site in graft.sites:
        children = dealt[site]
        for at, old in enumerate(site.root.children):
            if (origin := origin_of(old)) in graft.shadowed and (
                (later := graft.shadowed[origin]) in keys or not later
            ):
                children.insert(min(at, len(children)), copy := old.copy())
                copy.set_key(keys[later] if later else old.key)
                if later and later.beneath and later.graft:
                    origin.graft = later.graft
                    copy.assign(EditableValue("expression", texts.stand_in(origin.written.place)))
        like = entry if site is graft.sites[-1] else site.root
        part = replace(like, children=children, parent=None, text=entry.text if entry.kind == "expression" else "")
        for child in children:
            child.parent = part
        yield site, part


def _changes(entry: EditableValue, old: Origin, at: Steps = ()) -> Iterator[Change]:
    if old.graft and not old.graft.is_spelled and at:
        return  # Its sites answer for it.
    if entry.kind != old.kind or entry.kind == "expression":
        yield from [Change(at)] if (entry.kind, entry.text) != (old.kind, old.text) else ()
        return
    left = dict.fromkeys(old.children)
    if entry.kind == "list" and [one.origin for one in entry.children] != old.children:
        yield Change(at)
    for child in entry.children:
        step = child.key or WILDCARD
        if not isinstance(origin := child.origin, Origin) or origin not in left:
            yield Change((*at, step))
            continue
        del left[origin]
        if child.key != origin.key:
            yield from (Change((*at, one), is_only_a_key=True) for one in (origin.step, step))
        yield from _changes(child, origin, (*at, origin.step))
    yield from (Change((*at, origin.step), is_only_a_key=True) for origin in left)


def _varies(written: Written) -> set[object]:
    """The references on the way to it that stand for one value of several."""
    return {one.reference for one in written.trail if one.symbol.kind != "local"}


def _can_move(entry: EditableValue, origin: Origin, site: Site) -> bool:
    if origin.site is site:
        return True
    old, new = origin.written, site.written
    if _varies(old) - _varies(new) or (old.call and any(one.symbol.kind == "included" for one in new.trail)):
        return False
    text = origin.text if origin.graft else entry.text
    names = {one.text for one in significant(tokenize(text)) if one.kind == "name"} if not entry.children else set()
    if names <= {"true", "false", "null"}:
        return True
    is_same_scope = (old.directory, old.in_unit and old.file) == (new.directory, new.in_unit and new.file)
    bound = {*old.loops, *new.loops} if old.loops != new.loops else set()
    bound |= {"each", "count"} if old.call is not new.call else set()
    return is_same_scope and names.isdisjoint(bound)
