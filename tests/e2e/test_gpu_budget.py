"""Models on GPUs, with scripts in place of nvidia-smi and vLLM."""

import pytest

from tests.support import scripted_vllm
from tests.support.gpus import L40S_MIB, scripted_gpus
from tests.support.paddock import wait_until
from tests.support.processes import is_running
from tests.support.tiny_models import QUICK_SUBMISSION, write_model


@pytest.fixture
def serve(paddock):
    """Starts a server with three GPUs. Gives it, and the list of the vLLMs that it has started."""
    program = scripted_vllm.install(paddock.folder / "bin")
    record = paddock.folder / "seen.jsonl"

    def starts():
        return [entry for entry in scripted_vllm.records(record) if "arguments" in entry]

    def start(*words):
        env = scripted_gpus(paddock.folder, 3, held_mib=1000) | {"SCRIPTED_VLLM_RECORD": record}
        return paddock.serve("--vllm-command", program, *words, env=env), starts

    return start


def flags_of(start):
    return dict(word.split("=", 1) for word in start["arguments"] if "=" in word)


def test_two_models_share_a_gpu_and_a_third_takes_the_room_of_the_idlest(serve, tmp_path):
    server, starts = serve("--device", "CUDA1", "--gpu-memory-budget", "7GB")
    for seed in range(3):
        server.deploy(write_model(tmp_path / f"model{seed}", seed=seed), **QUICK_SUBMISSION)

    first, second, third = starts()
    wait_until(lambda: not any(map(is_running, first["ids"])), "the first vLLM to end")
    assert all(map(is_running, second["ids"] + third["ids"]))
    assert third["env"]["CUDA_VISIBLE_DEVICES"] == "GPU-1"
    share = float(flags_of(third)["--gpu-memory-utilization"]) * L40S_MIB * 2**20
    assert share == pytest.approx(3e9, rel=0.02)
    counted = pytest.approx(2 * share, rel=0.01)
    wait_until(lambda: server.metric("paddock_gpu_memory_bytes") == counted, "both to count")


def test_tensor_parallelism_takes_the_emptiest_gpus_and_is_on_the_card(serve, tiny_model):
    server, starts = serve("--tensor-parallel", "2")
    card = server.get(f"/models/{server.deploy(tiny_model, **QUICK_SUBMISSION)}")

    [start] = starts()
    assert start["env"]["CUDA_VISIBLE_DEVICES"] == "GPU-0,GPU-2"
    assert flags_of(start)["--tensor-parallel-size"] == "2"
    assert (card["hardware"]["gpus"], card["hardware"]["gpu"]) == (2, "NVIDIA L40S")
