"""A worker that has stopped is replaced, and one that is only slow is not."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.arena import QUICK
from tests.support.paddock import wait_until
from tests.support.scripted_server import ScriptedServer
from tests.support.streams import events

CHAT = {"messages": [{"role": "user", "content": "Hi"}]}
STALL_TIMEOUT = 15


def test_frozen_workers_are_replaced_busy_or_idle_and_a_slow_one_is_kept(paddock, tiny_model):
    """Three cases in one test, since each takes the stall timeout."""
    server = paddock.serve()

    def deploy(**fields):
        others = server.children()
        submitted = server.post("/models/submit", {"generation_params": QUICK, **fields})
        assert server.settle(submitted["submission_id"])["status"] == "deployed"
        [worker] = set(server.children()) - set(others)
        return f"/models/{submitted['submission_id']}/chat", worker

    with ScriptedServer(slots=2) as origin, ThreadPoolExecutor() as pool:
        busy_route, busy = deploy(model_repo=str(tiny_model), skip=["quality"])
        _, idle = deploy(endpoint={"url": origin.url, "model": "idle"})
        slow_route, slow = deploy(endpoint={"url": origin.url, "model": "slow"})
        origin.script.seconds = STALL_TIMEOUT + 4
        for worker in (busy, idle, slow):
            os.kill(worker, signal.SIGSTOP)
        asked = [
            pool.submit(server.http.post, route, json=CHAT | {"stream": stream})
            for stream in (False, True)
            for route in (busy_route, slow_route)
        ]
        time.sleep(2)
        os.kill(slow, signal.SIGCONT)
        replies = [each.result().raise_for_status() for each in asked]

    assert all("model_output" in reply.json() for reply in replies[:2])
    assert all("model_output" in events(reply)[-1] for reply in replies[2:])
    wait_until(lambda: not {busy, idle} & set(server.children()), "the frozen workers to go")
    assert slow in server.children()
    assert "showed no sign of life" in server.log()


def test_a_pause_of_the_whole_machine_is_held_against_no_worker(paddock):
    server = paddock.serve()
    with ScriptedServer(slots=2) as origin, ThreadPoolExecutor() as pool:
        fields = {"endpoint": {"url": origin.url, "model": "paused"}, "generation_params": QUICK}
        model = server.post("/models/submit", fields)["submission_id"]
        assert server.settle(model)["status"] == "deployed"
        [worker] = server.children()
        origin.seen.clear()
        origin.script.seconds = STALL_TIMEOUT + 4
        asked = pool.submit(server.post, f"/models/{model}/chat", CHAT)
        wait_until(lambda: origin.seen, "the request to reach the endpoint")
        for process in (server.process.pid, worker):
            os.kill(process, signal.SIGSTOP)
        time.sleep(STALL_TIMEOUT + 2)
        for process in (server.process.pid, worker):  # the server first, so that it hears nothing
            os.kill(process, signal.SIGCONT)
            time.sleep(0.5)
        assert "model_output" in asked.result()
    assert len(origin.seen) == 1
    assert server.children() == [worker]
