"""A signed-in dashboard page with 10,000 workspaces, against the same page with 1,000.

python -m benchmarks.dashboard [WORKSPACES_A_REPOSITORY]
"""

import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime

from bot.basics.refs import RepoRef
from bot.forges.sign_in import SignedInUser
from bot.records.progress import STAGES, HistoryEntry, Progress
from bot.server.settings import Settings
from bot.server.wiring import web_app, wire
from handlers.dashboard.sessions import Sessions

LIMIT = 1.5
ROUNDS = 60
PAGES = {"recipes": "/dashboard", "repositories": "/dashboard?recipe=a", "filtered": "/dashboard?recipe=a&stage=open"}
HISTORY = (HistoryEntry(datetime(2026, 1, 1, tzinfo=UTC), "planned at `0123abc`: pass", "https://forge.invalid/1"),) * 4
UNUSED = ("TOKEN", "WEBHOOK_SECRET", "CLIENT_ID", "CLIENT_SECRET")


class Site:
    def __init__(self, folder: str, workspaces: int, each: int) -> None:
        settings = {f"STOPBOX_GITHUB_{name}": "unused" for name in UNUSED} | {
            "STOPBOX_DATABASE_URL": f"sqlite:///{folder}/{workspaces}.db",
            "STOPBOX_PUBLIC_URL": "http://localhost",
        }
        wiring = wire(Settings(settings))
        self._store, self._each, self._client = wiring.store, each, web_app(wiring).test_client()
        repos = [self.track(number, "an apply") for number in range(workspaces // each)]
        self._client.set_cookie("stopbox-github", Sessions(self._store).start(SignedInUser("reader", frozenset(repos))))

    def track(self, number: int, waits_for: str) -> RepoRef:
        repo, stage, team = RepoRef("github", "github.com", number), STAGES[number % 6], f"team-{number % 20}"
        rows = [
            Progress(repo, f"acme/{number}", "a", f"envs/{at}", stage, 1, None, team, waits_for, history=HISTORY)
            for at in range(self._each)
        ]
        self._store.progress.replace(repo, 1, rows)
        return repo

    def seconds(self, path: str, *, after_a_write: bool) -> float:
        if after_a_write:
            self.track(0, str(time.time()))
        started = time.process_time()
        if (status := self._client.get(path).status_code) != 200:
            raise SystemExit(f"{path} answered {status}")
        return time.process_time() - started


def main() -> int:
    each, over = int(sys.argv[1]) if len(sys.argv) > 1 else 5, False
    with tempfile.TemporaryDirectory() as folder:
        sites = [Site(folder, workspaces, each) for workspaces in (1000, 10_000)]
        for after_a_write in (False, True):
            for name, path in PAGES.items():
                rounds = [[site.seconds(path, after_a_write=after_a_write) for site in sites] for _ in range(ROUNDS)]
                small, large = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
                when = "first after a write" if after_a_write else "at rest"
                print(f"{name:13} {when:20} {small:5.1f} ms {large:5.1f} ms  ratio {large / small:.2f}")
                over |= large / small > LIMIT
    return int(over)


if __name__ == "__main__":
    sys.exit(main())
