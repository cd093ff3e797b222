"""How soon a resubmission of a real model serves."""

import time
from collections.abc import Iterable
from typing import Any

from bench.harness import Measure, Options, Timings, interleave
from tests.support.paddock import Service, wait_until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TARGET_SECONDS = 5
HELLO = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}


def time_resubmission(server: Service, original: str, overrides: dict[str, Any]) -> Timings:
    start = time.perf_counter()
    new = server.post(f"/models/{original}/resubmit", overrides)["submission_id"]
    chat = HELLO | {"model": new}
    wait_until(lambda: server.http.post("/v1/chat/completions", json=chat).is_success, "a reply")
    timings = {"replies": time.perf_counter() - start}
    if overrides:
        server.post(f"/models/{new}/cancel")  # the rest is measured as for any submission
    else:
        assert server.settle(new, seconds=600)["status"] == "deployed"
        timings["is deployed"] = time.perf_counter() - start
    return timings


def run(options: Options) -> Iterable[Measure]:
    every_stage = {"PADDOCK_HOME": options.paddock.folder / "resubmit", "PADDOCK_SKIP_STAGES": None}
    every_stage["PADDOCK_REWARD_MODEL"] = None
    # The original's scores only have to exist, so it gets little time for them.
    server = options.paddock.serve(
        "--safety-budget", "5s", "--profile-budget", "5s", env=every_stage
    )
    original = server.deploy(MODEL)
    warmer = {"generation_params": {"temperature": 0.7}}
    contenders = {
        "unchanged": lambda: time_resubmission(server, original, {}),
        "at another temperature": lambda: time_resubmission(server, original, warmer),
    }
    for name, timings in interleave(contenders, options.repeats).items():
        for event, seconds in timings.items():
            yield Measure(f"a resubmission, {name}, {event}", seconds, "s", at_most=TARGET_SECONDS)
    server.stop()
