"""The README's first command, with every stage on. The time of fetching is left out."""

import time
from collections.abc import Iterator

from bench.harness import Measure, Options

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def run(options: Options) -> Iterator[Measure]:
    fresh = {"PADDOCK_SKIP_STAGES": None, "PADDOCK_HOME": options.paddock.folder / "first-run"}
    fresh["PADDOCK_REWARD_MODEL"] = None
    began = time.monotonic()
    card = options.paddock.json("submit", MODEL, env=fresh)
    total = time.monotonic() - began

    stages = {stage["name"]: stage["seconds"] for stage in card["stages"]}
    missing = [card["not_measured"][name] for name in ("safety", "profiling") if not card[name]]
    yield Measure(
        "the first submission",
        None if missing else total - stages.pop("fetch"),
        "s",
        at_most=300,
        detail="; ".join(missing or [f"{name} {took:.1f} s" for name, took in stages.items()]),
    )
