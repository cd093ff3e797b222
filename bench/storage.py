"""S3 transfers, and battles and votes on PostgreSQL, with both services on this machine."""

import asyncio
import hashlib
import json
import os
import random
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.harness import Measure, Options
from bench.memory import MB, cpu_seconds, status_bytes
from bench.raw_http import post_all
from tests.support.paddock import ROOT, Paddock
from tests.support.services import Minio, Postgres, use_services
from tests.support.tiny_models import write_model

SIZES_MB = (100, 1000)
BATTLES = 2000
CLIENTS = 32
CONVERSATION_BYTES = 4500  # about 1,024 tokens and two replies of 64
QUICK = {"best_of": 1, "max_output_tokens": 2, "max_input_tokens": 128}


def pad(artifact: Path, megabytes: int) -> None:
    """Makes the artifact that much larger, with a file that a worker fetches and ignores."""
    with (artifact / "padding").open("w+b") as file:
        for _ in range(megabytes):
            file.write(os.urandom(int(MB)))
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    manifest = json.loads((artifact / "manifest.json").read_text())
    manifest["files"].append({"name": "padding", "bytes": megabytes * int(MB), "sha256": digest})
    (artifact / "manifest.json").write_text(json.dumps(manifest))


def transfers(options: Options, minio: Minio, source: Path, megabytes: int) -> Iterator[Measure]:
    folder = options.paddock.folder / f"transfer-{megabytes}"
    folder.mkdir()
    with Paddock(folder) as paddock:
        paddock.env |= minio.env
        paddock.run("list")
        key = paddock.json("quantize", source, "-o", "made", "--no-quality-check")["key"]
        pad((folder / "made").rename(paddock.home / "artifacts" / key), megabytes)
        bucket = minio.new_bucket()

        start = time.perf_counter()
        moving = paddock.start(
            "move", "--artifacts", bucket, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        peak = 0
        while moving.poll() is None:
            peak = max(peak, resident_peak(moving.pid))
            time.sleep(0.02)
        assert moving.returncode == 0
        rate = megabytes / (time.perf_counter() - start)
        yield Measure(f"peak memory, {megabytes} MB up", peak / MB, "MB", detail=f"{rate:.0f} MB/s")

        start = time.perf_counter()
        peak = status_bytes(paddock.worker(f"{bucket}/{key}"), "VmHWM")
        rate = megabytes / (time.perf_counter() - start)
        yield Measure(
            f"peak memory, {megabytes} MB down", peak / MB, "MB", detail=f"{rate:.0f} MB/s"
        )
    shutil.rmtree(folder)


def resident_peak(process_id: int) -> int:
    """Zero once the process has ended."""
    words = Path(f"/proc/{process_id}/status").read_text().partition("VmHWM:")[2].split()
    return 1024 * int(words[0]) if words else 0


def conversations() -> Iterator[list[dict[str, str]]]:
    """Of real prose, as PostgreSQL compresses long values."""
    lines = (ROOT / "src/server/evaluate/data/scenes.jsonl").read_text().splitlines()
    texts = [turn["message"] for line in lines for turn in json.loads(line).get("chat_history", [])]
    draw = random.Random(0)
    while True:
        said: list[str] = []
        while sum(map(len, said)) < CONVERSATION_BYTES or len(said) % 2 == 0:
            said.append(draw.choice(texts))
        yield [
            {"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(said)
        ]


def battles(options: Options, postgres: Postgres, minio: Minio, source: Path) -> Iterator[Measure]:
    folder = options.paddock.folder / "battles"
    folder.mkdir()
    with Paddock(folder) as paddock:
        use_services(paddock, postgres, minio)
        server = paddock.serve("--worker-queue", 4 * CLIENTS, "--worker-threads", 1)
        for _ in range(2):
            server.deploy(source, generation_params=QUICK, skip=["safety", "profile"])

        def timed(name: str, requests: list[tuple[str, Any]]) -> tuple[Measure, list[Any]]:
            start, used = time.perf_counter(), cpu_seconds(server)
            replies = asyncio.run(post_all(server, requests, CLIENTS))
            rate, used = BATTLES / (time.perf_counter() - start), cpu_seconds(server) - used
            detail = f"{CLIENTS} clients; {1000 * used / BATTLES:.2f} ms of the server's CPU each"
            return Measure(f"{name} on PostgreSQL", rate, "a second", detail=detail), replies

        bodies = zip(range(BATTLES), conversations(), strict=False)
        asked = [("/battles", {"user_id": f"u{n // 10}", "messages": said}) for n, said in bodies]
        measure, opened = timed("battles of tiny models", asked)
        yield measure
        ids = [json.loads(battle)["battle_id"] for battle in opened]
        votes = [(f"/battles/{battle}/vote", {"winner": "a"}) for battle in ids]
        yield timed("votes", votes)[0]

        for table in ("battles", "battle_texts"):
            question = f"SELECT pg_total_relation_size('{table}')"
            size = int(postgres.query(paddock.env["PADDOCK_DATABASE"], question)[0])
            detail = f"with indexes, over {BATTLES} voted battles"
            yield Measure(f"{table} grows by", size / BATTLES, "bytes a battle", detail=detail)


def run(options: Options) -> Iterator[Measure]:
    source = options.paddock.folder / "stored-model"
    write_model(source)
    with Minio() as minio, Postgres(fsync=True) as postgres:
        for megabytes in SIZES_MB:
            yield from transfers(options, minio, source, megabytes)
        yield from battles(options, postgres, minio, source)
