"""Plans that one run posts under one name are kept as one, so that the last cannot hide an earlier one."""

from collections import defaultdict

from bot.posts.model import JoinedPlan, Post, PostedPlan
from bot.terraform.plans.model import Action, Plan
from bot.terraform.plans.run import count


def one_for_each_name(post: Post) -> tuple[PostedPlan, ...]:
    together = defaultdict(list)
    for posted, run in zip(post.plans, post.run_numbers or [0] * len(post.plans), strict=True):
        together[run, posted.target, posted.commit].append(posted.plan)
    return tuple(
        JoinedPlan(merged(plans), target, commit, tuple(plans)) if plans[1:] else PostedPlan(plans[0], target, commit)
        for (_, target, commit), plans in together.items()
    )


def actions_of(plan: Plan) -> frozenset[tuple[str, tuple[Action, ...]]]:
    return frozenset((change.address, change.actions) for change in plan.changes)


def merged(plans: list[Plan]) -> Plan:
    if len(plans) == 1:
        return plans[0]
    distinct = {actions_of(plan): plan for plan in plans}
    changes = tuple(change for plan in distinct.values() for change in plan.changes)
    return Plan(
        changes=changes,
        counts=count(changes) if all(plan.counts for plan in plans) else None,
        gaps=tuple(dict.fromkeys(gap for plan in plans for gap in plan.gaps)),
        errors=tuple(dict.fromkeys(error for plan in plans for error in plan.errors)),
        drift=tuple(dict.fromkeys(address for plan in plans for address in plan.drift)),
        unchanged=tuple(sorted({address for plan in plans for address in plan.unchanged})),
        unplanned=tuple(sorted({address for plan in plans for address in plan.unplanned})),
        sources={labels: source for plan in plans for labels, source in plan.sources.items()},
        versions={labels: version for plan in plans for labels, version in plan.versions.items()},
        shows_moves=all(plan.shows_moves for plan in plans),
    )
