"""A pod's container as a local process, with the pod's own command and environment.

Three things stand in for isolation. Volumes are folders of the pod's own, and their paths are put
in place of the mount paths. The pod's address, one of 127.0.0.0/8, is put in place of 0.0.0.0. A
service account's token comes in a kubeconfig.
"""

import base64
import os
import random
import re
import signal
import subprocess
import threading
from datetime import UTC, datetime
from pathlib import Path

import httpx

from tests.support.kubernetes import Kubernetes, Object
from tests.support.paddock import PROGRAM

IMAGE = "paddock:test"  # holds the built program; an image that is a path holds that file
PROBES = httpx.Client(trust_env=False, timeout=5)

# How this machine reaches the hub.
NODE_VARIABLES = re.compile(r"(?i)PATH|HF_ENDPOINT|SSL_CERT_(FILE|DIR)|(https?|no)_proxy")


class CannotStart(Exception):
    """Its arguments are the kubelet's reason and message."""


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")


def _expand(text: str, variables: dict[str, str]) -> str:
    """As the kubelet does: $(NAME) is a variable, and $$ a dollar."""
    return re.sub(r"\$\$|\$\((\w+)\)", lambda m: variables.get(m[1], m[0]) if m[1] else "$", text)


class LocalPod:
    """One container of the pod, by default its first.

    `images` are others', by the variables that they set. They hold no Paddock, and run as root.
    """

    def __init__(
        self,
        api: Kubernetes,
        pod: Object,
        folder: Path,
        container: Object | None = None,
        images: dict[str, dict[str, str]] | None = None,
    ) -> None:
        self.name = pod["metadata"]["name"]
        self.namespace = pod["metadata"]["namespace"]
        self.labels = pod["metadata"].get("labels", {})
        self.ip = "127." + ".".join(str(random.randint(1, 254)) for _ in range(3))
        self.lines: list[str] = []  # each with its timestamp
        self._api = api
        self._spec = pod["spec"]
        self._container = container or self._spec["containers"][0]
        self._is_ready = False

        image = self._container["image"]
        no_image = CannotStart("ImagePullBackOff", f'Back-off pulling image "{image}"')
        foreign = (images or {}).get(image)
        if foreign is None and image != IMAGE and not (image[0] == "/" and Path(image).exists()):
            raise no_image
        if foreign is not None and not self._container["securityContext"].get("runAsUser"):
            raise CannotStart("CreateContainerConfigError", "image will run as root")
        variables = self._variables()
        command = [*self._container["command"], *self._container.get("args", [])]
        assert (command[0] == "paddock") == (foreign is None)
        self.arguments = [_expand(word, variables) for word in command[1:]]

        places = self._mount(folder) | {"0.0.0.0": self.ip}

        def localized(text: str) -> str:
            any_place = "|".join(map(re.escape, places))
            return re.sub(rf"(^|=)({any_place})", lambda m: m[1] + places[m[2]], text)

        env = {k: v for k, v in os.environ.items() if NODE_VARIABLES.fullmatch(k)} | (foreign or {})
        env |= {name: localized(value) for name, value in variables.items()}
        env |= {"PADDOCK_HOST": self.ip} | self._credentials(folder)
        own = PROGRAM if image == IMAGE else image
        try:
            self.process = subprocess.Popen(
                [
                    own if foreign is None else localized(command[0]),
                    *map(localized, self.arguments),
                ],
                env=env,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except FileNotFoundError as gone:  # its test has ended since the check above
            raise no_image from gone
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def log(self) -> str:
        return "".join(line.split(" ", 1)[1] for line in self.lines)

    def exit_code(self) -> int | None:
        """None until it has ended and its log is complete."""
        code = None if self._reader.is_alive() else self.process.poll()
        return 128 - code if code and code < 0 else code

    def terminate(self) -> None:
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)

    def container_status(self) -> Object:
        code = self.exit_code()
        if code is None:
            self._is_ready = self._is_ready or self._passes("startupProbe", "readinessProbe")
            return {"state": {"running": {}}, "ready": self._is_ready}
        ended: Object = {"exitCode": code, "reason": "Error" if code else "Completed"}
        if code and self._container["terminationMessagePolicy"] == "FallbackToLogsOnError":
            ended["message"] = self.log()[-2048:]
        return {"state": {"terminated": ended}, "ready": False}

    def _passes(self, *probes: str) -> bool:
        ports = {p.get("name"): p["containerPort"] for p in self._container.get("ports", [])}
        for probe in (self._container[p]["httpGet"] for p in probes if p in self._container):
            port = ports.get(probe["port"], probe["port"])
            try:
                PROBES.get(f"http://{self.ip}:{port}{probe['path']}").raise_for_status()
            except httpx.HTTPError:
                return False
        return True

    def _read(self) -> None:
        for line in self.process.stdout:
            self.lines.append(f"{_now()} {line.decode(errors='replace')}")

    def _secret(self, name: str) -> dict[str, str]:
        secret = self._api.find("secrets", self.namespace, name)
        if not secret:
            raise CannotStart("CreateContainerConfigError", f'secret "{name}" not found')
        return {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}

    def _variables(self) -> dict[str, str]:
        variables: dict[str, str] = {}
        for source in self._container.get("envFrom", []):
            variables |= self._secret(source["secretRef"]["name"])
        for variable in self._container.get("env", []):
            if "valueFrom" in variable:
                source = variable["valueFrom"]["secretKeyRef"]
                variables[variable["name"]] = self._secret(source["name"])[source["key"]]
            else:
                variables[variable["name"]] = _expand(variable.get("value", ""), variables)
        return variables

    def _mount(self, folder: Path) -> dict[str, str]:
        for volume in self._spec["volumes"]:
            (folder / volume["name"]).mkdir(parents=True, exist_ok=True)  # a start is tried again
            if "configMap" in volume:
                wanted = volume["configMap"]["name"]
                files = self._api.find("configmaps", self.namespace, wanted)
                if not files:
                    raise CannotStart("ContainerCreating", f'configmap "{wanted}" not found')
                for name, content in files["data"].items():
                    (folder / volume["name"] / name).write_text(content)
        return {m["mountPath"]: str(folder / m["name"]) for m in self._container["volumeMounts"]}

    def _credentials(self, folder: Path) -> dict[str, str]:
        if not any(
            volume["name"].startswith("kube-api-access") for volume in self._spec["volumes"]
        ):
            return {}
        token = folder / "token"
        token.write_text(self._api.token_of(self.namespace, self._spec["serviceAccountName"]))
        config = self._api.write_kubeconfig(folder / "kubeconfig", {"tokenFile": "token"})
        return {"KUBECONFIG": str(config)}
