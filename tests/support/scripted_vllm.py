"""Stands in for `vllm serve`, to inject faults and to load a worker as only a GPU would.

It takes vLLM's command line, and these flags of its own:

    --record FILE     append its arguments, environment and process ids, and then each request
    --log LINE        print this first
    --device NAME     where it says that it runs
    --fail            exit before it is ready
    --hold FILE       while this file exists, send a completion's first event and no more
"""

import argparse
import asyncio
import functools
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

CONTEXT = 2048
FIRST_TOKEN = 70  # a letter in the usual tokenizers


def install(folder: Path) -> Path:
    """Writes a program named `vllm` into the folder, and gives its path."""
    program = folder / "vllm"
    folder.mkdir(parents=True, exist_ok=True)
    program.write_text(f"#!{sys.executable}\n{Path(__file__).read_text()}")
    program.chmod(0o755)
    return program


def records(file: Path) -> list[Any]:
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def _chunk(*events: Any) -> bytes:
    data = "".join(f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events)
    return f"{len(data):x}\r\n{data}\r\n".encode()


@functools.cache
def _answer(prompt: int, candidates: int, length: int, interval: int) -> tuple[bytes, bytes]:
    """The first event and the rest, cut and filled as vLLM's are."""
    cuts = [0, *range(1, length, interval), length]
    events = []
    for start, end in zip(cuts, cuts[1:], strict=False):
        for index in range(candidates):
            tokens = [FIRST_TOKEN + (index + place) % 20 for place in range(start, end)]
            names = [f"token_id:{token}" for token in tokens]
            logprob = -1.2345678901 - index
            logprobs = {
                "text_offset": [11 * place for place in range(start, end)],
                "tokens": names,
                "token_logprobs": [logprob] * len(tokens),
                "top_logprobs": [{name: logprob} for name in names],
            }
            choice = {"index": index, "text": "", "token_ids": tokens, "logprobs": logprobs}
            choice["finish_reason"] = "length" if end == length else None
            choice["prompt_token_ids"] = None if start else list(range(1000, 1000 + prompt))
            events.append({"id": "cmpl-0", "object": "text_completion", "choices": [choice]})
    usage = {"choices": [], "usage": {"prompt_tokens_details": {"cached_tokens": 0}}}
    rest = b"".join(map(_chunk, [*events[1:], usage, "[DONE]"]))
    return _chunk(events[0]), rest + b"0\r\n\r\n"


class _Engine:
    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags = flags

    def record(self, entry: Any) -> None:
        if self.flags.record:
            with self.flags.record.open("a") as file:
                file.write(json.dumps(entry) + "\n")

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                _, found, rest = head.partition(b"content-length:")
                body = await reader.readexactly(int(rest.split()[0]) if found else 0)
                await self.answer(json.loads(body or "{}"), writer)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def answer(self, body: Any, writer: asyncio.StreamWriter) -> None:
        if body.get("stream") or "use_activation" in body:  # not the call that warms it up
            self.record(body)
        if not body.get("stream"):
            scores = [{"index": i, "probs": [i]} for i in range(len(body.get("input", [])))]
            text = json.dumps({"data": scores or [{"max_model_len": CONTEXT}]})
            writer.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
            return
        sizes = len(body["prompt"]), body["n"], body["max_tokens"], body["stream_interval"]
        first, rest = _answer(*sizes)
        writer.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + first)
        while self.flags.hold and self.flags.hold.exists():
            await asyncio.sleep(0.02)
        writer.write(rest)


async def _serve() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--uds")
    parser.add_argument("--record", type=Path, default=os.environ.get("SCRIPTED_VLLM_RECORD"))
    parser.add_argument("--log", action="append", default=[])
    parser.add_argument(
        "--device", default="cuda" if os.environ.get("CUDA_VISIBLE_DEVICES") else "cpu"
    )
    parser.add_argument("--fail", action="store_true")
    parser.add_argument("--hold", type=Path)
    flags, _ = parser.parse_known_args()

    # As vLLM's engine does, it would outlive its parent.
    core = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(3600)"])
    engine = _Engine(flags)
    engine.record({"arguments": sys.argv, "env": dict(os.environ), "ids": [os.getpid(), core.pid]})
    print(f"INFO 01-01 00:00:00 [core.py:1] device_config={flags.device}, seed=0")
    print(*flags.log, sep="\n")
    if flags.fail:
        sys.exit(1)
    server = await asyncio.start_unix_server(engine.converse, flags.uds, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve())
