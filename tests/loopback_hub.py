"""A Hub on the loopback interface, with the few routes that pushing and loading use."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import huggingface_hub
import pytest
from huggingface_hub import constants
from huggingface_hub.utils import httpx
from huggingface_hub.utils._http import default_client_factory
from transformers.utils import hub as transformers_hub

TOKEN = "loopback-token"


@dataclass
class Repository:
    private: bool = False
    commits: list[dict[str, bytes]] = field(default_factory=lambda: [{".gitattributes": b""}])

    @property
    def files(self):
        return self.commits[-1]

    def sha(self, revision="main"):
        """A commit's id is its number."""
        return f"{len(self.commits) - 1:040x}" if revision == "main" else revision


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        route = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+)(?:/(.*))?)?", path)
        repository = route and self.server.repositories.get(route[1])
        if not repository or (repository.private and not self.is_authorised()):
            return self.answer(404, {}, {"X-Error-Code": "RepoNotFound"})
        name, kind, revision, file = route.groups()
        sha = repository.sha(revision or "main")
        files, headers = repository.commits[int(sha, 16)], {"X-Repo-Commit": sha}
        if kind in (None, "revision"):
            siblings = [{"rfilename": file} for file in files]
            return self.answer(200, {"id": name, "sha": sha, "private": repository.private, "siblings": siblings})
        if kind == "tree" and not file:
            return self.answer(200, [{"type": "file", "path": n, "size": len(files[n]), "oid": sha} for n in files])
        if file not in files:
            return self.answer(404, {}, headers | {"X-Error-Code": "EntryNotFound"})
        return self.answer(200, files[file], headers | {"ETag": hashlib.sha1(files[file]).hexdigest()})

    do_HEAD = do_GET

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), urlsplit(self.path).path
        if path == "/api/validate-yaml":
            return self.answer(200, {})
        if not self.is_authorised():
            return self.answer(401, {"error": "Invalid token"})
        if path == "/api/repos/create":
            request = json.loads(body)
            name = f"{request['organization'] or 'your-name'}/{request['name']}"
            status = 409 if name in self.server.repositories else 200
            self.server.repositories.setdefault(name, Repository(request.get("visibility") == "private"))
            return self.answer(status, {"url": f"{self.server.url}/{name}"})
        name, action = re.fullmatch(r"/api/models/(.+)/(preupload|commit)/main", path).groups()
        if action == "preupload":
            modes = [{**file, "uploadMode": "regular", "shouldIgnore": False} for file in json.loads(body)["files"]]
            return self.answer(200, {"files": modes})
        repository = self.server.repositories[name]
        files = dict(repository.files)
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del files[line["value"]["path"]]
        repository.commits.append(files)
        sha = repository.sha()
        return self.answer(200, {"commitUrl": f"{self.server.url}/{name}/commit/{sha}", "commitOid": sha})

    def is_authorised(self):
        return self.headers["Authorization"] == f"Bearer {TOKEN}"

    def answer(self, status, body, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(content)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The server, which this process and its children take for the Hub. `hub.repositories` has what it holds."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url, server.repositories = f"http://127.0.0.1:{server.server_port}", {}
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    cache = str(tmp_path / "hf-home/hub")
    environment = {"HF_ENDPOINT": server.url, "HF_TOKEN": TOKEN, "HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
    for name, value in (environment | {"HF_HOME": str(tmp_path / "hf-home"), "HF_HUB_CACHE": cache}).items():
        monkeypatch.setenv(name, value)
    # The libraries read those variables when they were imported.
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", cache)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", server.url)
    monkeypatch.setattr(transformers_hub, "_hf_api", None)
    strays = []

    def stay_on_loopback(request):
        if not str(request.url).startswith(f"{server.url}/"):
            strays.append(request.url)
            raise httpx.ConnectError("not the loopback Hub")

    huggingface_hub.set_client_factory(lambda: httpx.Client(event_hooks={"request": [stay_on_loopback]}))
    yield server
    huggingface_hub.set_client_factory(default_client_factory)
    server.shutdown()
    server.server_close()
    assert not strays
