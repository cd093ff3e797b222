"""Real checkpoints whose next token depends on the last one alone, so that a test can script it."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np

from tests.support import tiny_tokenizers
from tests.support.tiny_models import read_tensors, write_model, write_tensors

Logits = dict[str, dict[str, float]]  # last token -> next token -> logit; all others have 0

NEWLINE, SPACE, END = "Ċ", "Ġ", "<|im_end|>"
HIDDEN, VOCABULARY = 64, 500


def chain(*tokens: str) -> Logits:
    return {token: {following: 30} for token, following in pairwise(tokens)}


def write_bigram_model(
    folder: Path,
    logits: Logits,
    chat_template: str = tiny_tokenizers.CHATML,
    added: dict[str, bool] | None = None,
) -> Path:
    """Tokens are spelt as in tokenizer.json. `added` has more, and whether each is special."""
    write_model(folder, hidden=HIDDEN, vocabulary=VOCABULARY, layers=1, dtype="f32")
    added = added or {}
    usual = tiny_tokenizers.chatml(VOCABULARY)
    tokenizer = tiny_tokenizers.byte_level(VOCABULARY, [*usual.specials, *added], usual.roles)
    tokenizer.write(folder, 2048, chat_template)
    document = json.loads((folder / "tokenizer.json").read_text())
    for token in document["added_tokens"]:
        token["special"] = added.get(token["content"], True)
    (folder / "tokenizer.json").write_text(json.dumps(document))

    weights = read_tensors(folder / "model.safetensors")
    tensors = {name: np.zeros_like(values) for name, values in weights.items()}
    tensors["model.norm.weight"][:] = HIDDEN**-0.5
    for place, (token, following) in enumerate(logits.items()):
        tensors["model.embed_tokens.weight"][tokenizer.tokens.index(token), place] = 8
        for other, logit in following.items():
            tensors["lm_head.weight"][tokenizer.tokens.index(other), place] = logit
    write_tensors(folder / "model.safetensors", tensors)
    return folder
