"""Checkpoints that are quantized already, against transformers on what their libraries read."""

import json

import peft
import pytest
import torch

from tests.support import quantizers
from tests.support.oracle import in_f16, load, top_five_gaps
from tests.support.tiny_models import write_model

BOUND = 0.02


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quantized")
    # On a CPU, bitsandbytes misreads its own rows unless they are whole blocks of 64.
    quantizers.write_all(write_model(folder / "source", feed_forward=192), folder)
    return folder


@pytest.mark.parametrize("name", quantizers.FORMATS | quantizers.EARLIER_FORMATS)
def test_a_quantized_checkpoint_matches(paddock, checkpoints, name):
    artifact = in_f16(paddock, checkpoints / name)
    worker = paddock.worker(artifact, "--kv-type", "f32")
    assert top_five_gaps(worker, load(checkpoints / f"{name}-floats")).max() < BOUND
    manifest = json.loads((artifact / "manifest.json").read_text())
    (warning,) = manifest["warnings"]
    assert "already quantized" in warning
    assert manifest["model"]["parameters"] == load(checkpoints / "source").num_parameters()


@pytest.mark.parametrize("name", ["nf4", "gptq-3", "fp8-blocks"])
def test_an_adapter_is_merged_into_a_quantized_base(paddock, checkpoints, tmp_path, name):
    torch.manual_seed(0)
    config = peft.LoraConfig(target_modules="all-linear", lora_alpha=2, init_lora_weights=False)
    model = peft.get_peft_model(load(checkpoints / f"{name}-floats"), config).eval()
    model.peft_config["default"].base_model_name_or_path = str(checkpoints / name)
    model.save_pretrained(tmp_path / "adapter")
    worker = paddock.worker(in_f16(paddock, tmp_path / "adapter"), "--kv-type", "f32")
    assert top_five_gaps(worker, model).max() < BOUND
