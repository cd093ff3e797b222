"""Paddock and its peers. Each `time` gives a request's seconds: prefill, decode and total."""

import json
import platform
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.harness import Options, Timings
from bench.workload import Workload
from tests.support.paddock import Service


@contextmanager
def worker(options: Options, *words: object) -> Iterator[Service]:
    simd = ["--simd", options.simd] if options.simd else []
    service = options.paddock.worker(*words, "--threads", options.threads, *simd)
    try:
        yield service
    finally:
        service.stop()


def time_paddock(service: Service, work: Workload) -> Timings:
    request: dict[str, Any] = {"model": "any", "prompt": work.prompt(), "top_k": 40}
    request |= {"best_of": work.candidates, "max_tokens": work.reply_tokens}
    request |= {"ignore_eos": True, "cache_prompt": False}
    start = time.perf_counter()
    if work.candidates > 1:
        usage = service.post("/v1/completions", request)["usage"]
        assert usage["completion_tokens"] == work.candidates * work.reply_tokens, usage
        return {"total": time.perf_counter() - start}

    with service.http.stream("POST", "/v1/completions", json=request | {"stream": True}) as reply:
        reply.raise_for_status()
        moments = [time.perf_counter() for line in reply.iter_lines() if line.startswith("data:")]
    first, last = moments[0], moments[-1]
    return {"prefill": first - start, "decode": last - first, "total": last - start}


class Libllama:
    def __init__(self, python: Path, gguf: Path, threads: int) -> None:
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [python, "-P", Path(__file__).with_name("libllama_driver.py"), gguf, str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )
        features = self._read()
        if platform.machine() == "x86_64" and "AVX2 = 1" not in features:
            raise RuntimeError(f"this libllama lacks AVX2, so it is no fair peer: {features}")

    def _read(self) -> Any:
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return json.loads(line)
        self._log.seek(0)
        raise RuntimeError(f"libllama ended:\n{self._log.read()[-2000:]}")

    def time(self, work: Workload, given: bool = False) -> Timings:
        request = vars(work) | {"prompt": work.prompt(), "given": given}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return dict(self._read())

    def close(self) -> None:
        self._process.communicate()
        self._log.close()


def time_ik(program: Path, gguf: Path, threads: int, work: Workload) -> Timings:
    """By its own clock, which leaves out loading, and without any sampling."""
    sizes = {"-npp": work.prompt_tokens, "-ntg": work.reply_tokens, "-npl": work.candidates}
    sizes |= {"-c": 2048, "-t": threads, "-tb": threads}
    command = [str(program), "-m", str(gguf), "-pps", "-fa", "on", "-rtr"]
    command += [str(word) for pair in sizes.items() for word in pair]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True)
    row = re.findall(r"^\|[ \d.|]+\|$", done.stdout + done.stderr, re.MULTILINE)[-1]
    cells = [float(cell) for cell in row.strip("|").split("|")]
    return {"prefill": cells[4], "decode": cells[6], "total": cells[8]}
