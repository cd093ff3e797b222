"""A Hugging Face hub on loopback that serves folders, and can be made to fail."""

import hashlib
import json
import re
import ssl
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit


def _blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Request(BaseHTTPRequestHandler):
    server: "LoopbackHub"

    def do_GET(self) -> None:
        self.server.requests.append(self)
        if not self.server.fault(self):
            self.answer(*self.usual_answer())

    do_HEAD = do_GET

    def usual_answer(self) -> tuple[int, bytes, dict[str, str]]:
        path = urlsplit(self.path).path
        found = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)/(\w+)/[^/]+/?(.*)", path)
        if not found or found[1] not in self.server.repos:
            return 404, b"", {"X-Error-Code": "RepoNotFound"}
        repo, verb, name = found.groups()
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self.server.readers.get(repo, {token}):
            if repo not in self.server.gated:
                return 401, b"", {"X-Error-Code": "RepoNotFound"}
            if verb == "resolve" and name != "README.md":
                return 401, b"", {"X-Error-Code": "GatedRepo"}
        files, commit = self.server.repos[repo], self.server.commit_of(repo)
        if verb == "revision":
            siblings = [{"rfilename": name} for name in files]
            return 200, json.dumps({"sha": commit, "siblings": siblings}).encode(), {}
        if verb == "tree":
            tree = [
                {"type": "file", "path": name, "size": len(content), "oid": _blob_id(content)}
                for name, content in files.items()
            ]
            return 200, json.dumps(tree).encode(), {}
        if name not in files:
            return 404, b"", {"X-Error-Code": "EntryNotFound"}
        content = files[name]
        headers = {"X-Repo-Commit": commit, "ETag": f'"{_blob_id(content)}"'}
        if start := int(self.headers.get("Range", "bytes=0-")[6:-1]):
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        return (206 if start else 200), content[start:], headers

    def answer(self, status: int, body: bytes, headers: dict[str, str], share: float = 1) -> None:
        """Sends only that share of the body that it announces."""
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: int(len(body) * share)])

    def log_message(self, *_: Any) -> None:
        pass


class LoopbackHub(ThreadingHTTPServer):
    """`fault` sees each request first, and returns true if it has dealt with it."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Request)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.env = {"HF_ENDPOINT": self.url, "HF_HUB_OFFLINE": "0"}
        self.repos: dict[str, dict[str, bytes]] = {}
        self.readers: dict[str, set[str]] = {}  # the tokens that open each private repository
        self.gated: set[str] = set()  # of those, the ones that anyone may list
        self.requests: list[Request] = []
        self.fault: Callable[[Request], bool] = lambda _: False
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_: object) -> None:
        self.released.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: Any) -> None:
        """Its callers are killed on purpose."""

    def add(self, repo: str, folder: Path) -> None:
        self.repos[repo] = {file.name: file.read_bytes() for file in sorted(folder.iterdir())}

    def commit_of(self, repo: str) -> str:
        return _blob_id(repo.encode() + b"".join(self.repos[repo].values()))

    def downloads(self, repo: str) -> list[Request]:
        """The requests for its weights so far."""
        return [it for it in self.requests if repo in it.path and it.path.endswith(".safetensors")]

    def hold_weights(self, repo: str) -> None:
        """Sends half of its weights and goes silent, until `released` is set."""

        def hold(request: Request) -> bool:
            if self.released.is_set() or request not in self.downloads(repo):
                return False
            request.answer(*request.usual_answer(), share=0.5)
            return self.released.wait()

        self.fault = hold
