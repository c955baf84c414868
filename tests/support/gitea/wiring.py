"""Joins Gitea to the real server: `wire(settings, [add_gitea])`."""

from handlers.edge import Webhook
from tests.support.gitea import webhooks
from tests.support.gitea.forge import GiteaForge


def add_gitea(wiring):
    settings = wiring.settings
    forge = GiteaForge(settings.url("GITEA_URL"), settings.secret("GITEA_TOKEN"))
    secret = settings.secret("GITEA_WEBHOOK_SECRET")
    webhook = Webhook(
        forge.name,
        lambda headers, body: webhooks.authentic(headers, body, secret.accepted()),
        lambda headers, body, now: webhooks.parse(headers, body, forge.host, now),
    )
    wiring.add_forge(forge, webhook)
