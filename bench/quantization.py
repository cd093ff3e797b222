"""What `q4` loses against llama-quantize's Q4_0, and the time and memory that quantizing takes."""

import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics

from bench.harness import Measure, Options
from tests.support.paddock import ROOT
from tests.support.tiny_models import SHAPES, write_model

REAL_MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"]
LLAMA_PROGRAMS = ROOT / ".pixi" / "envs" / "llama" / "bin"


def llama(program: str, *words: object) -> str:
    command = [str(word) for word in (LLAMA_PROGRAMS / program, *words)]
    done = subprocess.run(command, check=True, capture_output=True, text=True, errors="replace")
    return done.stdout + done.stderr


def loss(options: Options, repo: str, scratch: Path) -> Iterator[Measure]:
    """llama.cpp is the judge, on text that is neither among Paddock's passages nor like them."""

    def quantize(name: str, *flags: str) -> Path:
        options.paddock.run("quantize", repo, "-o", scratch / name, "--no-quality-check", *flags)
        return scratch / name / "model.gguf"

    source, theirs = quantize("f16", "--profile", "f16"), scratch / "Q4_0.gguf"
    llama("llama-quantize", source, theirs, "Q4_0")
    text = scratch / "text.txt"
    prose = [(ROOT / "LICENSE").read_text(), topics["objects"] + topics["naming"]]
    text.write_text(" ".join(word for each in prose for word in each.split()[:1000]))
    judge = ["-t", options.threads, "-c", 512, "--kl-divergence-base", scratch / "logits"]
    llama("llama-perplexity", "-m", source, "-f", text, "--chunks", 4, *judge)

    def kl(weights: Path) -> float:
        report = llama("llama-perplexity", "-m", weights, "--kl-divergence", *judge)
        return float(re.findall(r"Mean +KLD: +([\d.]+)", report)[0])

    name = repo.split("/")[1]
    their_kl, ours = kl(theirs), quantize("q4")
    for label, weights, target in [
        ("calibrated", ours, 0.8),
        ("not calibrated", quantize("plain", "--no-calibration"), None),
    ]:
        our_kl = kl(weights)
        detail = f"{our_kl:.4f} against {their_kl:.4f} nats"
        title = f"{name} q4, {label}: KL over Q4_0's"
        yield Measure(title, our_kl / their_kl, "x", at_most=target, detail=detail)
    sizes = ours.stat().st_size, theirs.stat().st_size
    detail = f"{sizes[0] / 1e6:.1f} against {sizes[1] / 1e6:.1f} MB"
    title = f"{name} q4: bytes over Q4_0's"
    yield Measure(title, sizes[0] / sizes[1], "x", at_most=1.05, detail=detail)


def watched_job(options: Options, source: Path, *flags: str) -> tuple[float, float, int]:
    """A whole job's seconds, its most anonymous memory in GB, and the model's parameters."""
    output = source.with_name("artifact")
    start, max_kilobytes = time.perf_counter(), 0
    words = ["quantize", source, "-o", output, "--threads", options.threads, "--events", *flags]
    job = options.paddock.start(*words, stdout=subprocess.DEVNULL)
    while job.poll() is None:
        status = Path(f"/proc/{job.pid}/status").read_text()
        max_kilobytes = max([max_kilobytes, *map(int, re.findall(r"RssAnon:\s+(\d+)", status))])
        time.sleep(0.01)
    seconds = time.perf_counter() - start
    if job.returncode != 0:
        raise RuntimeError(f"paddock quantize ended with {job.returncode}")
    parameters = json.loads((output / "manifest.json").read_text())["model"]["parameters"]
    shutil.rmtree(output)
    return seconds, max_kilobytes * 1024 / 1e9, parameters


def cost(options: Options, scratch: Path) -> Iterator[Measure]:
    """Needs 20 GB of disk. The times include hashing the source folder and the artifact."""
    source = write_model(scratch / "7b", **SHAPES["7b"])
    unchecked = ["--no-calibration", "--no-quality-check"]
    seconds, memory, parameters = watched_job(options, source, *unchecked)
    detail = f"{parameters / 1e9:.2f}B parameters in {seconds:.0f} s"
    rate = parameters / seconds / 1e6
    yield Measure("7B to q4, not calibrated", rate, "M parameters/s", at_least=85, detail=detail)
    yield Measure("7B to q4, not calibrated: anonymous memory", memory, "GB", at_most=1)

    # Random weights have no loss worth a limit.
    seconds, memory, _ = watched_job(options, source, "--max-kl", "1e9")
    yield Measure("7B to q4, calibrated and measured", seconds, "s")
    yield Measure("7B to q4, calibrated and measured: anonymous memory", memory, "GB", at_most=3)


def run(options: Options) -> Iterator[Measure]:
    with tempfile.TemporaryDirectory(dir=options.models) as scratch:
        for repo in REAL_MODELS:
            if LLAMA_PROGRAMS.exists():
                yield from loss(options, repo, Path(scratch))
            else:
                why = "needs llama.cpp's programs, which `./run test-full` installs"
                yield Measure(f"{repo} q4: KL over Q4_0's", None, "x", detail=why)
        yield from cost(options, Path(scratch))
