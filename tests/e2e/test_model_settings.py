"""The families' parts and the settings in config.json, through `paddock quantize` and a worker."""

import json
import math

import pytest

from tests.support.tiny_models import read_tensors, write_model, write_tensors
from tests.support.tiny_variants import GGUF_VARIANTS, VARIANTS

QUICK = ["--no-calibration", "--no-quality-check"]


def quantized(paddock, model, *flags):
    paddock.run("quantize", model, "-o", "out", *flags)
    return (paddock.folder / "out" / "model.gguf").read_bytes()


@pytest.mark.parametrize("variant", ["qwen3-moe", "gemma4-e2b", "gemma4-26b-a4b"])
def test_more_bits_and_calibration_each_lose_less(paddock, tmp_path, variant):
    model = write_model(tmp_path / "model", **GGUF_VARIANTS[variant])
    settings = [["--no-calibration"], [], ["--profile", "q8"], ["--profile", "f16"]]
    manifests = [paddock.json("quantize", model, "-o", "out", *flags) for flags in settings]
    losses = [manifest["loss"]["kl"] for manifest in manifests]
    assert losses[0] > losses[1] > losses[2] > losses[3]
    assert losses[3] < 1e-4
    assert manifests[0]["warnings"] == []


def test_fused_experts_and_more_threads_give_the_same_bytes(paddock, tmp_path):
    model = write_model(tmp_path / "model", **GGUF_VARIANTS["qwen3-moe-fused"])
    expected = quantized(paddock, model, "--threads", 1)
    tensors = read_tensors(model / "model.safetensors")
    for name in [name for name in tensors if ".experts." in name]:
        experts, fused_name = name.rsplit(".", 1)
        parts = fused_name.split("_")[:-1]
        for index, fused in enumerate(tensors.pop(name)):
            for part, matrix in zip(
                parts, fused.reshape(len(parts), -1, fused.shape[1]), strict=True
            ):
                tensors[f"{experts}.{index}.{part}_proj.weight"] = matrix
    write_tensors(model / "model.safetensors", tensors, "bf16")
    assert quantized(paddock, model, "--threads", 3) == expected

    del tensors["model.layers.1.mlp.experts.11.up_proj.weight"]
    write_tensors(model / "model.safetensors", tensors)
    assert "experts.11.up_proj" in paddock.refusal("quantize", model, "-o", "other")


@pytest.mark.parametrize("variant", ["mistral3-ministral3", "qwen3-moe", "gemma3", "gemma4-e2b"])
def test_a_family_that_is_only_written_as_gguf_passes_through_to_vllm(paddock, tmp_path, variant):
    model = write_model(tmp_path / "model", **GGUF_VARIANTS[variant])
    manifest = paddock.json("quantize", model, "-o", "out", "--engine", "vllm")
    assert manifest["recipe"]["profile"] == "original"
    for name in ["config.json", "model.safetensors"]:
        assert (paddock.folder / "out" / name).read_bytes() == (model / name).read_bytes()


def test_yarn_lengthens_the_context_in_each_container(paddock, tmp_path):
    model = write_model(tmp_path / "model", **VARIANTS["rope-yarn-from-the-card"])
    manifest = paddock.json("quantize", model, "-o", "gguf", *QUICK)
    assert manifest["model"]["context_length"] == 32 * 64
    assert manifest["recipe"]["quantizer_version"] > 1  # whose artifact has the short context
    body = {"prompt": [40] * 300, "max_tokens": 1}
    reply = paddock.worker(paddock.folder / "gguf").post("/v1/completions", body)
    assert reply["usage"]["prompt_tokens"] == 300

    paddock.run("quantize", model, "-o", "vllm", "--engine", "vllm", *QUICK)
    config = json.loads((paddock.folder / "vllm" / "config.json").read_text())
    assert config["max_position_embeddings"] == 32 * 64
    assert config["rope_scaling"]["original_max_position_embeddings"] == 64


def test_pythons_infinity_may_stand_in_any_settings_file(paddock, tmp_path):
    model = write_model(tmp_path / "model")
    expected = quantized(paddock, model, *QUICK)
    (model / "generation_config.json").write_text("{}")
    for name in ["config.json", "generation_config.json", "tokenizer_config.json"]:
        odd = {"limits": [-math.inf, math.inf], "best_loss": math.nan, "model_max_length": math.inf}
        (model / name).write_text(json.dumps(json.loads((model / name).read_text()) | odd))
    assert quantized(paddock, model, *QUICK) == expected
    body = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 2}
    assert paddock.worker(paddock.folder / "out").post("/v1/chat/completions", body)["choices"]


def test_infinity_stays_in_a_config_that_is_rewritten_for_vllm(paddock, tmp_path):
    config = {"model_type": "nemotron_h", "time_step_limit": [0, math.inf], "auto_map": {"a": "b"}}
    model = write_model(tmp_path / "model", config=config)
    paddock.run("quantize", model, "-o", "out", "--engine", "vllm")
    written = json.loads((paddock.folder / "out" / "config.json").read_text())
    assert "auto_map" not in written
    assert written["time_step_limit"] == [0, math.inf]
