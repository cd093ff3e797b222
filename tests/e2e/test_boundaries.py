"""What each role can learn of another owner, over every route and page."""

import json
import re

import pytest

from tests.support.arena import HELLO
from tests.support.paddock import wait_until
from tests.support.tiny_models import QUICK_SUBMISSION as QUICK
from tests.support.tiny_models import write_model

ANN = "ann.private@example.com"
PAGES = ["/", "/ui/leaderboard.csv", "/ui/arena", "/ui/playground", "/ui/models", "/ui/system"]
PAGES += ["/ui/models/{id}", "/ui/models/{id}/flagged", "/ui/submit", "/ui/submit?from={id}"]
PAGES += ["/ui/compare?a={id}&b={rival}", "/ui/experiments", "/ui/experiments/trial"]
PAGES += ["/ui/keys", "/ui/voters"]
QUERIES = ["/models/?view=cards", "/leaderboard?format=table", "/leaderboard?format=csv"]
QUERIES += ["/compare?a={id}&b={rival}", "/models/{near}", "/v1/models/{near}"]
QUERIES += ["/experiments/trial", "/export/votes?format=jsonl"]

# Who may come to know each fact about Ann, besides herself.
EVERYONE = {"nobody", "voter", "app", "developer", "admin"}
KNOWN_TO = {
    "the id of her deployed model": EVERYONE,
    "the hash of its weights": EVERYONE,
    "her address": {"admin"},
    "her prompt template": {"app", "admin"},  # an app is told the prompt of its own chat
    "her upload": {"admin"},
    "her failed submission": {"admin"},
    "her key's label": {"admin"},
    "what she said in a battle": {"admin"},
    "her hub token": set(),
    "her key": set(),
}


@pytest.fixture(scope="module")
def world(module_paddock, tiny_model):
    server = module_paddock.serve("--public-leaderboard", "true", "--fit-interval", "20ms")
    key = server.post("/keys", {"owner": ANN, "label": "laptop-7731"})
    ann = server.client(key["key"])
    upload = ann.post("/uploads").json()["upload_id"]
    for file in tiny_model.iterdir():
        ann.put(f"/uploads/{upload}/{file.name}", content=file.read_bytes()).raise_for_status()
    formatter = {"preset": "chatml", "memory_template": "{memory} sauce-4410"}
    body = QUICK | {"model_repo": "mine", "upload": upload, "formatter": formatter}
    body["hf_auth_token"] = "hf_5582"
    card = server.settle(ann.post("/models/submit", json=body).json()["submission_id"])
    failed = ann.post("/models/submit", json={"model_repo": "org/moonshot"}).json()["submission_id"]
    assert (card["status"], server.settle(failed)["status"]) == ("deployed", "failed")

    model = card["submission_id"]
    rival = server.deploy(write_model(module_paddock.folder / "rival", seed=1), **QUICK)
    said = {"messages": [{"role": "user", "content": "whisper-9064"}]}
    # Her own vote is left out of exports, so that of her app's user is the one that admins see.
    her_app = server.client(server.post("/keys", {"owner": ANN, "role": "app"})["key"])
    for client, chat in ((ann, said), (her_app, said | {"user_id": "u"})):
        battle = client.post("/battles", json=chat).json()["battle_id"]
        client.post(f"/battles/{battle}/vote", json={"winner": "a"}).raise_for_status()
    wait_until(lambda: server.get("/leaderboard")[model]["num_battles"], "a rating")
    server.http.put("/aliases/live", json={"submission_id": model}).raise_for_status()
    server.post("/experiments", {"name": "trial", "arms": [model, rival], "metric": "thumbs"})
    wait_until(lambda: server.get("/experiments/trial")["status"] == "running", "its turn")

    facts = [model, card["revision"], "ann.private", "sauce-4410", upload, failed, "laptop-7731"]
    server.facts = dict(zip(KNOWN_TO, [*facts, "whisper-9064", "hf_5582", key["key"]], strict=True))
    server.names = {"id": model, "rival": rival, "near": failed[:-1] + "2", "name": "live"}
    server.names |= {"upload_id": upload, "path": "a.json", "key_id": key["key_id"]}
    server.names |= {"user_id": ANN, "webhook_id": "w"}
    server.open_battle = ann.post("/battles", json=said).json()["battle_id"]
    server.ann = ann
    return server


def client_in_role(server, role):
    """With a key where the role has one, and a browser's session."""
    if role == "nobody":
        return server.client(None)
    made = server.post("/keys", {"owner": f"other-{role}", "role": role})
    client = server.client(None if role == "voter" else made["key"])
    link = made["invite_path"] if role == "voter" else client.post("/sign-in-links").json()["path"]
    client.headers["X-Paddock-Page"] = "1"
    client.post("/ui/session", json={"secret": link.split("#")[1]}).raise_for_status()
    return client


def requests_for(server, role):
    paths = server.get("/openapi.json")["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path]]
    routes += [("GET", path) for path in PAGES + QUERIES]
    for method, pattern in routes:
        is_change = re.search("/(evaluate|redeploy|cancel|deactivate|teardown|protect)$", pattern)
        if role == "admin" and (method != "GET" or is_change):
            continue  # it would undo what the others look at
        names = server.names | ({"id": server.open_battle} if "/battles/" in pattern else {})
        chat = HELLO | {"model": server.names["id"]}
        bodies = {"/v1/completions": {"model": chat["model"], "prompt": "Hi"}}
        bodies |= {"/v1/chat/completions": chat, "/battles/{id}/vote": {"winner": "a"}}
        body = bodies.get(pattern, HELLO if re.search("/(chat|battles)$", pattern) else {})
        yield method, pattern.format(**names), None if method == "GET" else body


@pytest.mark.parametrize("role", sorted(EVERYONE))
def test_a_role_learns_of_another_owner_just_what_the_table_says(world, role):
    client = client_in_role(world, role)
    learnt = {}
    for method, path, body in requests_for(world, role):
        answer = client.request(method, path, json=body)
        for fact, value in world.facts.items():
            is_echo = value in path + json.dumps(body)
            if not is_echo and value in answer.text + str(answer.headers):
                learnt.setdefault(fact, []).append(f"{method} {path}")
    expected = {fact for fact, roles in KNOWN_TO.items() if role in roles}
    assert {fact: learnt[fact] for fact in learnt.keys() - expected} == {}
    assert learnt.keys() == expected


def test_an_owner_finds_herself_on_the_board_and_no_one_else_can_guess_her_address(world):
    model = world.names["id"]
    assert world.ann.get("/leaderboard").json()[model]["developer_uid"] == ANN
    assert list(world.ann.get("/leaderboard", params={"developer": ANN}).json()) == [model]
    stranger = world.developer("stranger")
    assert stranger.get("/leaderboard", params={"developer": ANN}).json() == {}
    pseudonym = stranger.get("/leaderboard").json()[model]["developer_uid"]
    assert list(stranger.get("/leaderboard", params={"developer": pseudonym}).json()) == [model]
