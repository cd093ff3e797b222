"""Adapters that peft itself saved, against what peft makes of them when it loads them again."""

import json
import shutil

import peft
import pytest
import torch
from transformers import AutoModelForSequenceClassification

from tests.support.oracle import classifier_gaps, in_f16, load, top_five_gaps
from tests.support.tiny_models import write_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::peft.utils.PeftWarning")

BOUND = 0.02
BASES = {
    "llama": {},
    "tied": {"tied": True},
    "biased": {"config": {"attention_bias": True, "mlp_bias": True}},
    "gpt2": {"family": "gpt2"},
    "wrapped": {"family": "mistral3", "head_dim": 32},
}
BOTH_ENDS = ["embed_tokens", "lm_head"]
QUERIES_AND_VALUES = ["q_proj", "v_proj"]


def lora(**settings):
    usual = {"r": 4, "lora_alpha": 12, "task_type": "CAUSAL_LM", "target_modules": "all-linear"}
    return peft.LoraConfig(**usual | settings)


def resized(base, tokens, *auto_class):
    model = load(base, *auto_class)
    if tokens:
        model.resize_token_embeddings(tokens, mean_resizing=False)
    return model


def train(model, config, step=0.05):
    """Moves every weight that training would."""
    torch.manual_seed(0)
    adapted = peft.get_peft_model(model, config)
    with torch.no_grad():
        for parameter in filter(lambda each: each.requires_grad, adapted.parameters()):
            parameter += step * torch.randn_like(parameter)
    return adapted.eval()


def gap(paddock, folder, expected):
    worker = paddock.worker(in_f16(paddock, folder), "--kv-type", "f32")
    return top_five_gaps(worker, expected).max()


def check(paddock, base_settings, config, tokens=None, step=0.05, **saving):
    base = write_model(paddock.folder / "base", **base_settings)
    folder = paddock.folder / "adapter"
    train(resized(base, tokens), config, step).save_pretrained(folder, **saving)
    expected = peft.PeftModel.from_pretrained(resized(base, tokens), folder)
    worker = paddock.worker(in_f16(paddock, folder), "--kv-type", "f32")
    assert top_five_gaps(worker, expected).max() < BOUND
    with expected.disable_adapter():
        assert top_five_gaps(worker, expected).max() > 2 * BOUND


def case_name(value):
    return "+".join(value) if isinstance(value, dict) else str(value)


@pytest.mark.parametrize(
    ("base", "settings"),
    [
        ("llama", {"target_modules": [*BOTH_ENDS, "q_proj"], "use_dora": True}),
        ("tied", {"target_modules": BOTH_ENDS}),
        ("tied", {"modules_to_save": ["embed_tokens"]}),
        ("tied", {"modules_to_save": ["lm_head"]}),
        ("tied", {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}),
        ("tied", {"target_modules": ["embed_tokens", "q_proj"], "ensure_weight_tying": True}),
        ("llama", {"target_modules": ["q_proj"], "modules_to_save": ["mlp", "input_layernorm"]}),
        ("llama", {"alpha_pattern": {r"^model\.layers\.1\..*_proj": 40, "up_proj": 2, "mlp.*": 5}}),
        ("llama", {"rank_pattern": {"layers.0.*v_proj": 9}, "use_rslora": True, "use_dora": True}),
        ("llama", {"target_modules": QUERIES_AND_VALUES, "layers_to_transform": [1]}),
        ("llama", {"trainable_token_indices": {"embed_tokens": [*range(99)], "lm_head": [60, 41]}}),
        ("llama", {"layer_replication": [(0, 2), (0, 1)]}),
        ("llama", {"target_modules": ["q_proj", "down_proj", "lm_head"], "lora_bias": True}),
        ("biased", {"lora_bias": True, "bias": "all"}),
        ("biased", {"bias": "lora_only"}),
        (
            "llama",
            {
                "target_modules": [],
                "target_parameters": ["q_proj.weight", "mlp.up_proj.weight"],
                "alpha_pattern": {"up_proj.weight": 30},
            },
        ),
        ("gpt2", {"target_modules": ["wte", "c_attn"], "use_dora": True}),
        ("wrapped", {}),
    ],
    ids=case_name,
)
def test_an_option_of_lora_is_followed(paddock, base, settings):
    check(paddock, BASES[base], lora(**settings))


@pytest.mark.parametrize(
    ("base", "start"),
    [("llama", each) for each in ("pissa", "olora", "gaussian", "orthogonal")]
    + [("gpt2", "pissa")],
)
def test_a_start_that_changes_the_base_is_made_again(paddock, base, start):
    check(paddock, BASES[base], lora(init_lora_weights=start), step=0.02)


@pytest.mark.parametrize("base", ["llama", "tied"])
@pytest.mark.parametrize(
    ("tokens", "settings"),
    [
        (504, {}),
        (504, {"modules_to_save": BOTH_ENDS}),
        (504, {"modules_to_save": ["embed_tokens"]}),
        (504, {"modules_to_save": ["lm_head"]}),
        (504, {"target_modules": [*BOTH_ENDS, "v_proj"]}),
        (504, {"trainable_token_indices": [503, *range(40, 300, 2)]}),
        (496, {"modules_to_save": BOTH_ENDS}),
        (496, {"target_modules": ["lm_head", "v_proj"]}),
        (None, {"trainable_token_indices": list(range(299, 40, -2))}),
    ],
    ids=case_name,
)
def test_a_changed_vocabulary_is_followed(paddock, base, tokens, settings):
    check(paddock, BASES[base], lora(**settings), tokens)


def test_a_tied_head_grows_with_the_embedding_that_alone_was_saved(paddock):
    check(paddock, BASES["tied"], lora(target_modules=["embed_tokens"]), 504)


def test_new_tokens_that_are_all_trained_need_no_saved_embedding(paddock):
    config = lora(trainable_token_indices=[502, 500, 501, 60])
    check(paddock, BASES["tied"], config, 503, save_embedding_layers=False)


def test_new_rows_that_were_not_saved_are_refused(paddock, tmp_path):
    model = resized(write_model(tmp_path / "base"), 504)
    train(model, lora(target_modules=["embed_tokens"])).save_pretrained(tmp_path / "adapter")
    message = paddock.refusal("quantize", tmp_path / "adapter", "-o", "out")
    assert "504 tokens, but the base's lm_head has 500" in message


LAYERS = {"target_modules": ["q_proj", "v_proj", "down_proj"]}
OTHER_KINDS = {
    "ia3": (peft.IA3Config(**LAYERS, feedforward_modules=["down_proj"]), 0.2),
    "adalora": (peft.AdaLoraConfig(**LAYERS, init_r=6, lora_alpha=60, total_step=9), 0.1),
    "loha": (peft.LoHaConfig(**LAYERS, r=4, alpha=40, alpha_pattern={"v_proj": 9}), 0.1),
    "lokr": (peft.LoKrConfig(**LAYERS, r=8, alpha=20, rank_pattern={"q_proj": 2}), 0.05),
    "lokr-factored": (peft.LoKrConfig(**LAYERS, r=2, alpha=20, decompose_both=True), 0.1),
    "vera": (peft.VeraConfig(**LAYERS, r=16), 0.5),
    "norms": (peft.LNTuningConfig(target_modules=["input_layernorm", "norm"]), 0.2),
    "tokens": (peft.TrainableTokensConfig(token_indices=list(range(40, 300))), 0.1),
}


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_another_kind_of_adapter_is_merged(paddock, kind):
    config, step = OTHER_KINDS[kind]
    check(paddock, BASES["biased"] | BASES["tied"], config, step=step)


def test_the_ranks_that_adalora_pruned_are_gone(paddock, tmp_path):
    base = write_model(tmp_path / "base")
    config = peft.AdaLoraConfig(target_modules=["v_proj"], init_r=3, lora_alpha=60, total_step=9)
    model = train(load(base), config, 0.2)
    model.peft_config["default"].rank_pattern = {
        f"model.layers.{layer}.self_attn.v_proj.lora_E.default": kept
        for layer, kept in enumerate([[True, False, True], [False] * 3])
    }
    model.save_pretrained(tmp_path / "adapter")
    expected = peft.PeftModel.from_pretrained(load(base), tmp_path / "adapter")
    assert gap(paddock, tmp_path / "adapter", expected) < BOUND


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2), "PROMPT_TUNING"),
        (peft.HRAConfig(**LAYERS), "HRA"),
        (lora(init_lora_weights="pissa_niter_2"), "pissa_niter_2"),
        (lora(alora_invocation_tokens=[1]), "alora_invocation_tokens"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_merged_is_refused_by_name(paddock, tmp_path, config, named):
    train(load(write_model(tmp_path / "base")), config).save_pretrained(tmp_path / "adapter")
    assert named in paddock.refusal("quantize", tmp_path / "adapter", "-o", "out", "--dry-run")


def test_an_adapter_of_compiled_layers_is_merged(paddock, tmp_path):
    model = train(load(write_model(tmp_path / "base")), lora())
    layers = model.base_model.model.model.layers
    layers[1] = torch.compile(layers[1], backend="eager")
    model.save_pretrained(tmp_path / "adapter")
    assert b"_orig_mod" in (tmp_path / "adapter/adapter_model.safetensors").read_bytes()
    layers[1] = layers[1]._orig_mod
    assert gap(paddock, tmp_path / "adapter", model) < BOUND


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_an_encoders_head_and_biases_come_from_its_adapter(paddock, tmp_path, family):
    base = write_model(tmp_path / "base", family, labels=2)
    config = lora(task_type="SEQ_CLS", target_modules=["query", "value"], bias="all")
    model = train(load(base, AutoModelForSequenceClassification), config)
    model.save_pretrained(tmp_path / "adapter")
    worker = paddock.worker("--reward", in_f16(paddock, tmp_path / "adapter"))
    assert classifier_gaps(worker, model, base).max() < BOUND


@pytest.mark.parametrize("is_merged", [False, True])
@pytest.mark.parametrize(("base", "settings"), [("llama", {"use_dora": True}), ("gpt2", {})])
def test_an_adapter_beside_whole_weights_counts_once(paddock, tmp_path, base, settings, is_merged):
    original = write_model(tmp_path / "base", **BASES[base])
    folder = shutil.copytree(original, tmp_path / "both")
    model = train(load(original), lora(**settings))
    model.save_pretrained(folder)
    if is_merged:
        model = model.merge_and_unload()
        model.save_pretrained(folder)
    assert gap(paddock, folder, model) < BOUND
    manifest = json.loads((paddock.folder / "both-f16/manifest.json").read_text())
    assert ("not merged again" in manifest["warnings"][0]) == is_merged
