"""What GitHub Actions, GitLab CI and Atlantis tell a step about the run that it is in."""

import re
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from bot.basics.errors import InputError
from bot.terraform.paths import normalise_directory
from bot.terraform.plans.model import Gap
from bot.workspaces.workspace import Target

Environment = Mapping[str, str]

_TARGETED = re.compile(r"""(?:^|[\s,'"])--?(?:target|exclude)(?:-file)?(?![\w-])""")
_REFRESH_ONLY = re.compile(r"""(?:^|[\s,'"])--?refresh-only(?![\w-]|=false)""")
_DESTROY = re.compile(r"""(?:^|[\s,'"])--?destroy(?![\w-]|=false)""")


class CiEnvironment(Struct, frozen=True, kw_only=True):
    repository: str | None = None
    repository_id: int | None = None
    commit: str | None = None
    """The pull request's head, never a test merge."""
    pull: int | None = None
    merge_base: str | None = None
    base_branch: str | None = None
    target: Target = Target()
    checkout: str | None = None
    url: str | None = None
    plan_file: str | None = None
    """Where the system keeps the JSON of the plan that it is about to apply."""


def find_ci_environment(env: Environment) -> CiEnvironment:
    # Atlantis comes first because its server can itself be started by a CI job.
    if env.get("HEAD_COMMIT") and env.get("REPO_REL_DIR"):
        return _atlantis(env)
    if env.get("GITHUB_ACTIONS") == "true":
        return _actions(env)
    if env.get("GITLAB_CI") == "true":
        return _gitlab(env)
    return CiEnvironment()


def argument_gaps(env: Environment, command: str) -> tuple[Gap, ...]:
    """What the arguments of Terraform's `command` leave out, which its saved plan may not show."""
    arguments = _arguments(env, command)
    gaps = []
    if _TARGETED.search(arguments):
        gaps.append(Gap("targeted", "it was made with `-target` or `-exclude`"))
    if _REFRESH_ONLY.search(arguments):
        gaps.append(Gap("refresh-only", "it was made with `-refresh-only`"))
    return tuple(gaps)


def is_full_apply(env: Environment) -> bool:
    return not any(
        argument_gaps(env, command) or _DESTROY.search(_arguments(env, command)) for command in ("plan", "apply")
    )


def _arguments(env: Environment, command: str) -> str:
    # Atlantis puts a backslash before every character of COMMENT_ARGS.
    from_comment = re.sub(r"\\(.)", r"\1", env.get("COMMENT_ARGS", ""))
    return " ".join((from_comment, env.get("TF_CLI_ARGS", ""), env.get(f"TF_CLI_ARGS_{command}", "")))


def _atlantis(env: Environment) -> CiEnvironment:
    owner, name = env.get("BASE_REPO_OWNER"), env.get("BASE_REPO_NAME")
    return CiEnvironment(
        repository=f"{owner}/{name}" if owner and name else None,
        commit=env["HEAD_COMMIT"],
        # Its API and its drift remediation run with no pull request, and then give a number below 1.
        pull=None if re.fullmatch(r"-[0-9]+", env.get("PULL_NUM", "")) else _number(env, "PULL_NUM"),
        plan_file=env.get("SHOWFILE") or None,
        base_branch=env.get("BASE_BRANCH_NAME") or None,
        target=Target(
            directory=normalise_directory(env["REPO_REL_DIR"]),
            name=env.get("WORKSPACE") or None,
            project=env.get("PROJECT_NAME") or None,
        ),
    )


class _EventBranch(Struct):
    sha: str
    ref: str = ""


class _EventPull(Struct):
    number: int
    head: _EventBranch
    base: _EventBranch
    merged: bool | None = None


class _Event(Struct):
    pull_request: _EventPull | None = None


def _actions(env: Environment) -> CiEnvironment:
    repository, server, run = (env.get(f"GITHUB_{name}") for name in ("REPOSITORY", "SERVER_URL", "RUN_ID"))
    pull = _actions_event(env).pull_request
    return CiEnvironment(
        repository=repository,
        repository_id=_number(env, "GITHUB_REPOSITORY_ID"),
        # Once the pull request is merged, the run checks out the real merge commit.
        commit=pull.head.sha if pull and not pull.merged else env.get("GITHUB_SHA"),
        pull=pull.number if pull else None,
        base_branch=pull.base.ref if pull else None,
        checkout=env.get("GITHUB_WORKSPACE"),
        url=f"{server}/{repository}/actions/runs/{run}" if server and repository and run else None,
    )


def _actions_event(env: Environment) -> _Event:
    if not (path := env.get("GITHUB_EVENT_PATH")):
        return _Event()
    try:
        return msgspec.json.decode(Path(path).read_bytes(), type=_Event)
    except (OSError, msgspec.DecodeError):
        reason = "GITHUB_EVENT_PATH names no readable event; in a container, mount that file too"
        raise InputError(reason, file=path) from None


def _gitlab(env: Environment) -> CiEnvironment:
    return CiEnvironment(
        repository=env.get("CI_MERGE_REQUEST_PROJECT_PATH") or env.get("CI_PROJECT_PATH"),
        repository_id=_number(env, "CI_MERGE_REQUEST_PROJECT_ID") or _number(env, "CI_PROJECT_ID"),
        # The first is set only in merged-results pipelines, where the second is the temporary merge.
        commit=env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or env.get("CI_COMMIT_SHA"),
        pull=_number(env, "CI_MERGE_REQUEST_IID"),
        merge_base=env.get("CI_MERGE_REQUEST_DIFF_BASE_SHA") or None,
        base_branch=env.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME") or None,
        checkout=env.get("CI_PROJECT_DIR"),
        url=env.get("CI_JOB_URL") or None,
    )


def _number(env: Environment, name: str) -> int | None:
    if not (text := env.get(name, "").strip()):
        return None
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise InputError(f"{name} is not a number")
    return int(text) or None
