"""What `paddock quantize --engine vllm` makes of the families that Paddock has."""

import json
import re
import signal
import subprocess

import numpy as np
import pytest

from tests.support.adapters import QUERIES, lora_factors, write_adapter
from tests.support.stored_weights import read_gguf, read_stored, unpack
from tests.support.tiny_models import read_tensors, write_model
from tests.support.tiny_variants import OWN_VARIANTS, VARIANTS

VLLM = ["--engine", "vllm"]
QUICK = ["--no-calibration", "--no-quality-check"]

LAYERS = 4

GGUF_MODULES = {
    r"embed_tokens|wte": "token_embd",
    r"wpe": "position_embd",
    r"norm|ln_f": "output_norm",
    r"lm_head": "output",
    r"input_layernorm|ln_1": "attn_norm",
    r"post_attention_layernorm|ln_2": "ffn_norm",
    r"self_attn\.([qkv])_proj": r"attn_\1",
    r"self_attn\.([qk]_norm)": r"attn_\1",
    r"attn\.c_attn": "attn_qkv",
    r"self_attn\.o_proj|attn\.c_proj": "attn_output",
    r"mlp\.(gate|up|down)_proj": r"ffn_\1",
    r"mlp\.c_fc": "ffn_up",
    r"mlp\.c_proj": "ffn_down",
}


def gguf_name(name):
    pattern = r"(?:model\.|transformer\.)?(?:(?:layers|h)\.(\d+)\.)?(.+)\.(weight|bias)"
    layer, module, part = re.fullmatch(pattern, name).groups()
    (found,) = [m.expand(to) for of, to in GGUF_MODULES.items() if (m := re.fullmatch(of, module))]
    return (f"blk.{layer}." if layer else "") + f"{found}.{part}"


def as_in_gguf(name, values, config):
    if config["model_type"] == "gpt2" and ".h." in name:
        return values.T
    if config["model_type"] in ("llama", "mistral") and re.search("[qk]_proj", name):
        halves = values.reshape(-1, 2, config["head_dim"] // 2, *values.shape[1:])
        return halves.swapaxes(1, 2).reshape(values.shape)
    return values


def for_vllm(paddock, model, *flags):
    """The manifest, config.json and the stored tensors."""
    manifest = paddock.json("quantize", model, "-o", "out", *VLLM, *flags)
    config = json.loads((paddock.folder / "out/config.json").read_text())
    return manifest, config, read_stored(paddock.folder / "out/model.safetensors")


def packed_modules(stored):
    return {name.removesuffix(".weight_packed") for name in stored if name.endswith("_packed")}


@pytest.mark.parametrize("profile", ["q4", "q8"])
@pytest.mark.parametrize(
    "variant", ["llama-biases", "llama-odd-sizes", "mistral3", "qwen2", "qwen3", "gpt2"]
)
def test_the_weights_are_those_of_the_gguf_artifact(paddock, tmp_path, variant, profile):
    model = write_model(tmp_path / "model", **{"layers": LAYERS, "kv_heads": 4} | VARIANTS[variant])
    flags = ["--profile", profile, "--no-quality-check"]
    paddock.run("quantize", model, "-o", "gguf", *flags)
    expected = read_gguf(paddock.folder / "gguf/model.gguf")
    _, config, stored = for_vllm(paddock, model, *flags)

    found = unpack(stored, transposes=variant == "gpt2")
    assert sorted(map(gguf_name, found)) == sorted(expected)
    for name, values in found.items():
        wanted = expected[gguf_name(name)]
        if name in stored:
            wanted = wanted.astype(stored[name].dtype)
        np.testing.assert_array_equal(as_in_gguf(name, values, config), wanted, err_msg=name)
    assert bool(packed_modules(stored)) == (variant != "llama-odd-sizes")
    assert config["tie_word_embeddings"] == ("output.weight" not in expected)


def test_the_manifest_has_the_same_loss_and_facts_under_another_key(paddock, tiny_model):
    gguf = paddock.json("quantize", tiny_model, "-o", "out")
    assert (gguf["version"], "container" in gguf["recipe"]) == (1, False)
    manifest, _, _ = for_vllm(paddock, tiny_model)
    assert manifest["version"] == 2
    assert manifest["recipe"] == gguf["recipe"] | {"container": "safetensors"}
    assert manifest["key"] != gguf["key"]
    assert manifest["loss"] == gguf["loss"]
    added = {"is_encoder": False, "vocabulary_size": 500, "state_bytes_per_sequence": 0}
    assert manifest["model"] == gguf["model"] | added | {"kv_values_per_token": 128}
    sizes = {file.name: file.stat().st_size for file in (paddock.folder / "out").iterdir()}
    assert {file["name"] for file in manifest["files"]} == sizes.keys() - {"manifest.json"}
    assert manifest["weight_bytes"] == sizes["model.safetensors"]
    assert "model.gguf" not in sizes


def test_matrices_that_vllm_fuses_are_packed_together_or_not_at_all(paddock, tmp_path):
    # Such value projections are too large for q4 to give them all 8 bits.
    model = write_model(tmp_path / "model", layers=LAYERS, kv_heads=4)
    _, config, stored = for_vllm(paddock, model, *QUICK)
    packed, ignored = packed_modules(stored), set(config["quantization_config"]["ignore"])
    counts = [
        sum(f"model.layers.{layer}.self_attn.{part}_proj" in packed for part in "qkv")
        for layer in range(LAYERS)
    ]
    assert set(counts) == {0, 3}
    plain = {name.removesuffix(".weight") for name in stored if name.endswith("_proj.weight")}
    assert ignored == plain | {"lm_head"}


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_f16_is_the_checkpoint_and_fp8_the_nearest_to_it(paddock, tmp_path, family):
    model = write_model(tmp_path / "model", family, dtype="f16")
    source = read_tensors(model / "model.safetensors")
    plain, config, stored = for_vllm(paddock, model, "--profile", "f16")
    assert "quantization_config" not in config
    np.testing.assert_equal(unpack(stored), source)

    small, config, stored = for_vllm(paddock, model, "--profile", "fp8")
    assert config["quantization_config"]["format"] == "float-quantized"
    for name, values in unpack(stored, transposes=family == "gpt2").items():
        is_in_fp8 = values.ndim == 2 and bool(re.search(r"\.\d+\.", name))
        assert (f"{name}_scale" in stored) == is_in_fp8
        np.testing.assert_allclose(values, source[name], rtol=is_in_fp8 / 16, atol=1e-5)
    assert plain["loss"]["kl"] < 1e-6 < small["loss"]["kl"] < 0.05
    assert "weights alone" in small["warnings"][0]


@pytest.mark.parametrize("engine", ["auto", "native"])
def test_fp8_is_refused_for_other_engines(paddock, tiny_model, engine):
    words = ["quantize", tiny_model, "--profile", "fp8", "--engine", engine, "--dry-run"]
    assert "--engine vllm" in paddock.refusal(*words)


def test_an_adapter_is_merged(paddock, tiny_model, tmp_path):
    a, b = (factors := lora_factors()).values()
    adapter = write_adapter(tmp_path / "adapter", tiny_model, factors)
    _, _, stored = for_vllm(paddock, adapter, "--profile", "f16")
    queries = read_tensors(tiny_model / "model.safetensors")[f"{QUERIES}.weight"]
    np.testing.assert_array_equal(stored[f"{QUERIES}.weight"], np.float16(queries + 2 * b @ a))


def test_the_config_states_only_what_the_native_engine_follows(paddock, tmp_path):
    stray = {"auto_map": {"AutoModel": "own.Model"}, "logit_scale": 3, "sliding_window": 5}
    _, config, _ = for_vllm(paddock, write_model(tmp_path / "stray", config=stray), *QUICK)
    assert not stray.keys() & config.keys()

    _, config, _ = for_vllm(paddock, write_model(tmp_path / "seeing", "mistral3"), *QUICK)
    assert (config["architectures"], config["hidden_size"]) == (["MistralForCausalLM"], 64)


@pytest.mark.parametrize(
    ("family", "stored_as", "computed_in"),
    [
        ("qwen2", "bf16", "bfloat16"),
        ("qwen2", "f32", "bfloat16"),
        ("llama", "f16", "float16"),
        ("gpt2", "f32", "float16"),
    ],
)
def test_float16_is_used_only_where_it_is_safe(paddock, tmp_path, family, stored_as, computed_in):
    model = write_model(tmp_path / "model", family, dtype=stored_as)
    assert for_vllm(paddock, model, *QUICK)[1]["torch_dtype"] == computed_in


@pytest.mark.parametrize("variant", ["llama-gelu", "qwen2-late-windows"])
def test_what_only_the_native_engine_follows_is_refused(paddock, tmp_path, variant):
    model = write_model(tmp_path / "model", **OWN_VARIANTS[variant])
    assert "--engine native" in paddock.refusal("quantize", model, *VLLM, "--dry-run")


@pytest.mark.parametrize("family", ["llama", "gpt2", "roberta"])
def test_a_reward_model_has_the_names_and_shapes_of_its_checkpoint(paddock, tmp_path, family):
    model = write_model(tmp_path / "model", family, labels=1)
    manifest, config, stored = for_vllm(paddock, model, "--expect=classifier", "--profile=q8")
    source = read_tensors(model / "model.safetensors")
    assert stored.keys() == source.keys()
    for name, values in source.items():
        if "position_embeddings" in name:
            values[:2] = 0  # no token reads them
        np.testing.assert_allclose(stored[name], values, atol=0.01, strict=False, err_msg=name)
        assert stored[name].shape == values.shape
    assert config["id2label"] == {"0": "LABEL_0"}
    assert manifest["model"]["is_encoder"] == (family == "roberta")


@pytest.mark.parametrize(
    ("family", "kind"), [("bert", "classifier"), ("distilbert", "classifier"), ("llama", "judge")]
)
def test_a_scorer_that_runs_on_the_cpu_stays_gguf(paddock, tmp_path, family, kind):
    words = ["quantize", write_model(tmp_path / "model", family, labels=1), "--expect", kind]
    assert paddock.json(*words, "--dry-run", *VLLM) == paddock.json(*words, "--dry-run")
    assert "q8" in paddock.refusal(*words, "--dry-run", *VLLM, "--profile", "fp8")


@pytest.mark.parametrize("profile", ["q4", "fp8"])
def test_a_job_that_was_killed_while_measuring_resumes(paddock, tmp_path, profile):
    model = write_model(tmp_path / "model", layers=40, hidden=128)
    words = ["quantize", model, *VLLM, "--profile", profile, "--no-calibration"]
    expected = paddock.json(*words, "-o", "whole")

    job = paddock.start(*words, "-o", "made/out", "--events", stdout=subprocess.PIPE)
    next(line for line in job.stdout if b'"quality"' in line)
    job.send_signal(signal.SIGKILL)
    job.communicate()
    assert paddock.json(*words, "-o", "made/out") == expected
    assert [path.name for path in paddock.folder.glob("made/*")] == ["out"]
