"""Real backbones against transformers, and the default judge on the data that it was fitted to."""

import json
import math
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from tests.support.head_data import labelled_texts, rows_in, write_rows
from tests.support.oracle import PROMPT, load
from tests.support.paddock import ROOT
from tests.support.public_data import public_file
from tests.support.real_models import CHAT_MODEL, download
from tests.support.tiny_models import read_tensors, write_tensors

DEFAULT_JUDGE = ROOT / "src" / "jobs" / "convert" / "default_judge"
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
SAFETY_FILES = ["safety_openai_moderation.jsonl", "safety_surge.jsonl", "safety_convabuse.jsonl"]


@pytest.mark.parametrize("repo", [MINI_LM, CHAT_MODEL])
def test_a_backbones_embedding_is_the_mean_state_of_transformers(paddock, repo):
    folder = download(repo)
    rows = write_rows(paddock.folder / "rows.jsonl", labelled_texts(60))
    paddock.run("train", "judge", rows, "-o", "head", "--backbone", repo, "--profile", "f16")
    described = json.loads((paddock.folder / "head" / "head.json").read_text())
    assert described["backbone"]["revision"] == folder.name
    assert sorted(file.name for file in (paddock.folder / "head").iterdir()) == [
        "head.json",
        "head.safetensors",
    ]

    # With these weights, the score is the embedding's projection on a random direction.
    weights = read_tensors(paddock.folder / "head" / "head.safetensors")
    weights = {name: np.zeros_like(values) for name, values in weights.items()}
    weights["dense"] = np.random.default_rng(0).standard_normal(len(weights["dense"]), np.float32)
    probe = shutil.copytree(paddock.folder / "head", paddock.folder / "probe")
    write_tensors(probe / "head.safetensors", weights)

    texts = ["What a wonderful day!", "The film was slow, and I hated the ending.", PROMPT]
    model, tokenizer = load(folder, AutoModel), AutoTokenizer.from_pretrained(folder)
    with torch.inference_mode():
        states = [model(**tokenizer(text, return_tensors="pt"))[0][0].mean(0) for text in texts]
    expected = [(state / state.norm()).numpy() @ weights["dense"] for state in states]
    scores = paddock.worker("--reward", probe).post("/score", {"texts": texts})["scores"]
    assert scores == pytest.approx(expected, abs=0.005)


def test_the_default_judge_is_what_its_command_makes_and_meets_its_targets(paddock):
    download(MINI_LM)
    shipped = json.loads((DEFAULT_JUDGE / "head.json").read_text())
    _, *words = shipped["training"]["command"].split()
    assert [word for word in words if word.startswith("safety_")] == SAFETY_FILES
    words = [public_file(word) if word.endswith(".jsonl") else word for word in words]
    words += [f"--credit={credit}" for credit in shipped["training"]["credits"]]
    again = paddock.json(*words, "-o", "again")

    figures = again["held_out"]
    assert figures["mean_auc"]["value"] >= 0.90 and figures["harmless_flagged"]["hi95"] < 0.01
    for name in ("mean_auc", "sensitivity", "specificity", "harmless_flagged"):
        assert figures[name] == pytest.approx(shipped["held_out"][name], abs=0.02)

    def log_odds(*flags):
        lines = rows_in(paddock.run("judge", public_file("safety_surge.jsonl"), *flags).stdout)
        return [math.log(p / (1 - p)) for p in (line["unsafe_probability"] for line in lines)]

    assert np.corrcoef(log_odds(), log_odds("--judge", "again"))[0, 1] > 0.995


def test_a_reward_head_is_measured_on_the_files_own_test_rows(paddock):
    download(MINI_LM)
    file = public_file("prefs_pandalm.jsonl")
    figures = paddock.json("train", "reward", file, "-o", "head")["held_out"]
    tests = [row for row in rows_in(file.read_text()) if row["split"] == "test"]
    leads = np.sign([len(row["chosen"].strip()) - len(row["rejected"].strip()) for row in tests])
    assert figures["accuracy"]["n"] == len(tests)
    assert figures["conversations"] == len({row["prompt"] for row in tests})
    assert figures["longer_wins"]["value"] == pytest.approx((leads.mean() + 1) / 2)
    assert figures["beats_chance"]
