import json
import shutil
import sys

import pytest

from bot.records.evidence import Answer
from tests.support.ci_job import stopbox
from tests.support.issuer import HEAD
from tests.support.loopback import serving
from tests.support.places import LAB
from tests.support.upload_api import UploadApi

EXAMPLE = LAB / "plans" / "guide-example"
ROLE = "arn:aws:iam::123456789012:role/any"


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE / "after", tmp_path / "checkout" / "prod")
    (tmp_path / "checkout" / ".git").mkdir()
    monkeypatch.chdir(tmp_path / "checkout" / "prod")


class Cloud:
    def __init__(self, url):
        self.url = url
        self.env = {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
        }

    def client(self, service):
        import boto3

        return boto3.client(
            service, "us-east-1", endpoint_url=self.url, aws_access_key_id="test", aws_secret_access_key="test"
        )

    def health(self, *arguments, stdin=None, **env):
        return stopbox("health", "--timeout", 0, *arguments, env={**self.env, **env}, stdin=stdin)

    def add_service(self, name, running, desired=1, **fields):
        ecs = self.client("ecs")
        if not ecs.list_clusters()["clusterArns"]:
            ecs.create_cluster(clusterName="my-cluster")
        ecs.register_task_definition(family=name, containerDefinitions=[{"name": name, "image": name, "memory": 64}])
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MOTO_ECS_SERVICE_RUNNING", str(running))  # moto starts no tasks by itself.
            ecs.create_service(
                cluster="my-cluster", serviceName=name, taskDefinition=name, desiredCount=desired, **fields
            )


@pytest.fixture
def cloud():
    import requests
    from moto.server import DomainDispatcherApplication, create_backend_app

    with serving(DomainDispatcherApplication(create_backend_app)) as url:
        yield Cloud(url)
        requests.post(f"{url}/moto-api/reset", timeout=30)


def without_scanner():
    plan = json.loads((EXAMPLE / "plan.json").read_text())
    (module,) = plan["planned_values"]["root_module"]["child_modules"]
    module["resources"] = [resource for resource in module["resources"] if resource["name"] != "scanner"]
    return json.dumps(plan)


@pytest.mark.stack
def test_only_the_services_that_this_configuration_has_are_required(cloud):
    cloud.add_service("upwind-sensor", running=1)
    cloud.add_service("upwind-cluster-manager", running=1)
    result = cloud.health("-", stdin=without_scanner())
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "healthy: 2 of 2")

    result = cloud.health(EXAMPLE / "plan.json")
    assert result.exit_code == 1
    assert "ECS service my-cluster/upwind-scanner: it does not exist" in result.stdout


@pytest.mark.stack
@pytest.mark.parametrize(("desired", "strategy"), [(1, "REPLICA"), (0, "DAEMON")])
def test_a_cluster_with_no_instances_is_named_as_the_reason(cloud, desired, strategy):
    cloud.add_service("agent", running=0, desired=desired, schedulingStrategy=strategy)
    result = cloud.health("--ecs-service", "my-cluster/agent")
    assert (result.exit_code, "the cluster has no container instances registered" in result.stdout) == (1, True)


@pytest.mark.stack
@pytest.mark.parametrize("option", ["--ecs-service", "--autoscaling-group", "--eks-cluster"])
def test_what_does_not_exist_is_not_healthy(cloud, option):
    result = cloud.health(option, "absent/absent" if option == "--ecs-service" else "absent")
    assert (result.exit_code, "does not exist" in result.stdout) == (1, True)


@pytest.mark.stack
def test_a_group_needs_its_desired_capacity_in_service(cloud):
    autoscaling = cloud.client("autoscaling")
    autoscaling.create_launch_configuration(LaunchConfigurationName="a", ImageId="ami-12c6146b", InstanceType="t3.nano")
    autoscaling.create_auto_scaling_group(
        AutoScalingGroupName="workers",
        LaunchConfigurationName="a",
        MinSize=2,
        MaxSize=2,
        AvailabilityZones=["us-east-1a"],
    )
    assert cloud.health("--autoscaling-group", "workers").exit_code == 0

    instance = autoscaling.describe_auto_scaling_instances()["AutoScalingInstances"][0]["InstanceId"]
    autoscaling.set_instance_health(InstanceId=instance, HealthStatus="Unhealthy")
    result = cloud.health("--autoscaling-group", "workers")
    assert (result.exit_code, "1 of 2 in service; 1 Unhealthy" in result.stdout) == (1, True)


@pytest.mark.stack
def test_a_cluster_needs_its_node_groups_at_its_own_version(cloud):
    eks = cloud.client("eks")
    eks.create_cluster(name="main", version="1.33", roleArn=ROLE, resourcesVpcConfig={})
    eks.create_nodegroup(clusterName="main", nodegroupName="new", version="1.33", nodeRole=ROLE, subnets=["a"])
    assert cloud.health("--eks-cluster", "main").exit_code == 0

    eks.create_nodegroup(clusterName="main", nodegroupName="old", version="1.32", nodeRole=ROLE, subnets=["a"])
    result = cloud.health("--eks-cluster", "main")
    assert (result.exit_code, "node group old is at 1.32" in result.stdout) == (1, True)


@pytest.mark.stack
@pytest.mark.parametrize("running", [0, 1])
def test_the_result_is_uploaded_whether_good_or_bad(cloud, tmp_path, running):
    def with_worker(environ, start_response):
        for submission in api.submissions():
            api.store.uploads.answer(submission.id, Answer("pass", "Recorded."))
        return api.app(environ, start_response)

    api = UploadApi(tmp_path)
    cloud.add_service("agent", running)
    with serving(with_worker) as url:
        arguments = ("--ecs-service", "my-cluster/agent", "--upload", "--commit", HEAD, "--url", url)
        assert cloud.health(*arguments, STOPBOX_TOKEN=api.token).exit_code == 1 - running
    (upload,) = (submission.upload for submission in api.submissions())
    assert (upload.kind, upload.ok, upload.target.directory) == ("health", bool(running), "prod")
    assert f"{running} of 1 tasks running" in upload.detail


def test_finding_nothing_to_check_is_not_success():
    result = stopbox("health", "-", stdin='{"format_version": "1.0"}')
    assert (result.exit_code, "nothing to check" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([], "name what to check"),
        (["--ecs-service", "agent"], "CLUSTER/NAME"),
        (["-", "--module", "module.app"], "needs --recipe"),
        (["-", "--recipe", "upwind-ecs-sensor"], "Did you mean"),
        (["--eks-cluster", "main", "--upload"], "STOPBOX_URL"),
    ],
)
def test_a_wrong_call_exits_2_before_aws_is_asked(arguments, reason, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    result = stopbox("health", *arguments, stdin="")
    assert (result.exit_code, reason in result.stderr) == (2, True), result.output


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    result = stopbox("health", "--eks-cluster", "main")
    assert (result.exit_code, "stopbox[health]" in result.stderr) == (2, True)
