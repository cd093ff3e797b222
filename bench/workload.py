"""A request's size, and the least time in which this machine could serve it."""

import json
import random
import string
import subprocess
from dataclasses import dataclass

from bench.harness import Options, Timings
from tests.support.paddock import ROOT
from tests.support.tiny_models import SHAPES


@dataclass(frozen=True)
class Workload:
    prompt_tokens: int = 1024
    candidates: int = 8
    reply_tokens: int = 64

    def prompt(self) -> list[int]:
        return [300 + index * 7919 % 20000 for index in range(self.prompt_tokens)]


REFERENCE = Workload()


def words(count: int) -> str:
    """A new text each time, of words that are one token each in the generated vocabularies."""
    return " ".join("".join(random.choices(string.ascii_lowercase, k=3)) for _ in range(count))


def multiply_adds(shape: str, work: Workload) -> tuple[int, int]:
    """Those with weights and those of attention, leaving out what no reply depends on."""
    model = SHAPES[shape]
    hidden, layers = model["hidden"], model["layers"]
    head = model.get("head_dim", hidden // model["heads"])
    keys_and_values = 2 * model["kv_heads"] * head * hidden
    layer = (
        keys_and_values + 2 * model["heads"] * head * hidden + 3 * model["feed_forward"] * hidden
    )

    # In the last layer the prompt's earlier tokens only leave their keys and values.
    earlier = work.prompt_tokens - 1
    steps = work.reply_tokens - 1
    sampled = 1 + work.candidates * steps
    weights = earlier * ((layers - 1) * layer + keys_and_values)
    weights += sampled * (layers * layer + model["vocabulary"] * hidden)

    seen = (layers - 1) * earlier * (earlier + 1) // 2 + layers * work.prompt_tokens
    seen += layers * work.candidates * (steps * work.prompt_tokens + steps * (steps + 1) // 2)
    return weights, seen * 2 * model["heads"] * head


def measure_floor(options: Options, shape: str, work: Workload) -> Timings:
    command = [str(ROOT / "build" / "peak_rates"), str(options.threads)]
    command += [options.simd] if options.simd else []
    peaks = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    weights, attention = multiply_adds(shape, work)
    return {"total": weights / peaks["q4"] + attention / peaks["f32"], **peaks}
