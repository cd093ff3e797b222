"""The Helm chart and the kserve deployer, on a real control plane with PostgreSQL and MinIO."""

import base64
import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import yaml

from tests.support import vllm
from tests.support.cluster_fixtures import QUICK, SETTINGS, UNMEASURED
from tests.support.installation import CHART, OURS, RELEASE, TIMEOUT, Installation
from tests.support.local_pod import IMAGE
from tests.support.other_tokenizer_files import without_tokenizer
from tests.support.paddock import PROGRAM, wait_until
from tests.support.processes import command_line, descendants, is_running
from tests.support.real_models import CHAT_MODEL
from tests.support.tiny_models import write_model
from tests.support.tiny_tokenizers import CHATML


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


def test_a_real_vllm_goes_through_every_stage_in_a_pod_of_its_own_image(site, tmp_path):
    path = f"{vllm.program().parent}:{os.environ['PATH']}"
    site.kubelet.images[f"vllm/vllm-openai-cpu:v{vllm.VERSION}"] = vllm.ENVIRONMENT | {"PATH": path}
    chat = write_model(tmp_path / "chat", head_dim=32, chat_template=CHATML)
    reward = write_model(tmp_path / "reward", labels=1, head_dim=32, chat_template=CHATML)
    model = site.submit(chat, "--engine", "vllm", "--profile", "f16", "--reward-model", reward)
    card = site.settle(model)
    assert {stage["status"] for stage in card["stages"]} == {"done"}, card["stages"]
    assert card["hardware"]["engine"] == "vllm"
    for server in (0, 1):
        reply = site.chat(model, server).raise_for_status().json()
        assert (reply["ranked_by"], len(reply["candidates"])) == ("reward", 2)

    [pod] = [
        p for p in site.kubelet.pods(site.namespace, "worker") if "--engine=vllm" in p.arguments
    ]
    processes = descendants(pod.process.pid)
    servers = [line for line in map(command_line, processes) if "--uds=" in line]
    assert any("--enforce-eager" in line and "pooling" not in line for line in servers)
    assert command_line(pod.process.pid).split()[0].endswith("/program/paddock")
    site.tear_down(model)
    wait_until(lambda: not any(map(is_running, processes)), "vLLM to end")


def test_a_profile_for_vllm_gives_it_to_a_submission_that_names_no_engine(site):
    site.kubelet.freezes_jobs = True
    for flags, engine in ((), "vllm"), (("--engine", "native"), "native"):
        model = site.submit("test/chat", *QUICK, "--hardware-profile", "vllm", *flags)
        assert f"--engine={engine}" in site.run("manifest", model)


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


def test_a_job_fetches_the_tokenizer_that_a_submission_names(site, tmp_path):
    bare = without_tokenizer(write_model(tmp_path / "bare", seed=5))
    model = site.submit(bare, *QUICK, "--tokenizer", "test/chat")
    assert list(site.settle(model)["submission"]["pins"]) == ["test/chat"]
    assert "--tokenizer=" in site.run("manifest", model)
    assert site.chat(model).json()["model_input"].startswith("<|im_start|>")


def test_a_job_makes_the_built_in_ranker_that_default_means(
    cluster, postgres, minio, tmp_path, tiny_model
):
    shipped = {"env": {"PADDOCK_REWARD_MODEL": "builtin"}, "replicas": 1}
    with Installation(cluster, postgres, minio, tmp_path, settings=SETTINGS, **shipped) as site:
        model = site.submit(tiny_model, *QUICK)
        assert site.settle(model)["reward_model"] == "builtin"
        assert site.chat(model).json()["ranked_by"] == "reward"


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
