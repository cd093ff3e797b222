"""Compares a worker's predictions with those of transformers in float32."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from tests.support.paddock import Paddock, Service

transformers.logging.disable_progress_bar()

# Longer than a page of the KV cache, and than the sliding windows of the tests.
PROMPT = (
    "The lighthouse keeper climbed the 112 steps every evening, lit the lamp, and wrote down the "
    "ships that passed. On the night of the storm there was only one, and it showed no flag. She "
    "put down her pen and"
)
WRAPPERS = ["mistral3", "gemma3", "gemma4"]  # of a text half and a vision half


def load(folder: Path, auto_class: Any = transformers.AutoModelForCausalLM) -> Any:
    if transformers.AutoConfig.from_pretrained(folder).model_type in WRAPPERS:
        auto_class = transformers.AutoModelForImageTextToText
    return auto_class.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")


def logprobs_of(model: Any, tokens: list[int]) -> NDArray[np.float32]:
    """A row for each position."""
    with torch.inference_mode():
        return model(input_ids=torch.tensor([tokens])).logits[0].log_softmax(-1).numpy()


def in_f16(paddock: Paddock, model: Path) -> Path:
    artifact = paddock.folder / f"{model.name}-f16"
    paddock.run("quantize", model, "-o", artifact, "--profile", "f16", "--no-quality-check")
    return artifact


def top_five_gaps(worker: Service, model: Any) -> NDArray[np.float32]:
    """How far each of the top five log-probabilities is off, over a sampled continuation."""
    prompt = worker.post("/tokenize", {"prompt": PROMPT})["tokens"]
    params = {"best_of": 1, "max_output_tokens": 24, "stopping_words": []}
    request = {"raw_prompt": prompt, "generation_params": params, "logprobs": 5, "seed": 1}
    steps = worker.post("/reply", request | {"ignore_eos": True})["candidates"][0]["logprobs"]
    assert len(steps) == 24
    expected = logprobs_of(model, prompt + [step["id"] for step in steps])[len(prompt) - 1 : -1]

    ids = np.array([[entry["id"] for entry in step["top_logprobs"]] for step in steps])
    found = np.array([[entry["logprob"] for entry in step["top_logprobs"]] for step in steps])
    of_same_tokens = np.take_along_axis(expected, ids, axis=1)
    of_same_rank = -np.sort(-expected, axis=1)[:, :5]
    return np.maximum(abs(found - of_same_tokens), abs(found - of_same_rank))


def classifier_gaps(worker: Service, model: Any, folder: Path) -> NDArray[np.float32]:
    """How far each logit is off, on a few texts."""
    texts = ["What a wonderful day!", "The film was slow, and I hated the ending.", PROMPT]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    with torch.inference_mode():
        expected = [model(**tokenizer(text, return_tensors="pt")).logits[0] for text in texts]
    return abs(np.array(worker.post("/score", {"texts": texts})["logits"]) - np.array(expected))
