"""A worker's resident memory and idle CPU time, as Linux reports them."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from bench.contenders import time_paddock, worker
from bench.harness import Measure, Options
from bench.models import artifact
from bench.workload import REFERENCE, Workload
from tests.support.paddock import Service
from tests.support.tiny_models import SHAPES

MB = 1e6
IDLE_SECONDS = 5


def status_bytes(service: Service, field: str) -> int:
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", status)[0])


def cpu_seconds(service: Service) -> float:
    fields = Path(f"/proc/{service.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def kv_bytes(shape: str, work: Workload) -> int:
    model = SHAPES[shape]
    head = model.get("head_dim", model["hidden"] // model["heads"])
    tokens = work.prompt_tokens + work.candidates * work.reply_tokens
    return int(tokens * model["layers"] * model["kv_heads"] * head * 2 * 2)


def steady_state(options: Options, shape: str) -> Iterator[Measure]:
    folder = artifact(options, shape)
    with worker(options, folder) as service:
        for _ in range(3):
            time_paddock(service, REFERENCE)
        resident, peak = status_bytes(service, "VmRSS"), status_bytes(service, "VmHWM")
        time.sleep(1)
        before = cpu_seconds(service)
        time.sleep(IDLE_SECONDS)
        idle = (cpu_seconds(service) - before) / IDLE_SECONDS

    weights, kv = (folder / "model.gguf").stat().st_size, kv_bytes(shape, REFERENCE)
    detail = (
        f"{resident / MB:.0f} MB resident, {peak / MB:.0f} at the peak; artifact "
        f"{weights / MB:.0f}, KV {kv / MB:.0f}; the rest includes the tokenizer"
    )
    beyond = (resident - weights - kv) / MB
    yield Measure(
        f"worker memory beyond artifact and KV, {shape} q4", beyond, "MB", None, 150, detail
    )
    yield Measure(f"idle worker's CPU, {shape} q4", 100 * idle, "%", at_most=0)


def long_prompts(options: Options) -> Measure:
    peaks = []
    for tokens in (2048, 4096, 8192):
        with worker(options, artifact(options, "135m")) as service:
            time_paddock(service, Workload(prompt_tokens=tokens, reply_tokens=4))
            peaks.append(status_bytes(service, "VmHWM") / MB)
    # Memory that grew with the square of the length would give 2.
    growth = (peaks[2] - peaks[1]) / (2 * (peaks[1] - peaks[0]))
    detail = "peaks of {:.0f}, {:.0f} and {:.0f} MB at 2,048, 4,096 and 8,192".format(*peaks)
    return Measure("memory per token past 4,096 over that before", growth, "x", None, 1.1, detail)


def run(options: Options) -> Iterator[Measure]:
    yield from steady_state(options, "135m")
    yield from steady_state(options, "1b")
    yield long_prompts(options)
