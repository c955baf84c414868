import pytest
from click.testing import CliRunner

from bot.basics.errors import InputError
from bot.cli.setup_gitlab import command
from bot.sandbox.server import start_sandbox
from tests.support.gitlab import Project

PATH = "platform/aws/infra"
HOOK_URL = "https://stopbox.example.com/webhooks/gitlab"
SIGNING = "whsec_" + "A" * 43 + "="


@pytest.fixture
def project(request):
    with start_sandbox("gitlab", **getattr(request, "param", {})) as sandbox:
        yield Project(sandbox)


def set_up(project, *arguments, by="maintainer", **settings):
    environment = project.face.settings() | {
        "STOPBOX_PUBLIC_URL": "https://stopbox.example.com/",
        "STOPBOX_GITLAB_SETUP_TOKEN": by and project.face.token_for(by),
        **{f"STOPBOX_{name}": value for name, value in settings.items()},
    }
    return CliRunner().invoke(command, arguments, env=environment, catch_exceptions=False)


def test_the_hook_gets_every_event_and_the_secret_which_is_not_printed(project):
    result = set_up(project, PATH)
    [hook] = project.face.gitlab.hooks[PATH]
    assert (hook["url"], hook["token"]) == (HOOK_URL, project.sandbox.webhooks.secret)
    assert all(hook.get(f"{kind}_events") for kind in ("merge_requests", "note", "pipeline", "push"))
    assert "added the hook" in result.output
    assert hook["token"] not in result.output


def test_a_second_run_updates_the_same_hook_and_leaves_others_alone(project):
    other = {"id": 1, "url": "https://chat.example.com/hook"}
    project.face.gitlab.hooks[PATH].append(dict(other))
    set_up(project, PATH)
    result = set_up(project, f"{project.sandbox.url}/{PATH}.git", GITLAB_WEBHOOK_SECRET="rotated")
    first, ours = project.face.gitlab.hooks[PATH]
    assert (first, ours["token"]) == (other, "rotated")
    assert "updated the hook" in result.output


@pytest.mark.parametrize(
    ("project", "expected"), [({}, ("", SIGNING)), ({"signs_hooks": False}, (SIGNING, None))], indirect=["project"]
)
def test_a_signing_token_is_the_secret_token_only_where_gitlab_cannot_sign(project, expected):
    set_up(project, PATH, GITLAB_WEBHOOK_SECRET=None, GITLAB_SIGNING_TOKEN=SIGNING)
    [hook] = project.face.gitlab.hooks[PATH]
    assert (hook["token"], hook.get("signing_token")) == expected


def test_a_group_gets_one_hook(project):
    set_up(project, "--group", "platform/aws", by="admin")
    assert [hook["url"] for hook in project.face.gitlab.hooks["platform/aws"]] == [HOOK_URL]


def test_the_external_check_is_added_once(project):
    project.settings.ultimate = True
    for secret in ("first", "second"):
        set_up(project, "--external-check", PATH, GITLAB_STATUS_CHECK_SECRET=secret)
    checks = [(check.name, check.url, check.secret) for check in project.settings.external_checks]
    assert checks == [("stopbox/plan", HOOK_URL, "first")]


@pytest.mark.parametrize(
    ("arguments", "options", "advice"),
    [
        ([PATH], {"by": None}, "a hook needs a Maintainer"),
        (["platform/unknown"], {}, "Project Not Found"),
        (["https://other.example.com/a/b"], {}, "set STOPBOX_GITLAB_URL"),
        (["--external-check", PATH], {}, "Ultimate"),
        (["--public-url", "stopbox.example.com", PATH], {}, "--public-url must be a URL"),
        ([PATH], {"PUBLIC_URL": None}, "Give --public-url"),
        ([PATH], {"GITLAB_WEBHOOK_SECRET": None}, "Set STOPBOX_GITLAB_WEBHOOK_SECRET"),
        ([PATH], {"by": None, "GITLAB_TOKEN": None}, "Set STOPBOX_GITLAB_SETUP_TOKEN"),
    ],
)
def test_what_is_missing_is_named(project, arguments, options, advice):
    with pytest.raises(InputError, match=advice):
        set_up(project, *arguments, **options)
