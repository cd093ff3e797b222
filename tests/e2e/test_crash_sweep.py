"""Kills the server inside every stage."""

import json
import signal
import sqlite3
import subprocess

import pytest

from tests.support.paddock import wait_until
from tests.support.sweep import (
    SHORT_LEASE,
    STAGES,
    SUBMISSION,
    assert_settled_cleanly,
    kill_leaving_no_orphan,
    query,
    running_stage,
    stocked_hub,
)

FOR_EVER = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT COUNT(*) FROM n"


@pytest.fixture
def hub(paddock):
    paddock.env |= SHORT_LEASE
    with stocked_hub(paddock) as made:
        yield made


def hang_at_end_of(paddock, stage):
    """The server gets stuck with the stage's work done, in the transaction that would say so."""
    when = f"WHEN NEW.entry LIKE '{stage} done%'"
    hang = f"BEGIN SELECT ({FOR_EVER}); END"
    query(paddock, f"CREATE TRIGGER hang_{stage} BEFORE INSERT ON logs {when} {hang}")


def is_stuck(paddock):
    try:
        query(paddock, "BEGIN IMMEDIATE", seconds=0.15)
    except sqlite3.OperationalError:
        return True
    return False


def test_a_submission_survives_a_kill_at_the_start_and_the_end_of_every_stage(paddock, hub):
    first = paddock.serve()
    for stage in STAGES:
        hang_at_end_of(paddock, stage)
    hub.hold_weights("org/chat")
    submission_id = first.post("/models/submit", SUBMISSION)["submission_id"]
    partial = "hf/hub/*/blobs/*.incomplete"
    wait_until(lambda: hub.downloads("org/chat"), "the download")
    wait_until(lambda: any(it.stat().st_size for it in paddock.folder.glob(partial)), "some bytes")

    server = first.process
    for stage in STAGES:
        wait_until(lambda stage=stage: running_stage(paddock).get("name") == stage, stage)
        kill_leaving_no_orphan(server)
        hub.released.set()
        server = paddock.start("serve", "--port", 0)
        wait_until(lambda: is_stuck(paddock), f"the end of {stage}")
        kill_leaving_no_orphan(server)
        query(paddock, f"DROP TRIGGER hang_{stage}")
        server = paddock.start("serve", "--port", 0)

    wait_until(
        lambda: query(paddock, "SELECT status FROM submissions") != [("pending",)], "the end"
    )
    card = paddock.json("show", submission_id)
    assert_settled_cleanly(paddock, card)
    assert [(it["name"], it["status"]) for it in card["stages"]] == [(it, "done") for it in STAGES]
    assert card["family_friendly_score"] is not None
    assert card["latencies"]
    assert ["Range" in it.headers for it in hub.downloads("org/chat")] == [False, True]
    assert paddock.json("gc")["removed"] == []


def test_a_job_killed_after_quantizing_does_not_quantize_again(paddock, tiny_model):
    words = ("quantize", tiny_model, "--events", "-o")
    job = paddock.start(*words, "resumed", stdout=subprocess.PIPE)
    next(line for line in job.stdout if json.loads(line).get("stage") == "quality")
    job.send_signal(signal.SIGKILL)
    job.wait()

    def stages_run(output):
        events = map(json.loads, paddock.run(*words, output).stdout.splitlines())
        return {event["stage"] for event in events if "stage" in event}

    assert stages_run("resumed") <= {"fetch", "quality"}
    assert stages_run("resumed") == set()
    assert "quantize" in stages_run("whole")
    manifests = [(paddock.folder / it / "manifest.json").read_text() for it in ("resumed", "whole")]
    assert manifests[0] == manifests[1]
    assert list(paddock.folder.glob(".resumed*")) == []
