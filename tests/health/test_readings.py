"""What moto cannot show: events, deployments, stopped tasks and outages. botocore checks these replies' shapes."""

from datetime import UTC, datetime, timedelta

import pytest
from botocore.stub import Stubber

from bot.basics.errors import StopboxError, UnavailableError
from bot.health.aws import Aws
from bot.health.model import Subject
from bot.health.watching import watch

SERVICE = Subject("ecs-services", "agent", "main")
NOW = datetime(2030, 1, 1, tzinfo=UTC)
SETTLED = {"status": "PRIMARY", "rolloutState": "COMPLETED", "createdAt": NOW}


@pytest.fixture(scope="module")
def aws():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        yield Aws("us-east-1")


@pytest.fixture
def ecs(aws):
    with Stubber(aws.client("ecs", None)) as stubber:
        yield stubber
        stubber.assert_no_pending_responses()


def describe(ecs, running=2, desired=2, **fields):
    service = {"status": "ACTIVE", "runningCount": running, "desiredCount": desired, "deployments": [SETTLED]}
    ecs.add_response("describe_services", {"services": [{**service, **fields}]})


def explain(ecs, stopped=(), instances=3):
    ecs.add_response("list_tasks", {"taskArns": ["arn"] * len(stopped)})
    if stopped:
        ecs.add_response("describe_tasks", {"tasks": list(stopped)})
    ecs.add_response("describe_clusters", {"clusters": [{"registeredContainerInstancesCount": instances}]})


def look(aws, times=1, subject=SERVICE, progress=lambda line: None):
    (reading,) = watch(aws, [subject], [None] * times, progress)
    return reading


def test_it_waits_through_a_deployment_and_throttling_and_tells_each_change_once(aws, ecs):
    for _ in range(2):
        describe(ecs, deployments=[{**SETTLED, "rolloutState": "IN_PROGRESS"}])
        explain(ecs)
    ecs.add_client_error("describe_services", "ThrottlingException")
    describe(ecs)
    lines = []
    assert look(aws, 10, progress=lines.append).healthy
    assert lines == [
        "ECS service main/agent: 2 of 2 tasks running; its deployment has not settled",
        "AWS answered DescribeServices with ThrottlingException",
        "ECS service main/agent: 2 of 2 tasks running",
    ]


def test_events_since_the_last_steady_state_say_why(aws, ecs):
    messages = (
        "(service agent) was unable to place a task. Reason: MemberOf placement constraint unsatisfied.",
        "(service agent) has reached a steady state.",
        "The closest matching container-instance has insufficient memory available.",
    )
    describe(ecs, 0, events=[{"message": text, "createdAt": NOW - timedelta(age)} for age, text in enumerate(messages)])
    explain(ecs)
    reading = look(aws)
    assert (reading.reasons, reading.quotes) == (
        ("no container instance meets its placement constraint",),
        messages[:1],
    )


def test_stopped_tasks_say_why_and_their_words_stay_out_of_the_summary(aws, ecs):
    describe(ecs, 1)
    failed = {"stoppedReason": "ResourceInitializationError: unable to pull secrets: FAKE-name"}
    explain(ecs, [{"stoppedReason": "Scaling activity initiated by (deployment 1)"}, failed, failed])
    reading = look(aws)
    assert str(reading).endswith("1 of 2 tasks running; the task cannot read its secrets or registry credentials")
    assert reading.quotes == (f"a task stopped: {failed['stoppedReason']}",)


def test_a_daemon_that_suits_no_instance_is_not_healthy(aws, ecs):
    describe(ecs, 0, 0, schedulingStrategy="DAEMON", placementConstraints=[{"type": "memberOf"}])
    explain(ecs)
    assert look(aws).reasons == ("no container instance meets its placement constraint",)


def test_a_service_that_is_scaled_to_zero_is_healthy(aws, ecs):
    describe(ecs, 0, 0, schedulingStrategy="REPLICA")
    assert look(aws).healthy


def test_a_rollback_ends_the_wait_before_the_old_tasks_look_healthy(aws, ecs):
    rollback = {**SETTLED, "rolloutState": "IN_PROGRESS", "rolloutStateReason": "circuit breaker: rolling back to 1."}
    describe(ecs, deployments=[rollback, {"rolloutState": "FAILED", "createdAt": NOW - timedelta(1)}])
    explain(ecs)
    assert look(aws, 10).reasons == ("its deployment failed",)


@pytest.mark.parametrize(("wanted", "healthy"), [("agent:4", True), ("agent", True), ("arn:x/agent:5", False)])
def test_a_rollback_that_has_ended_shows_in_the_task_definition(aws, ecs, wanted, healthy):
    describe(ecs, taskDefinition="arn:aws:ecs:us-east-1:123456789012:task-definition/agent:4")
    if not healthy:
        explain(ecs)
    reading = look(aws, subject=Subject("ecs-services", "agent", "main", task_definition=wanted))
    assert (reading.healthy, reading.reasons) == (healthy, () if healthy else ("it runs agent:4 and not agent:5",))


def test_without_the_right_to_explain_the_result_still_stands(aws, ecs):
    describe(ecs, 1)
    ecs.add_client_error("list_tasks", "AccessDeniedException")
    ecs.add_client_error("describe_clusters", "AccessDeniedException")
    assert str(look(aws)) == "ECS service main/agent: 1 of 2 tasks running"


@pytest.mark.parametrize(("status", "error"), [(400, StopboxError), (503, UnavailableError)])
def test_not_being_able_to_look_is_no_result(aws, ecs, status, error):
    ecs.add_client_error("describe_services", "SomeException", http_status_code=status)
    with pytest.raises(error, match="DescribeServices with SomeException"):
        look(aws)


@pytest.mark.parametrize(
    ("status", "minutes_ago", "applied_minutes_ago", "healthy"),
    [
        ("Successful", 1, None, True),
        ("Failed", 1, None, False),
        ("Cancelled", 1, None, False),
        ("RollbackFailed", 1, None, False),
        ("RollbackSuccessful", 1, None, False),
        ("Failed", 90, None, True),
        ("Failed", 90, 120, False),
        ("Failed", 10, 5, True),
    ],
)
def test_a_refresh_that_did_not_finish_counts_unless_it_ended_before_the_apply(
    aws, status, minutes_ago, applied_minutes_ago, healthy
):
    now = datetime.now(UTC)
    sizes = {"MinSize": 0, "MaxSize": 0, "DesiredCapacity": 0, "DefaultCooldown": 0, "Instances": []}
    group = {"AutoScalingGroupName": "nodes", "AvailabilityZones": ["a"], "HealthCheckType": "EC2", "CreatedTime": NOW}
    refresh = {"Status": status, "StartTime": now - timedelta(days=1), "EndTime": now - timedelta(minutes=minutes_ago)}
    since = applied_minutes_ago and now - timedelta(minutes=applied_minutes_ago)
    with Stubber(aws.client("autoscaling", None)) as stubber:
        stubber.add_response("describe_auto_scaling_groups", {"AutoScalingGroups": [group | sizes]})
        stubber.add_response("describe_instance_refreshes", {"InstanceRefreshes": [refresh]})
        reading = look(aws, 3, Subject("autoscaling-groups", "nodes", since=since))
    assert (reading.healthy, "instance refresh" in str(reading)) == (healthy, not healthy)
