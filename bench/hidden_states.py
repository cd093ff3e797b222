"""Whether a head on the generator's hidden states beats the one that `paddock train reward` fits.

    .pixi/envs/oracle/bin/python -m bench.hidden_states FILE...

Each file has rows of `messages`, `candidates`, `ratings`, `conversation_id` and `split`. Both heads
start from the built-in ranker and learn from the same rows. They are measured on pairs of one
held-out row's candidates, as best of N meets them. Pairs from different chats would flatter the
hidden states, which also tell how well a chat has gone so far.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer, DynamicCache

from bench.ranker import CHAT_MODEL
from tests.support.head_data import rows_in, write_rows
from tests.support.paddock import Paddock

Row = dict[str, Any]

TRAINING_SIZES = [300, None]
PENALTIES = [0.1, 0.3, 1, 3, 10, 30, 100, 300]
FOLDS = 4


def hidden_states(rows: Sequence[Row]) -> np.ndarray:
    """The mean of each reply's last hidden states, and its last token's, as sampling gives them."""
    model = AutoModel.from_pretrained(CHAT_MODEL, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(CHAT_MODEL)
    states = []
    cache, cached = DynamicCache(), np.array([], int)
    for row in rows:
        chat = tokenizer.apply_chat_template(row["messages"], add_generation_prompt=True)
        prompt = list(chat["input_ids"])
        for candidate in row["candidates"]:
            tokens = np.array(prompt + tokenizer.encode(candidate))
            length = min(len(prompt), len(cached))
            shared = int(np.cumprod(tokens[:length] == cached[:length]).sum())
            with torch.inference_mode():
                if shared < len(cached):
                    cache.crop(shared - len(cached))
                output = model(torch.tensor(tokens[None, shared:]), past_key_values=cache)
            cached = tokens
            reply = output.last_hidden_state[0, len(prompt) - shared :].numpy()
            states.append(np.concatenate([reply.mean(0), reply[-1]]))
    return np.array(states)


def centred(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Sets a reply against the others of its row, or a lone one against all the lone ones."""
    groups = np.where(np.bincount(owners)[owners] > 1, owners, -1)
    result = values.copy()
    for group in np.unique(groups):
        result[groups == group] -= values[groups == group].mean(0)
    return result


def fit_states(
    states: np.ndarray, start: np.ndarray, ratings: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, float]:
    """Weights for the states and for `start`, by ridge regression on what that leaves open."""
    spread, slope = states.std(0), float(start @ ratings / (start @ start))
    features, unexplained = states / spread, ratings - slope * start

    def fitted(rows: np.ndarray, penalty: float) -> np.ndarray:
        known, width = features[rows], features.shape[1]
        gram = known.T @ known + penalty * width * np.eye(width)
        return np.linalg.solve(gram, known.T @ unexplained[rows])

    def loss(penalty: float) -> float:
        parts = [folds == fold for fold in range(FOLDS)]
        errors = [features[part] @ fitted(~part, penalty) - unexplained[part] for part in parts]
        return float((np.concatenate(errors) ** 2).sum())

    return fitted(folds >= 0, min(PENALTIES, key=loss)) / spread, slope


def agreements(
    scores: np.ndarray, ratings: np.ndarray, owners: np.ndarray, chats: np.ndarray
) -> np.ndarray:
    """On all the pairs, and then in 1,000 resamplings of their conversations."""
    is_better = (ratings[:, None] > ratings) & (owners[:, None] == owners)
    wins = is_better * (np.sign(scores[:, None] - scores) + 1) / 2
    names, chat = np.unique(chats, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(len(names), [1 / len(names)] * len(names), 1000)
    counts = np.vstack([np.ones(len(names)), draws])[:, chat]
    return np.asarray(100 * (counts @ wins.sum(1)) / (counts @ is_better.sum(1)))


def compare(paddock: Paddock, file: Path) -> None:
    rows = rows_in(file.read_text())
    chats = np.unique([row["conversation_id"] for row in rows], return_inverse=True)[1]
    shuffled = np.random.default_rng(0).permutation(chats.max() + 1)[chats]
    held_out = np.array([row["split"] == "test" for row in rows])
    # These have an entry for each candidate.
    owners = np.repeat(np.arange(len(rows)), [len(row["candidates"]) for row in rows])
    ratings = np.array([rating for row in rows for rating in row["ratings"]], float)
    measured = held_out[owners]

    def score(ranker: str) -> np.ndarray:
        lines = paddock.run("score", file, "--reward-model", ranker).stdout.splitlines()
        return np.array([value for line in lines for value in json.loads(line)["scores"]])

    def measure(scores: np.ndarray) -> np.ndarray:
        return agreements(*(each[measured] for each in (scores, ratings, owners, chats[owners])))

    states, builtin = hidden_states(rows), score("builtin")
    for size in TRAINING_SIZES:
        seen = np.zeros_like(held_out)
        seen[[row for row in np.argsort(shuffled) if not held_out[row]][:size]] = True
        given = [row for row, is_given in zip(rows, seen | held_out, strict=True) if is_given]
        paddock.run("train", "reward", write_rows(paddock.folder / "rows", given), "-o", "head")
        ours = measure(score("./head"))

        taught = seen[owners]
        known, start, targets = (
            centred(each[taught], owners[taught]) for each in (states, builtin, ratings)
        )
        weights, slope = fit_states(known, start, targets, shuffled[owners][taught] % FOLDS)
        theirs = measure(states @ weights + slope * builtin)
        low, high = np.percentile((theirs - ours)[1:], [2.5, 97.5])
        print(
            f"| {file.name} | {seen.sum()} | {measure(builtin)[0]:.1f}% | {ours[0]:.1f}% "
            f"| {theirs[0]:.1f}% | {theirs[0] - ours[0]:+.1f} ({low:+.1f} to {high:+.1f}) |",
            flush=True,
        )


def main() -> None:
    print("| File | Rows | Built-in | train reward | Hidden states | Their lead |")
    with tempfile.TemporaryDirectory() as scratch, Paddock(Path(scratch), online=True) as paddock:
        for name in sys.argv[1:]:
            compare(paddock, Path(name).resolve())


if __name__ == "__main__":
    main()
