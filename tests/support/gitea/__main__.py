"""`python -m tests.support.gitea` is the `stopbox` program, with Gitea as one more forge."""

from bot.cli.main import main
from tests.support.gitea.wiring import add_gitea

main(prog_name="stopbox", obj=[add_gitea])
