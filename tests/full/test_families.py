"""Every family in f16 against transformers in float32, through a worker's routes."""

import json

import peft
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tests.support.oracle import classifier_gaps, in_f16, load, top_five_gaps
from tests.support.real_models import CHAT_MODEL, download
from tests.support.tiny_models import ENCODERS, write_model
from tests.support.tiny_tokenizers import wrapping
from tests.support.tiny_variants import GGUF_VARIANTS, OWN_VARIANTS, VARIANTS

BOUND = 0.02
EXACT = ["--kv-type", "f32"]
ALL_VARIANTS = VARIANTS | GGUF_VARIANTS | OWN_VARIANTS


def check_language_model(paddock, folder, expected):
    artifact = in_f16(paddock, folder)
    assert top_five_gaps(paddock.worker(artifact, *EXACT), expected).max() < BOUND
    assert top_five_gaps(paddock.worker(artifact), expected).mean() < BOUND


def check_classifier(paddock, folder, expected, tokenizer_folder=None):
    writer = in_f16(paddock, write_model(paddock.folder / "writer"))
    worker = paddock.worker(writer, "--reward", in_f16(paddock, folder), *EXACT)
    assert classifier_gaps(worker, expected, tokenizer_folder or folder).max() < BOUND


@pytest.mark.parametrize("variant", ALL_VARIANTS)
def test_a_generated_language_model_matches(paddock, tmp_path, variant):
    folder = write_model(tmp_path / variant, **ALL_VARIANTS[variant])
    check_language_model(paddock, folder, load(folder))


@pytest.mark.parametrize(
    "variant", ["mistral3-ministral3", "qwen3-moe-fused", "gemma3", "gemma4-e2b", "gemma4-26b-a4b"]
)
def test_a_model_matches_as_transformers_saves_it(paddock, tmp_path, variant):
    """It respells the settings, renames tensors and leaves out those that are not used."""
    folder = write_model(tmp_path / variant, **ALL_VARIANTS[variant])
    model = load(folder)
    model.save_pretrained(folder)
    check_language_model(paddock, folder, model)


@pytest.mark.parametrize("repo", [CHAT_MODEL, "openai-community/gpt2"])
def test_a_real_language_model_matches(paddock, repo):
    check_language_model(paddock, download(repo), load(download(repo)))


@pytest.mark.parametrize(
    ("family", "labels"),
    [("llama", 1), ("mistral", 2), ("qwen2", 1), ("qwen3", 1), ("gpt2", 1)]
    + [("ministral3", 1), ("qwen3_moe", 2), ("gemma3_text", 1)]
    + [(family, 3) for family in ENCODERS],
)
def test_a_generated_classifier_matches(paddock, tmp_path, family, labels):
    folder = write_model(tmp_path / family, family, labels=labels)
    check_classifier(paddock, folder, load(folder, AutoModelForSequenceClassification))


@pytest.mark.parametrize(
    "repo",
    [
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    ],
)
def test_a_real_classifier_matches(paddock, repo):
    folder = download(repo)
    check_classifier(paddock, folder, load(folder, AutoModelForSequenceClassification))


def test_real_roberta_weights_under_a_new_head_match(paddock, tmp_path):
    source, folder = download("FacebookAI/roberta-base"), tmp_path / "roberta"
    torch.manual_seed(0)
    model = load(source, AutoModelForSequenceClassification)
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    check_classifier(paddock, folder, model)


def adapt(base, folder, **settings):
    """Saves an adapter whose every trainable weight has moved, and returns it unmerged."""
    torch.manual_seed(0)
    config = {"r": 4, "lora_alpha": 12, "task_type": "CAUSAL_LM", "target_modules": "all-linear"}
    model = peft.get_peft_model(base, peft.LoraConfig(**config | settings))
    with torch.no_grad():
        for parameter in filter(lambda each: each.requires_grad, model.parameters()):
            parameter += 0.05 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return model.eval()


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
@pytest.mark.parametrize(
    ("variant", "settings"),
    [
        ("llama", {}),
        ("llama", {"use_dora": True}),
        ("llama-biases", {"bias": "all", "modules_to_save": ["lm_head", "embed_tokens"]}),
        ("llama-tied-mqa", {"target_modules": ["embed_tokens", "q_proj"]}),
        ("qwen2", {"target_modules": ["lm_head", "v_proj"]}),
        (
            "qwen3",
            {"use_rslora": True, "rank_pattern": {"k_proj": 8}, "alpha_pattern": {"up_proj": 2}},
        ),
        ("gpt2", {"fan_in_fan_out": True}),
        ("gemma3-text", {"modules_to_save": ["q_norm", "input_layernorm"]}),
        ("gemma4-irregular", {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "+".join(value),
)
def test_a_merged_adapter_matches_peft(paddock, tmp_path, variant, settings):
    base = write_model(tmp_path / "base", **ALL_VARIANTS[variant])
    expected = adapt(load(base), tmp_path / "adapter", **settings)
    check_language_model(paddock, tmp_path / "adapter", expected)


def test_an_adapter_turns_a_language_model_into_a_classifier(paddock, tmp_path):
    base = write_model(tmp_path / "base")
    classifier = load(base, AutoModelForSequenceClassification)
    expected = adapt(classifier, tmp_path / "adapter", task_type="SEQ_CLS")
    check_classifier(paddock, tmp_path / "adapter", expected, base)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
@pytest.mark.parametrize(("tokenizers_pad", "models_pad"), [(0, 2), (2, 0), (2, None), (2, 2)])
def test_a_classifier_judges_the_last_token_that_its_config_does_not_call_padding(
    paddock, tmp_path, family, tokenizers_pad, models_pad
):
    """Each text ends with token 2, by the chat template or by the tokenizer's frame."""
    template = "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}"
    folder = tmp_path / "reward"
    write_model(
        folder, family, labels=1, chat_template=template, config={"pad_token_id": models_pad}
    )
    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    for name, change in [
        ("tokenizer_config.json", {"pad_token": specials[tokenizers_pad]}),
        ("tokenizer.json", {"post_processor": wrapping("<|im_start|>", "<|im_end|>", specials)}),
    ]:
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | change))
    model, tokenizer = (
        load(folder, AutoModelForSequenceClassification),
        AutoTokenizer.from_pretrained(folder),
    )
    worker = paddock.worker("--reward", in_f16(paddock, folder), *EXACT)
    assert classifier_gaps(worker, model, folder).max() < BOUND

    asked = [{"role": "user", "content": "How are you?"}]
    for candidates in (["Very good"], ["Very good", "Very good day", "No"]):
        expected = []
        for text in candidates:
            chat = [*asked, {"role": "assistant", "content": text}]
            tokens = tokenizer.apply_chat_template(chat, return_tensors="pt", return_dict=True)
            with torch.inference_mode():
                expected.append(model(input_ids=tokens["input_ids"]).logits.item())
        scores = worker.post("/score", {"messages": asked, "candidates": candidates})["scores"]
        assert scores == pytest.approx(expected, abs=BOUND)
