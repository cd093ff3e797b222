"""What `default` means where the built-in ranker's backbone cannot be had."""

import pytest

from tests.support.loopback_hub import LoopbackHub
from tests.support.scripted_server import ScriptedServer
from tests.support.tiny_models import write_model

CHAT = {"messages": [{"role": "user", "content": "Hi"}]}
SHORT = ("--max-input-tokens", 64, "--max-output-tokens", 4, "--skip", "quality")


@pytest.fixture(autouse=True)
def as_shipped(paddock):
    del paddock.env["PADDOCK_REWARD_MODEL"]


@pytest.fixture
def endpoint():
    with ScriptedServer() as scripted:
        yield {"url": scripted.url, "model": "scripted"}


def test_offline_it_deploys_and_says_what_ranks_it_for_good(paddock, tiny_model):
    server = paddock.serve()
    assert "is builtin, by the server's setting" in paddock.run("reward").stdout
    assert "HF_HUB_OFFLINE" in paddock.json("submit", tiny_model, "--dry-run")["warnings"][0]

    card = paddock.json("submit", tiny_model, *SHORT)
    model = card["submission_id"]
    assert card["reward_model"] == card["submission"]["reward_model"] == "logprob"
    assert card["reward_revision"] is None
    (warning,) = [each for each in card["warnings"] if "HF_HUB_OFFLINE" in each]
    assert "--reward-model builtin" in warning
    assert "ranked by mean log-probability" in paddock.run("show", model).stdout
    assert server.post(f"/models/{model}/chat", CHAT)["ranked_by"] == "logprob"

    paddock.run("teardown", model)
    paddock.run("redeploy", model)
    again = server.settle(model)
    assert (again["status"], again["reward_model"]) == ("deployed", "logprob")
    assert not any("HF_HUB_OFFLINE" in each for each in again["warnings"])


def test_a_busy_hub_is_not_waited_for_and_best_of_one_never_asks_it(paddock, endpoint):
    with LoopbackHub() as hub:
        hub.fault = lambda request: not request.answer(429, b"", {"Retry-After": "600"})
        server = paddock.serve(env=hub.env)

        def settled(submitted):
            return server.settle(submitted["submission_id"])

        body = {"endpoint": endpoint, "generation_params": {"best_of": 1}}
        single = settled(server.post("/models/submit", body))
        assert (single["status"], single["reward_model"]) == ("deployed", "logprob")
        assert hub.requests == [] and not any("rank" in each for each in single["warnings"])

        more = {"generation_params": {"best_of": 2}}
        ranked = settled(server.post(f"/models/{single['submission_id']}/resubmit", more))
        assert (ranked["status"], ranked["reward_model"]) == ("deployed", "logprob")
        assert len(hub.requests) == 2 and any("429" in each for each in ranked["warnings"])


def test_named_outright_it_fails_with_the_cause_and_a_folder_needs_its_path(paddock, tiny_model):
    write_model(paddock.folder / "builtin", labels=1)
    server = paddock.serve()
    submit = ("submit", tiny_model, *SHORT, "--reward-model")
    assert "HF_HUB_OFFLINE" in paddock.run(*submit, "builtin", status=None).stderr
    assert "not this release's" in paddock.run(*submit, "builtin@" + "0" * 40, status=None).stderr
    assert set(server.get("/models/").values()) == {"failed"}
    assert paddock.json(*submit, "./builtin")["reward_model"] == str(paddock.folder / "builtin")
    assert "reward reset" in paddock.refusal("reward", "set", "builtin")
