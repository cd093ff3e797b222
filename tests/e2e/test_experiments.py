"""An app that runs A/B tests against real workers."""

import itertools
import json
import signal
import threading
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.arena import ScriptedModels
from tests.support.paddock import wait_until

QUICK = {
    "generation_params": {"best_of": 1, "max_output_tokens": 2, "max_input_tokens": 64},
    "skip": ["quality", "safety", "profile"],
}
MESSAGES = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def server(paddock):
    return paddock.serve()


@pytest.fixture
def arms(server, tiny_model):
    return [server.deploy(tiny_model, **QUICK) for _ in range(2)]


def signed_in(server, key):
    """A client that can read the pages as well as the API."""
    client = server.client(key)
    client.post("/ui/session", json={"secret": key}, headers={"X-Paddock-Page": "1"})
    return client


def statuses(server, arms):
    return [server.get(f"/models/{arm}")["status"] for arm in arms]


def test_an_app_finds_the_model_that_its_users_prefer(paddock, server, arms):
    app = server.client(server.post("/keys", {"owner": "shop", "role": "app"})["key"])
    assert "warmer is running" in paddock.run("experiment", "create", "warmer", *arms).stdout
    assert paddock.json("experiment", "create", "next", *arms[:1] * 2)["queue_position"] == 1
    assert statuses(server, arms) == ["protected", "protected"]
    assert "warmer" in [model["id"] for model in app.get("/v1/models").json()["data"]]
    assert app.post("/experiments/warmer/stop").status_code == 403

    def ask(**fields):
        body = {"model": "warmer", "messages": MESSAGES, **fields}
        return app.post("/v1/chat/completions", json=body)

    refused = ask()
    assert refused.status_code == 400 and "`user`" in refused.text
    for user in map(str, range(8)):
        arm = ask(user=user).headers["X-Paddock-Arm"]
        assert ask(user=user, stream=True).headers["X-Paddock-Arm"] == arm
        own = app.post("/models/warmer/chat", json={"messages": MESSAGES, "user_id": user})
        assert own.json()["submission_id"] == arms["AB".index(arm)]
    assert server.get("/experiments/warmer")["users"] == 8

    # A verdict needs 20 users in each arm, so it cannot come while an event is under way.
    users, reported = map(str, itertools.count()), Counter()
    while reported.total() < 40:
        user = next(users)
        liked = ask(user=user).json()["model"] == arms[1]
        if reported[liked] < 20:
            event = {"event_id": user, "user_id": user, "name": "thumbs", "value": liked}
            assert app.post("/experiments/warmer/events", json=event).json()["counted"]
            reported[liked] += 1
    wait_until(lambda: server.get("/experiments")["next"]["status"] == "running", "the verdict")

    result = paddock.json("experiment", "show", "warmer")
    assert (result["status"], result["verdict"], result["winner"]) == ("finished", "winner", "B")
    assert 0 < result["arms"][1]["effect"]["lo95"] < result["arms"][1]["effect"]["difference"] == 1
    assert result["history"][-1]["arms"] == result["arms"]
    assert f"B ({arms[1]}) wins" in paddock.run("experiment", "show", "warmer").stdout
    assert {ask(user=str(user)).json()["model"] for user in range(8)} == {arms[1]}
    assert statuses(server, arms) == ["protected", "deployed"]

    assert "has not ended" in paddock.refusal("experiment", "remove", "next")
    assert "mean 'warmer'" in paddock.refusal("experiment", "show", "warmr")
    paddock.run("experiment", "stop", "next")
    paddock.run("experiment", "remove", "warmer")
    assert statuses(server, arms) == ["deployed", "deployed"]
    assert [line.split()[0] for line in paddock.run("experiment").stdout.splitlines()] == [
        "ID",
        "next",
    ]


def test_every_way_of_failing_a_user_stands_beside_the_arm(paddock, server):
    with ScriptedModels() as models:
        arms = models.deploy(server, "oak", "elm")
        is_asked, may_answer = threading.Event(), threading.Event()
        replies = {"error": None, "blank": " "}

        def fail_as_told(heard):
            if heard == "slow":
                is_asked.set()
                may_answer.wait()
            return replies.get(heard, "Hello.")

        models.scripts["elm"] = fail_as_told
        paddock.run("experiment", "create", "trial", *arms)
        app = server.client(server.post("/keys", {"owner": "shop", "role": "app"})["key"])

        def chat(user, text):
            return {"model": "trial", "user": user, "messages": [{"role": "user", "content": text}]}

        def ask(user, text, **fields):
            return app.post("/v1/chat/completions", json=chat(user, text) | fields)

        def result():
            return server.get("/experiments/trial")["arms"][1]

        assert ask("misspelt", "Hi", temperature=-1).status_code == 400
        assert server.get("/experiments/trial")["users"] == 0
        users = map(str, itertools.count())
        while ask(next(users), "error").is_success:
            pass
        assert (result()["users"], result()["failed"]) == (1, 1)

        in_b = (user for user in users if ask(user, "Hi").headers["X-Paddock-Arm"] == "B")
        ask(next(in_b), "blank", stream=True)
        ask(next(in_b), "blank", model=arms[1])
        app.post("/experiments/trial/users", json={"user_id": next(in_b), "failure": "error"})
        with closing(HTTPConnection(app.base_url.host, app.base_url.port)) as leaving:
            body = json.dumps(chat(next(in_b), "slow"))
            leaving.request("POST", "/v1/chat/completions", body, dict(app.headers))
            assert is_asked.wait(60)
        wait_until(lambda: result()["failed"] == 5, "the hang-up to be seen")
        may_answer.set()
        next(in_b)

        assert (result()["users"], result()["waiting"]) == (6, 0)
        assert result()["failures"] == {"error": 2, "blank": 2, "slow": 1}
        shown = paddock.run("experiment", "show", "trial").stdout
        assert "B failed 5 of its 10 requests" in shown and "2 with a blank reply" in shown
        page = signed_in(server, server.key).get("/ui/experiments/trial").text
        assert "2 error · 2 blank · 1 slow" in page


def test_a_developers_direct_calls_and_reports_count_as_requests(paddock):
    with ScriptedModels() as models:
        server = paddock.serve("--allowed-endpoints", models.url)
        developer = server.client(server.post("/keys", {"owner": "dee"})["key"])
        own = developer.post("/models/submit", json=models.submission("elm")).json()
        own = server.settle(own["submission_id"])["submission_id"]
        server.post("/experiments", {"name": "own", "arms": [own, own], "metric": "thumbs"})
        models.scripts["elm"] = lambda _: "."

        def report(**fields):
            return developer.post("/experiments/own/users", json={"user_id": "u", **fields})

        def counts():
            arms = server.get("/experiments/own")["arms"]
            names = ("failed", "failed_requests", "requests")
            return [sum(arm[name] for arm in arms) for name in names]

        report()
        chat = {"model": own, "user": "u", "messages": MESSAGES}
        developer.post("/v1/chat/completions", json=chat)
        assert counts() == [1, 1, 1]
        report(answered=9)
        assert counts() == [0, 1, 10]
        report(answered=2, failure="slow")
        assert counts() == [1, 2, 13]
        assert report(answered=-1).status_code == 400


def test_an_owners_name_is_shown_only_to_that_owner_and_to_admins(paddock):
    with ScriptedModels() as models:
        server = paddock.serve("--allowed-endpoints", models.url)
        roles = {"boss@example.com": "admin", "dee@example.com": "developer", "shop": "app"}
        boss, dee, shop = (
            signed_in(server, server.post("/keys", {"owner": owner, "role": role})["key"])
            for owner, role in roles.items()
        )
        model = dee.post("/models/submit", json=models.submission("elm")).json()["submission_id"]
        server.settle(model)
        boss.put("/aliases/live", json={"submission_id": model})
        boss.post(f"/models/{model}/protect")
        for name in ("over", "running"):
            boss.post("/experiments", json={"name": name, "arms": [model] * 2, "metric": "thumbs"})
        boss.post("/experiments/over/stop")

        for path in (
            *("/aliases", "/aliases/live", "/experiments", "/experiments/over"),
            *("/v1/models", "/v1/models/running", f"/models/{model}"),
            *("/ui/experiments/over", f"/ui/models/{model}"),
        ):
            assert "boss@" in boss.get(path).text, path
            seen = dee.get(path)
            assert seen.is_success and "boss@" not in seen.text, path
        assert dee.get("/v1/models/live").json()["owned_by"] == "dee@example.com"
        assert {row["owned_by"] for row in shop.get("/v1/models").json()["data"]} == {"paddock"}


def test_a_developer_cannot_sway_an_experiment_against_anothers_model(paddock):
    with ScriptedModels() as models:
        server = paddock.serve("--allowed-endpoints", models.url)
        developer = server.client(server.post("/keys", {"owner": "dee"})["key"])
        [rival] = models.deploy(server, "oak")
        own = developer.post("/models/submit", json=models.submission("elm")).json()
        own = server.settle(own["submission_id"])["submission_id"]

        def answers(name, arms):
            server.post("/experiments", {"name": name, "arms": arms, "metric": "thumbs"})
            calls = {
                f"/experiments/{name}/users": {},
                f"/experiments/{name}/events": {"event_id": "e", "name": "thumbs"},
                f"/models/{name}/chat": {"messages": MESSAGES},
            }
            return {
                developer.post(path, json=body | {"user_id": "u"}).status_code
                for path, body in calls.items()
            }

        assert answers("shared", [own, rival]) == {403}
        assert server.post("/experiments/shared/stop")["users"] == 0
        assert answers("own", [own, own]) == {200}


def test_arms_and_acknowledged_events_outlive_a_killed_server(paddock, server, arms):
    server.post("/experiments", {"name": "retries", "arms": arms, "metric": "retry"})
    users = [{"user_id": f"user {n}"} for n in range(10)]
    events = [{"event_id": user["user_id"], "name": "retry", **user} for user in users]
    assert not server.post("/experiments/retries/events", events[0])["counted"]
    assigned = [server.post("/experiments/retries/users", user) for user in users]
    assert all(server.post("/experiments/retries/events", event)["counted"] for event in events)
    server.stop(signal.SIGKILL)

    server = paddock.serve()
    assert [server.post("/experiments/retries/users", user) for user in users] == assigned
    assert all(server.post("/experiments/retries/events", event)["duplicate"] for event in events)
    assert server.http.delete("/voters/user 0").json()["experiments"] == 1
    assert not server.post("/experiments/retries/events", events[0])["counted"]
    result = server.post("/experiments/retries/stop")
    assert sum(arm["users"] * (arm["mean"] or 0) for arm in result["arms"]) == 10
    assert statuses(server, arms) == ["deployed", "deployed"]
