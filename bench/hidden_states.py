"""Whether a head on the generator's hidden states beats the one that `paddock train reward` fits.

    .pixi/envs/oracle/bin/python -m bench.hidden_states FILE...

Each file has rows of `messages`, one candidate, its rating, `conversation_id` and `split`, with the
turns of a conversation in order. Both heads start from the built-in ranker and learn from the same
rows. They are measured on pairs of one file's held-out replies.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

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

    def tokens(messages: list[Row], opens_reply: bool = False) -> list[int]:
        encoded = tokenizer.apply_chat_template(messages, add_generation_prompt=opens_reply)
        return list(encoded["input_ids"])

    def with_reply(row: Row) -> list[int]:
        reply = {"role": "assistant", "content": row["candidates"][0]}
        return tokens([*row["messages"], reply])[:-2]  # without the template's end of a turn

    states = []
    for _, group in groupby(rows, lambda row: row["conversation_id"]):
        turns = list(group)
        with torch.inference_mode():
            whole = model(torch.tensor([with_reply(turns[-1])])).last_hidden_state[0].numpy()
        for row in turns:
            reply = whole[len(tokens(row["messages"], opens_reply=True)) : len(with_reply(row))]
            states.append(np.concatenate([reply.mean(0), reply[-1]]))
    return np.array(states)


def fit_states(
    states: np.ndarray, start: np.ndarray, ratings: np.ndarray, folds: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """Scores every row, by ridge regression on what `start` leaves unexplained in the seen ones."""
    features = (states - states[seen].mean(0)) / states[seen].std(0)
    base = np.polyval(np.polyfit(start[seen], ratings[seen], 1), start)

    def fitted(rows: np.ndarray, penalty: float) -> np.ndarray:
        known, width = features[rows], features.shape[1]
        gram = known.T @ known + penalty * width * np.eye(width)
        return np.asarray(base + features @ np.linalg.solve(gram, known.T @ (ratings - base)[rows]))

    def loss(penalty: float) -> float:
        parts = [seen & (folds == fold) for fold in range(FOLDS)]
        errors = [(fitted(seen & ~part, penalty) - ratings)[part] for part in parts]
        return float((np.concatenate(errors) ** 2).sum())

    return fitted(seen, min(PENALTIES, key=loss))


def agreements(scores: np.ndarray, ratings: np.ndarray, chats: np.ndarray) -> np.ndarray:
    """On all the rows, and then in 1,000 resamplings of their conversations."""
    is_better = ratings[:, None] > ratings
    wins = is_better * (np.sign(scores[:, None] - scores) + 1) / 2
    names, chat = np.unique(chats, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(len(names), [1 / len(names)] * len(names), 1000)
    counts = np.vstack([np.ones(len(names)), draws])[:, chat]
    return np.asarray(100 * (counts @ wins * counts).sum(1) / (counts @ is_better * counts).sum(1))


def compare(paddock: Paddock, file: Path) -> None:
    rows = rows_in(file.read_text())
    ratings = np.array([row["ratings"][0] for row in rows], float)
    chats = np.unique([row["conversation_id"] for row in rows], return_inverse=True)[1]
    held_out = np.array([row["split"] == "test" for row in rows])
    shuffled = np.random.default_rng(0).permutation(chats.max() + 1)[chats]

    def score(ranker: str) -> np.ndarray:
        lines = paddock.run("score", file, "--reward-model", ranker).stdout.splitlines()
        return np.array([json.loads(line)["scores"][0] for line in lines])

    def measure(scores: np.ndarray) -> np.ndarray:
        return agreements(scores[held_out], ratings[held_out], chats[held_out])

    states, builtin = hidden_states(rows), score("builtin")
    for size in TRAINING_SIZES:
        seen = np.zeros_like(held_out)
        seen[[row for row in np.argsort(shuffled) if not held_out[row]][:size]] = True
        given = [row for row, is_given in zip(rows, seen | held_out, strict=True) if is_given]
        paddock.run("train", "reward", write_rows(paddock.folder / "rows", given), "-o", "head")
        ours = measure(score("./head"))
        theirs = measure(fit_states(states, builtin, ratings, shuffled % FOLDS, seen))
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
