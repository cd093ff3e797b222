"""The test cluster, and one installation on it that the tests of a file share."""

from collections.abc import Iterator

import pytest

from tests.support import vllm
from tests.support.cluster_controller import Controller
from tests.support.installation import Installation
from tests.support.kserve_controller import Setup
from tests.support.kubernetes import control_plane
from tests.support.local_pod import IMAGE
from tests.support.loopback_hub import LoopbackHub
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
    settings["vllm_args"] = vllm.ARGUMENTS
    gpu = {"vendor": "nvidia", "gpu_type": "NVIDIA-L40S", "image": IMAGE}
    profiles = {
        "unpublished": {"image": "paddock:typo"},
        "gpu": gpu,
        "scaled": gpu | {"max_replicas": 2},
        "knative": gpu | {"mode": "knative"},
        "small": {"memory": "8M"},
        "vllm": {"engine": "vllm"},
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
