"""Folders that could mean two models, and quantized weights that are faulty or unusual."""

import json
import shutil
import struct

import numpy as np
import pytest

from tests.support.adapters import QUERIES, lora_factors, write_adapter
from tests.support.loopback_hub import LoopbackHub
from tests.support.tiny_models import read_tensors, write_model, write_tensors

QUICK = ["--profile", "f16", "--no-quality-check"]
DTYPES = {"float32": "F32", "float16": "F16", "int32": "I32", "uint8": "F8_E4M3"}


@pytest.fixture
def model(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def convert(paddock, model, *flags, **options):
    """The hash of its weights, and its warnings as one text."""
    manifest = paddock.json("quantize", model, "-o", "out", *QUICK, *flags, **options)
    weights = next(file for file in manifest["files"] if file["name"] == "model.gguf")
    return weights["sha256"], "\n".join(manifest["warnings"])


def refusal(paddock, model, *flags, **options):
    return paddock.refusal("quantize", model, "-o", "out", *QUICK, *flags, **options)


def put_adapter_beside(model, base, strength=8, **settings):
    """Returns the weights with it merged."""
    factors = {name: strength * values for name, values in lora_factors().items()}
    adapter = write_adapter(model.with_name("adapter"), base, factors, **settings)
    shutil.copytree(adapter, model, dirs_exist_ok=True)
    tensors = read_tensors(model / "model.safetensors")
    a, b = factors.values()
    tensors[f"{QUERIES}.weight"] += 2 * b @ a
    merged = write_model(model.with_name("merged"))
    write_tensors(merged / "model.safetensors", tensors)
    return merged


@pytest.mark.parametrize("base", ["", ".", "org/elsewhere"])
def test_the_weights_show_whether_the_adapter_beside_them_is_merged(paddock, model, base):
    merged = put_adapter_beside(model, base)
    right, _ = convert(paddock, merged)
    weights, warnings = convert(paddock, model)
    assert (weights, "do not hold it yet" in warnings) == (right, True)

    shutil.copy(merged / "model.safetensors", model)
    weights, warnings = convert(paddock, model)
    assert (weights, "not merged again" in warnings) == (right, True)


def test_a_faint_adapter_that_names_its_own_folder_is_merged(paddock, model):
    merged = put_adapter_beside(model, model, strength=0.25)
    weights, warnings = convert(paddock, model)
    assert (weights, "names as its base" in warnings) == (convert(paddock, merged)[0], True)


def test_a_faint_adapter_that_names_no_base_is_merged_only_on_request(paddock, model, tiny_model):
    merged = put_adapter_beside(model, "", strength=0.25)
    weights, warnings = convert(paddock, model)
    assert (weights, "--base" in warnings) == (convert(paddock, tiny_model)[0], True)
    assert convert(paddock, model, "--base", model) == convert(paddock, merged)


@pytest.mark.parametrize("settings", [{"strength": 0.25}, {"peft_type": "BOFT"}])
def test_an_adapter_of_which_nothing_tells_is_refused(paddock, model, settings):
    put_adapter_beside(model, "org/elsewhere", **settings)
    assert "do not show whether it is merged" in refusal(paddock, model)


def test_an_adapters_config_without_its_weights_is_named(paddock, model):
    put_adapter_beside(model, "org/elsewhere")
    (model / "adapter_model.safetensors").unlink()
    assert "no adapter is merged" in convert(paddock, model)[1]


def test_an_adapter_without_tensors_is_refused(paddock, model, tmp_path):
    assert "no trained tensors" in refusal(paddock, write_adapter(tmp_path / "empty", model, {}))


def test_vllm_gets_no_weights_that_lack_the_adapter_beside_them(paddock, tmp_path):
    unknown = {"model_type": "olmo", "architectures": ["OlmoForCausalLM"]}
    model = write_model(tmp_path / "model", config=unknown)
    merged = put_adapter_beside(model, "")
    assert "merge_and_unload" in refusal(paddock, model, "--engine", "vllm")
    shutil.copy(merged / "model.safetensors", model)
    manifest = paddock.json("quantize", model, "-o", "out", "--engine", "vllm")
    assert "not merged again" in manifest["warnings"][-1]


def test_vllm_gets_no_bias_that_it_would_drop(paddock, model, tmp_path):
    tensors = lora_factors() | {f"{QUERIES}.lora_B.bias": np.ones(64, np.float32)}
    adapter = write_adapter(tmp_path / "adapter", model, tensors, lora_bias=True)
    assert "--engine native" in refusal(paddock, adapter, "--engine", "vllm")


def test_a_single_file_beside_shards_must_hold_the_same_model(paddock, model, tmp_path):
    right, _ = convert(paddock, model)
    sharded = write_model(tmp_path / "sharded", shards=3)
    shutil.copy(model / "model.safetensors", sharded)
    assert convert(paddock, sharded)[0] == right

    shutil.copy(write_model(tmp_path / "stale", seed=1) / "model.safetensors", sharded)
    assert "two different models" in refusal(paddock, sharded)

    # Saving one file over shards removes them, and leaves their index.
    shutil.copy(sharded / "model.safetensors.index.json", model)
    assert convert(paddock, model)[0] == right


@pytest.mark.parametrize("name", ["consolidated.safetensors", "model-00001-of-00009.safetensors"])
def test_weights_that_are_not_read_are_named(paddock, model, name):
    (model / name).write_text("never opened")
    assert f"and not from {name}" in convert(paddock, model)[1]


def test_checkpoints_in_subfolders_are_named_wherever_they_are(paddock, model, tmp_path):
    run = tmp_path / "run"
    run.mkdir()
    for name in ("checkpoint-40", "reference"):
        write_adapter(run / name, model, lora_factors())
    named = "subfolders (checkpoint-40, reference)"
    server = paddock.serve()
    remote = {"env": {"PADDOCK_URL": server.url, "PADDOCK_KEY": server.key, "PADDOCK_HOME": "none"}}
    with LoopbackHub() as hub:
        online = {"env": hub.env}

        def publish():
            files = filter(lambda path: path.is_file(), run.rglob("*"))
            hub.repos["org/run"] = {str(it.relative_to(run)): it.read_bytes() for it in files}

        publish()
        assert named in refusal(paddock, run)
        assert named in refusal(paddock, "org/run", **online)
        assert named in paddock.refusal("submit", run, **remote)

        shutil.copytree(model, run, dirs_exist_ok=True)
        publish()
        assert named in convert(paddock, run)[1]
        assert named in convert(paddock, "org/run", **online)[1]
        assert named in paddock.run("submit", run, **remote).stderr
    assert "subfolder" in refusal(paddock, "https://huggingface.co/org/run/tree/main/checkpoint-40")


def quantize_queries(model, settings, parts):
    """Stores `parts` in place of the first query matrix."""
    tensors = read_tensors(model / "model.safetensors")
    del tensors[f"{QUERIES}.weight"]
    tensors |= {f"{QUERIES}.{part}": each for part, each in parts.items() if each is not None}
    header, body = {}, b""
    for name, values in tensors.items():
        span = [len(body), len(body) + values.nbytes]
        dtype = DTYPES[values.dtype.name]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": span}
        body += values.tobytes()
    text = json.dumps(header).encode()
    (model / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + body)
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | {"quantization_config": settings}))


GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 32}
GPTQ_PARTS = {
    "qweight": np.full((8, 64), 0x33333333, np.int32),
    "qzeros": np.zeros((2, 8), np.int32),
    "scales": np.full((2, 64), 1 / 64, np.float16),
    "g_idx": np.arange(64, dtype=np.int32) % 2,
}
FP8 = {"quant_method": "fp8"}
FP8_PARTS = {"weight": np.full((64, 64), 0x38, np.uint8), "weight_scale": np.float32([0.5])}


def test_a_zero_point_of_0_in_gptqs_first_format_borrows_from_the_next(paddock, model, tmp_path):
    zeros = np.full((2, 8), 0x50050510, np.int32)
    second = shutil.copytree(model, tmp_path / "second")
    quantize_queries(second, GPTQ | {"format": "gptq_v2"}, GPTQ_PARTS | {"qzeros": zeros})
    quantize_queries(model, GPTQ, GPTQ_PARTS | {"qzeros": zeros - 0x11111111})
    assert convert(paddock, model) == convert(paddock, second)


def test_quantized_weights_are_calibrated_and_measured_or_go_to_vllm_as_they_are(paddock, model):
    quantize_queries(model, GPTQ, GPTQ_PARTS)
    manifest = paddock.json("quantize", model, "-o", "out")
    assert 0 < manifest["loss"]["kl"] < 0.5
    assert "already quantized (gptq), so the measured loss" in manifest["warnings"][0]
    manifest = paddock.json("quantize", model, "-o", "out", "--engine", "vllm")
    assert manifest["recipe"]["profile"] == "original"


@pytest.mark.parametrize(
    ("settings", "parts", "complaint"),
    [
        (GPTQ, GPTQ_PARTS | {"g_idx": np.full(64, 2, np.int32)}, "names group 2"),
        (GPTQ, GPTQ_PARTS | {"g_idx": np.zeros(99, np.int32)}, "is not 64 x 99 codes"),
        (GPTQ, GPTQ_PARTS | {"qzeros": None}, "has no qzeros"),
        (GPTQ | {"bits": 8}, GPTQ_PARTS, "at the stated bits"),
        (GPTQ | {"quant_method": "awq"}, GPTQ_PARTS, "is not 64 x 8 codes"),
        (FP8, FP8_PARTS | {"weight_scale": None}, "has no weight_scale"),
        (FP8, FP8_PARTS | {"weight_scale": np.ones((7, 1), np.float32)}, "does not fit a matrix"),
        (FP8, FP8_PARTS | {"weight": np.ones((64, 64), np.float32)}, "is not quantized"),
        (FP8, FP8_PARTS | {"weight": np.full((64, 64), 0x7F, np.uint8)}, "q_proj.weight"),
        (FP8, FP8_PARTS | {"pre_quant_scale": np.ones(64, np.float32)}, "pre_quant_scale"),
        (None, FP8_PARTS, "no quantization_config"),
    ],
)
def test_quantized_tensors_that_do_not_fit_are_refused(paddock, model, settings, parts, complaint):
    quantize_queries(model, settings, parts)
    assert complaint in refusal(paddock, model)


COMPRESSED = {"quant_method": "compressed-tensors", "config_groups": {"a": {"weights": {}}}}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"quant_method": "awq", "version": "GEMV"}, "(awq, layout gemv)"),
        (GPTQ | {"checkpoint_format": "marlin"}, "(gptq, format marlin)"),
        (COMPRESSED | {"format": "nvfp4-pack-quantized"}, "format nvfp4-pack-quantized"),
        (COMPRESSED | {"transform_config": {"config_groups": {"v": {}}}}, "transform_config"),
        ({"quant_method": "hqq"}, "(hqq)"),
    ],
)
def test_a_layout_that_is_not_read_is_refused_before_any_download(paddock, model, settings, named):
    quantize_queries(model, settings, {})
    message = refusal(paddock, model, "--dry-run")
    assert (named in message, "--engine vllm" in message) == (True, True)
