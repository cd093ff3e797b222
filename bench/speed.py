"""The reference request and a single stream, against the floor and the peers."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial

from bench.contenders import Libllama, time_ik, time_paddock, worker
from bench.harness import Measure, Options, Timings, interleave
from bench.models import artifact
from bench.ranker import added_time
from bench.workload import REFERENCE, Workload, measure_floor

ONE_STREAM = Workload(candidates=1)
PEER_FLAGS = {"llama.cpp": "--llama-python", "ik_llama.cpp": "--ik"}


def race(options: Options, shape: str, profile: str, work: Workload) -> dict[str, Timings]:
    folder = artifact(options, shape, profile)
    gguf = folder / "model.gguf"
    with ExitStack() as stack:
        service = stack.enter_context(worker(options, folder))
        contenders: dict[str, Callable[[], Timings]] = {
            "paddock": partial(time_paddock, service, work)
        }
        if options.llama_python:
            libllama = Libllama(options.llama_python, gguf, options.threads)
            contenders["llama.cpp"] = partial(stack.enter_context(closing(libllama)).time, work)
        if work == REFERENCE and options.ik:
            contenders["ik_llama.cpp"] = partial(time_ik, options.ik, gguf, options.threads, work)
        if work == REFERENCE and profile == "q4":
            contenders["floor"] = partial(measure_floor, options, shape, work)
        return interleave(contenders, options.repeats)


def speedup(
    name: str, medians: dict[str, Timings], peer: str, target: float | None, stage: str = "total"
) -> Measure:
    name = f"{name}, speed over {peer}"
    if peer not in medians:
        return Measure(name, None, "x", detail=f"needs {PEER_FLAGS[peer]}")
    ours, theirs = medians["paddock"][stage], medians[peer][stage]
    return Measure(name, theirs / ours, "x", target, detail=f"{ours:.3g} s against {theirs:.3g} s")


def distance_from_floor(name: str, medians: dict[str, Timings]) -> Measure:
    ours, floor = medians["paddock"]["total"], medians["floor"]
    detail = (
        f"{ours:.3g} s against {floor['total']:.3g} s; peaks {floor['q4'] / 1e9:.0f} and "
        f"{floor['f32'] / 1e9:.0f} GMAC/s, memory {floor['memory'] / 1e9:.0f} GB/s"
    )
    return Measure(f"{name}, time over floor", ours / floor["total"], "x", None, 2, detail)


def run(options: Options) -> Iterator[Measure]:
    for shape in ["135m", "1b"]:
        name = f"reference request, {shape} q4"
        medians = race(options, shape, "q4", REFERENCE)
        yield distance_from_floor(name, medians)
        yield speedup(name, medians, "llama.cpp", 2.5)
        yield speedup(name, medians, "ik_llama.cpp", 1.8)
    yield from added_time(options)
    if not options.llama_python:
        yield Measure("q8, head size 128, one stream", None, "x", detail="needs --llama-python")
        return
    for shape, profile, target in [("135m", "q8", 1.5), ("1b", "q8", 1.5), ("0.6b", "q4", 2.5)]:
        medians = race(options, shape, profile, REFERENCE)
        yield speedup(f"reference request, {shape} {profile}", medians, "llama.cpp", target)
    for shape in ["135m", "1b"]:
        medians = race(options, shape, "q4", ONE_STREAM)
        for stage, target in [("prefill", 2), ("decode", 1)]:
            yield speedup(f"one stream, {shape} q4, {stage}", medians, "llama.cpp", target, stage)
