"""Requests that are small as text and large in memory. bench/floods.py measures the server."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.arena import HELLO, ScriptedModels
from tests.support.paddock import wait_until

CHAT = "/v1/chat/completions"
MANY = "[" + "{}," * 400_000 + "{}]"


@pytest.fixture(scope="module")
def served(module_paddock):
    server = module_paddock.serve("--request-memory", "16MB")
    with ScriptedModels() as models:
        yield server, models.deploy(server, "ash")[0], models


def with_many_values(body, field: str) -> str:
    return json.dumps(body | {field: "MANY"}).replace('"MANY"', MANY)


def test_bodies_that_do_not_fit_together_are_answered_in_turn(served):
    server, model, _ = served
    body = with_many_values(HELLO | {"model": model}, "ignored")
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(
            lambda _: server.http.post("/v1/chat/completions", content=body), range(4)
        )
        assert {r.json()["choices"][0]["message"]["content"] for r in replies} == {"Reply of ash."}


def test_a_field_that_is_read_may_not_hold_so_many_values(served):
    server, model, _ = served
    for path, body in [("/v1/chat/completions", {"model": model}), ("/battles", {})]:
        reply = server.http.post(path, content=with_many_values(body, "messages"))
        assert (reply.status_code, "messages holds too many values" in reply.text) == (400, True)


def long_chat(model: str, size: int, last: str = "Hello"):
    texts = ["word " * (size // 5), last]
    return {"model": model, "messages": [{"role": "user", "content": text} for text in texts]}


def test_chats_with_log_probabilities_and_a_generous_max_tokens_run_together(served):
    server, model, models = served
    together = threading.Barrier(4, timeout=60)
    models.scripts["ash"] = lambda _: f"Reply {together.wait()}."
    body = HELLO | {"model": model, "max_tokens": 8192, "logprobs": True, "top_logprobs": 20}
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: server.http.post(CHAT, json=body), range(4)))
    del models.scripts["ash"]
    assert [reply.status_code for reply in replies] == [200] * 4


def test_a_long_chat_that_waits_for_its_model_leaves_room_for_another_owners(served):
    server, model, models = served
    apps = [server.client(server.post("/keys", {"owner": o, "role": "app"})["key"]) for o in "ab"]
    heard, may_finish = threading.Event(), threading.Event()

    def script(last: str) -> str:
        if last.endswith("Wait"):
            heard.set()
            may_finish.wait(120)
        return "Done."

    models.scripts["ash"] = script
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(apps[0].post, CHAT, json=long_chat(model, 600_000, "Wait"))
        wait_until(heard.is_set, "the model to be asked")
        other = apps[1].post(CHAT, json=long_chat(model, 600_000))
        may_finish.set()
    del models.scripts["ash"]
    assert (slow.result().status_code, other.status_code) == (200, 200)


def test_a_reply_that_can_never_fit_is_refused_by_its_real_size(paddock, tiny_model):
    server = paddock.serve("--request-memory", "16MB")
    server.deploy(tiny_model, profile="f16", skip=["quality", "safety", "profile"])
    model = server.get("/v1/models")["data"][0]["id"]
    body = HELLO | {"model": model, "max_tokens": 40, "ignore_eos": True, "stop": []}
    body |= {"logprobs": True, "top_logprobs": 20}
    server.post(CHAT, body | {"best_of": 1})
    reply = server.http.post(CHAT, json=body | {"n": 16})
    assert (reply.status_code, "ask for fewer tokens" in reply.text) == (400, True)


def test_a_worker_tokenizes_the_longest_prompt(paddock, tiny_artifact):
    assert paddock.worker(tiny_artifact).post("/tokenize", {"prompt": "word " * 209_000})["tokens"]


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
