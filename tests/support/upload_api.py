"""The upload API and the Atlantis webhook over a real store, with two repositories and no worker."""

from bot.basics.refs import Repo, RepoRef
from bot.ci.identity import IdentityTokens, Issuer
from bot.ci.settings import CiSettings
from bot.store.database import Store
from handlers.app import create_app
from handlers.atlantis import atlantis_routes
from handlers.edge import Edge
from handlers.uploads import upload_routes
from tests.support.issuer import AUDIENCE

HOST = "git.example.com"
INFRA = Repo(RepoRef("github", HOST, 7), "acme/infra", "main")
OTHER = Repo(RepoRef("github", HOST, 8), "acme/other", "main")
ATLANTIS_SECRET = "FAKE-atlantis-secret"


class UploadApi:
    def __init__(self, folder, issuer=None, audience=AUDIENCE):
        self.store = Store.open(f"sqlite:///{folder}/stopbox.db")
        for repo in (INFRA, OTHER):
            self.store.repos.remember(repo)
        self.token = self.store.tokens.create(INFRA.ref, "deploy")
        self.other_token = self.store.tokens.create(OTHER.ref, "deploy")
        settings = CiSettings(
            forges=(("github", HOST),),
            identity_tokens=IdentityTokens([Issuer(issuer.url, "github", HOST)], audience) if issuer else None,
            atlantis_secrets=lambda: [ATLANTIS_SECRET],
        )
        routes = (upload_routes(self.store, settings), atlantis_routes(self.store, settings))
        self.app = create_app(Edge(self.store, blueprints=routes))

    def submissions(self):
        """Those that wait for a worker."""
        return [self.store.uploads.get(job.subject) for job in self.store.jobs.waiting() if job.kind == "upload"]
