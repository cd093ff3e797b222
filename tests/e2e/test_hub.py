"""The hub's variables, the checks before a download, and what gc does with downloaded weights."""

import json
import os
import shutil
import ssl
import subprocess

import pytest

from tests.support.loopback_hub import LoopbackHub
from tests.support.paddock import wait_until
from tests.support.tiny_models import QUICK_SUBMISSION as QUICK
from tests.support.tiny_models import write_model


@pytest.fixture
def hub(paddock, tiny_model):
    with LoopbackHub() as made:
        made.add("org/tiny", tiny_model)
        paddock.env |= made.env
        yield made


def plan(paddock, **env):
    return paddock.json("quantize", "org/tiny", "--dry-run", env=env)


def weights_in(cache):
    return sorted(path.parts[-4] for path in cache.glob("*/snapshots/*/model.safetensors"))


def test_each_variable_for_the_cache_outranks_the_next(paddock, hub):
    places = {"HF_HUB_CACHE": "", "HF_HOME": "hub", "XDG_CACHE_HOME": "huggingface/hub"}
    places["HOME"] = ".cache/huggingface/hub"
    env = {name: paddock.folder / name for name in places}
    for name, below in places.items():
        plan(paddock, **env)
        reference = env[name] / below / "models--org--tiny/refs/main"
        assert reference.read_text() == hub.commit_of("org/tiny")
        env[name] = None


def test_the_token_comes_from_its_variable_or_else_its_file(paddock, hub):
    def token_sent(**env):
        plan(paddock, **env)
        return hub.requests[-1].headers["Authorization"]

    assert token_sent() is None
    (paddock.folder / "hf/token").write_text("hf_saved\r\n")
    assert token_sent() == "Bearer hf_saved"
    assert token_sent(HF_TOKEN="hf_given") == "Bearer hf_given"


def test_offline_makes_no_request(paddock, hub):
    offline = {"HF_HUB_OFFLINE": "1"}
    assert "HF_HUB_OFFLINE" in paddock.refusal("quantize", "org/tiny", "--dry-run", env=offline)
    assert hub.requests == []
    online = plan(paddock)
    hub.requests.clear()
    assert plan(paddock, **offline) == online
    assert hub.requests == []


def test_requests_go_through_the_proxy(paddock, hub):
    direct = {name: None for name in os.environ if name.lower().endswith("_proxy")}
    plan(paddock, **direct | {"HF_ENDPOINT": "http://hub.invalid", "http_proxy": hub.url})
    assert {request.headers["Host"] for request in hub.requests} == {"hub.invalid"}


def test_a_private_certificate_is_trusted_through_ssl_cert_file(paddock, tiny_model):
    certificate, key = paddock.folder / "certificate.pem", paddock.folder / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=hub"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with LoopbackHub(tls) as hub:
        hub.add("org/tiny", tiny_model)
        paddock.env |= hub.env
        assert "SSL_CERT_FILE" in paddock.refusal("quantize", "org/tiny", "--dry-run")
        assert plan(paddock, SSL_CERT_FILE=certificate)["revision"] == hub.commit_of("org/tiny")


def test_shards_that_fit_the_disk_one_by_one_but_not_together_are_never_begun(paddock, hub):
    write_model(paddock.folder / "sharded", shards=2)
    hub.add("org/sharded", paddock.folder / "sharded")
    each = shutil.disk_usage(paddock.folder).free * 3 // 4

    def overstate(request):
        if "/tree/" not in request.path:
            return False
        tree = json.loads(request.usual_answer()[1])
        for entry in tree:
            entry["size"] = each if entry["path"].endswith(".safetensors") else entry["size"]
        request.answer(200, json.dumps(tree).encode(), {})
        return True

    hub.fault = overstate
    assert "make room" in paddock.refusal("quantize", "org/sharded", "-o", "out", status=1)
    assert hub.downloads("org/sharded") == []


def test_a_model_that_could_never_serve_is_not_downloaded(paddock, hub):
    message = paddock.refusal("submit", "org/tiny", env={"PADDOCK_MEMORY_BUDGET": "10KB"})
    assert "memory_budget" in message
    assert hub.downloads("org/tiny") == []


def test_a_resubmission_is_pinned_and_fetches_and_measures_nothing_again(paddock, hub):
    server = paddock.serve()
    first = server.get(f"/models/{server.deploy('org/tiny', **QUICK)}")
    hub.repos["org/tiny"]["README.md"] = b"a later commit"
    hub.requests.clear()

    again = paddock.json("resubmit", first["submission_id"])
    assert (again["revision"], again["stress"]) == (first["revision"], first["stress"])
    overrides = {"generation_params": {"best_of": 2}}
    changed = server.post(f"/models/{first['submission_id']}/resubmit", overrides)
    card = server.settle(changed["submission_id"])
    assert card["generation_params"] == first["generation_params"] | {"best_of": 2}
    assert card["status"] == "deployed"
    assert card["stress"] != first["stress"]
    assert hub.requests == []
    assert len(list(paddock.home.glob("artifacts/*/model.gguf"))) == 1


def test_gc_takes_its_own_least_recently_used_weights_and_never_the_users(paddock, hub, tiny_model):
    cache = paddock.folder / "hf/hub"
    weights = (tiny_model / "model.safetensors").read_bytes()
    theirs = cache / f"models--org--theirs/snapshots/{'a' * 40}/model.safetensors"
    theirs.parent.mkdir(parents=True)
    theirs.write_bytes(weights)
    for name in ("first", "second", "third", "first"):
        hub.add(f"org/{name}", tiny_model)
        paddock.run("quantize", f"org/{name}", "-o", "out", "--profile", "f16")
    paddock.env["PADDOCK_SOURCE_BUDGET"] = f"{2 * len(weights)}B"

    assert "least recently used" in paddock.run("gc", "--dry-run").stdout
    assert len(weights_in(cache)) == 4
    [removed] = paddock.json("gc")["removed"]
    assert (removed["name"].split()[0], removed["bytes"]) == ("org/second", len(weights))
    paddock.run("gc", env={"PADDOCK_SOURCE_BUDGET": "1B"})
    assert weights_in(cache) == ["models--org--theirs"]


@pytest.mark.parametrize("by", ["server", "job"])
def test_a_source_is_kept_though_its_artifact_is_older_than_the_setting(paddock, hub, by):
    job = ("quantize", "org/tiny", "--profile", "f16", "--store", paddock.home / "artifacts")
    paddock.run(*job)
    (manifest,) = paddock.home.glob("artifacts/*/manifest.json")
    made = manifest.stat().st_ino
    if by == "job":
        paddock.run(*job, "--keep-source", paddock.home)
    else:
        paddock.serve("--keep-source", "true").deploy("org/tiny", **QUICK | {"profile": "f16"})
    (seal,) = paddock.home.glob("sources/*/seal/files.txt")
    assert "model.safetensors" in seal.read_text()
    assert list(paddock.home.glob("artifacts/*/manifest.json")) == [manifest]
    assert manifest.stat().st_ino == made


def test_a_reused_folder_has_no_source_to_keep(paddock, tiny_model):
    server = paddock.serve("--keep-source", "true")
    first, second = (server.settle(server.deploy(tiny_model, **QUICK)) for _ in range(2))
    assert second["warnings"] == first["warnings"]
    assert not (paddock.home / "sources").exists()


@pytest.mark.parametrize("lost", ["weights", "cache"])
def test_a_kept_source_outlives_its_repository(paddock, hub, lost):
    server = paddock.serve("--keep-source", "true", "--source-budget", "1B")
    first = server.deploy("org/tiny", **QUICK)

    def has_tidied_up():
        """The server does after each job, and would race a gc that is asked for meanwhile."""
        return not weights_in(paddock.folder / "hf/hub") and not any(
            paddock.home.glob("work/[!.]*")
        )

    wait_until(has_tidied_up, "the download to go")
    if lost == "cache":
        shutil.rmtree(paddock.folder / "hf")
    del hub.repos["org/tiny"]

    second = paddock.json("resubmit", first, "--profile", "q8")["submission_id"]
    wait_until(has_tidied_up, "the restored weights to go")
    for each in (first, second):
        assert paddock.json("gc")["removed"] == []
        paddock.run("teardown", each)
    assert [it["kind"] for it in paddock.json("gc")["removed"]] == ["source_copy"]
