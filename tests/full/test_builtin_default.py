"""`default` with the built-in ranker's real backbone."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.paddock import ROOT
from tests.support.real_models import download
from tests.support.scripted_server import ScriptedServer

CHAT = {"messages": [{"role": "user", "content": "Hi"}], "seed": 1}
SHORT = {"best_of": 2, "max_input_tokens": 64, "max_output_tokens": 4}


@pytest.fixture(autouse=True)
def as_shipped(paddock):
    download("sentence-transformers/all-MiniLM-L6-v2")
    del paddock.env["PADDOCK_REWARD_MODEL"]


@pytest.fixture
def on_endpoint():
    with ScriptedServer() as scripted:
        yield {"endpoint": {"url": scripted.url, "model": "scripted"}, "generation_params": SHORT}


def settled(server, path, body):
    return server.settle(server.post(path, body)["submission_id"])


def test_it_ranks_on_the_engine_and_then_offline_for_a_developers_endpoint(
    paddock, tiny_model, on_endpoint
):
    server = paddock.serve()
    card = server.get(f"/models/{server.deploy(tiny_model, generation_params=SHORT)}")
    revision = card["reward_revision"]
    assert card["reward_model"] == "builtin"
    assert card["submission"]["reward_model"] == f"builtin@{revision}"
    assert not any("log-probability" in each for each in card["warnings"])
    assert server.post(f"/models/{card['submission_id']}/chat", CHAT)["ranked_by"] == "reward"
    assert "ranked by the built-in ranker" in paddock.run("show", card["submission_id"]).stdout
    server.stop()

    nothing = {"HF_HUB_OFFLINE": 1, "HF_HUB_CACHE": paddock.folder / "empty"}
    server = paddock.serve("--allowed-endpoints", on_endpoint["endpoint"]["url"], env=nothing)
    developer = server.developer("dev")
    for name in "default", "builtin":
        accepted = developer.post("/models/submit", json=on_endpoint | {"reward_model": name})
        model = accepted.raise_for_status().json()["submission_id"]
        card = server.settle(model)
        assert (card["status"], card["reward_revision"]) == ("deployed", revision)
        assert server.post(f"/models/{model}/chat", CHAT)["ranked_by"] == "reward"


def test_other_weights_in_a_later_release_change_no_submission(paddock, on_endpoint):
    # A copy with other credits has another revision, as an earlier release's ranker would.
    earlier = shutil.copytree(ROOT / "src/jobs/convert/builtin_ranker", paddock.folder / "earlier")
    head = json.loads((earlier / "head.json").read_text())
    head["training"]["credits"].append("an earlier release")
    (earlier / "head.json").write_text(json.dumps(head))
    server = paddock.serve()
    old = settled(server, "/models/submit", on_endpoint | {"reward_model": str(earlier)})
    model, revision = old["submission_id"], old["reward_revision"]
    server.stop()
    with closing(sqlite3.connect(paddock.home / "paddock.db")) as database, database:
        database.execute(
            "UPDATE submissions SET spec = replace(spec, ?, 'builtin')", [str(earlier)]
        )

    server = paddock.serve()
    paddock.run("evaluate", model)
    variant = settled(server, f"/models/{model}/resubmit", {})
    moved = settled(server, f"/models/{model}/resubmit", {"reward_model": "builtin"})
    assert variant["status"] == moved["status"] == "deployed"
    assert server.get(f"/models/{model}")["reward_revision"] == revision
    assert variant["reward_revision"] == revision != moved["reward_revision"]

    for each in model, variant["submission_id"]:
        paddock.run("teardown", each)
    server.post(f"/models/{model}/redeploy")
    assert "not this release's" in server.settle(model)["failure"]["message"]
