"""LoRA adapters for the tiny Llama."""

import json

import numpy as np

from tests.support.tiny_models import write_tensors

QUERIES = "model.layers.0.self_attn.q_proj"


def write_adapter(folder, base, tensors, **settings):
    folder.mkdir()
    config = {"peft_type": "LORA", "base_model_name_or_path": str(base), "lora_alpha": 8}
    (folder / "adapter_config.json").write_text(json.dumps(config | settings))
    named = {f"base_model.model.{name}": values for name, values in tensors.items()}
    write_tensors(folder / "adapter_model.safetensors", named)
    return folder


def lora_factors(columns=64):
    """Small whole numbers over 64, so that merging them is exact."""
    random = np.random.default_rng(0)
    shapes = {f"{QUERIES}.lora_A.weight": (4, columns), f"{QUERIES}.lora_B.weight": (64, 4)}
    return {name: np.float32(random.integers(-4, 5, shape) / 64) for name, shape in shapes.items()}
