"""The server's peak memory under floods of legal requests, and what another owner feels of them."""

import asyncio
import collections
import contextlib
import json
import resource
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.harness import Measure, Options
from bench.held_endpoint import HeldEndpoint
from bench.memory import MB, status_bytes
from bench.raw_http import connect
from tests.support.arena import HELLO, QUICK
from tests.support.paddock import Service

CHAT = "POST /v1/chat/completions"
HOLD_SECONDS = 10


@dataclass
class Flood:
    name: str
    clients: int
    line: str
    body: str = ""
    headers: str = ""
    owners: int = 1
    is_held: bool = False  # the model answers nothing for a while


def floods(model: str) -> list[Flood]:
    def chat(**fields: Any) -> str:
        return json.dumps(HELLO | {"model": model} | fields, separators=(",", ":"))

    long_text = [{"role": "user", "content": "word " * 1_600_000}, *HELLO["messages"]]
    ignored = chat(ignored=[{}] * 2_700_000)
    short_messages = [{"role": "user", "content": "word " * 14}] * 80_000
    headers = "".join(f"X-{i}: {'x' * 8000}\r\n" for i in range(90))
    return [
        Flood("16 bodies of 8 MB, an ignored field of {}", 16, CHAT, ignored),
        Flood("300 of those", 300, CHAT, ignored),
        Flood("64 of 8 MB of text, by 8 owners", 64, CHAT, chat(messages=long_text), "", 8, True),
        Flood("32 of 80,000 messages, by 8 owners", 32, CHAT, chat(messages=short_messages), "", 8),
        Flood("32 of a million faulty messages", 32, CHAT, chat(messages=[0] * 1_000_000), "", 8),
        Flood(
            "32 battles of 8 MB", 32, "POST /battles", json.dumps({"messages": long_text}), "", 8
        ),
        Flood("1,000 with 720 kB of headers", 1000, CHAT, chat(), headers, 1, True),
        Flood("4,000 short chats, by 8 owners", 4000, CHAT, chat(), "", 8, True),
        Flood("4,000 readers of the API's description", 4000, "GET /openapi.json"),
        Flood("4,000 readers of the list of models", 4000, "GET /v1/models"),
    ]


async def send(server: Service, flood: Flood, key: str, body: bytes, leave: asyncio.Event) -> str:
    """Gives the status. The connection stays open until `leave` is set, as a client's would."""
    reader, writer = await connect(server)
    head = f"{flood.line} HTTP/1.1\r\nAuthorization: Bearer {key}\r\n"
    try:
        writer.write(f"{head}Content-Length: {len(body)}\r\n".encode())
        for part in (flood.headers.encode() + b"\r\n", body):
            for start in range(0, len(part), 2**16):
                writer.write(part[start : start + 2**16])
                await writer.drain()
        status = (await reader.readline())[9:12].decode() or "cut"
    except ConnectionError:
        status = "cut"  # refused before it had sent everything
    closing = asyncio.ensure_future(leave.wait())
    closing.add_done_callback(lambda _: writer.transport.abort())
    return status


async def measure(
    server: Service, endpoint: HeldEndpoint, name: str, together: list[Flood], keys: list[str]
) -> Measure:
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # starts a new peak
    if any(flood.is_held for flood in together):
        endpoint.may_finish.clear()
        asyncio.get_running_loop().call_later(HOLD_SECONDS, endpoint.may_finish.set)
    leave = asyncio.Event()
    sent = asyncio.gather(
        *(
            send(server, flood, keys[i % flood.owners], body, leave)
            for flood in together
            for body in [flood.body.encode()]
            for i in range(flood.clients)
        )
    )
    bystander, seconds = Flood("", 1, "POST /gc", '{"dry_run": true}'), []
    left = asyncio.Event()
    left.set()
    while not sent.done():
        start = time.perf_counter()
        status = await send(server, bystander, str(server.key), bystander.body.encode(), left)
        assert status == "200", f"another owner got {status}"
        seconds.append(time.perf_counter() - start)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(sent), 0.2)
    peak = status_bytes(server, "VmHWM") / MB
    leave.set()
    await endpoint.may_finish.wait()
    await asyncio.sleep(3)  # for the connections to end
    statuses = ", ".join(f"{n} got {s}" for s, n in sorted(collections.Counter(await sent).items()))
    detail = f"{statuses}; another owner's slowest request took {max(seconds):.2f} s"
    return Measure(f"server's peak, {name}", peak, "MB", at_most=512, detail=detail)


async def measure_all(options: Options) -> list[Measure]:
    server = options.paddock.serve(
        "--worker-queue", 4096, env={"PADDOCK_HOME": options.paddock.folder / "floods"}
    )
    keys = [server.post("/keys", {"owner": f"app{i}", "role": "app"})["key"] for i in range(8)]
    async with HeldEndpoint() as endpoint:
        for name in ("one", "two"):
            fields = {"endpoint": {"url": endpoint.url, "model": name}, "generation_params": QUICK}
            model = server.post("/models/submit", fields)["submission_id"]
            card = await asyncio.to_thread(server.settle, model)
            assert card["status"] == "deployed", card["failure"]
        every = floods(model)
        mixed = [replace(flood, clients=flood.clients // 4) for flood in every]
        rounds = {flood.name: [flood] for flood in every} | {"a quarter of each at once": mixed}
        measures = [await measure(server, endpoint, *each, keys) for each in rounds.items()]
    server.stop()
    return measures


def run(options: Options) -> Iterator[Measure]:
    _, max_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(max_files, 16384), max_files))
    yield from asyncio.run(measure_all(options))
