"""Fails each outside call of the pipeline in turn: the hub's, the children's and the disk's."""

import itertools
import os
import resource
import shutil
import signal
import time
from contextlib import suppress

import pytest

from tests.support.paddock import Paddock, wait_until
from tests.support.sweep import (
    SHORT_LEASE,
    STAGES,
    SUBMISSION,
    assert_settled_cleanly,
    children_of,
    kill_leaving_no_orphan,
    query,
    running_stage,
    stocked_hub,
)


@pytest.fixture
def paddock(tmp_path):
    """With a cache of its own, unlike the other full tests."""
    with Paddock(tmp_path) as made:
        yield made


@pytest.fixture
def hub(paddock):
    paddock.env |= SHORT_LEASE
    with stocked_hub(paddock) as made:
        yield made


def is_pending(paddock):
    return query(paddock, "SELECT 1 FROM submissions WHERE status = 'pending'")


def refuse(request):
    request.answer(403, b"", {})


def break_off(request):
    request.answer(*request.usual_answer(), share=0.5)


def settle_after_restart(paddock, server, submission_id):
    kill_leaving_no_orphan(server.process)
    card = paddock.serve().settle(submission_id)
    assert_settled_cleanly(paddock, card)
    return card


def test_each_request_to_the_hub_is_refused_in_turn(paddock, hub):
    server = paddock.serve()
    stages_failed = set()
    for number in itertools.count(1):
        hub.requests.clear()
        shutil.rmtree(paddock.folder / "hf", ignore_errors=True)
        hub.fault = lambda it, number=number: len(hub.requests) == number and not refuse(it)
        body = SUBMISSION | {"skip": ["profile"]}
        card = server.settle(server.post("/models/submit", body)["submission_id"])
        assert_settled_cleanly(paddock, card)
        if len(hub.requests) < number:
            break
        if card["status"] == "failed":
            assert "403" in card["failure"]["message"]
            assert not any("trying again" in line["entry"] for line in card["logs"])
            stages_failed.add(card["failure"]["stage"])
        elif card["family_friendly_score"] is None:
            assert "403" in card["not_measured"]["family_friendly_score"]
            stages_failed.add("safety")
        server.post(f"/models/{card['submission_id']}/teardown")
    assert card["status"] == "deployed"
    assert stages_failed == {"fetch", "reward", "safety"}


def test_every_reply_of_the_hub_breaks_off_once(paddock, hub):
    def first_time(request):
        return [it.path for it in hub.requests].count(request.path) == 1

    hub.fault = lambda request: first_time(request) and not break_off(request)
    server = paddock.serve()
    card = server.settle(server.post("/models/submit", SUBMISSION)["submission_id"], seconds=300)
    assert_settled_cleanly(paddock, card)
    assert card["status"] == "deployed"


@pytest.mark.parametrize("moment", ["starting", "working"])
def test_the_children_are_killed_in_each_stage(paddock, hub, moment):
    """They are conversions, the prompt check, the worker and the judge."""
    server = paddock.serve()
    hub.hold_weights("org/chat")
    submission_id = server.post("/models/submit", SUBMISSION)["submission_id"]
    struck, known = set(), set()
    while is_pending(paddock):
        stage, children = running_stage(paddock), children_of(server.process.pid)
        if not stage or running_stage(paddock).get("name") != stage["name"]:
            continue  # a new child may belong to either stage
        is_working = stage.get("progress")
        victims = children - known if moment == "starting" else children if is_working else set()
        known |= children
        if not victims or stage["name"] in struck:
            continue
        struck.add(stage["name"])
        for child in victims:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        hub.released.set()

    card = settle_after_restart(paddock, server, submission_id)
    assert card["status"] == "deployed", card["failure"]
    assert any("at fetch failed, trying again" in line["entry"] for line in card["logs"])
    assert ("safety" if moment == "starting" else "profile") in struck


def test_the_disk_takes_no_writes_for_a_while_in_each_stage(paddock, hub):
    server = paddock.serve()
    submission_id = server.post("/models/submit", SUBMISSION)["submission_id"]
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limit_files(limits):
        for pid in (server.process.pid, *children_of(server.process.pid)):
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)

    def has_reached(place):
        return running_stage(paddock).get("name") in STAGES[place:] or not is_pending(paddock)

    struck = set()
    for place, stage in enumerate(STAGES):
        wait_until(lambda place=place: has_reached(place), stage)
        if (name := running_stage(paddock).get("name")) in struck:
            continue
        struck.add(name)
        limit_files((1, usual[1]))
        time.sleep(0.6)  # two leases, so that it loses the job
        limit_files(usual)

    wait_until(lambda: not is_pending(paddock), "the end")
    card = settle_after_restart(paddock, server, submission_id)
    # On a slow machine three of the outages can fall into one stage.
    assert card["status"] == "deployed" or "write" in card["failure"]["message"]
    assert any("resuming" in line["entry"] for line in card["logs"])
