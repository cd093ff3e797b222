"""A scripted `nvidia-smi`, which stands for hardware that the tests lack."""

import os
from pathlib import Path

L40S_MIB = 46068


def scripted_gpus(folder: Path, count: int, held_mib: int = 0) -> dict[str, str | None]:
    """The environment of a machine with L40S cards. Others hold memory on all but the last."""
    free = [L40S_MIB - held_mib] * (count - 1) + [L40S_MIB]
    rows = [f"GPU-{i}, NVIDIA L40S, {L40S_MIB}, {mib}, 8.9, [N/A]" for i, mib in enumerate(free)]
    program = folder / "scripted" / "nvidia-smi"
    program.parent.mkdir(exist_ok=True)
    program.write_text("#!/bin/sh\n" + "".join(f"echo '{row}'\n" for row in rows))
    program.chmod(0o755)
    return {"PATH": f"{program.parent}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": None}
