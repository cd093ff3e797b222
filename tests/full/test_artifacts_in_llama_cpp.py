"""Stock llama.cpp opens Paddock's artifacts, and reads them as transformers reads the source."""

import contextlib
import json
import subprocess

import httpx
import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.convert_slow_tokenizer import TikTokenConverter
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

from tests.support.oracle import PROMPT, in_f16, load, logprobs_of
from tests.support.real_models import CHAT_MODEL, LLAMA_PROGRAMS, download, llama_server
from tests.support.tiny_models import write_model
from tests.support.tiny_variants import GGUF_VARIANTS, VARIANTS

MIXED_TEXT = "Hello, wörld!  It's 12345 o'clock\n\n\tand 你好 🙂"


@contextlib.contextmanager
def served(artifact, *flags):
    """Gives a function that posts to a llama-server."""
    with (
        llama_server(artifact / "model.gguf", "key", "--no-warmup", *flags) as url,
        httpx.Client(headers={"Authorization": "Bearer key"}, timeout=120, trust_env=False) as http,
    ):
        yield lambda path, **body: http.post(url + path, json=body).raise_for_status().json()


def check_tokens(post, folder):
    expected = AutoTokenizer.from_pretrained(folder)(MIXED_TEXT)["input_ids"]
    assert post("/tokenize", content=MIXED_TEXT, add_special=True)["tokens"] == expected


@pytest.mark.parametrize("variant", VARIANTS | GGUF_VARIANTS)
def test_it_predicts_as_transformers_does(paddock, tmp_path, variant):
    folder = write_model(tmp_path / variant, **(VARIANTS | GGUF_VARIANTS)[variant])
    prompt = AutoTokenizer.from_pretrained(folder)(PROMPT)["input_ids"]
    with served(in_f16(paddock, folder)) as post:
        reply = post("/completion", prompt=prompt, n_predict=1, n_probs=5, temperature=0)
        if variant in [
            "llama",
            "llama-tied-mqa",
        ]:  # transformers rebuilds other families' splitting
            check_tokens(post, folder)
    top = reply["completion_probabilities"][0]["top_logprobs"]
    expected = logprobs_of(load(folder), prompt)[-1, [entry["id"] for entry in top]]
    assert np.array([entry["logprob"] for entry in top]) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("qwen2", PRETOKENIZE_REGEX), ("llama-bpe", TikTokenConverter().pattern)],
    ids=["qwen2", "llama3"],
)
def test_it_splits_text_by_the_sources_pattern(paddock, tmp_path, name, pattern):
    folder = write_model(tmp_path / "model")
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    steps = [split | {"invert": False}, tokenizer["pre_tokenizer"] | {"use_regex": False}]
    tokenizer["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    artifact = in_f16(paddock, folder)
    assert name.encode() in (artifact / "model.gguf").read_bytes()
    with served(artifact) as post:
        check_tokens(post, folder)


def test_it_continues_a_prompt_and_chats_with_the_real_model_in_q4(paddock):
    folder = download(CHAT_MODEL)
    manifest = paddock.json("quantize", CHAT_MODEL, "-o", "q4")
    assert manifest["loss"]["kl"] < 0.15
    with served(paddock.folder / "q4") as post:
        check_tokens(post, folder)
        reply = post(
            "/completion", prompt="Monday, Tuesday, Wednesday,", n_predict=8, temperature=0
        )
        assert "Thursday, Friday" in reply["content"]
        question = {"role": "user", "content": "What is the capital of Italy?"}
        chat = post("/v1/chat/completions", messages=[question], max_tokens=12, temperature=0)
        assert "Rome" in chat["choices"][0]["message"]["content"]


def test_it_ranks_with_a_real_bert_classifier(paddock):
    folder = download("cross-encoder/ms-marco-MiniLM-L6-v2")
    with served(in_f16(paddock, folder), "--reranking") as post:
        check_tokens(post, folder)
        score = post("/embedding", content=PROMPT, embd_normalize=-1)[0]["embedding"][0][0]
    inputs = AutoTokenizer.from_pretrained(folder)(PROMPT, return_tensors="pt")
    with torch.inference_mode():
        expected = load(folder, AutoModelForSequenceClassification)(**inputs).logits.item()
    assert score == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("family", ["qwen3", "distilbert", "roberta"])
def test_it_opens_a_classifier(paddock, tmp_path, family):
    folder = write_model(tmp_path / family, family, labels=2)
    with served(in_f16(paddock, folder), "--reranking") as post:
        assert post("/tokenize", content="hello")["tokens"]


def test_it_opens_a_model_whose_tokenizer_it_cannot_follow(paddock, tmp_path):
    folder = write_model(tmp_path / "model")
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokenizer["normalizer"] = {"type": "Lowercase"}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    weights = in_f16(paddock, folder) / "model.gguf"
    assert b"tokenizer.ggml.tokens" not in weights.read_bytes()
    command = [LLAMA_PROGRAMS / "llama-bench", "-m", weights, "-p", "8", "-n", "0", "-r", "1"]
    subprocess.run(command, check=True, capture_output=True)
