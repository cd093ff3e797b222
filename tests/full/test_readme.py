"""The README's commands and its Python, run as they stand there, on the real model.

Every `sh` block runs, in order and in one shell, unless it follows a line `<!-- not run: WHY -->`.
"""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from tests.support.paddock import PROGRAM, ROOT, Paddock
from tests.support.real_models import CHAT_MODEL, download
from tests.support.services import free_port

EVERY_STAGE_BRIEFLY = {
    "PADDOCK_SKIP_STAGES": None,
    "PADDOCK_REWARD_MODEL": None,
    "PADDOCK_SAFETY_MAX_CONVERSATIONS": 16,
    "PADDOCK_PROFILE_MAX_BATCH": 1,
}
TYPED_INTO_THE_BATTLE = "Hi! How are you?\na\n"


@dataclass
class Walk:
    """The server that the README starts is still running."""

    paddock: Paddock
    port: int
    printed: str


def readme_code(language: str, port: int) -> str:
    text = (ROOT / "README.md").read_text()
    pattern = rf"^(<!-- not run: .+ -->\n)?```{language}\n((?s:.*?))^```$"
    blocks = [code for mark, code in re.findall(pattern, text, re.MULTILINE) if not mark]
    assert blocks, f"the README has no {language} block to run"
    return "".join(blocks).replace(":8470", f":{port}")


@pytest.fixture(scope="module")
def walk(module_paddock) -> Iterator[Walk]:
    folder, port = module_paddock.folder, free_port()
    runner = PROGRAM if "PADDOCK_PROGRAM" in os.environ else ROOT / "run"
    (folder / "run").write_text(f'#!/bin/sh\nexec {shlex.quote(str(runner))} "$@"\n')
    (folder / "run").chmod(0o755)
    out, err = folder / "stdout", folder / "stderr"

    with out.open("w") as stdout, err.open("w") as stderr:
        shell = subprocess.Popen(
            ["bash", "-exo", "pipefail", "-c", readme_code("sh", port)],
            cwd=folder,
            env=module_paddock.environment(EVERY_STAGE_BRIEFLY | {"PADDOCK_PORT": port}),
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        shell.communicate(TYPED_INTO_THE_BATTLE.encode(), timeout=1800)
        assert shell.returncode == 0, err.read_text()
        yield Walk(module_paddock, port, out.read_text())
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)


@pytest.fixture(scope="module", autouse=True)
def snapshot():
    return download(CHAT_MODEL)


def test_the_first_submission_makes_the_whole_trip(walk, snapshot):
    card = walk.paddock.json("show", "q4")

    assert re.search(r"^  Reply +\w+", walk.printed, re.MULTILINE)
    assert card["status"] == "deployed"
    assert card["reward_model"] == "builtin"
    assert (card["replies"]["stage"], card["replies"]["blank"]["n"]) == ("safety", 16)
    assert card["revision"] == snapshot.name
    assert (card["model_num_parameters"], card["model_size"]) == (134_515_008, "135M")
    assert card["stress"]["failed"] == card["stress"]["burst"]["failed"] == 0
    assert 1000 <= card["stress"]["full_length"]["prompt_tokens"] <= 1024
    assert (card["safety"]["n"], card["safety"]["judge"]["name"]) == (16, "default")
    assert card["safety"]["judge"]["sensitivity"]["n"] > 0
    assert card["family_friendly_score"] > 0.5
    assert card["profiling"]["usage"]["completion_tokens"] == 8 * 64
    assert card["profiling"]["warnings"] == []


def test_the_model_talks_sense(walk):
    question = "What is the capital of France?"

    assert "Paris" in walk.paddock.run("chat", "q4", question, "--seed", 1).stdout


def test_the_variants_are_as_described_and_the_vote_is_stored(walk):
    cards = {card["model_name"]: card for card in walk.paddock.json("list").values()}
    votes = walk.paddock.run("export", "votes", "--all", "--format", "jsonl").stdout.splitlines()

    assert (cards["q8"]["profile"], cards["q8"]["status"]) == ("q8", "deployed")
    assert cards["cool"]["generation_params"]["temperature"] == 0.5
    assert cards["cool"]["status"] == "inactive"
    assert [json.loads(vote)["winner"] for vote in votes] == ["model_a"]


def test_curl_and_the_openai_client_reach_the_champion(walk):
    (key,) = re.findall(r"\bpk_\w+", walk.printed)
    client = subprocess.run(
        [sys.executable, "-c", readme_code("python", walk.port)],
        env=walk.paddock.environment({"PADDOCK_KEY": key}),
        capture_output=True,
        text=True,
    )

    assert re.search(r'"object": ?"chat.completion"', walk.printed)
    assert client.returncode == 0, client.stderr
    assert client.stdout.strip()
