"""As much of the Hub's API as pushing and downloading a model need."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlparse


@dataclass
class Repository:
    private: bool
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})

    @property
    def head(self):
        return list(self.commits)[-1]

    @property
    def files(self):
        return self.commits[self.head]


def _json(value, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(value).encode()


class FakeHub:
    def __init__(self):
        self.repositories = {}
        self.faults = {}  # a word of a path: the reply to give there

    def __call__(self, request):
        path, address = unquote(urlparse(request.path).path), f"http://{request.headers['Host']}"
        for word, reply in self.faults.items():
            if word in path:
                return reply
        if path == "/api/validate-yaml":
            return _json({})
        if path == "/api/repos/create":
            asked = json.loads(request.body)
            name, status = f"{asked['organization']}/{asked['name']}", 200
            if name in self.repositories:
                status = 409
            else:
                self.repositories[name] = Repository(asked.get("private") or asked.get("visibility") == "private")
            return _json({"url": f"{address}/{name}"}, status)
        match = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(\w+)/([^/]+)(?:/(.*))?)?", path)
        if not match or match[1] not in self.repositories:
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        name, action, revision, file = match.groups()
        repository = self.repositories[name]
        commit = revision if revision in repository.commits else repository.head
        files = repository.commits[commit]
        if action == "preupload":
            return _json(
                {
                    "files": [
                        {"path": each["path"], "uploadMode": "regular", "shouldIgnore": False}
                        for each in json.loads(request.body)["files"]
                    ]
                }
            )
        if action == "commit":
            return self._commit(repository, request.body, f"{address}/{name}")
        if action in (None, "revision"):
            return _json(
                {
                    "id": name,
                    "private": repository.private,
                    "sha": commit,
                    "siblings": [{"rfilename": each} for each in files],
                }
            )
        if action == "tree" and not file:
            return _json(
                [
                    {"type": "file", "path": each, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                    for each, data in files.items()
                ]
            )
        if action == "resolve" and file in files:
            return 200, {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha1(files[file]).hexdigest()}"'}, files[file]
        return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""

    @staticmethod
    def _commit(repository, body, address):
        files = dict(repository.files)
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del files[line["value"]["path"]]
        repository.commits[f"{len(repository.commits):040x}"] = files
        return _json({"commitUrl": f"{address}/commit/{repository.head}", "commitOid": repository.head})
