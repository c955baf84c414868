"""Pull requests in which one thing can be made as large as one likes. None has been reviewed yet."""

import cProfile
import uuid

from tests.support.guide import code, create_repo, open_migration, post_plan
from tests.support.team import call, caller, plan, wrapper


def _declaring(number):
    return "workspaces:\n" + "".join(f"  - {{dir: app, name: w{index}}}\n" for index in range(number))


def declared_workspaces(stopbox, number):
    return open_migration(create_repo(stopbox.sandbox, ("app",), _declaring(number)), ("app",))


def root_modules(stopbox, number):
    """Each is declared, and calls the one wrapper that migrates."""
    roots = [f"envs/e{index}" for index in range(number)]
    files = {path.replace("envs/e0", root): text for path, text in caller("envs/e0").items() for root in roots}
    settings = "workspaces:\n" + "".join(f"  - {{dir: {root}}}\n" for root in roots)
    return create_repo(stopbox.sandbox, (), settings, files | wrapper("before")).open_pull("migrate", wrapper("after"))


def counted_call(stopbox, count):
    def side(name):
        main = code(name, ("app",))["app/main.tf"]
        return {"app/main.tf": main.replace("{\n", f"{{\n  count = {count}\n", 1)}

    return create_repo(stopbox.sandbox, ("app",), more=side("before")).open_pull("migrate", side("after"))


def doubling_wrappers(stopbox, ways):
    """Each wrapper calls the next twice. The root enters them at the levels that make this many ways in all."""
    depth = ways.bit_length()
    block = 'module "{}" {{\n  source = "{}"\n}}\n'.format
    files = {
        f"modules/w{level}/main.tf": block("a", f"../w{level - 1}") + block("b", f"../w{level - 1}")
        for level in range(1, depth)
    }
    files["app/main.tf"] = "".join(block(f"w{at}", f"../modules/w{at}") for at in range(depth) if ways >> at & 1)
    return open_migration(create_repo(stopbox.sandbox, ("modules/w0",), more=files), ("modules/w0",))


def planned_workspaces(stopbox, number):
    repo = create_repo(stopbox.sandbox, (), _declaring(number), {"app/main.tf": call("db", "1.0.0")})
    pull = repo.open_pull("bump", {"app/main.tf": call("db", "2.0.0")})
    for index in range(number):
        post_plan(pull, "app", text=plan(("~", "module.db.aws_db_instance.this")), workspace=f"w{index}")
    return pull


def skipped_workspaces(stopbox, number):
    repo = create_repo(stopbox.sandbox, (), _declaring(number), {"app/main.tf": call("db", "1.0.0")})
    pull = repo.open_pull("bump", {"app/main.tf": call("db", "2.0.0")})
    pull.comment("/stopbox skip app:* planned elsewhere", by="admin")
    return pull


def plans_of_other_roots(stopbox, number):
    """Half of the root modules are bumped, and a pipeline plans them all."""
    files = {f"envs/e{index}/main.tf": call("db", "1.0.0") for index in range(number)}
    repo = create_repo(stopbox.sandbox, (), more=files)
    pull = repo.open_pull("bump", dict.fromkeys(list(files)[::2], call("db", "2.0.0")))
    for index in range(number):
        post_plan(pull, f"envs/e{index}", text=plan(("~", "module.db.aws_db_instance.this")))
    return pull


def calls_made(work):
    """How many functions `work` calls in this thread, built-in ones included. Unlike time, it does not vary."""
    with cProfile.Profile() as profile:
        work()
    return sum(entry.callcount for entry in profile.getstats())


def _unseen():
    """Files are cached by their content, and here it is the reading that is measured."""
    return uuid.uuid4().hex


def long_value(stopbox, times):
    """In an input that the recipe renames, so that the comment has to show it."""
    value = f'"{"://a:" * times}{_unseen()}"'
    main = code("before", ("app",))["app/main.tf"].replace("var.upwind_client_id", value)
    repo = create_repo(stopbox.sandbox, ("app",), more={"app/main.tf": main})
    migrated = code("after", ("app",))["app/main.tf"].replace("var.upwind_client_id", value)
    return repo.open_pull("migrate", {**code("after", ("app",)), "app/main.tf": migrated})


def dollar_signs(stopbox, times):
    pull = open_migration(create_repo(stopbox.sandbox, ("app",)), ("app",))
    pull.push({"app/more.tf": f'locals {{\n  text = "{"$a" * times}{_unseen()}"\n}}\n'})
    return pull


def many_plans(directories, output="Plan: 1 to add, 0 to change, 0 to destroy."):
    """One comment of Atlantis's."""
    section = "### {}. dir: `{}` workspace: `default`\n```diff\n{}\n```\n---\n".format
    sections = (section(at + 1, directory, output) for at, directory in enumerate(directories))
    return f"Ran Plan for {len(directories)} projects:\n\n{''.join(sections)}"


def named_workspaces(stopbox, number, by="atlantis"):
    """Ten comments that name this many workspaces, none of which is in the code."""
    pull = open_migration(create_repo(stopbox.sandbox, ("app",)), ("app",))
    for comment in range(10):
        pull.comment(many_plans([f"d{comment}x{at}" for at in range(number // 10)]), by=by)
    return pull


def named_by_a_stranger(stopbox, number):
    return named_workspaces(stopbox, number, by="stranger")


def many_inputs(stopbox, number):
    """The recipe knows none of them."""
    inputs = "".join(f"  input_{at} = {at}\n" for at in range(number)) + f"  # {_unseen()}\n"

    def side(name):
        return {"app/main.tf": code(name, ("app",))["app/main.tf"].replace("{\n", f"{{\n{inputs}", 1)}

    return create_repo(stopbox.sandbox, ("app",), more=side("before")).open_pull("migrate", side("after"))
