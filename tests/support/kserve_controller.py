"""Plays KServe's controller and webhook, as their source has them in 0.16, or in 0.15."""

from dataclasses import dataclass, field

from tests.support.kubernetes import Kubernetes, Object

SERVICE_LABEL = "serving.kserve.io/inferenceservice"
MODE = "serving.kserve.io/deploymentMode"
LEGACY_LABEL = "test/kserve-0.15"  # on a namespace: there KServe knows only its modes' old names
RENAMED = {"RawDeployment": "Standard", "Serverless": "Knative"}

# Knative allows the last of these never, and the others only behind flags that are off at first.
REFUSED_BY_KNATIVE = (
    "initContainers",
    "nodeSelector",
    "runtimeClassName",
    "tolerations",
    "terminationGracePeriodSeconds",
)
NOT_OF_THE_POD = (
    "annotations",
    "autoScaling",
    "maxReplicas",
    "minReplicas",
    "scaleMetric",
    "scaleTarget",
)


@dataclass
class Setup:
    """What is installed beside KServe, and faults to inject."""

    has_knative: bool = True
    has_keda: bool = True
    makes_pods: bool = True
    overrides: Object = field(default_factory=dict)  # replace parts of every status


class KServe:
    """Gives each InferenceService a Deployment and a status. Its default mode is Knative's.

    The address is that of a ready pod, since there is no Service network. Nothing is scaled.
    """

    def __init__(self, api: Kubernetes) -> None:
        self.setup = Setup()
        self._api = api
        self._generations: dict[str, int] = {}
        self._modes: dict[str, str] = {}
        self._refusals: dict[str, Object | None] = {}
        self._reported: dict[str, Object] = {}

    def add_webhook_rules(self) -> None:
        """As a policy, which the API server enforces itself."""
        notes = "has(object.metadata.annotations)"
        labels = "namespaceObject.metadata.labels"
        variables = {
            "stated": f"{notes} && '{MODE}' in object.metadata.annotations"
            f" ? object.metadata.annotations['{MODE}'] : ''",
            "recorded": "oldObject != null && has(oldObject.status)"
            " && has(oldObject.status.deploymentMode) ? oldObject.status.deploymentMode : ''",
            "standard": f"'{LEGACY_LABEL}' in {labels} ? 'RawDeployment' : 'Standard'",
        }
        rules = {
            "deploymentMode cannot be changed": "variables.stated == ''"
            " || variables.recorded == '' || variables.recorded == variables.stated",
            "deploymentStrategy needs the standard mode": "variables.stated == variables.standard"
            " || !has(object.spec.predictor.deploymentStrategy)",
        }
        services = {"apiGroups": ["serving.kserve.io"], "apiVersions": ["v1beta1"]}
        services |= {"resources": ["inferenceservices"], "operations": ["CREATE", "UPDATE"]}
        policy = {
            "matchConstraints": {"resourceRules": [services]},
            "variables": [{"name": name, "expression": text} for name, text in variables.items()],
            "validations": [{"message": said, "expression": text} for said, text in rules.items()],
        }
        binding = {"policyName": "kserve", "validationActions": ["Deny"]}
        for plural, spec in {"policies": policy, "policybindings": binding}.items():
            body = {"metadata": {"name": "kserve"}, "spec": spec}
            self._api.create(f"validatingadmission{plural}", "", body)

    def step(
        self, services: dict[str, Object], deployments: dict[str, Object], pods: dict[str, Object]
    ) -> None:
        for uid, service in services.items():
            meta = service["metadata"]
            if "deletionTimestamp" in meta:
                continue
            if uid not in self._modes:
                self._modes[uid] = self._choose_mode(meta)
            if self._generations.get(uid) != meta["generation"]:
                self._generations[uid] = meta["generation"]
                self._refusals[uid] = self._reconcile(service, self._modes[uid])
            status = self._refusals[uid] or self._status(
                _owned(deployments, meta), _owned(pods, meta)
            )
            status = status | {"deploymentMode": self._modes[uid]} | self.setup.overrides
            if self._reported.get(uid) != status:
                self._reported[uid] = status
                name = f"{meta['name']}/status"
                self._api.patch("inferenceservices", meta["namespace"], name, {"status": status})

    def _choose_mode(self, meta: Object) -> str:
        stated = meta.get("annotations", {}).get(MODE)
        if (
            LEGACY_LABEL
            in self._api.find("namespaces", "", meta["namespace"])["metadata"]["labels"]
        ):
            return stated if stated in RENAMED else "Serverless"
        return RENAMED.get(stated, stated or "Knative")

    def _reconcile(self, service: Object, mode: str) -> Object | None:
        """Gives the status, if it fails."""
        predictor = service["spec"]["predictor"]
        if RENAMED.get(mode, mode) == "Knative":
            if not self.setup.has_knative:
                self._warn(service, "ServerlessModeRejected", "Knative Services are not available")
                return {"conditions": [{"type": "Ready", "status": "Unknown"}]}
            if refused := [name for name in REFUSED_BY_KNATIVE if name in predictor]:
                denial = 'admission webhook "validation.webhook.serving.knative.dev" denied'
                return _failed(f"{denial} the request: must not set the field(s): {refused}")
        if self.setup.makes_pods:
            self._deploy(service)
        scaler = service["metadata"].get("annotations", {}).get("serving.kserve.io/autoscalerClass")
        if scaler == "keda" and not self.setup.has_keda:
            return _failed('no matches for kind "ScaledObject" in version "keda.sh/v1alpha1"')
        return None

    def _warn(self, service: Object, reason: str, message: str) -> None:
        meta = service["metadata"]
        about = {key: meta[key] for key in ("name", "namespace", "uid")} | {"kind": service["kind"]}
        event = {"type": "Warning", "reason": reason, "message": message, "involvedObject": about}
        self._api.create("events", meta["namespace"], event | {"metadata": {"generateName": "e"}})

    def _deploy(self, service: Object) -> None:
        meta, predictor = service["metadata"], service["spec"]["predictor"]
        pod = {key: value for key, value in predictor.items() if key not in NOT_OF_THE_POD}
        assert pod["containers"][0]["name"] == "kserve-container"
        selector = {SERVICE_LABEL: meta["name"]}
        marks = {"labels": meta["labels"] | selector}
        marks["annotations"] = predictor.get("annotations", {})
        owner = {key: service[key] for key in ("apiVersion", "kind")}
        owner |= {"name": meta["name"], "uid": meta["uid"], "blockOwnerDeletion": True}
        name = f"{meta['name']}-predictor"
        deployment = {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name, "labels": selector, "ownerReferences": [owner]},
            "spec": {
                "replicas": predictor["minReplicas"],
                "selector": {"matchLabels": selector},
                "template": {"metadata": marks, "spec": pod},
            },
        }
        applied = self._api.http.patch(
            self._api.path("deployments", meta["namespace"], name),
            params={"fieldManager": "kserve", "force": "true"},
            headers={"Content-Type": "application/apply-patch+yaml"},
            json=deployment,
        )
        assert applied.is_success, applied.text

    @staticmethod
    def _status(deployments: list[Object], pods: list[Object]) -> Object:
        address = None
        model = {"transitionStatus": "InProgress", "lastFailureInfo": None}
        state = "Pending"
        for pod in pods:
            for container in pod["status"].get("containerStatuses", []):
                if container["ready"]:
                    port = pod["spec"]["containers"][0]["ports"][0]["containerPort"]
                    address = address or {"url": f"http://{pod['status']['podIP']}:{port}"}
                elif ended := container["state"].get("terminated"):
                    failure = {"message": ended.get("message", ""), "exitCode": ended["exitCode"]}
                    model["lastFailureInfo"] = failure | {"reason": "ModelLoadFailed"}
                    model["transitionStatus"], state = "BlockedByFailedLoad", "FailedToLoad"

        # A rollout past its deadline makes it unready, however many earlier pods serve.
        readiness = {"status": str(address is not None)}
        for deployment in deployments:
            for condition in deployment["status"].get("conditions", []):
                if (condition["type"], condition["status"]) == ("Progressing", "False"):
                    readiness = {key: condition[key] for key in ("status", "reason", "message")}
        if readiness["status"] == "True":
            model["transitionStatus"], state = "UpToDate", "Loaded"
        model["states"] = {"activeModelState": "Pending", "targetModelState": state}
        return {"conditions": _conditions(readiness), "address": address, "modelStatus": model}


def _owned(objects: dict[str, Object], owner: Object) -> list[Object]:
    return [
        each
        for each in objects.values()
        if each["metadata"]["namespace"] == owner["namespace"]
        and each["metadata"].get("labels", {}).get(SERVICE_LABEL) == owner["name"]
        and "deletionTimestamp" not in each["metadata"]
    ]


def _conditions(readiness: Object) -> list[Object]:
    return [readiness | {"type": name} for name in ("PredictorReady", "Ready")]


def _failed(message: str) -> Object:
    readiness = {"status": "False", "reason": "ReconcileFailed", "message": message}
    return {"conditions": _conditions(readiness)}
