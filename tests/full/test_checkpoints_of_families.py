"""Adapters and quantized weights of the families whose modules are unlike Llama's."""

import json
import re
import shutil
import subprocess
import sys
import types

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize

from tests.support.oracle import in_f16, load, top_five_gaps
from tests.support.paddock import ROOT
from tests.support.quantizers import environment_with
from tests.support.tiny_models import write_model
from tests.support.tiny_variants import GGUF_VARIANTS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BOUND = 0.02
BOTH = ["experts.gate_up_proj", "experts.down_proj"]


def check_adapter(paddock, base_settings, **settings):
    base = write_model(paddock.folder / "base", **base_settings)
    torch.manual_seed(0)
    config = peft.LoraConfig(r=3, lora_alpha=1, init_lora_weights=False, **settings)
    model = peft.get_peft_model(load(base), config).eval()
    model.save_pretrained(paddock.folder / "adapter")
    worker = paddock.worker(in_f16(paddock, paddock.folder / "adapter"), "--kv-type", "f32")
    assert top_five_gaps(worker, model).max() < BOUND
    assert top_five_gaps(worker, load(base)).max() > 2 * BOUND


# With experts of 32, gate_up_proj is square, and only peft's version tells its layout.
@pytest.mark.parametrize(
    ("is_fused", "size", "targets"),
    [(False, 32, BOTH), (True, 48, [*BOTH, "mlp.gate.weight"]), (True, 48, BOTH[1:])],
)
def test_an_adapter_of_fused_experts_is_merged(paddock, is_fused, size, targets):
    base = {"family": "qwen3_moe", "fused_experts": is_fused}
    base["config"] = {"moe_intermediate_size": size}
    alphas = {"down_proj": 4}
    check_adapter(paddock, base, target_modules=[], target_parameters=targets, alpha_pattern=alphas)


def test_so_is_one_in_the_layout_of_a_later_peft():
    command = [sys.executable, "-m", "pytest", __file__, "-k", "adapter_of_fused_experts"]
    subprocess.run(command, check=True, cwd=ROOT, env=environment_with(["peft==0.21.2"]))


@pytest.mark.parametrize("variant", ["gemma3", "gemma4-e2b"])
def test_an_adapter_of_gemmas_text_half_is_merged(paddock, variant):
    targets = r".*language_model.*(_proj|embed_tokens)"
    check_adapter(paddock, GGUF_VARIANTS[variant], target_modules=targets)


@pytest.mark.parametrize(
    ("variant", "block"),
    [("mistral3-ministral3", None), ("qwen3-moe", (16, 16)), ("qwen3-moe-fused", (16, 16))],
)
def test_fp8_as_these_families_are_published_matches(paddock, tmp_path, variant, block):
    folder = write_model(tmp_path / variant, **GGUF_VARIANTS[variant])
    settings = transformers.FineGrainedFP8Config(weight_block_size=block)
    quantizer = types.SimpleNamespace(quantization_config=settings)
    floats = load_file(folder / "model.safetensors")
    stored = dict(floats)
    for name in filter(lambda each: re.match(r"(?!.*vision).*layers.*_proj", each), floats):
        parts = Fp8Quantize(quantizer).convert({name: floats[name]})
        stored |= parts
        floats[name] = Fp8Dequantize(quantizer)._dequantize_one(*parts.values())
    # On a CPU, transformers' loader leaves a wrapper in bf16 and fused experts unscaled.
    save_file(floats, folder / "model.safetensors", {"format": "pt"})
    expected = load(shutil.copytree(folder, tmp_path / "floats"))
    save_file(stored, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text())
    config["quantization_config"] = settings.to_dict()
    (folder / "config.json").write_text(json.dumps(config))
    worker = paddock.worker(in_f16(paddock, folder), "--kv-type", "f32")
    assert top_five_gaps(worker, expected).max() < BOUND
