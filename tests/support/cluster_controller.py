"""Plays the two parts that the real control plane lacks: a node's kubelet, and KServe."""

import contextlib
import http.server
import itertools
import signal
import ssl
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from tests.support.kserve_controller import KServe
from tests.support.kubernetes import Kubernetes, Object, Watch
from tests.support.local_pod import CannotStart, LocalPod
from tests.support.paddock import wait_until

NODE = "node"


@contextlib.contextmanager
def serving(
    handle: Callable[[http.server.BaseHTTPRequestHandler], None], tls=None
) -> Iterator[int]:
    """A small HTTP server on loopback. Gives its port."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            handle(self)

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            handle(self)

        def log_message(self, *_: object) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class Kubelet:
    """Runs the pods that the scheduler gives its node. It never restarts a container.

    With `freezes_jobs`, a Job's process is stopped as it starts, until `thaw`. With `breaks_logs`,
    every third reading of a log is cut in the middle, and every third dropped.
    """

    def __init__(self, api: Kubernetes, folder: Path) -> None:
        self.started: list[LocalPod] = []
        self.images: dict[
            str, dict[str, str]
        ] = {}  # others' images, by the variables that they set
        self.freezes_jobs = False
        self.breaks_logs = False
        self._api = api
        self._folder = folder
        self._running: dict[str, LocalPod] = {}
        self._initialized: set[str] = set()
        self._reported: dict[str, Object] = {}
        self._terminated: set[str] = set()
        self._readings = itertools.count()

    def register(self, log_port: int) -> None:
        room = {"cpu": "256", "memory": "1Ti", "ephemeral-storage": "1Ti", "pods": "100"}
        status = {
            "capacity": room,
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": log_port}},
        }
        labels = {"kubernetes.io/hostname": NODE, "nvidia.com/gpu.product": "NVIDIA-L40S"}
        self._api.create(
            "nodes", "", {"metadata": {"name": NODE, "labels": labels}, "status": status}
        )

    def offer_gpus(self, count: int) -> None:
        gpus = {"nvidia.com/gpu": str(count)}
        status = {"status": {"capacity": gpus, "allocatable": gpus}}
        self._api.patch("nodes", "", f"{NODE}/status", status)

    def pods(self, namespace: str, command: str) -> list[LocalPod]:
        """All that have run `paddock COMMAND`, in order."""
        return [p for p in self.started if p.namespace == namespace and p.arguments[0] == command]

    def thaw(self) -> None:
        self.freezes_jobs = False
        for pod in self.started:
            pod.process.send_signal(signal.SIGCONT)

    def serve_log(self, request: http.server.BaseHTTPRequestHandler) -> None:
        url = urlsplit(request.path)
        wanted = url.path.split("/")[2:4]
        since = parse_qs(url.query).get("sinceTime", [""])[0].rstrip("Z")
        pod = next(p for p in reversed(self.started) if [p.namespace, p.name] == wanted)
        log = "".join(line for line in pod.lines if line >= since).encode()
        fault = next(self._readings) % 3 if self.breaks_logs else 0
        if fault == 2:
            return
        request.send_response(200)
        request.send_header("Content-Length", str(len(log)))
        request.end_headers()
        request.wfile.write(log[: len(log) // 2] if fault else log)

    def step(self, pods: dict[str, Object]) -> None:
        for uid in self._running.keys() - pods.keys():
            self._running.pop(uid).process.kill()
        for uid, pod in pods.items():
            if pod["spec"].get("nodeName") != NODE:
                continue
            name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
            is_leaving = "deletionTimestamp" in pod["metadata"]
            status = self._status(uid, pod, is_leaving)
            if self._reported.get(uid) != status:
                self._reported[uid] = status
                self._api.patch("pods", namespace, f"{name}/status", {"status": status})
            if is_leaving and status["phase"] in ("Succeeded", "Failed"):
                self._api.delete("pods", namespace, name, gracePeriodSeconds=0)

    def _status(self, uid: str, pod: Object, is_leaving: bool) -> Object:
        container = pod["spec"]["containers"][0]
        identity = {"name": container["name"], "image": container["image"], "imageID": ""}
        if uid not in self._running:
            if is_leaving:
                return {"phase": "Failed"}
            try:
                if failure := self._initialize(uid, pod):
                    return {"phase": "Pending", "initContainerStatuses": [failure]}
                self._start(uid, pod)
            except CannotStart as why:
                waiting = {"waiting": dict(zip(("reason", "message"), why.args, strict=True))}
                return {"phase": "Pending", "containerStatuses": [identity | {"state": waiting}]}

        local = self._running[uid]
        if is_leaving and uid not in self._terminated:
            self._terminated.add(uid)
            local.terminate()
        state = local.container_status()
        ended = state["state"].get("terminated")
        phase = "Running"
        if ended and (is_leaving or pod["spec"]["restartPolicy"] == "Never"):
            phase = "Failed" if ended["exitCode"] else "Succeeded"
        return {
            "phase": phase,
            "podIP": local.ip,
            "conditions": [
                {"type": "PodScheduled", "status": "True"},
                {"type": "Ready", "status": str(state["ready"])},
            ],
            "containerStatuses": [identity | state],
        }

    def _launch(self, uid: str, pod: Object, container: Object) -> LocalPod:
        # The folder's name is short, as the paths of Unix sockets must be.
        return LocalPod(self._api, pod, self._folder / uid[:8], container, self.images)

    def _initialize(self, uid: str, pod: Object) -> Object | None:
        """Runs its init containers, and gives the status of one that fails."""
        for container in [] if uid in self._initialized else pod["spec"].get("initContainers", []):
            local = self._launch(uid, pod, container)
            wait_until(lambda ran=local: ran.exit_code() is not None, "an init container")
            if local.exit_code():
                identity = {"name": container["name"], "image": container["image"], "imageID": ""}
                return identity | local.container_status()
        self._initialized.add(uid)
        return None

    def _start(self, uid: str, pod: Object) -> None:
        local = self._running[uid] = self._launch(uid, pod, pod["spec"]["containers"][0])
        if self.freezes_jobs and "job-name" in local.labels:
            local.process.send_signal(signal.SIGSTOP)
        self.started.append(local)


class Controller:
    """Use it in a `with`, which ends every process that it started."""

    def __init__(self, api: Kubernetes, folder: Path) -> None:
        self.api = api
        self.kubelet = Kubelet(api, folder)
        self.kserve = KServe(api)
        self._faults: list[str] = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> "Controller":
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.api.certificate, self.api.key)
        self.kubelet.register(self._stack.enter_context(serving(self.kubelet.serve_log, tls)))
        self.kserve.add_webhook_rules()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        for pod in self.kubelet.started:
            pod.process.kill()
            pod.process.wait()
        self._stack.close()
        assert not self._faults, self._faults[0]

    def _run(self) -> None:
        pods, services, deployments = (
            Watch(self.api, plural) for plural in ("pods", "inferenceservices", "deployments")
        )
        while not self._stopping.wait(0.05):
            try:
                self.kubelet.step(pods.now())
                self.kserve.step(services.now(), deployments.now(), pods.now())
            except Exception:
                self._faults.append(traceback.format_exc())
                traceback.print_exc()
