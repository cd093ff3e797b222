"""Artifacts for vLLM, read by the libraries that it reads them with.

Each is compared with its source's own config.json over the weights that numpy unpacks from it.
tests/e2e shows that those are the GGUF artifact's.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import vllm
from tests.support.stored_weights import read_stored, unpack
from tests.support.tiny_models import write_model, write_tensors
from tests.support.tiny_variants import OWN_VARIANTS, VARIANTS

MIXED_WINDOWS = {
    "model_type": "ministral",
    "architectures": ["MinistralForCausalLM"],
    "sliding_window": 9,
    "layer_types": ["full_attention", "sliding_attention"],
}
ALL_WINDOWS = {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 0}
MODELS = VARIANTS | {
    "llama-odd-sizes": VARIANTS["llama-odd-sizes"] | {"dtype": "f16"},  # so that f16 is exact
    "mistral-window": OWN_VARIANTS["mistral-window"],
    "rope-yarn-tuned": OWN_VARIANTS["rope-yarn-tuned"],
    "ministral": {"family": "mistral", "head_dim": 16, "config": MIXED_WINDOWS},
    "qwen2-windows": {"family": "qwen2", "config": ALL_WINDOWS},
    "llama-reward": {"labels": 16},
    "gpt2-reward": {"family": "gpt2", "labels": 2},
    "roberta-reward": {"family": "roberta", "labels": 3},
}

# transformers unpacks only linear layers, and GPT-2's are of another class.
CASES = [(name, "f16") for name in MODELS] + [
    (name, profile)
    for name in ["llama-biases", "mistral", "qwen2", "qwen3", "llama-reward"]
    for profile in ["q4", "q8", "fp8"]
]

# fp8 rounds inputs too, each by up to a sixteenth.
BOUNDS = {"f16": 1e-4, "q4": 1e-3, "q8": 1e-3, "fp8": 0.15}


def with_unpacked_weights(model, artifact, folder):
    folder.mkdir()
    shutil.copy(model / "config.json", folder)
    write_tensors(folder / "model.safetensors", unpack(read_stored(artifact / "model.safetensors")))
    return folder


@pytest.fixture(scope="module")
def gaps(module_paddock):
    folder, pairs = module_paddock.folder, {}
    for name, profile in CASES:
        case = f"{name}-{profile}"
        model, artifact = write_model(folder / name, **MODELS[name]), folder / case
        flags = ["--profile", profile, "--no-calibration", "--no-quality-check"]
        module_paddock.run("quantize", model, "-o", artifact, "--engine", "vllm", *flags)
        if profile != "f16":
            model = with_unpacked_weights(model, artifact, folder / f"{case}-unpacked")
        pairs[case] = [str(model), str(artifact)]

    file = folder / "pairs.json"
    file.write_text(json.dumps(pairs))
    script = Path(__file__).with_name("load_vllm_artifacts.py")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    subprocess.run([vllm.program().with_name("python"), script, file], check=True, env=offline)
    return json.loads(file.read_text())


@pytest.mark.parametrize(("name", "profile"), CASES)
def test_transformers_computes_the_same_from_it(gaps, name, profile):
    assert gaps[f"{name}-{profile}"] < BOUNDS[profile]
