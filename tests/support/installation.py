"""Paddock's Helm chart, installed in a namespace of its own on the test cluster."""

import json
import secrets
from pathlib import Path
from typing import Any

import httpx

from tests.support.cluster_controller import Controller
from tests.support.kubernetes import Object
from tests.support.local_pod import IMAGE, LocalPod
from tests.support.paddock import ADMIN_KEY, ROOT, Paddock, wait_until
from tests.support.services import Minio, Postgres

CHART = ROOT / "charts" / "paddock"
RELEASE = "paddock"
OURS = f"paddock/installation={RELEASE}"
TIMEOUT = 600


class Installation:
    """Its servers are the chart's own pods, so they have the chart's rights and no others."""

    def __init__(
        self, cluster: Controller, postgres: Postgres, minio: Minio, folder: Path, **values: Any
    ) -> None:
        self.api, self.kubelet = cluster.api, cluster.kubelet
        self.namespace = f"test-{secrets.token_hex(4)}"
        self.artifacts = f"{minio.new_bucket()}/paddock"
        self.cli = Paddock(folder)
        self.api.add_namespace(self.namespace)
        storage = dict(minio.env)
        env = {"AWS_ENDPOINT_URL": storage.pop("AWS_ENDPOINT_URL")}
        env["PADDOCK_REWARD_MODEL"] = "logprob"  # the built-in ranker takes a download and a Job
        defaults = {
            "image": IMAGE,
            "artifacts": self.artifacts,
            "env": env | values.pop("env", {}),
            "secrets": {"storage": "s3"},
        }
        server = {"PADDOCK_DATABASE": postgres.new_database(), "PADDOCK_KEY": ADMIN_KEY}
        for name, entries in {"s3": storage, "paddock": server}.items():
            secret = {"metadata": {"name": name}, "stringData": entries}
            self.api.create("secrets", self.namespace, secret)
        self.helm("install", RELEASE, CHART, "-f", "-", stdin=json.dumps(defaults | values))

        def is_up() -> bool:
            for server in self.kubelet.pods(self.namespace, "serve"):
                assert server.exit_code() is None, server.log()
            ready = self.api.find("deployments", self.namespace, RELEASE)["status"]
            return bool(ready.get("readyReplicas") == values.get("replicas", 2))

        wait_until(is_up, "the servers", TIMEOUT)

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *_: object) -> None:
        for server in self.kubelet.pods(self.namespace, "serve"):
            server.process.kill()
        for plural in ("jobs", "inferenceservices"):
            for name in self.names(plural):
                self.api.delete(plural, self.namespace, name, propagationPolicy="Background")

    def helm(self, *words: object, **options: Any) -> str:
        return self.api.tool("helm", "--namespace", self.namespace, *words, **options)

    def servers(self) -> list[LocalPod]:
        return [p for p in self.kubelet.pods(self.namespace, "serve") if p.exit_code() is None]

    def objects(self, plural: str) -> list[Object]:
        return self.api.all(plural, self.namespace, OURS)

    def names(self, plural: str) -> list[str]:
        return [each["metadata"]["name"] for each in self.objects(plural)]

    def call(self, method: str, path: str, body: Any = None, server: int = 0) -> httpx.Response:
        url = f"http://{self.servers()[server].ip}:8470{path}"
        headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
        return httpx.request(
            method, url, json=body, headers=headers, timeout=TIMEOUT, trust_env=False, verify=False
        )

    def run(self, *words: object, **options: Any) -> str:
        """A command of `paddock`, as its user would run it from outside the cluster."""
        env = {"PADDOCK_URL": f"http://{self.servers()[0].ip}:8470", "PADDOCK_KEY": ADMIN_KEY}
        return self.cli.run(*words, env=env, **options).stdout

    def submit(self, model: Path | str, *flags: object) -> str:
        """With short replies. A folder is uploaded."""
        short = ("--best-of", 2, "--max-output-tokens", 8, "--max-input-tokens", 128)
        submitted = self.run("submit", model, *short, *flags, "--no-wait", "--json")
        return str(json.loads(submitted)["submission_id"])

    def card(self, submission_id: str) -> Object:
        return dict(self.call("GET", f"/models/{submission_id}").raise_for_status().json())

    def settle(self, submission_id: str, status: str = "deployed") -> Object:
        wait_until(lambda: self.card(submission_id)["status"] != "pending", "the end", TIMEOUT)
        card = self.card(submission_id)
        assert card["status"] == status, card["failure"]
        return card

    def chat(self, submission_id: str, server: int = 0) -> httpx.Response:
        body = {"chat_history": [{"sender": "You", "message": "Name a colour."}], "seed": 1}
        return self.call("POST", f"/models/{submission_id}/chat", body, server)

    def tear_down(self, *submission_ids: str) -> None:
        """Returns once nothing of the installation's work is left in the cluster."""
        for submission_id in submission_ids:
            self.run("teardown", submission_id)
        kinds = ("jobs", "inferenceservices", "secrets", "pods")
        wait_until(lambda: not any(map(self.objects, kinds)), "its objects to go", TIMEOUT)
