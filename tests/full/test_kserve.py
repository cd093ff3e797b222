"""Workers on the test cluster: KServe's modes, verdicts, rollouts and scaling, and one GPU."""

import base64
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.cluster_controller import serving
from tests.support.cluster_fixtures import QUICK
from tests.support.installation import TIMEOUT
from tests.support.kserve_controller import LEGACY_LABEL, MODE, Setup
from tests.support.paddock import wait_until


def test_a_worker_that_is_called_ready_is_live_only_after_a_real_reply(site, cluster, tiny_model):
    asked = []

    def refuse(request):
        asked.append(request.path)
        request.send_error(503)

    with serving(refuse) as port:
        ready = [{"type": "Ready", "status": "True"}]
        address = {"url": f"http://127.0.0.1:{port}"}
        cluster.kserve.setup.overrides = {"conditions": ready, "address": address}
        model = site.submit(tiny_model, *QUICK)
        wait_until(lambda: len(asked) >= 6, "three tries", TIMEOUT)
        stages = {stage["name"]: stage["status"] for stage in site.card(model)["stages"]}
        assert (stages["deploy"], set(asked)) == ("running", {"/healthz", "/v1/completions"})
        cluster.kserve.setup.overrides = {}
        site.settle(model)


@pytest.mark.parametrize(
    ("transition", "state", "named"),
    [
        ("BlockedByFailedLoad", "Pending", "BlockedByFailedLoad"),
        ("InvalidSpec", "FailedToLoad", "InvalidSpec"),
        ("InProgress", "FailedToLoad", "FailedToLoad"),
    ],
)
def test_a_verdict_of_kserve_fails_the_submission_at_once(
    site, cluster, tiny_model, transition, state, named
):
    verdict = {
        "transitionStatus": transition,
        "states": {"activeModelState": "Pending", "targetModelState": state},
        "lastFailureInfo": {"reason": "ModelLoadFailed", "message": "the reason that it gave"},
    }
    cluster.kserve.setup = Setup(makes_pods=False, overrides={"modelStatus": verdict})
    card = site.settle(site.submit(tiny_model, *QUICK), "failed")
    assert card["failure"]["stage"] == "deploy"
    assert named in card["failure"]["message"]
    assert "the reason that it gave" in card["failure"]["message"]
    assert "attempt" not in json.dumps(card["logs"])


@pytest.mark.parametrize(
    ("profile", "setup", "said"),
    [
        ("knative", Setup(), "ReconcileFailed .*tolerations.*config-features"),
        ("knative", Setup(has_knative=False), "ServerlessModeRejected .*install Knative"),
        ("scaled", Setup(has_keda=False), "ReconcileFailed .*install KEDA"),
    ],
)
def test_what_kserve_cannot_make_fails_the_submission_at_once(
    site, cluster, tiny_model, profile, setup, said
):
    cluster.kserve.setup = setup
    card = site.settle(site.submit(tiny_model, *QUICK, "--hardware-profile", profile), "failed")
    assert re.search(said, card["failure"]["message"])
    assert "attempt" not in json.dumps(card["logs"])


def test_an_older_kserve_is_told_the_mode_by_its_old_name(site, tiny_model):
    def mark(value):
        site.api.patch("namespaces", "", site.namespace, {"metadata": {"labels": value}})

    mark({LEGACY_LABEL: "yes"})
    try:
        model = site.submit(tiny_model, *QUICK)
        site.settle(model)
    finally:
        mark({LEGACY_LABEL: None})
    [service] = site.objects("inferenceservices")
    assert service["metadata"]["annotations"][MODE] == "RawDeployment"

    # Updates, too, are refused under another name.
    drift = {"spec": {"predictor": {"maxReplicas": 9}}}
    site.api.patch("inferenceservices", site.namespace, service["metadata"]["name"], drift)
    wait_until(lambda: site.objects("inferenceservices")[0]["spec"] == service["spec"], "a repair")


def test_earlier_pods_go_on_serving_while_a_rollout_is_stuck(site, tiny_model):
    model = site.submit(tiny_model, *QUICK)
    site.settle(model)
    [name] = site.names("inferenceservices")
    nowhere = {"spec": {"nodeSelector": {"kubernetes.io/hostname": "none"}}}
    update = {"spec": {"progressDeadlineSeconds": 1, "template": nowhere}}
    site.api.patch("deployments", site.namespace, f"{name}-predictor", update)
    said = "ProgressDeadlineExceeded"
    wait_until(lambda: said in json.dumps(site.objects("inferenceservices")), "KServe to give up")

    # One of the servers has not met this worker yet.
    for server in (0, 1):
        site.chat(model, server).raise_for_status()
    assert any(said in server.log() for server in site.servers())
    site.settle(site.submit(tiny_model, *QUICK, "--temperature", 0.5))
    assert site.names("inferenceservices") == [name]


def test_one_gpu_is_enough_for_every_stage_and_the_judge_is_then_gone(site):
    site.kubelet.offer_gpus(1)
    earlier = len(site.kubelet.started)
    card = site.settle(site.submit("test/chat", "--profile", "f16", "--hardware-profile", "gpu"))
    assert card["safety"] and card["latencies"], card["not_measured"]
    assert not card["profiling"]["disturbed"]

    names = " ".join(pod.name for pod in site.kubelet.started[earlier:])
    for pod in (r"judge-\w+-\w+( |$)", r"judge-\w+-predictor"):
        assert re.search(pod, names), names
    wait_until(lambda: len(site.objects("pods")) == 1, "all but its worker to go")


def test_a_worker_that_scales_shows_its_load_and_its_profile_counts_any_servers_requests(site):
    site.kubelet.offer_gpus(1)
    flags = ("--profile", "f16", "--skip", "safety,profile", "--hardware-profile", "scaled")
    model = site.submit("test/chat", *flags)
    site.settle(model)
    [service] = site.objects("inferenceservices")
    [pod] = wait_until(lambda: len(found := site.objects("pods")) == 1 and found, "the Job to go")
    notes = pod["metadata"]["annotations"]
    url = f"http://{pod['status']['podIP']}:{notes['prometheus.io/port']}"
    [source] = service["spec"]["predictor"]["autoScaling"]["metrics"]
    query = source["external"]["metric"]["query"]
    name, label = re.search(r'(\w+){namespace="[^"]+",(.*?)}', query).groups()

    def load():
        scraped = httpx.get(url + notes["prometheus.io/path"], trust_env=False).raise_for_status()
        return int(re.search(rf"^{name}{{{label}}} (\d+)$", scraped.text, re.M)[1])

    assert load() == 0
    [secret] = wait_until(lambda: len(found := site.objects("secrets")) == 1 and found, "one key")
    key = base64.b64decode(secret["data"]["PADDOCK_KEY"]).decode()
    done = threading.Event()

    def chat_as_another_server():
        with httpx.Client(headers={"Authorization": f"Bearer {key}"}, trust_env=False) as client:
            while not done.is_set():
                body = {"prompt": "Hi", "max_tokens": 64, "ignore_eos": True}
                client.post(f"{url}/v1/completions", json=body, timeout=TIMEOUT).raise_for_status()

    with ThreadPoolExecutor() as pool:
        users = [pool.submit(chat_as_another_server) for _ in range(2)]
        try:
            wait_until(load, "the load to show")
            card = json.loads(site.run("evaluate", model, "--json"))
        finally:
            done.set()
    assert [user.result() for user in users] == [None, None]
    assert card["latencies"] and card["profiling"]["disturbed"]
    assert card["profiling"]["live_requests"] == 1


def test_a_workers_cache_is_fitted_to_its_profile_and_not_to_the_server(site):
    wide = {"best_of": 64, "max_output_tokens": 300, "max_input_tokens": 64}
    body = {"model_repo": "test/chat", "profile": "f16", "generation_params": wide}
    site.call("POST", "/models/submit", body | {"hardware_profile": "small"}).raise_for_status()
    [service] = wait_until(lambda: site.objects("inferenceservices"), "its worker", TIMEOUT)
    assert "--kv-memory=2" in service["spec"]["predictor"]["containers"][0]["args"]
