"""Artifacts with random weights in the shapes of real models."""

import shutil
import tempfile
from pathlib import Path

from bench.harness import Options
from tests.support.tiny_models import SHAPES, write_model


def artifact(options: Options, shape: str, profile: str = "q4", labels: int = 0) -> Path:
    version = options.paddock.run("--version").stdout.split()[-1]
    folder = options.models / f"{shape}-{profile}-{labels}-labels-{version}"
    if (folder / "manifest.json").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=options.models) as source:
        write_model(Path(source), labels=labels, **SHAPES[shape])
        unchecked = ["--no-calibration", "--no-quality-check"]
        options.paddock.run("quantize", source, "-o", folder, "--profile", profile, *unchecked)
    return folder
