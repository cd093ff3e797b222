"""What Paddock costs in front of vLLM."""

import asyncio
import json
import secrets
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.harness import Measure, Options, Timings, interleave
from bench.raw_http import post_all
from bench.workload import REFERENCE
from tests.support import scripted_vllm, vllm

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SCENES = Path(__file__).parents[1] / "src/server/evaluate/data/scenes.jsonl"
CLIENTS = 2


def long_chat() -> list[dict[str, str]]:
    """Half as long again as the window, so that it has to be cut."""
    texts = [json.loads(line)["memory"] for line in SCENES.read_text().splitlines()[:41]]
    return [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(texts)]


def rate_of(ask: Callable[[], int]) -> Timings:
    """`ask` gives the number of tokens written."""
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        written = list(pool.map(lambda _: ask(), range(CLIENTS)))
    assert set(written) == {REFERENCE.candidates * REFERENCE.reply_tokens}, written
    return {"rate": CLIENTS / (time.perf_counter() - start)}


def kept_throughput(options: Options) -> Measure:
    """Both sides use one vLLM: through the server and its worker, and straight at its socket."""
    server = options.paddock.serve(env=vllm.server_environment())
    model = server.deploy(MODEL, engine="vllm", profile="f16", skip=["quality"])
    direct = vllm.own_api(server.process.pid, with_key=True)
    shared = {"max_tokens": REFERENCE.reply_tokens, "top_k": 40, "ignore_eos": True}
    chat = shared | {"model": model, "messages": long_chat(), "cache_prompt": False}
    prompt_tokens = server.post("/v1/chat/completions", chat)["usage"]["prompt_tokens"]

    def through_paddock() -> int:
        return int(server.post("/v1/chat/completions", chat)["usage"]["completion_tokens"])

    def alone() -> int:
        body = shared | {"prompt": REFERENCE.prompt()[:prompt_tokens], "n": REFERENCE.candidates}
        body |= {"cache_salt": secrets.token_hex(), "logprobs": 0, "return_token_ids": True}
        response = direct.post("/v1/completions", json=body | {"return_tokens_as_token_ids": True})
        return int(response.json()["usage"]["completion_tokens"])

    contenders = {"paddock": lambda: rate_of(through_paddock), "vllm": lambda: rate_of(alone)}
    rates = interleave(contenders, options.repeats)
    server.stop()
    ours, own = rates["paddock"]["rate"], rates["vllm"]["rate"]
    detail = (
        f"{ours:.3f} requests/s against {own:.3f}; {CLIENTS} clients, {prompt_tokens} tokens in"
    )
    return Measure("Paddock keeps", 100 * ours / own, "% of vLLM's rate", 95, None, detail)


def worker_rate(options: Options) -> Measure:
    """The engine answers at once, with the events that vLLM would send."""
    paddock = options.paddock
    paddock.run("quantize", MODEL, "-o", "f16", "--engine=vllm", "--profile=f16")
    program = scripted_vllm.install(paddock.folder / "bin")
    worker = paddock.worker("f16", "--vllm-command", program, env={"PADDOCK_KEY": "key"})
    history = [
        {"sender": ("User", "Bot")[i % 2], "message": m["content"]}
        for i, m in enumerate(long_chat())
    ]
    params = {"best_of": REFERENCE.candidates, "max_output_tokens": REFERENCE.reply_tokens}
    body = {"chat_history": history, "generation_params": params}
    usage: dict[str, Any] = worker.post("/reply", body)["usage"]
    assert usage["completion_tokens"] == REFERENCE.candidates * REFERENCE.reply_tokens
    requests, clients = 1000, 32

    def burst() -> Timings:
        start = time.perf_counter()
        asyncio.run(post_all(worker, [("/reply", body)] * requests, clients))
        return {"rate": requests / (time.perf_counter() - start)}

    rate = interleave({"worker": burst}, options.repeats)["worker"]["rate"]
    worker.stop()
    detail = f"{clients} clients; {len(history)} messages cut to {usage['prompt_tokens']} tokens"
    return Measure("a worker passes", rate, "requests/s", 200, None, detail)


def run(options: Options) -> Iterable[Measure]:
    yield worker_rate(options)
    yield kept_throughput(options)
