"""Models that `paddock quantize --engine vllm` leaves as they were published."""

import json

import pytest

from tests.support.adapters import lora_factors, write_adapter
from tests.support.tiny_models import read_tensors, write_model

UNKNOWN = {"model_type": "glm4", "architectures": ["Glm4ForCausalLM"]}
GPTQ = {"quantization_config": {"quant_method": "gptq", "bits": 4}}


def passed(paddock, model, *flags):
    return paddock.json("quantize", model, "-o", "out", "--engine", "vllm", *flags)


def refusal(paddock, model, *flags):
    return paddock.refusal("quantize", model, "--dry-run", "--engine", "vllm", *flags)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_weights_and_settings_are_copied_and_nothing_else(paddock, tmp_path):
    model = write_model(tmp_path / "model", config=UNKNOWN, shards=3)
    (model / "preprocessor_config.json").write_text("{}")
    wanted = contents(model)
    for name in ["modeling_glm.py", "pytorch_model.bin", "stale.safetensors", "modules.json"]:
        (model / name).write_text("{}")

    manifest = passed(paddock, model, "--expect=chat")
    found = contents(paddock.folder / "out")
    del found["manifest.json"]
    assert found == wanted
    shards = list(model.glob("model-*"))
    assert manifest["weight_bytes"] == sum(shard.stat().st_size for shard in shards)
    assert manifest["model"] == {
        "architecture": "Glm4ForCausalLM",
        "parameters": sum(each.size for shard in shards for each in read_tensors(shard).values()),
        "context_length": 2048,
        "has_chat_template": True,
        "labels": [],
        "kv_values_per_token": 2 * 2 * 2 * 16,
        "is_encoder": False,
        "vocabulary_size": 500,
        "state_bytes_per_sequence": 0,
    }
    assert (manifest["recipe"]["profile"], manifest["loss"]) == ("original", None)
    assert "lacks its architecture (glm4)" in manifest["why_no_loss"]
    assert passed(paddock, model, "--profile", "fp8") == manifest


@pytest.mark.parametrize("profile", ["q4", "q8", "fp8"])
def test_packed_weights_are_counted_as_what_they_stand_for(paddock, tiny_model, profile):
    words = ["quantize", tiny_model, "-o", "packed", "--engine", "vllm", "--profile", profile]
    made = paddock.json(*words, "--no-calibration", "--no-quality-check")
    manifest = passed(paddock, paddock.folder / "packed")
    assert manifest["model"] == made["model"]
    assert "already quantized (compressed-tensors)" in manifest["why_no_loss"]


def test_a_store_that_has_it_is_not_filled_again(paddock, tmp_path):
    model = write_model(tmp_path / "model", config=UNKNOWN)
    words = ["quantize", model, "--engine", "vllm", "--store", tmp_path / "store", "--events"]
    assert '"stage":"store"' in paddock.run(*words).stdout
    assert '"stage":"store"' not in paddock.run(*words).stdout


def test_settings_that_name_code_or_files_are_removed(paddock, tmp_path):
    named = {"auto_map": {"AutoModel": "own.Model"}, "_attn_implementation_internal": "org/kernel"}
    nested = {"vision_config": {"_name_or_path": "org/tower", "depth": 2}}
    model = write_model(tmp_path / "model", config=UNKNOWN | named | nested)
    tokenizer = json.loads((model / "tokenizer_config.json").read_text())
    (model / "tokenizer_config.json").write_text(json.dumps(tokenizer | {"vocab_file": "../v"}))

    warnings = passed(paddock, model)["warnings"]
    config = json.loads((paddock.folder / "out/config.json").read_text())
    assert not named.keys() & config.keys()
    assert config["vision_config"] == {"depth": 2}
    assert json.loads((paddock.folder / "out/tokenizer_config.json").read_text()) == tokenizer
    assert "auto_map" in warnings[0]
    assert "vocab_file" in warnings[1]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"text_model_id": "org/other"}, "another repository"),
        ({"speculators_config": {"verifier": {}}}, "another repository"),
        ({"architectures": None}, "'architectures'"),
        ({"architectures": ["Glm4Model"]}, "neither a decoder"),
        ({"architectures": ["T5ForConditionalGeneration"], "is_encoder_decoder": True}, "neither"),
        ({"architectures": ["Glm4ForSequenceClassification"]}, "give it as a reward model"),
        ({"architectures": ["ElectraForSequenceClassification"], "type_vocab_size": 2}, "segment"),
    ],
)
def test_what_is_no_chat_model_of_its_own_is_refused(paddock, tmp_path, settings, complaint):
    model = write_model(tmp_path / "model", config=UNKNOWN | settings)
    assert complaint in refusal(paddock, model, "--expect=chat")


def test_a_reward_model_passes_through_but_no_judge(paddock, tmp_path):
    config = UNKNOWN | {"architectures": ["Glm4ForSequenceClassification"]}
    model = write_model(tmp_path / "model", labels=1, config=config)
    assert passed(paddock, model, "--expect=classifier")["model"]["labels"] == ["LABEL_0"]
    assert "unsupported architecture" in refusal(paddock, model, "--expect=judge")


@pytest.mark.parametrize("config", [UNKNOWN, {"quantization_config": {"quant_method": "hqq"}}])
def test_other_engines_name_vllm_and_no_adapter_is_merged(paddock, tmp_path, config):
    model = write_model(tmp_path / "model", config=config)
    assert "--engine vllm" in paddock.refusal("quantize", model, "--dry-run")
    adapter = write_adapter(tmp_path / "adapter", model, lora_factors())
    assert "merge_and_unload" in refusal(paddock, adapter)


def test_a_damaged_file_is_refused(paddock, tmp_path):
    weights = write_model(tmp_path / "model", config=GPTQ) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    assert "truncated" in paddock.refusal("quantize", weights.parent, "-o", "o", "--engine", "vllm")
