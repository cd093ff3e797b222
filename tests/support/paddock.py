"""Runs the real build/paddock as a user would, in a home of its own."""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import httpx

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("PADDOCK_PROGRAM", ROOT / "build" / "paddock"))
ADMIN_KEY = "test-admin-key-0123456789abcdef"
OWN_SETTINGS = ("PADDOCK_", "AWS_", "PG")  # of whoever runs the tests

Found = TypeVar("Found")


def wait_until(look: Callable[[], Found], what: str, seconds: float = 60) -> Found:
    """Returns the first true value of `look`."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.02)
    return found


class Service:
    """A running `paddock serve` or `paddock worker`. `http` sends its key."""

    def __init__(
        self, process: subprocess.Popen[bytes], log: Path, key: str | None, seconds: float = 60
    ) -> None:
        self.process = process
        self.key = key
        self._log = log
        self.url = wait_until(self._announced_url, "the service to listen", seconds)
        self.http = self.client(key)

    def _announced_url(self) -> str:
        assert self.process.poll() is None, f"the service ended:\n{self.log()}"
        found = re.search(r"(https?://(?:[\d.]+|localhost):\d+)\D", self.log())
        return found[1] if found else ""

    def client(self, key: str | None) -> httpx.Client:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=300, trust_env=False)

    def developer(self, owner: str) -> httpx.Client:
        """A client with a new key of that owner's."""
        return self.client(self.post("/keys", {"owner": owner})["key"])

    def log(self) -> str:
        """Its standard output and error so far."""
        return self._log.read_text(errors="replace")

    def sign_in_link(self) -> str:
        """The one that a server prints when it starts."""
        return wait_until(lambda: re.findall(r"sign in +(\S+)\n", self.log()), "the link")[0]

    def get(self, path: str) -> Any:
        return _checked(self.http.get(path))

    def post(self, path: str, body: Any = None) -> Any:
        return _checked(self.http.post(path, json=body))

    def settle(self, submission_id: str, seconds: float = 60) -> dict[str, Any]:
        """The card, once the submission is no longer pending."""

        def settled_card() -> dict[str, Any]:
            card: dict[str, Any] = self.get(f"/models/{submission_id}")
            return card if card["status"] != "pending" else {}

        return wait_until(settled_card, f"{submission_id} to settle", seconds)

    def deploy(self, model: Path | str, **fields: Any) -> str:
        """Submits a model, waits until it is deployed and returns its id."""
        submitted = self.post("/models/submit", {"model_repo": str(model), **fields})
        card = self.settle(submitted["submission_id"], seconds=600)
        assert card["status"] == "deployed", card["failure"]
        return str(card["submission_id"])

    def metric(self, name: str) -> float:
        """The sum over all its labels; 0 for one that has not been counted yet."""
        pattern = rf"^{name}(?:{{.*}})? (\S+)$"
        return sum(map(float, re.findall(pattern, self.http.get("/metrics").text, re.MULTILINE)))

    def children(self) -> list[int]:
        """The process ids of its workers and jobs."""
        listing = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True)
        return [int(word) for word in listing.stdout.split()]

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(60)


def _checked(response: httpx.Response) -> Any:
    assert response.status_code == 200, f"{response.status_code} {response.text}"
    return response.json()


class Paddock:
    """`env` applies to every command; a command's own `env` adds to it, and None removes."""

    def __init__(self, folder: Path, online: bool = False, program: Path = PROGRAM) -> None:
        self.folder = folder
        self.program = program
        self.home = folder / "home"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(OWN_SETTINGS)}
        self.env["PADDOCK_HOME"] = str(self.home)
        self.env["PADDOCK_SKIP_STAGES"] = "safety,profile"  # minutes each, and a download
        self.env["PADDOCK_REWARD_MODEL"] = "logprob"  # the built-in ranker takes a download too
        if not online:
            self.env = {k: v for k, v in self.env.items() if not k.startswith("HF_")}
            self.env |= {"HF_HOME": str(folder / "hf"), "HF_HUB_OFFLINE": "1"}
        self._started: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> "Paddock":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._started:
            process.kill()
            process.wait()

    def environment(self, changes: dict[str, Any] | None = None) -> dict[str, str]:
        return {k: str(v) for k, v in (self.env | (changes or {})).items() if v is not None}

    def run(
        self,
        *words: object,
        status: int | None = 0,
        stdin: str = "",
        env: dict[str, Any] | None = None,
        **options: Any,
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command to its end, and checks its exit status unless that is None."""
        done = subprocess.run(
            [self.program, *map(str, words)],
            input=stdin,
            env=self.environment(env),
            capture_output=True,
            encoding="utf-8",
            **{"cwd": self.folder, "timeout": 900} | options,
        )
        assert status in (None, done.returncode), f"exit {done.returncode}:\n{done.stderr}"
        return done

    def json(self, *words: object, **options: Any) -> Any:
        return json.loads(self.run(*words, "--json", **options).stdout)

    def refusal(self, *words: object, status: int = 2, **options: Any) -> str:
        """The one message of a command that must fail."""
        before, *messages = re.split(
            r"^error: ", self.run(*words, status=status, **options).stderr, flags=re.MULTILINE
        )
        assert len(messages) == 1, (before, messages)
        return messages[0]

    def start(
        self, *words: object, env: dict[str, Any] | None = None, **options: Any
    ) -> subprocess.Popen[bytes]:
        """Starts a command that is killed when the test ends."""
        process = subprocess.Popen(
            [self.program, *map(str, words)],
            env=self.environment(env),
            **{"cwd": self.folder, "stdin": subprocess.DEVNULL} | options,
        )
        self._started.append(process)
        return process

    def serve(self, *words: object, env: dict[str, Any] | None = None, **options: Any) -> Service:
        """`paddock serve` on a free port. Later commands find it through the data folder."""
        return self._service("serve", words, {"PADDOCK_KEY": ADMIN_KEY} | (env or {}), options)

    def worker(self, *words: object, env: dict[str, Any] | None = None, **options: Any) -> Service:
        """`paddock worker` on a free port."""
        return self._service("worker", words, env or {}, options)

    def _service(
        self, command: str, words: tuple[object, ...], env: dict[str, Any], options: dict[str, Any]
    ) -> Service:
        seconds = options.pop("seconds", 60)  # until it must be ready
        port = () if "--port" in words else ("--port", 0)
        log = self.folder / f"{command}-{len(self._started)}.log"
        with log.open("wb") as sink:
            process = self.start(
                command, *words, *port, env=env, stdout=sink, stderr=sink, **options
            )
        return Service(process, log, env.get("PADDOCK_KEY"), seconds)
