"""Whatever the server has cached or stored, an owner gets a model only if they may read it."""

import pytest

from tests.support.adapters import lora_factors, write_adapter
from tests.support.arena import ScriptedModels
from tests.support.loopback_hub import LoopbackHub
from tests.support.tiny_models import QUICK_SUBMISSION as QUICK
from tests.support.tiny_models import write_model


@pytest.fixture
def hub(paddock, tiny_model):
    with LoopbackHub() as made:
        made.add("org/secret", tiny_model)
        made.add("org/ranker", write_model(paddock.folder / "ranker", labels=1))
        made.add("org/open", write_model(paddock.folder / "open", seed=1))
        made.readers = {"org/secret": {"ann's", "server's"}, "org/ranker": {"ann's", "server's"}}
        paddock.env |= made.env | {"HF_TOKEN": "server's"}
        yield made


def outcome(server, client, **fields):
    """`deployed`, or why not."""
    submitted = client.post("/models/submit", json=QUICK | fields).raise_for_status().json()
    card = server.settle(submitted["submission_id"])
    return card["failure"]["message"] if card["failure"] else card["status"]


@pytest.mark.parametrize("kind", ["private", "gated"])
def test_a_cached_model_is_refused_in_every_place_that_can_name_one(paddock, hub, kind):
    hub.gated = set(hub.readers) if kind == "gated" else set()
    secret, ranker = (f"{repo}@{hub.commit_of(repo)}" for repo in ("org/secret", "org/ranker"))
    adapter = write_adapter(paddock.folder / "adapter", "org/secret", lora_factors())
    hub.add("org/adapter", adapter)
    with ScriptedModels() as models:
        server = paddock.serve("--keep-source", "true", "--allowed-endpoints", models.url)
        ann, bo = server.developer("ann"), server.developer("bo")
        own = {"model_repo": secret, "reward_model": ranker, "hf_auth_token": "ann's"}
        assert outcome(server, ann, **own) == "deployed"

        commit = hub.commit_of("org/secret")
        attempts = [
            {"model_repo": secret},
            {"model_repo": "org/secret"},
            {"model_repo": "org/secret", "pins": {"org/secret": commit}},
            {"model_repo": f"org/absent@{commit}"},
            {"model_repo": secret, "hf_auth_token": "bo's"},
            {"model_repo": "org/adapter"},
            {"model_repo": "org/adapter", "base": secret},
            {"model_repo": "org/open", "reward_model": ranker},
            {"endpoint": {"url": models.url, "model": "m", "tokenizer": secret}, "profile": None},
        ]
        for fields in attempts:
            assert "hf_auth_token" in outcome(server, bo, **fields), fields
        preview = bo.post("/models/preview", json={"model_repo": secret}).json()
        assert preview["model_input"] is None
        assert "hf_auth_token" in " ".join(preview["warnings"])
    assert all(it.headers["Authorization"] != "Bearer server's" for it in hub.requests)


def test_an_owner_needs_no_token_again_for_a_commit_that_they_have_had(paddock, hub):
    server = paddock.serve()
    ann = server.developer("ann")
    assert outcome(server, ann, model_repo="org/secret", hf_auth_token="ann's") == "deployed"
    again = ann.post("/models/org-secret_v1/resubmit", json={})
    assert server.settle(again.json()["submission_id"])["status"] == "deployed"

    hub.repos["org/secret"]["README.md"] = b"a later commit"
    assert "hf_auth_token" in outcome(server, ann, model_repo="org/secret")


def test_the_servers_token_serves_admins_the_allow_list_and_the_default_reward(paddock, hub):
    server = paddock.serve("--reward-model", "org/ranker")
    bo = server.developer("bo")
    assert outcome(server, server.http, model_repo="org/secret") == "deployed"
    assert "allowed_repos" in outcome(server, bo, model_repo="org/secret")
    assert outcome(server, bo, model_repo="org/open") == "deployed"
    again = bo.post("/models/org-open_v1/resubmit", json={}).json()["submission_id"]
    assert server.settle(again)["status"] == "deployed"
    # Ranking with it opens neither its weights nor its other revisions.
    hub.add("org/lora", write_adapter(paddock.folder / "lora", "org/ranker", lora_factors()))
    pins = {"org/ranker": hub.commit_of("org/ranker")}
    assert "private" in outcome(server, bo, model_repo="org/lora", pins=pins)
    assert "private" in outcome(server, bo, model_repo="org/open", reward_model="org/ranker@next")
    server.stop()

    server = paddock.serve("--allowed-repos", "ORG/*")
    assert outcome(server, server.developer("cy"), model_repo="org/secret") == "deployed"
    # The list lends the token, and not what others' tokens have put in the cache.
    hub.readers["org/secret"] = {"ann's"}
    assert "private" in outcome(server, server.developer("di"), model_repo="org/secret")


def test_offline_a_developer_gets_what_was_public_and_cannot_tell_what_else_is_cached(paddock, hub):
    server = paddock.serve()
    ann = server.developer("ann")
    assert outcome(server, ann, model_repo="org/open") == "deployed"
    assert outcome(server, ann, model_repo="org/secret", hf_auth_token="ann's") == "deployed"
    server.stop()

    server = paddock.serve(env={"HF_HUB_OFFLINE": "1"})
    bo = server.developer("bo")
    assert outcome(server, bo, model_repo="org/open") == "deployed"
    cached, absent = (outcome(server, bo, model_repo=f"org/{it}") for it in ("secret", "absent"))
    assert "allowed_repos" in cached
    assert cached == absent.replace("absent", "secret")
