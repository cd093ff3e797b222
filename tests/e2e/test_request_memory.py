"""Requests that are small as text and large in memory. bench/floods.py measures the server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.arena import HELLO, ScriptedModels

MANY = "[" + "{}," * 400_000 + "{}]"


@pytest.fixture(scope="module")
def served(module_paddock):
    server = module_paddock.serve("--request-memory", "16MB")
    with ScriptedModels() as models:
        yield server, models.deploy(server, "ash")[0]


def with_many_values(body, field: str) -> str:
    return json.dumps(body | {field: "MANY"}).replace('"MANY"', MANY)


def test_bodies_that_do_not_fit_together_are_answered_in_turn(served):
    server, model = served
    body = with_many_values(HELLO | {"model": model}, "ignored")
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(
            lambda _: server.http.post("/v1/chat/completions", content=body), range(4)
        )
        assert {r.json()["choices"][0]["message"]["content"] for r in replies} == {"Reply of ash."}


def test_a_field_that_is_read_may_not_hold_so_many_values(served):
    server, model = served
    for path, body in [("/v1/chat/completions", {"model": model}), ("/battles", {})]:
        reply = server.http.post(path, content=with_many_values(body, "messages"))
        assert (reply.status_code, "messages holds too many values" in reply.text) == (400, True)


def test_a_reply_may_not_hold_so_many_log_probabilities(served):
    server, model = served
    body = HELLO | {
        "model": model,
        "n": 64,
        "max_tokens": 100,
        "logprobs": True,
        "top_logprobs": 20,
    }
    reply = server.http.post("/v1/chat/completions", json=body)
    assert (reply.status_code, "over the limit of 100000" in reply.text) == (400, True)


def test_a_workers_routes_hold_to_the_same_limits(paddock, tiny_artifact):
    worker = paddock.worker(tiny_artifact)
    element = with_many_values({}, "messages")
    tensor = {"name": "request", "datatype": "BYTES", "data": [element]}
    for path, body, complaint in [
        ("/reply", element, "too many values"),
        ("/v2/models/m/infer", json.dumps({"inputs": [tensor]}), "too many values"),
        ("/tokenize", json.dumps({"prompt": "a" * (2**20 + 1)}), "over 1 MiB"),
    ]:
        reply = worker.http.post(path, content=body)
        assert (reply.status_code, complaint in reply.text) == (400, True), path
