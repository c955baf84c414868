"""What is done on a timer, by one replica each time: the sweep, discovery, catching up after a gap, and pruning."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from bot.basics.errors import StopboxError
from bot.basics.refs import Job, Repo
from bot.forges.protocol import Forge
from bot.store.database import Store

SWEEP_TIMER = "sweep"

_FILES_TIMER = "operator files"
_PULSE_TIMER = "pulse"
_PULSE_SECONDS = 4
_GAP_SECONDS = 15
_PRUNE_SECONDS = 6 * 3600
_WIDEST_GAP_SECONDS = 5
_WIDEST_GAP_AFTER_A_RELOAD = 1
_log = logging.getLogger(__name__)


@dataclass
class PeriodicTasks:
    store: Store
    forges: Sequence[Forge]
    sweep_seconds: float = 900
    discovery_seconds: float = 3600
    """Zero switches discovery off."""
    keep_days: float = 90
    files_digest: Callable[[], str] | None = None
    """Of the operator's policy and recipes that are in force here."""
    _swept_with: str | None = field(default=None, init=False)

    def run_due(self) -> None:
        timers = self.store.timers
        if self.files_digest and (digest := self.files_digest()) != self._swept_with:
            self._sweep_for_files(digest)
        if timers.take(SWEEP_TIMER, self.sweep_seconds):
            self.sweep()
        for forge in self.forges:
            if self.discovery_seconds and timers.take(f"discover {forge.name} {forge.host}", self.discovery_seconds):
                self.discover(forge)
        if timers.take("prune", _PRUNE_SECONDS):
            _log.info("pruned", extra={"rows": self.store.prune(timedelta(days=self.keep_days))})

    def _sweep_for_files(self, digest: str) -> None:
        """The sweep reviews only what the files bear on. Every replica asks for one when it reloads, because it may
        have reviewed with the old files after another's sweep.
        """
        if self._swept_with is not None or self.store.timers.age(f"{_FILES_TIMER} {digest}") is None:
            repos = [repo for repo in self._served_repos() if self.store.pulls.open_in(repo.ref)]
            self._enqueue_spread_out(repos, _WIDEST_GAP_AFTER_A_RELOAD)
            self.store.timers.keep_only(_FILES_TIMER, digest)
        self._swept_with = digest

    def catch_up(self) -> None:
        """After a time in which no worker could write, look at every green check: its `stop` may have been refused.

        The sweep would find it too, but takes up to its whole period.
        """
        age = self.store.timers.age(_PULSE_TIMER)
        if age is None or age > _GAP_SECONDS:
            green = [
                Job.for_pull(state.ref)
                for repo in self._served_repos()
                for state in self.store.pulls.open_in(repo.ref)
                if state.may_hide_a_stop
            ]
            self.store.jobs.enqueue_all(green)
            _log.info("caught up", extra={"pulls": len(green)})
        self.store.timers.take(_PULSE_TIMER, _PULSE_SECONDS)

    def sweep(self) -> None:
        """Enqueue a job for every repository, which repairs whatever lost events have left behind."""
        repos = self._served_repos()
        self._enqueue_spread_out(repos)
        _log.info("swept", extra={"repositories": len(repos)})

    def discover(self, forge: Forge) -> None:
        """Learn of repositories whose webhooks never arrived."""
        known = {repo.ref: repo for repo in self.store.repos.all()}
        new = []
        try:
            for repo in forge.repos():
                if repo != known.get(repo.ref):
                    self.store.repos.remember(repo)
                if repo.ref not in known:
                    new.append(repo)
        except StopboxError as error:
            _log.warning("repositories not listed", extra={"forge": forge.name, "reason": str(error)})
        self._enqueue_spread_out(new)

    def _served_repos(self) -> list[Repo]:
        served = {(forge.name, forge.host) for forge in self.forges}
        return [repo for repo in self.store.repos.all() if (repo.ref.forge, repo.ref.host) in served]

    def _enqueue_spread_out(self, repos: Sequence[Repo], widest_gap: float = _WIDEST_GAP_SECONDS) -> None:
        if repos:
            gap = min(widest_gap, self.sweep_seconds / len(repos))
            self.store.jobs.spread({Job("repo", repo.ref): place * gap for place, repo in enumerate(repos)})
