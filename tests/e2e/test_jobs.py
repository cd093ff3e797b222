"""Deadlines, the watchdog, waiting, and evaluating again."""

import os
import signal
import time

import pytest

from tests.support.paddock import wait_until
from tests.support.processes import is_running
from tests.support.sweep import SUBMISSION, running_stage, stages_held, stocked_hub

QUICK = {
    "profile": "f16",
    "skip": ["quality", "safety", "profile"],
    "generation_params": SUBMISSION["generation_params"],
}


@pytest.fixture
def hub(paddock):
    with stocked_hub(paddock) as made:
        yield made


def entries(server, submission_id):
    return [line["entry"] for line in server.get(f"/models/{submission_id}")["logs"]]


def test_a_stage_past_its_deadline_fails_at_once_and_its_child_ends(paddock, hub):
    hub.hold_weights("org/chat")
    server = paddock.serve("--stage-timeout", "500ms")
    card = server.settle(server.post("/models/submit", SUBMISSION)["submission_id"])
    assert card["failure"]["stage"] == "fetch"
    assert "stage_timeout" in card["failure"]["message"]
    assert not any("trying again" in line["entry"] for line in card["logs"])
    wait_until(lambda: not server.children(), "the child to end")


def test_a_hung_worker_is_noticed_and_replaced(paddock, hub):
    first = paddock.serve()
    model = first.deploy("org/chat", **QUICK)
    first.stop()
    server = paddock.serve("--stall-timeout", "1s")
    server.post(f"/models/{model}/chat", {"messages": [{"role": "user", "content": "Hello"}]})
    [worker] = server.children()
    os.kill(worker, signal.SIGSTOP)
    try:
        server.post(f"/models/{model}/evaluate")
        wait_until(lambda: "no progress" in "".join(entries(server, model)), "the watchdog")
        wait_until(lambda: not is_running(worker), "the worker to end")
    finally:
        if is_running(worker):
            os.kill(worker, signal.SIGKILL)
    assert server.get(f"/models/{model}")["status"] == "deployed"


def test_a_stage_that_waits_says_so_and_spends_no_deadline(paddock, hub):
    with stages_held(paddock):
        server = paddock.serve("--stage-timeout", "2s", "--stall-timeout", "2s")
        model = server.post("/models/submit", SUBMISSION)["submission_id"]
        progress = wait_until(lambda: running_stage(paddock).get("progress"), "the wait")
        assert progress["task"] == "waiting for a profile to end"
        time.sleep(2.3)
        assert entries(server, model)[-1] == "fetch is waiting for a profile to end"
        assert hub.requests == []
    wait_until(lambda: running_stage(paddock).get("progress") != progress, "the wait to end")


def test_evaluate_measures_everything_again_and_what_was_skipped(paddock, hub):
    server = paddock.serve()
    model = server.deploy("org/chat", **QUICK)
    before = server.get(f"/models/{model}")
    assert (before["family_friendly_score"], before["latencies"]) == (None, None)
    assert {"family_friendly_score", "latencies"} <= before["not_measured"].keys()

    after = paddock.json("evaluate", model)
    assert (after["status"], after["evaluating"]) == ("deployed", False)
    assert after["stress"]["mean"] != before["stress"]["mean"]
    assert after["safety"]["n"] > 0
    assert after["latencies"]
    assert after["logs"][-1]["entry"] == "evaluation passed"


def test_a_failed_evaluation_fails_the_command_and_not_the_submission(paddock, hub):
    model = paddock.serve().deploy("org/chat", **QUICK)
    [tokenizer] = paddock.home.glob("artifacts/*/tokenizer.json")
    tokenizer.write_text("damaged")
    message = paddock.refusal("evaluate", model, status=1)
    assert "still deployed; evaluation failed" in message
    assert "tokenizer.json" in message


def test_jobs_side_by_side_keep_their_logs_apart_and_free_of_progress(paddock, hub):
    server = paddock.serve("--max-jobs", 2)
    good, bad = (
        server.post("/models/submit", QUICK | {"model_repo": repo})["submission_id"]
        for repo in ("org/chat", "org/absent")
    )
    assert [server.settle(it)["status"] for it in (good, bad)] == ["deployed", "failed"]
    assert "absent" not in "".join(entries(server, good))
    assert "absent" in entries(server, bad)[-1]
    card = server.get(f"/models/{good}")
    assert len(card["logs"]) <= len(card["stages"]) + len(card["warnings"]) + 3
