"""Real workers that are killed, evicted and swapped while clients keep asking."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby

import httpx
import pytest

from tests.support.gpus import L40S_MIB, scripted_gpus
from tests.support.paddock import wait_until
from tests.support.tiny_models import write_model

QUICK = {
    "generation_params": {"best_of": 1, "max_output_tokens": 8, "max_input_tokens": 128},
    "skip": ["quality"],
}
CLIENTS = 4


@pytest.fixture(scope="module")
def other_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "other"
    write_model(folder, seed=1)
    return folder


def ask(http, model, **fields):
    """The name of the model that answered, or else what went wrong."""
    body = {"messages": [{"role": "user", "content": "Hi"}], **fields}
    response = http.post(f"/models/{model}/chat", json=body)
    if fields.get("stream"):
        whole = response.text.endswith("data: [DONE]\n\n") and '{"error"' not in response.text
        return model if whole else response.text
    return response.json().get("model_name", response.text)


@contextmanager
def load(server, models, **fields):
    """Clients that ask without a pause. Gives the growing list of their outcomes."""
    outcomes = []
    done = threading.Event()

    def keep_asking(model):
        while not done.is_set():
            try:
                outcomes.append(ask(server.http, model, **fields))
            except httpx.HTTPError as error:
                outcomes.append(repr(error))

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_asking, models[i % len(models)]) for i in range(CLIENTS)]
        try:
            yield outcomes
        finally:
            done.set()
        for client in clients:
            client.result()


def let_run(outcomes):
    enough = len(outcomes) + 5 * CLIENTS
    wait_until(lambda: len(outcomes) >= enough, "more replies")


@pytest.mark.parametrize(("stream", "max_lost"), [(False, 0), (True, CLIENTS)])
def test_killing_a_worker_loses_only_streams_that_had_begun(paddock, tiny_model, stream, max_lost):
    server = paddock.serve()
    model = server.deploy(tiny_model, **QUICK)

    with load(server, [model], stream=stream) as outcomes:
        let_run(outcomes)
        [worker] = server.children()
        os.kill(worker, signal.SIGKILL)
        assert ask(server.http, model) == model
        let_run(outcomes)

    lost = [outcome for outcome in outcomes if outcome != model]
    assert len(lost) <= max_lost, lost
    assert all(f"model {model}: its worker was killed by signal 9" in why for why in lost)
    assert server.children() not in ([], [worker])


def test_two_busy_models_take_turns_in_room_for_one(paddock, tiny_model, other_model):
    server = paddock.serve("--memory-budget", "100MB")
    models = [server.deploy(folder, **QUICK) for folder in (tiny_model, other_model)]

    with load(server, models) as outcomes:
        wait_until(lambda: len(list(groupby(outcomes[:]))) >= 3, "the models to take turns")

    assert set(outcomes) == set(models)
    assert len(server.children()) == 1


def test_room_for_a_cache_is_made_before_its_worker_starts(paddock, tiny_model, other_model):
    # Each counts for 67 MB and its weights, and for a cache of 8 MB: both fit but for the caches.
    server = paddock.serve("--memory-budget", "140MB")
    first, second = (server.deploy(folder, **QUICK) for folder in (tiny_model, other_model))
    assert server.log().index(f"{first}: worker stopped (memory)") < server.log().index(
        f"{second}: worker started"
    )


def test_a_workers_cache_is_sized_for_its_submission(paddock, tiny_model):
    server = paddock.serve()
    server.deploy(tiny_model, **QUICK)  # the same artifact, with the usual cache
    # More than 16,384 tokens. The stopping words keep the stress check short.
    params = {"best_of": 64, "max_output_tokens": 272, "stopping_words": ["a", "e", "i"]}
    model = server.deploy(tiny_model, generation_params=params, skip=["quality"])

    body = {"raw_prompt": "Hi", "generation_params": {"stopping_words": []}, "ignore_eos": True}
    assert server.post(f"/models/{model}/chat", body)["usage"]["completion_tokens"] == 64 * 272


def test_a_conversation_stays_with_its_replica_and_outlives_it(paddock, tiny_model):
    server = paddock.serve("--max-replicas", 2)
    model = server.deploy(tiny_model, **QUICK)
    with load(server, [model]):
        wait_until(lambda: len(server.get(f"/models/{model}")["instances"]) == 2, "a replica")

    def cached_tokens(user):
        messages = [{"role": "user", "content": f"{user} " + "how good is the day " * 12}]
        return server.post(f"/models/{model}/chat", {"messages": messages})["usage"][
            "cached_tokens"
        ]

    # Two at a time, so that they spread over the replicas but never crowd one.
    users = range(12)
    with ThreadPoolExecutor(2) as pool:
        as_strangers = max(pool.map(cached_tokens, users))
    assert min(map(cached_tokens, users)) > as_strangers

    os.kill(server.children()[0], signal.SIGKILL)
    assert {ask(server.http, model) for _ in users} == {model}


def test_an_idle_worker_stops_and_comes_back_on_demand(paddock, tiny_model):
    server = paddock.serve("--idle-timeout", "0.3")
    model = server.deploy(tiny_model, **QUICK)
    wait_until(lambda: not server.children(), "the worker to stop")
    assert ask(server.http, model) == model
    assert 'paddock_worker_stops_total{reason="idle"}' in server.http.get("/metrics").text


def test_moving_an_alias_drops_no_request(paddock, tiny_model, other_model):
    server = paddock.serve()
    old, new = (server.deploy(folder, **QUICK) for folder in (tiny_model, other_model))
    paddock.run("alias", "set", "production", old)

    with load(server, ["production"]) as outcomes:
        let_run(outcomes)
        paddock.run("alias", "set", "production", new)
        paddock.run("deactivate", old)
        let_run(outcomes)

    assert set(outcomes) == {old, new}
    assert outcomes[-1] == new
    wait_until(lambda: len(server.children()) == 1, "the old worker to stop")


def test_an_alias_never_rests_on_a_blend_that_cannot_answer(paddock, tiny_model):
    server = paddock.serve()
    first, last = (server.deploy(tiny_model, **QUICK) for _ in range(2))
    blend = server.post("/models/submit_blend", {"submissions": [first, last]})["submission_id"]
    paddock.run("alias", "set", "production", blend)

    paddock.run("deactivate", first)
    assert "production" in paddock.refusal("deactivate", last)
    assert ask(server.http, "production") == last

    assert server.http.delete("/aliases/production").is_success
    paddock.run("deactivate", last)
    assert "none of its members" in paddock.refusal("alias", "set", "production", blend)


def test_each_visible_gpu_has_a_budget_that_a_native_worker_leaves_alone(paddock, tiny_model):
    gpus = scripted_gpus(paddock.folder, 3, held_mib=30_000) | {"CUDA_VISIBLE_DEVICES": "2,0"}
    server = paddock.serve("--gpu-memory-budget", "20GB", "--engine", "native", env=gpus)
    server.deploy(tiny_model, **QUICK)

    beside_others = (0.95 * L40S_MIB - 30_000) * 2**20
    budgets = pytest.approx(20e9 + beside_others)
    wait_until(lambda: server.metric("paddock_gpu_budget_bytes") == budgets, "both budgets")
    assert server.metric("paddock_gpu_memory_bytes") == 0
