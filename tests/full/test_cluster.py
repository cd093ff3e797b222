"""The Helm chart and the kserve deployer, on a real control plane with PostgreSQL and MinIO."""

import base64
import json
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import yaml

from tests.support.cluster_controller import Controller, serving
from tests.support.installation import CHART, OURS, RELEASE, TIMEOUT, Installation
from tests.support.kserve_controller import LEGACY_LABEL, MODE, Setup
from tests.support.kubernetes import control_plane
from tests.support.local_pod import IMAGE
from tests.support.loopback_hub import LoopbackHub
from tests.support.paddock import PROGRAM, wait_until
from tests.support.real_models import CHAT_MODEL
from tests.support.tiny_models import write_model

SETTINGS = {"reconcile_interval": "500ms", "log_format": "text", "worker_threads": 1}
UNMEASURED = ("--skip", "quality,safety,profile")
QUICK = ("--profile", "f16", *UNMEASURED)


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory) -> Iterator[Controller]:
    folder = tmp_path_factory.mktemp("cluster")
    with control_plane(folder) as api, Controller(api, folder) as controller:
        yield controller


@pytest.fixture
def cluster(running_cluster) -> Iterator[Controller]:
    yield running_cluster
    running_cluster.kubelet.thaw()
    running_cluster.kubelet.breaks_logs = False
    running_cluster.kubelet.offer_gpus(0)
    running_cluster.kserve.setup = Setup()


@pytest.fixture(scope="module")
def shared_site(
    running_cluster, postgres, minio, tiny_model, tmp_path_factory
) -> Iterator[Installation]:
    folder = tmp_path_factory.mktemp("site")
    measuring = {"judge": "test/judge", "safety_max_conversations": 8, "profile_max_batch": 1}
    # Only KEDA would call that address, and there is none.
    settings = SETTINGS | measuring | {"profile_budget": 3, "prometheus_url": "http://127.0.0.1:1"}
    gpu = {"vendor": "nvidia", "gpu_type": "NVIDIA-L40S", "image": IMAGE}
    profiles = {
        "unpublished": {"image": "paddock:typo"},
        "gpu": gpu,
        "scaled": gpu | {"max_replicas": 2},
        "knative": gpu | {"mode": "knative"},
        "small": {"memory": "8M"},
    }
    values = {"settings": settings, "hardwareProfiles": profiles}
    with LoopbackHub() as hub:
        hub.add("test/judge", write_model(folder / "judge", "bert", labels=2))
        hub.add("test/chat", tiny_model)
        with Installation(running_cluster, postgres, minio, folder, env=hub.env, **values) as site:
            yield site


@pytest.fixture
def site(shared_site, cluster) -> Iterator[Installation]:
    yield shared_site
    statuses = shared_site.call("GET", "/models/").json()
    for pending in (name for name, status in statuses.items() if status == "pending"):
        shared_site.run("cancel", pending)
    shared_site.tear_down(*(name for name, status in statuses.items() if status != "torndown"))


def test_the_chart_passes_lint_and_strict_validation(cluster):
    api = cluster.api
    values = f"image={IMAGE},artifacts=s3://b/p,imagePullSecrets={{pull}},env.AWS_REGION=eu-west-1"
    values += ",ingress.host=paddock.example.com,ingress.tlsSecret=tls,ingress.className=any"
    api.tool("helm", "lint", "--strict", CHART, "--set", values)
    api.add_namespace("strict")
    rendered = api.tool("helm", "template", RELEASE, CHART, "-n", "strict", "--set", values)
    apply = ("create", "-n", "strict", "--dry-run=server", "--validate=strict", "-f", "-")
    accepted = api.tool("kubectl", "--warnings-as-errors", *apply, stdin=rendered)
    assert accepted.count("created") == len(list(yaml.safe_load_all(rendered))) == 9

    misspelt = rendered.replace("enableServiceLinks", "enableServiceLink")
    assert "unknown field" in api.tool("kubectl", *apply, stdin=misspelt, status=1)
    assert "set image" in api.tool("helm", "template", CHART, status=1)
    assert "replica" in api.tool(
        "helm", "template", CHART, "--set", f"{values},replica=3", status=1
    )


def test_the_contract_holds_for_both_deployers_while_logs_break_off(cluster, tiny_artifact):
    cluster.api.add_namespace("contract")
    cluster.kubelet.breaks_logs = True
    env = {
        "KUBECONFIG": str(cluster.api.kubeconfig),
        "PADDOCK_PROGRAM": str(PROGRAM),
        "PADDOCK_TEST_NAMESPACE": "contract",
        "PADDOCK_TEST_ARTIFACT": str(tiny_artifact),
    }
    command = [PROGRAM.parent / "tests" / "deploy_test", "--gtest_filter=Deployer/*"]
    done = subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, timeout=TIMEOUT
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for deployer in ("process", "kserve"):
        assert f"AStartCanBeStopped/{deployer}" in done.stdout


def test_a_real_model_outlives_its_server_and_restarts_of_postgresql_and_minio(
    cluster, postgres, minio, tmp_path
):
    with Installation(cluster, postgres, minio, tmp_path, settings=SETTINGS) as site:
        cluster.kubelet.freezes_jobs = True
        model = site.submit(CHAT_MODEL, "--profile", "q8", *UNMEASURED)
        [job] = wait_until(lambda: cluster.kubelet.pods(site.namespace, "quantize"), "the Job")

        [doomed] = wait_until(
            lambda: [server for server in site.servers() if "created the Job" in server.log()],
            "the server that made it to say so",
        )
        doomed.process.kill()
        wait_until(lambda: len(site.servers()) == 1, "the server to die")
        [survivor] = site.servers()
        wait_until(lambda: "adopted the Job" in survivor.log(), "the other to take over", TIMEOUT)
        postgres.restart(signal.SIGQUIT)
        minio.restart()
        cluster.kubelet.thaw()

        card = site.settle(model)
        assert cluster.kubelet.pods(site.namespace, "quantize") == [job]
        assert card["hardware"]["engine"] == "native"
        assert card["hardware_profile"] == "cpu"
        reply = site.chat(model).raise_for_status().json()["model_output"]
        assert reply.strip()

        # A new pod has an empty disk, so its reply shows what MinIO has kept.
        postgres.restart(signal.SIGQUIT)
        minio.restart()
        [worker] = cluster.kubelet.pods(site.namespace, "worker")
        cluster.api.delete("pods", site.namespace, worker.name)
        wait_until(lambda: worker.exit_code() is not None, "the worker to end")
        wait_until(lambda: site.chat(model).is_success, "a new worker", TIMEOUT)
        assert site.chat(model).json()["model_output"] == reply
        assert site.card(model)["logs"] == card["logs"]

        survivor.terminate()
        wait_until(lambda: survivor.exit_code() == 0, "the last server to stop")
        assert len(site.objects("inferenceservices")) == 1
        cluster.api.delete("pods", site.namespace, survivor.name)
        wait_until(lambda: site.servers() and "serving" in site.servers()[0].log(), "a new server")
        assert "model.gguf" in str(minio.objects(site.artifacts))
        site.tear_down(model)
        assert "model.gguf" not in str(minio.objects(site.artifacts))


def test_servers_and_submissions_share_a_worker_and_its_secrets_stay_in_secrets(
    site, tiny_model, tmp_path
):
    reward = tmp_path / "reward"
    write_model(reward, labels=1)
    flags = (*QUICK, "--reward-model", reward, "--hf-auth-token", "hf_private")
    site.kubelet.freezes_jobs = True
    first = site.submit(tiny_model, *flags)
    [job] = wait_until(lambda: site.objects("jobs"), "the Job")
    [secret] = wait_until(lambda: site.objects("secrets"), "its Secret")
    assert base64.b64decode(secret["data"]["HF_TOKEN"]) == b"hf_private"
    assert "hf_private" not in json.dumps(job) + site.run("manifest", first)
    site.kubelet.thaw()
    assert "reused" not in json.dumps(site.settle(first)["stages"])
    second = site.submit(tiny_model, *flags, "--temperature", 0.5)
    assert "reused" in json.dumps(site.settle(second)["stages"])
    for server in (0, 1):
        assert site.chat(second, server).is_success

    [service] = site.objects("inferenceservices")
    wait_until(lambda: len(site.objects("secrets")) == 1, "the Jobs' Secrets to go")
    key = base64.b64decode(site.objects("secrets")[0]["data"]["PADDOCK_KEY"]).decode()
    printed = site.run("manifest", first)
    assert key not in printed + json.dumps(service)
    objects = list(yaml.safe_load_all(printed))
    assert objects == json.loads(site.run("manifest", first, "--json"))["items"]
    assert [each["kind"] for each in objects] == ["Job", "Job", "InferenceService", "Secret"]
    assert objects[2]["spec"] == service["spec"]

    site.run("teardown", first)
    time.sleep(2)  # several rounds of reconciliation, in which nothing may happen
    assert site.names("inferenceservices") == [service["metadata"]["name"]]
    assert site.chat(second).is_success


def test_the_leader_repairs_drift_and_removes_only_its_own_orphans(site, tiny_model):
    api, namespace = site.api, site.namespace
    model = site.settle(site.submit(tiny_model, *QUICK))["submission_id"]
    [service] = site.objects("inferenceservices")
    name = service["metadata"]["name"]

    api.patch("inferenceservices", namespace, name, {"spec": {"predictor": {"maxReplicas": 9}}})
    wait_until(lambda: site.objects("inferenceservices")[0]["spec"] == service["spec"], "a repair")
    [secret] = site.names("secrets")
    api.delete("secrets", namespace, secret)
    wait_until(lambda: site.names("secrets") == [secret], "the Secret to be made again")
    api.delete("inferenceservices", namespace, name)
    wait_until(lambda: site.names("inferenceservices") == [name], "it to be made again")
    wait_until(lambda: site.chat(model).is_success, "a reply", TIMEOUT)

    job = json.loads(site.run("manifest", model, "--json"))["items"][0]
    job["spec"]["suspend"] = True
    service["spec"]["predictor"]["minReplicas"] = 0
    ours = {"labels": dict([OURS.split("=")])}
    others = {
        "stranger": {"labels": {"team": "other"}},
        "neighbour": {"labels": {"paddock/installation": "other"}},
        "namesake": ours | {"annotations": {"paddock/database": "other"}},
    }
    for plural, body in {"jobs": job, "inferenceservices": service}.items():
        for owner, marks in (others | {"orphan": ours}).items():
            copy = {key: body[key] for key in ("apiVersion", "kind", "spec")}
            api.create(plural, namespace, copy | {"metadata": marks | {"name": owner}})
        wait_until(lambda kind=plural: not api.find(kind, namespace, "orphan"), "the orphan to go")
        for owner in others:
            kept = api.find(plural, namespace, owner)["metadata"]
            assert kept["generation"] == 1 and "deletionTimestamp" not in kept
            api.delete(plural, namespace, owner, propagationPolicy="Background")


def test_a_submission_waits_for_a_gpu_without_spending_its_deadline(
    cluster, postgres, minio, tmp_path, tiny_model
):
    limit = 15
    l40s = {"vendor": "nvidia", "gpu_type": "NVIDIA-L40S", "image": IMAGE, "startup_seconds": limit}
    settings = SETTINGS | {
        "hardware_profile": "l40s",
        "stall_timeout": limit,
        "stage_timeout": limit,
    }
    values = {"settings": settings, "hardwareProfiles": {"l40s": l40s}, "replicas": 1}
    with Installation(cluster, postgres, minio, tmp_path, **values) as site:
        model = site.submit(tiny_model, *QUICK)
        said = "waiting for a free GPU (0/1 nodes are available: 1 Insufficient nvidia.com/gpu"
        wait_until(lambda: said in json.dumps(site.card(model)["stages"]), "the wait", TIMEOUT)
        attempts = json.dumps(site.card(model)["logs"]).count("attempt")
        time.sleep(limit + 1)
        cluster.kubelet.offer_gpus(1)

        card = site.settle(model)
        assert json.dumps(card["logs"]).count(said) == 1
        assert json.dumps(card["logs"]).count("attempt") == attempts
        assert card["hardware_profile"] == "l40s"
        # The node only claims to have one.
        assert card["gpu_counts"] == {}
        assert any("runs on the CPU" in warning for warning in card["warnings"])


def test_a_chat_with_a_frozen_pod_is_answered_by_the_next(site, tiny_model):
    model = site.submit(tiny_model, *QUICK)
    site.settle(model)
    assert site.chat(model).is_success
    frozen = site.kubelet.pods(site.namespace, "worker")[-1]
    frozen.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        chat = pool.submit(site.chat, model)
        wait_until(lambda: "no sign of life" in site.servers()[0].log(), "the gateway to notice")
        # The stand-in for a kubelet runs no liveness probe.
        site.api.delete("pods", site.namespace, frozen.name, gracePeriodSeconds=0)
        assert chat.result().is_success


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


def test_a_workers_cache_is_fitted_to_its_profile_and_not_to_the_server(site):
    wide = {"best_of": 64, "max_output_tokens": 300, "max_input_tokens": 64}
    body = {"model_repo": "test/chat", "profile": "f16", "generation_params": wide}
    site.call("POST", "/models/submit", body | {"hardware_profile": "small"}).raise_for_status()
    [service] = wait_until(lambda: site.objects("inferenceservices"), "its worker", TIMEOUT)
    assert "--kv-memory=2" in service["spec"]["predictor"]["containers"][0]["args"]


def test_an_endpoints_worker_gets_its_tokenizer_from_the_bucket(site, paddock, tiny_artifact):
    remote = paddock.worker(tiny_artifact)
    endpoint = {"url": f"{remote.url}/v1", "model": "tiny", "tokenizer": "test/chat"}
    body = {"endpoint": endpoint, "skip": ["safety", "profile"]}
    body["generation_params"] = {"best_of": 1, "max_output_tokens": 8, "max_input_tokens": 128}
    model = site.call("POST", "/models/submit", body).raise_for_status().json()["submission_id"]
    site.settle(model)
    assert site.chat(model, server=1).is_success
    worker = site.kubelet.pods(site.namespace, "worker")[-1]
    assert any(word.startswith(site.artifacts) for word in worker.arguments)


def test_an_image_that_cannot_be_pulled_is_named(site):
    model = site.submit("test/chat", *QUICK, "--hardware-profile", "unpublished")
    said = 'Back-off pulling image \\"paddock:typo'
    wait_until(lambda: said in json.dumps(site.card(model)["logs"]), "the reason", TIMEOUT)


def test_cancelling_a_submission_ends_its_job(site, tiny_model):
    site.kubelet.freezes_jobs = True
    model = site.submit(tiny_model, *QUICK)
    wait_until(lambda: site.objects("pods"), "the Job's pod")
    site.run("cancel", model)
    wait_until(lambda: not site.objects("jobs") + site.objects("pods"), "the Job to go")


def test_an_unknown_hardware_profile_is_refused_at_submission(site):
    refused = site.call("POST", "/models/submit", {"model_repo": "a/b", "hardware_profile": "cpus"})
    assert refused.status_code == 400
    assert "did you mean 'cpu'" in refused.text


def test_the_charts_account_can_neither_read_secrets_nor_leave_its_namespace(site):
    def may(account, *words):
        user = f"--as=system:serviceaccount:{site.namespace}:{account}"
        command = ("auth", "can-i", "--list", "--no-headers", user, *words)
        lines = site.api.tool("kubectl", *command).splitlines()
        rules = [line.split(None, 3) for line in lines if line[0].isalpha()]
        return {rule[0]: rule[3] for rule in rules if not rule[0].startswith("selfsubject")}

    assert may(RELEASE, "-n", site.namespace)["secrets"] == "[create delete]"
    assert may(RELEASE, "-n", "default") == may(f"{RELEASE}-worker", "-n", site.namespace) == {}


def test_a_server_outside_the_cluster_signs_in_with_an_inline_client_certificate(
    cluster, paddock, minio, tiny_model
):
    cluster.api.add_namespace("outside")
    certificate, key = (base64.b64encode(p.read_bytes()).decode() for p in cluster.api.client_pair)
    user = {"client-certificate-data": certificate, "client-key-data": key}
    config = cluster.api.write_kubeconfig(paddock.folder / "kubeconfig", user)
    cluster.api.create("secrets", "outside", {"metadata": {"name": "s3"}, "stringData": minio.env})
    flags = ["--deployer", "kserve", "--kubeconfig", config, "--namespace", "outside"]
    flags += ["--installation", "laptop", "--image", IMAGE, "--pod-secrets", "s3"]
    server = paddock.serve(*flags, "--artifacts", minio.new_bucket(), env=minio.env)

    # No Job could see this folder.
    server.deploy(tiny_model, profile="f16", skip=["safety", "profile"])
    assert not cluster.kubelet.pods("outside", "quantize")
    assert len(cluster.kubelet.pods("outside", "worker")) == 1
    assert not server.children()
