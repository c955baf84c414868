from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace
from sqlalchemy import select

from bot.basics.refs import Job, PullRef, Repo, RepoRef
from bot.records.evidence import Answer, Evidence, Push, Submission, Upload
from bot.records.overrides import Override
from bot.records.progress import Progress
from bot.records.pull import Check, PullState
from bot.records.rollout import Rollout
from bot.store import tables
from bot.store.deliveries import Delivery
from bot.workspaces.workspace import Target

REPO, OTHER = RepoRef("github", "github.example", 1), RepoRef("gitlab", "gitlab.example", 1)
PULL = PullRef(REPO, 7)
NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)


def plan(key, at=NOON, pull=7):
    return Evidence(key, "plan", at, "atlantis", "atlantis", pull=pull)


def rollout(pull=PULL, at=NOON, **more):
    return Rollout(pull, "recipe", "text", "a", "b", "c", "main", at, (), (), (), **more)


def test_a_repository_keeps_the_fields_that_a_later_webhook_lacks(store):
    store.repos.remember(Repo(REPO, "team/infra", "main", "https://github.example/team/infra", 5))
    store.repos.remember(Repo(REPO, "team/Renamed"))

    renamed = Repo(REPO, "team/Renamed", "main", "https://github.example/team/infra", 5)
    assert store.repos.all() == [renamed]
    assert store.repos.find("github", "github.example", "TEAM/renamed") == renamed
    assert store.repos.find("github", "github.example", "team/infra") is None
    assert store.repos.find("gitlab", "github.example", "team/renamed") is None


def test_a_reused_path_finds_the_later_repository(store, clock):
    store.repos.remember(Repo(REPO, "team/infra"))
    clock.advance(1)
    store.repos.remember(Repo(replace(REPO, id=2), "team/infra"))

    assert store.repos.find("github", "github.example", "team/infra").ref.id == 2


def test_forgetting_a_repository_drops_its_jobs_and_keeps_its_rollouts(store):
    store.repos.remember(Repo(REPO, "team/infra"))
    store.jobs.enqueue(Job.for_pull(PULL))
    store.rollouts.save(rollout())

    store.repos.forget(REPO)

    assert (store.repos.get(REPO), store.jobs.waiting(), store.rollouts.live(REPO)) == (None, [], [rollout()])


def test_only_open_pull_requests_are_listed(store):
    state = PullState(PULL, check=Check("pending", "Waiting"), updated_at=NOON)
    store.pulls.save(state)
    store.pulls.save(PullState(PullRef(REPO, 8)))
    store.pulls.save(PullState(PullRef(REPO, 8), open=False))

    assert store.pulls.open_in(REPO) == [state] == [store.pulls.get(PULL)]
    assert store.pulls.get(PullRef(OTHER, 7)) is None


def test_a_return_to_an_earlier_commit_is_a_new_push_but_a_repeat_is_not(store):
    pushes = [Push("a", "main", NOON), Push("b", "main", NOON + HOUR), Push("a", "main", NOON + 2 * HOUR)]
    for push in [*reversed(pushes), *pushes]:
        store.pushes.add(PULL, push)

    assert store.pushes.for_pull(PULL) == pushes


def test_evidence_is_added_once_and_read_oldest_first(store):
    late, early, loose = plan("late", NOON + HOUR), plan("early"), plan("loose", NOON + 2 * HOUR, pull=None)

    assert store.evidence.add(REPO, [late]) == [late]
    assert store.evidence.add(REPO, [replace(late, ok=False), early, loose, early]) == [early, loose]
    assert store.evidence.add(OTHER, [late]) == [late]
    assert store.evidence.for_pull(PULL) == [early, late]
    assert store.evidence.since(REPO, NOON + HOUR) == [late, loose]


def test_any_text_can_be_a_key(store):
    odd = plan("\0'; --" + "".join(map(chr, range(0x4E00, 0x6E00))))

    store.evidence.add(REPO, [odd])

    assert store.evidence.for_pull(PULL) == [odd]
    assert (store.uploads.get(odd.key), store.tokens.verify(odd.key)) == (None, None)
    assert not store.tokens.revoke(odd.key)


def test_the_first_override_with_a_key_stays(store):
    override = Override("comment 1", "accept", "maintainer", NOON, "expected")
    store.overrides.add(PULL, override)
    store.overrides.add(PULL, replace(override, reason="edited"))

    assert store.overrides.for_pull(PULL) == [override]


def test_a_rollout_that_ended_is_not_live(store):
    store.rollouts.save(rollout())
    store.rollouts.save(rollout(ended="cleaned up"))

    assert (store.rollouts.live(REPO), store.rollouts.for_pull(PULL)) == ([], [rollout(ended="cleaned up")])


def test_progress_is_replaced_for_one_pull_request_or_campaign_at_a_time(store):
    found = Progress(REPO, "team/infra", "recipe", "dev", "not started")
    opened = Progress(REPO, "team/infra", "recipe", "prod", "open", pull=7)
    store.progress.replace_unstarted(REPO, "recipe", [found])
    store.progress.replace(REPO, 7, [opened, replace(opened, workspace="staging")])
    store.progress.replace(REPO, 7, [opened])
    assert store.progress.in_repo(REPO) == [found, opened]

    store.progress.replace_unstarted(REPO, "recipe", [])
    assert store.progress.in_repo(REPO) == [opened]


def test_targets_and_notices_are_remembered_once(store):
    store.targets.remember(REPO, [Target("prod"), Target("prod")])
    store.targets.remember(REPO, [Target("prod"), Target("dev")])
    store.notices.record("stop")
    store.notices.record("stop")

    assert (store.targets.seen(REPO), store.targets.seen(OTHER)) == ([Target("dev"), Target("prod")], [])
    assert (store.notices.seen("stop"), store.notices.seen("stalled")) == (True, False)


def test_an_upload_enqueues_its_job_and_keeps_its_answer(store):
    submission = Submission("u1", REPO, NOON, "ci", Upload(kind="apply", commit="a"))
    store.uploads.add(submission)
    assert (store.uploads.get("u1"), store.uploads.answer_of("u1")) == (submission, None)
    assert store.jobs.waiting() == [Job("upload", REPO, "u1")]

    store.uploads.answer("u1", Answer("pass", "Recorded."))
    assert store.uploads.answer_of("u1") == Answer("pass", "Recorded.")


def test_a_token_works_until_it_expires_or_is_revoked_and_is_never_stored(store, clock):
    brief, lasting = store.tokens.create(REPO, "ci", clock() + HOUR), store.tokens.create(OTHER, "ci")
    assert (store.tokens.verify(brief).repo, store.tokens.verify(brief + "0")) == (REPO, None)
    with store.database.reading() as connection:
        assert brief.rpartition("_")[2] not in str(connection.execute(select(tables.tokens)).all())

    clock.advance(hours=1)
    assert store.tokens.verify(brief) is None
    assert store.tokens.revoke(store.tokens.verify(lasting).id)
    assert (store.tokens.verify(lasting), store.tokens.list(OTHER), len(store.tokens.list())) == (None, [], 1)


def test_an_encrypted_blob_is_gone_once_deleted_or_expired(store, clock):
    for key in ("deleted", "expired"):
        store.encrypted_blobs.put(key, b"\0cipher", clock() + HOUR)
    store.encrypted_blobs.delete("deleted")
    assert (store.encrypted_blobs.get("deleted"), store.encrypted_blobs.get("expired")) == (None, b"\0cipher")

    clock.advance(hours=1)
    assert store.encrypted_blobs.get("expired") is None


def test_of_deliveries_that_arrive_together_each_is_stored_whole_or_not_at_all(store):
    pulls = [PullRef(REPO, number) for number in range(40)]
    unstorable = pulls[::8]

    def deliver(pull):
        job = Job("pull", REPO, "\ud800") if pull in unstorable else Job.for_pull(pull)
        store.deliveries.add(Delivery("id", [Repo(REPO, "team/infra")], [(pull, Push("a", "main", NOON))], [job]))

    with ThreadPoolExecutor(8) as senders:
        sent = {pull: senders.submit(deliver, pull) for pull in pulls}

    assert [pull for pull in pulls if sent[pull].exception()] == unstorable
    assert [pull for pull in pulls if not store.pushes.for_pull(pull)] == unstorable
    assert set(store.jobs.waiting()) == {Job.for_pull(pull) for pull in pulls if pull not in unstorable}


def test_pruning_spares_what_open_pull_requests_and_rollouts_need(store, clock):
    def fill(pull, *, is_open):
        store.pulls.save(PullState(pull, open=is_open))
        store.pushes.add(pull, Push("a", "main", clock()))
        store.evidence.add(pull.repo, [plan(str(pull), clock(), pull.number)])
        store.overrides.add(pull, Override("key", "accept", "maintainer", clock(), "expected"))
        return pull

    def kept(pull):
        parts = (store.pushes, store.evidence, store.overrides)
        return {bool(store.pulls.get(pull)), *(bool(part.for_pull(pull)) for part in parts)}

    long_before = fill(PullRef(REPO, 1), is_open=False)
    still_open = fill(PullRef(REPO, 2), is_open=True)
    migration = fill(PullRef(REPO, 3), is_open=False)
    store.notices.record("before")
    clock.advance(days=100)
    store.rollouts.save(rollout(migration, clock()))
    during = fill(PullRef(REPO, 4), is_open=False)
    elsewhere = fill(PullRef(OTHER, 4), is_open=False)
    store.notices.record("stalled")
    clock.advance(days=100)
    recent = fill(PullRef(OTHER, 5), is_open=False)

    assert store.prune(timedelta(days=90)) == 9
    assert [kept(pull) for pull in (long_before, elsewhere)] == [{False}] * 2
    assert [kept(pull) for pull in (still_open, migration, during, recent)] == [{True}] * 4
    assert (store.notices.seen("before"), store.notices.seen("stalled")) == (False, True)
