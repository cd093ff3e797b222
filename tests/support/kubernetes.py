"""A real Kubernetes control plane on loopback, with KServe's own CRD.

etcd, the API server, the scheduler and the controllers of Jobs, Deployments and garbage are the
real programs. What they lack, a kubelet and KServe's controller, is in cluster_controller.py.
"""

import contextlib
import gzip
import json
import signal
import ssl
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from tests.support.paddock import wait_until
from tests.support.public_data import public_file
from tests.support.services import SERVICES, Daemon, free_port

Object = dict[str, Any]

ADMIN_TOKEN = "test-cluster-admin"
CONTROLLERS = "job,deployment,replicaset,garbagecollector,serviceaccount"
GROUPS = {
    "deployments": "apis/apps/v1",
    "inferenceservices": "apis/serving.kserve.io/v1beta1",
    "jobs": "apis/batch/v1",
    "validatingadmissionpolicies": "apis/admissionregistration.k8s.io/v1",
    "validatingadmissionpolicybindings": "apis/admissionregistration.k8s.io/v1",
}


def make_certificate(folder: Path, name: str, subject: str = "/CN=test") -> tuple[Path, Path]:
    """A self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = [SERVICES / "bin/openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
    command += ["-subj", subject, "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


class Program(Daemon):
    stop_signal = signal.SIGKILL

    def __init__(self, name: str, *flags: str) -> None:
        super().__init__()
        self._command = [SERVICES / "bin" / name, *flags]

    def launch(self, **options: Any) -> subprocess.Popen[bytes]:
        return subprocess.Popen(self._command, cwd=self.folder, env={}, **options)

    def answers(self) -> bool:
        return True


class Kubernetes:
    """An administrator's view of the API server. `client_pair` is a certificate that it trusts."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificate, self.key = make_certificate(folder, "server")
        self.client_pair = make_certificate(folder, "client", "/CN=tester/O=system:masters")
        self.kubeconfig = self.write_kubeconfig(folder / "admin.json", {"token": ADMIN_TOKEN})
        self.http = httpx.Client(
            base_url=self.url,
            verify=ssl.create_default_context(cafile=self.certificate),
            headers={"Authorization": f"Bearer {ADMIN_TOKEN}"},
            timeout=60,
            trust_env=False,
        )

    def write_kubeconfig(self, path: Path, user: Object) -> Path:
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        path.write_text(json.dumps(config))
        return path

    @staticmethod
    def path(plural: str, namespace: str = "", name: str = "") -> str:
        scope = f"namespaces/{namespace}/" if namespace else ""
        return f"/{GROUPS.get(plural, 'api/v1')}/{scope}{plural}/{name}".rstrip("/")

    def answers(self, path: str) -> bool:
        try:
            return self.http.get(path).is_success
        except httpx.TransportError:
            return False

    def find(self, plural: str, namespace: str, name: str) -> Object | None:
        response = self.http.get(self.path(plural, namespace, name))
        return None if response.status_code == 404 else _checked(response)

    def all(self, plural: str, namespace: str, selector: str = "") -> list[Object]:
        listing = self.http.get(self.path(plural, namespace), params={"labelSelector": selector})
        return list(_checked(listing)["items"])

    def create(self, plural: str, namespace: str, body: Object, name: str = "") -> Object:
        return _checked(self.http.post(self.path(plural, namespace, name), json=body))

    def patch(self, plural: str, namespace: str, name: str, body: Object) -> None:
        """A merge patch, which is no error if the object has gone."""
        headers = {"Content-Type": "application/merge-patch+json"}
        response = self.http.patch(self.path(plural, namespace, name), json=body, headers=headers)
        assert response.status_code in (200, 404, 409), response.text

    def delete(self, plural: str, namespace: str, name: str, **options: Any) -> None:
        response = self.http.request("DELETE", self.path(plural, namespace, name), json=options)
        assert response.status_code in (200, 202, 404, 409), response.text

    def add_namespace(self, name: str) -> None:
        """It admits only pods that meet the strictest Pod Security Standard."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.create("namespaces", "", {"metadata": {"name": name, "labels": labels}})
        wait_until(lambda: self.find("serviceaccounts", name, "default"), "a service account")

    def token_of(self, namespace: str, account: str) -> str:
        granted = self.create("serviceaccounts", namespace, {"spec": {}}, f"{account}/token")
        return str(granted["status"]["token"])

    def tool(self, name: str, *words: object, stdin: str = "", status: int = 0) -> str:
        """Runs kubectl or helm, and returns all that it printed."""
        done = subprocess.run(
            [SERVICES / "bin" / name, *map(str, words)],
            input=stdin,
            env={"HOME": str(self.folder), "KUBECONFIG": str(self.kubeconfig)},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr


class Watch:
    """Every object of one kind by its uid, kept up to date until the API server stops."""

    def __init__(self, api: Kubernetes, plural: str) -> None:
        self._objects: dict[str, Object] = {}
        threading.Thread(target=self._follow, args=(api, plural), daemon=True).start()

    def now(self) -> dict[str, Object]:
        return self._objects.copy()

    def _follow(self, api: Kubernetes, plural: str) -> None:
        with (
            contextlib.suppress(httpx.TransportError),
            api.http.stream("GET", f"{api.path(plural)}?watch=true", timeout=None) as events,
        ):
            for event in map(json.loads, events.iter_lines()):
                assert event["type"] != "ERROR", event
                uid = event["object"]["metadata"]["uid"]
                self._objects[uid] = event["object"]
                if event["type"] == "DELETED":
                    del self._objects[uid]


def _checked(response: httpx.Response) -> Object:
    assert response.is_success, f"{response.status_code} {response.text}"
    return dict(response.json())


def _etcd(url: str) -> Program:
    peer = f"http://127.0.0.1:{free_port()}"
    return Program(
        "etcd",
        "--unsafe-no-fsync",
        f"--listen-client-urls={url}",
        f"--advertise-client-urls={url}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    )


def _api_server(api: Kubernetes, etcd_url: str) -> Program:
    tokens = api.folder / "tokens.csv"
    tokens.write_text(f"{ADMIN_TOKEN},admin,1,system:masters\n")
    return Program(
        "kube-apiserver",
        f"--etcd-servers={etcd_url}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={api.port}",
        "--endpoint-reconciler-type=none",
        f"--tls-cert-file={api.certificate}",
        f"--tls-private-key-file={api.key}",
        f"--client-ca-file={api.client_pair[0]}",
        f"--token-auth-file={tokens}",
        "--authorization-mode=RBAC",
        "--watch-cache=false",
        "--min-request-timeout=86400",  # or it ends each Watch at a random time past 30 minutes
        f"--service-account-issuer={api.url}",
        f"--service-account-key-file={api.key}",
        f"--service-account-signing-key-file={api.key}",
        "--service-cluster-ip-range=10.96.0.0/24",
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        "--disable-admission-plugins=TaintNodesByCondition",
    )


@contextlib.contextmanager
def control_plane(folder: Path) -> Iterator[Kubernetes]:
    api = Kubernetes(folder)
    etcd_url = f"http://127.0.0.1:{free_port()}"
    with _etcd(etcd_url), _api_server(api, etcd_url):
        wait_until(lambda: api.answers("/readyz"), "the API server", seconds=300)
        definition = gzip.decompress(
            public_file("kserve-inferenceservice-crd.yaml.gz").read_bytes()
        )
        api.tool("kubectl", "create", "--validate=false", "-f", "-", stdin=definition.decode())
        wait_until(lambda: api.answers(api.path("inferenceservices")), "KServe's CRD")
        flags = (f"--kubeconfig={api.kubeconfig}", "--secure-port=0", "--leader-elect=false")
        with (
            Program("kube-controller-manager", *flags, f"--controllers={CONTROLLERS}"),
            Program("kube-scheduler", *flags),
        ):
            yield api
