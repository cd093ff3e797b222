"""A parent's ignored and blocked signals change nothing."""

import signal

import pytest


def ignore_children() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)


def block_all() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())


@pytest.mark.parametrize("inherited", [ignore_children, block_all])
def test_a_server_tells_how_its_children_ended_and_stops_when_asked(paddock, tiny_model, inherited):
    server = paddock.serve(preexec_fn=inherited)
    failed = server.post("/models/submit", {"model_repo": str(paddock.folder)})["submission_id"]
    assert "has no weights" in server.settle(failed)["failure"]["message"]
    server.deploy(tiny_model, profile="f16", skip=["quality", "safety", "profile"])
    assert server.stop() == 0
