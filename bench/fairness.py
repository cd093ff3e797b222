"""What a flood from one owner costs another's app, on a worker that they share."""

import asyncio
import copy
import random
import statistics
from collections.abc import Iterable
from typing import Any, NamedTuple

from bench.harness import Measure, Options
from bench.raw_http import connect, post_request
from tests.support.paddock import Service
from tests.support.tiny_models import write_model

PARAMS = {"best_of": 8, "max_output_tokens": 32, "max_input_tokens": 4096}


class Flood(NamedTuple):
    requests: int
    prompt_tokens: int
    best_of: int
    app_best_of: int = 8
    is_writing: bool = False  # the app asks once the prompt is read and a long reply has begun


FLOODS = [Flood(20, 64, 64), Flood(300, 64, 64), Flood(20, 4000, 1), Flood(1, 4000, 8, 1, True)]


def request(prompt_tokens: int, best_of: int) -> dict[str, Any]:
    """Its prompt is new, so that no cache helps."""
    prompt = random.choices(range(10, 200), k=prompt_tokens)
    return {"raw_prompt": prompt, "ignore_eos": True, "generation_params": {"best_of": best_of}}


def with_key(server: Service, owner: str, role: str) -> Service:
    caller = copy.copy(server)
    caller.key = server.post("/keys", {"owner": owner, "role": role})["key"]
    caller.http = server.client(caller.key)
    return caller


def time_chat(app: Service, model: str, flood: Flood) -> float | None:
    """None if it is refused."""
    response = app.http.post(f"/models/{model}/chat", json=request(64, flood.app_best_of))
    return response.elapsed.total_seconds() if response.is_success else None


async def time_chat_in_flood(
    app: Service, model: str, flooder: Service, twin: str, flood: Flood
) -> float | None:
    connections = [await connect(flooder) for _ in range(flood.requests)]
    for _, writer in connections:
        body = request(flood.prompt_tokens, flood.best_of)
        if flood.is_writing:
            first = body | {"generation_params": {"best_of": 1, "max_output_tokens": 1}}
            flooder.post(f"/models/{twin}/chat", first)  # so that the prompt is cached
            body["generation_params"]["max_output_tokens"] = 1000
        writer.write(post_request(flooder, f"/models/{twin}/chat", body))
    await asyncio.sleep(0.5 + flood.requests / 100)  # for all to reach the worker
    seconds = await asyncio.to_thread(time_chat, app, model, flood)
    for _, writer in connections:
        writer.close()
    await asyncio.sleep(1)  # for the worker to drop them
    return seconds


def run(options: Options) -> Iterable[Measure]:
    source = options.paddock.folder / "shared"
    write_model(source, layers=6, hidden=384, feed_forward=1024, heads=6, context=8192)
    home = {"PADDOCK_HOME": options.paddock.folder / "fairness"}
    server = options.paddock.serve("--allowed-folders", source, env=home)
    app, flooder = with_key(server, "shop", "app"), with_key(server, "dev", "developer")
    model, twin = (
        owner.deploy(source, generation_params=PARAMS, skip=["quality"])
        for owner in (server, flooder)
    )
    assert len(server.children()) == 1

    for flood in FLOODS:
        alone, beside = [], []
        for _ in range(options.repeats):
            alone.append(time_chat(app, model, flood))
            beside.append(asyncio.run(time_chat_in_flood(app, model, flooder, twin, flood)))
        name = "an app's best of {3} beside {0} requests of {1} tokens, best of {2}".format(*flood)
        if None in beside:
            detail = f"refused {beside.count(None)} times of {len(beside)}"
            yield Measure(name, None, "", detail=detail)
            continue
        quiet, busy = (statistics.median(filter(None, times)) for times in (alone, beside))
        detail = f"{busy:.3f} s against {quiet:.3f} s"
        yield Measure(name, busy / quiet, "times as long", at_most=3, detail=detail)
    server.stop()
