"""What the crash and fault sweeps share: a submission that uses every stage, and what must hold
once it has settled."""

import fcntl
import hashlib
import json
import os
import signal
import sqlite3
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from tests.support.loopback_hub import LoopbackHub
from tests.support.paddock import Paddock, wait_until
from tests.support.processes import is_running
from tests.support.tiny_models import write_model

STAGES = ["fetch", "quantize", "quality", "reward", "store", "deploy"]
STAGES += ["stress", "safety", "profile"]
SUBMISSION = {
    "model_repo": "org/chat",
    "reward_model": "org/reward",
    "generation_params": {"best_of": 2, "max_output_tokens": 4, "max_input_tokens": 64},
}
# For tests that kill the server, whose successor waits for the lease to run out.
SHORT_LEASE = {"PADDOCK_JOB_LEASE": "300ms"}
SETTINGS = {
    "PADDOCK_JUDGE": "org/judge",
    "PADDOCK_SAFETY_MAX_CONVERSATIONS": "16",
    "PADDOCK_PROFILE_MAX_BATCH": "1",
    "PADDOCK_PROFILE_BUDGET": "5s",
}


@contextmanager
def stocked_hub(paddock: Paddock) -> Iterator[LoopbackHub]:
    with LoopbackHub() as hub:
        hub.add("org/chat", write_model(paddock.folder / "chat"))
        hub.add("org/reward", write_model(paddock.folder / "reward", labels=1))
        hub.add("org/judge", write_model(paddock.folder / "judge", "bert", labels=2))
        paddock.env |= hub.env | SETTINGS
        del paddock.env["PADDOCK_SKIP_STAGES"]
        yield hub


@contextmanager
def stages_held(paddock: Paddock) -> Iterator[None]:
    """No stage begins meanwhile, as when another server on the data folder takes a profile."""
    (paddock.home / "work").mkdir(parents=True, exist_ok=True)
    with (paddock.home / "work/.turn").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        yield


def query(paddock: Paddock, statement: str, seconds: float = 60) -> list[Any]:
    """Straight from the database, since the server may be dead or stuck."""
    with closing(sqlite3.connect(paddock.home / "paddock.db", timeout=seconds)) as database:
        return database.execute(statement).fetchall()


def running_stage(paddock: Paddock) -> dict[str, Any]:
    """Of the one pending submission; empty between stages and once it has settled."""
    for (outcome,) in query(paddock, "SELECT outcome FROM submissions WHERE status = 'pending'"):
        for stage in json.loads(outcome)["stages"]:
            if stage["status"] == "running":
                return dict(stage)
    return {}


def children_of(pid: int) -> set[int]:
    listing = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True)
    return {int(word) for word in listing.stdout.split()}


def kill_leaving_no_orphan(server: subprocess.Popen[bytes]) -> None:
    os.kill(server.pid, signal.SIGSTOP)  # so that it starts no child that is not counted
    children = children_of(server.pid)
    server.kill()
    server.wait()
    wait_until(lambda: not any(map(is_running, children)), "the server's children to end")


def assert_settled_cleanly(paddock: Paddock, card: dict[str, Any]) -> None:
    entries = [line["entry"] for line in card["logs"]]
    assert card["status"] == "deployed" or card["failure"]["message"], entries
    assert sum(entry.startswith("pending -> ") for entry in entries) == 1, entries
    for figure in ("family_friendly_score", "latencies"):
        assert card[figure] is not None or card["not_measured"][figure]
    # A stage that ran twice would log two lines that differ in their seconds.
    repeated = Counter(entry.partition(" done in ")[0] for entry in entries)
    assert max(repeated.values()) == 1, entries

    wait_until(lambda: not any((paddock.home / "work").glob("[!.]*")), "the drafts to go")
    for artifact in (paddock.home / "artifacts").glob("[!.]*"):
        listed = json.loads((artifact / "manifest.json").read_text())["files"]
        found = {it.name: hashlib.sha256(it.read_bytes()).hexdigest() for it in artifact.iterdir()}
        del found["manifest.json"]
        assert found == {file["name"]: file["sha256"] for file in listed}
