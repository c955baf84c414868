"""The dashboard over a sandbox, wired from settings as the server's is."""

from dataclasses import replace
from datetime import timedelta
from itertools import product

from bot.basics.refs import RepoRef
from bot.records.progress import Progress, WorstFinding
from bot.report.wording import REOPENING, finding_waits_for
from bot.sandbox.oauth import CLIENT_ID, CLIENT_SECRET
from bot.server.settings import Settings
from bot.server.wiring import web_app, wire


def sign_in_settings(stopbox, public_url):
    prefix = f"STOPBOX_{stopbox.sandbox.name.upper()}_CLIENT"
    return {f"{prefix}_ID": CLIENT_ID, f"{prefix}_SECRET": CLIENT_SECRET, "STOPBOX_PUBLIC_URL": public_url}


def replica(stopbox, settings, *parts):
    def same_clock(wiring):
        wiring.services = replace(wiring.services, store=stopbox.store)

    database = {"STOPBOX_DATABASE_URL": str(stopbox.store.database.url)}
    return web_app(wire(Settings({**stopbox.sandbox.face.settings(), **database, **settings}), [same_clock, *parts]))


def a_hundred_repositories(store):
    """Rows as reviews write them. Eight repositories need someone, and 28 more will within a week."""

    def blocked(days, *finding, **more):
        worst = WorstFinding(*finding)
        return days, "blocked", {"worst": worst, "waiting_for": finding_waits_for(worst), **more}

    lost = "`aws_cloudwatch_log_group.logs[0]` is replaced because `name` changes."
    bump = {"recipe": "no-recipe", "change": "rds 5.9.0 → 6.1.0", "who": "a maintainer"}
    campaign = {"recipe": "vpc 5.0.0", "who": "a maintainer"}
    cleanup = {"waiting_for": "the clean-up, pull request 31, to be merged", "who": "a code owner"}
    special = {
        3: blocked(23, "stop", lost, 12),
        17: (20, "open", {"waiting_for": "the merge"}),
        26: (16, "blocked", {"abandoned": True, "waiting_for": REOPENING, **campaign}),
        42: (12, "merged", {"waiting_for": "an apply"}),
        51: (9, "applied", {**cleanup, "waiting_url": "https://forge.invalid/acme/search-api/pull/31"}),
        69: (8, "open", {"waiting_for": "a plan", **campaign}),
        75: blocked(4, "stop", "`aws_db_instance.this[0]` is replaced because `identifier` changes.", **bump),
        98: blocked(2, "unexpected", "`aws_iam_role.task` is updated in place (`assume_role_policy`)."),
    }
    usual = [(1, "open", {"waiting_for": "a plan"}), (1, "merged", {"waiting_for": "an apply"})]
    usual += [(30, "cleaned up", {"who": ""})] * 4 + [(0, "not started", {"who": "", "waiting_for": "a pull request"})]
    products = ("billing", "catalogue", "checkout", "ledger", "payroll", "search", "warehouse", "mail", "maps", "tax")
    parts = ("web", "api", "jobs", "data", "edge", "queue", "cache", "admin", "batch", "sync")
    for number, (name, part) in enumerate(product(products, parts)):
        days, stage, more = special.get(number, usual[number % 7])
        fields = {
            "repo": RepoRef("github", "forge.invalid", number),
            "repo_path": f"acme/{name}-{part}",
            "recipe": "upwind-ecs-sensor-to-runtime",
            "pull": 10 + number % 20,
            "url": f"https://forge.invalid/acme/{name}-{part}/pull/{10 + number % 20}",
            "team": ("payments", "storefront", "logistics", "platform", None)[number % 5],
            "who": "author",
            "since": store.now() - timedelta(days=days, hours=1),
            **more,
        }
        rows = [Progress(workspace=f"envs/{one}", stage=stage, **fields) for one in ("prod", "staging")]
        store.progress.replace(fields["repo"], fields["pull"], rows)
