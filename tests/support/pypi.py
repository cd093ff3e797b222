"""Real clients that conda-forge lacks. Each has an environment of its own, so pins cannot clash."""

import subprocess
import venv
from pathlib import Path

from tests.support.paddock import ROOT


def python_with(requirement: str, *others: str) -> Path:
    """An interpreter that has `requirement`, such as "kserve==0.21.0". It is installed once."""
    folder = ROOT / ".pixi" / "pypi" / requirement.replace("==", "-")
    python, finished = folder / "bin" / "python", folder / "finished"
    if not finished.exists():
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        install = [str(python), "-m", "pip", "install", "--quiet", "--no-compile", requirement]
        subprocess.run([*install, *others], check=True)
        finished.touch()
    return python
