"""A Gitea repository's files and commits."""

import base64
import itertools
import tempfile
from urllib.parse import quote

from bot.forges.errors import NotFoundError
from bot.forges.remote import Listing
from tests.support.gitea.clone import Clone


class Files:
    def __init__(self, api, path):
        self._api = api
        self._path = path

    def list_tree(self, commit):
        entries = []
        for page in itertools.count(1):
            reply = self._api.get(f"{self._path}/git/trees/{commit}", recursive="true", page=page)
            entries += reply["tree"] or []
            if len(entries) >= reply["total_count"]:
                break
        return Listing({entry["path"]: entry["sha"] for entry in entries if entry["type"] == "blob"})

    def read_blobs(self, commit, wanted):
        files = self._api.call("POST", f"{self._path}/file-contents", {"files": list(wanted)}, ref=commit).json()
        return [base64.b64decode(file["content"]) for file in files if file and file["content"] is not None]

    def read_blob(self, blob):
        return base64.b64decode(self._api.get(f"{self._path}/git/blobs/{blob}")["content"] or "")

    def read_file(self, commit, path):
        try:
            return self._api.call("GET", f"{self._path}/raw/{quote(path)}", ref=commit).content
        except NotFoundError:
            return None

    def commit(self, branch, present, edits, message):
        """`present` guards each file by its hash."""
        files = [_operation(path, content, present.get(path)) for path, content in edits.items()]
        body = {"branch": branch, "message": message, "files": files}
        return self._api.call("POST", f"{self._path}/contents", body).json()["commit"]

    def start_branch(self, branch, parent, edits, message):
        """Gitea's API cannot replace a branch without closing its pull request, so this goes by git."""
        path = self._path.removeprefix("/repos/")
        with tempfile.TemporaryDirectory(prefix="stopbox-test-") as folder:
            clone = Clone(folder, self._api.url, self._api.token())
            clone.fetch(path, by="stopbox")
            commit = clone.commit(parent, edits, "stopbox", message)
            clone.push(path, branch, commit, by="stopbox")
        return commit


def _operation(path, content, blob):
    if content is None:
        return {"operation": "delete", "path": path, "sha": blob}
    encoded = base64.b64encode(content).decode()
    return {"operation": "update" if blob else "create", "path": path, "sha": blob or "", "content": encoded}
