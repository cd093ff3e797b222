"""An OpenAI-compatible server whose answers, habits and service time are known."""

import contextlib
import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Body = dict[str, Any]
TEMPLATE_TOKENS = 30


def prompt_of(body: Body) -> str:
    return str(body["messages"][-1]["content"] if "messages" in body else body["prompt"])


@dataclass
class Script:
    write: Callable[[Body], str | None] = lambda body: "Hello."  # None refuses, with 400
    seconds: float = 0  # that a request holds one of the slots; the rest wait in line
    slots: int = 1
    models: tuple[str, ...] = ("scripted",)
    routes: tuple[str, ...] = ("/v1/chat/completions", "/v1/completions")
    candidates_by: str = "n"  # the one field that it honours
    refused_fields: set[str] = field(default_factory=set)
    tokens_per_word: int = 1
    key: str = ""
    finish_reason: str = "stop"


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, **script: Any) -> None:
        self.script = Script(**script)
        self.seen: list[Body] = []
        self.keys: set[str | None] = set()
        self._free_at = [0.0] * self.script.slots
        self._lock = threading.Lock()
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def take_turn(self) -> None:
        """Turns are booked ahead, so that late wake-ups do not add up."""
        with self._lock:
            self._free_at.sort()
            end = self._free_at[0] = max(self._free_at[0], time.monotonic()) + self.script.seconds
        time.sleep(max(end - time.monotonic(), 0))

    def complete(self, path: str, body: Body) -> tuple[int, Body]:
        script = self.script
        if path not in script.routes:
            return 404, {"error": {"message": "no such route"}}
        if refused := script.refused_fields & body.keys():
            return 400, {"error": {"message": f"unknown fields: {sorted(refused)}"}}
        self.seen.append(body)
        self.take_turn()
        text = script.write(body)
        if text is None:
            return 400, {"error": {"message": "filtered"}}
        written = body.get(script.candidates_by, 1)
        choice = {"message": {"content": text}} if "messages" in body else {"text": text}
        words = len(prompt_of(body).split())
        return 200, {
            "choices": [choice | {"finish_reason": script.finish_reason}]
            * (written if script.candidates_by == "n" else 1),
            "usage": {
                "prompt_tokens": TEMPLATE_TOKENS + script.tokens_per_word * words,
                "completion_tokens": written * body.get("max_tokens", 1),
            },
        }


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a client may hang up at any time
            super().handle()

    def do_GET(self) -> None:
        self._answer(200, {"data": [{"id": name} for name in self.server.script.models]})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        given, wanted = self.headers["Authorization"], self.server.script.key
        self.server.keys.add(given)
        if wanted and given != f"Bearer {wanted}":
            self._answer(401, {"error": {"message": f"wrong key: {given}"}})
        else:
            self._answer(*self.server.complete(self.path, body))

    def _answer(self, status: int, body: Body) -> None:
        payload = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_: object) -> None:
        pass
