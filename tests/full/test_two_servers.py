"""Two servers that share real PostgreSQL and MinIO, and no folder."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.support.paddock import ADMIN_KEY, wait_until
from tests.support.services import use_services

QUICK = {"skip": ["safety", "profile"], "generation_params": {"best_of": 1, "max_output_tokens": 8}}
CHAT = {"messages": [{"role": "user", "content": "Hi"}]}


def serve(paddock, name):
    return paddock.serve(env={"PADDOCK_HOME": paddock.folder / name})


def at_once(calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def upload(server, folder):
    name = server.post("/uploads")["upload_id"]
    for file in folder.iterdir():
        server.http.put(
            f"/uploads/{name}/{file.name}", content=file.read_bytes()
        ).raise_for_status()
    return {"model_repo": "uploaded", "upload": name}


@pytest.fixture
def servers(paddock, postgres, minio):
    use_services(paddock, postgres, minio)
    return serve(paddock, "first"), serve(paddock, "second")


def test_racing_submissions_keep_the_quota_and_each_runs_once(servers, tiny_model):
    key = servers[0].post("/keys", {"owner": "ada", "role": "developer", "quota": 3})["key"]
    developers = [server.client(key) for server in servers]
    name = developers[0].post("/uploads").json()["upload_id"]
    for turn, file in enumerate(tiny_model.iterdir()):
        developers[turn % 2].put(f"/uploads/{name}/{file.name}", content=file.read_bytes())
    body = {"model_repo": "tiny", "upload": name} | QUICK

    replies = at_once(
        [lambda http=http: http.post("/models/submit", json=body) for http in developers * 4]
    )

    assert sorted(reply.status_code for reply in replies) == [200] * 3 + [403] * 5
    assert sorted(servers[0].get("/models/")) == ["tiny_v1", "tiny_v2", "tiny_v3"]
    for model in servers[0].get("/models/"):
        assert servers[1].settle(model)["status"] == "deployed"
        assert sum(server.log().count(f"{model}: fetch done") for server in servers) == 1
        assert all(server.post(f"/models/{model}/chat", CHAT)["candidates"] for server in servers)


def test_feedback_and_retries_are_counted_once_whichever_server_hears_of_them(servers, tiny_model):
    model = servers[0].deploy(tiny_model, **QUICK)

    def chat_and_retry(user):
        for turn in range(4):
            body = CHAT | {"user_id": user, "store": True}
            kept = servers[turn % 2].post(f"/models/{model}/chat", body)["completion_id"]
            thumb = {"completion_id": kept, "type": "thumbs_up"}
            at_once([partial(server.post, "/feedback", thumb) for server in servers])

    at_once([partial(chat_and_retry, user) for user in range(6)])
    rates = servers[1].get(f"/models/{model}")["feedback"]
    assert [rates["retried"][name] for name in ("value", "n", "users")] == [0.75, 24, 6]
    assert [rates["thumbs_up"][name] for name in ("value", "n")] == [1, 24]


def test_an_alias_and_a_deactivation_never_both_win(servers, tiny_model):
    first, second = servers
    model = first.deploy(tiny_model, **QUICK)
    for _ in range(20):
        pointed, deactivated = at_once(
            [
                lambda: first.http.put("/aliases/live", json={"submission_id": model}),
                lambda: second.http.post(f"/models/{model}/deactivate"),
            ]
        )
        assert sorted([pointed.status_code, deactivated.status_code]) == [200, 400]
        first.http.delete("/aliases/live")
        second.post(f"/models/{model}/redeploy")
        first.settle(model)


def test_the_lead_and_an_endpoint_pass_on_from_a_server_that_is_gone(
    paddock, postgres, servers, tiny_model, tiny_artifact
):
    def leader():
        return postgres.query(paddock.env["PADDOCK_DATABASE"], "SELECT holder FROM leases")

    first, second = servers
    tokenizer = shutil.copytree(tiny_model, paddock.folder / "tokenizer")
    endpoint = {
        "url": paddock.worker(tiny_artifact).url,
        "model": "far",
        "tokenizer": str(tokenizer),
    }
    model = first.post("/models/submit", {"endpoint": endpoint} | QUICK)["submission_id"]
    assert first.settle(model)["status"] == "deployed"
    shutil.rmtree(tokenizer)

    killed = leader()
    first.stop(signal.SIGKILL)
    wait_until(lambda: leader() != killed, "the second server to lead")
    second.stop()
    assert leader() == []
    assert serve(paddock, "third").post(f"/models/{model}/chat", CHAT)["candidates"]


def test_crashes_of_postgres_and_minio_mid_pipeline_lose_nothing(
    paddock, postgres, minio, servers, tiny_model
):
    first, second = servers
    body = upload(first, tiny_model) | QUICK
    minio.stop()
    model = first.post("/models/submit", body)["submission_id"]
    wait_until(lambda: first.get(f"/models/{model}")["stages"][0]["status"] == "running", "a job")
    postgres.stop(signal.SIGQUIT)
    minio.start()  # first, so that a slow start does not use up the job's attempts
    postgres.start()
    card = second.settle(model, seconds=180)
    assert card["status"] == "deployed", card["failure"]

    postgres.stop()
    assert first.http.get("/readyz").status_code == 503
    postgres.start()
    minio.restart()
    assert first.get(f"/models/{model}")["logs"] == card["logs"]
    assert serve(paddock, "third").post(f"/models/{model}/chat", CHAT)["candidates"]

    minio.stop()
    torn_down = second.http.post(f"/models/{model}/teardown")
    minio.start()
    assert torn_down.status_code == 200
    paddock.run("gc", env={"PADDOCK_URL": first.url, "PADDOCK_KEY": ADMIN_KEY})
    assert not any("model.gguf" in key for key in minio.objects(paddock.env["PADDOCK_ARTIFACTS"]))


def test_battles_experiments_sessions_and_webhooks_span_servers(servers, receiver, tiny_model):
    first, second = servers
    first.post("/webhooks", {"url": receiver.url, "statuses": ["deployed"]})
    arms = [server.deploy(tiny_model, **QUICK) for server in servers]

    def race(path, *bodies):
        pairs = zip(servers, bodies, strict=True)
        return at_once([partial(server.http.post, path, json=body) for server, body in pairs])

    for user in range(10):
        battle = servers[user % 2].post("/battles", CHAT | {"user_id": f"u{user}"})
        votes = race(f"/battles/{battle['battle_id']}/vote", {"winner": "a"}, {"winner": "b"})
        assert sum(vote.is_success for vote in votes) == 1
    for server in servers:
        card = partial(server.get, f"/models/{arms[0]}")
        wait_until(lambda card=card: card()["num_battles"] == 10, "the leader's fit")

    first.post("/experiments", {"name": "trial", "arms": arms, "metric": "thumbs"})
    wait_until(lambda: second.get("/experiments/trial")["status"] == "running", "the experiment")
    for user in range(6):
        servers[user % 2].post("/models/trial/chat", CHAT | {"user_id": f"u{user}"})
        event = {"event_id": f"e{user}", "user_id": f"u{user}", "name": "thumbs"}
        replies = race("/experiments/trial/events", event, event)
        assert sorted(reply.json()["duplicate"] for reply in replies) == [False, True]
    assert sum(arm["measured"] for arm in second.get("/experiments/trial")["arms"]) == 6
    second.http.delete("/voters/u0").raise_for_status()

    browser = first.client(None)
    browser.post("/ui/session", json={"secret": ADMIN_KEY}, headers={"X-Paddock-Page": "1"})
    assert browser.get(f"{second.url}/ui/keys").status_code == 200

    wait_until(lambda: len(receiver.messages) >= 2, "a message for each model")
    assert (
        sorted(json.loads(body)["data"]["submission_id"] for _, body in receiver.messages) == arms
    )
