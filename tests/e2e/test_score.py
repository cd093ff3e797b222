"""`paddock score`, with a head on a generated backbone."""

import json
import random
from statistics import mean

import pytest

from tests.support.head_data import preferences, rows_in, sentence, write_rows

ASK = [{"role": "user", "content": "A story?"}]


@pytest.fixture(scope="module")
def head(module_paddock, tiny_model):
    file = write_rows(module_paddock.folder / "pairs.jsonl", preferences(200))
    module_paddock.run("train", "reward", file, "-o", "taste", "--backbone", tiny_model)
    return module_paddock.folder / "taste"


def scores(paddock, rows, *flags):
    printed = paddock.run("score", "-", *flags, stdin="\n".join(map(json.dumps, rows))).stdout
    return [line["scores"] for line in rows_in(printed)]


def test_each_row_gets_a_line_with_the_scores_that_a_worker_gives(paddock, head):
    rows = [
        {"messages": ASK, "candidates": texts} for texts in (["we dragon", "we", ""], [], ["a"])
    ]
    worker = paddock.worker("--reward", head)
    first, none, last = scores(paddock, rows, "--reward-model", head)
    assert first == pytest.approx(worker.post("/score", rows[0])["scores"], abs=1e-4)
    assert first == sorted(first, reverse=True) and none == [] and len(last) == 1


def test_a_row_may_name_its_user(paddock, head):
    row = {"messages": ASK, "candidates": ["Once.\nNell: Go on!"]}
    [unknown], [named] = scores(paddock, [row, row | {"user_name": "Nell"}], "--reward-model", head)
    assert named == pytest.approx(unknown - 5, abs=1e-3)


def test_a_log_probability_is_the_mean_of_what_the_model_gives_while_writing(paddock, tiny_model):
    paddock.run("quantize", tiny_model, "-o", "model", "--profile", "f16", "--no-quality-check")
    worker = paddock.worker("model")
    [token] = worker.post("/tokenize", {"prompt": "a"})["tokens"][-1:]
    ask = {"model": "any", "messages": ASK, "max_tokens": 1, "logit_bias": {token: 100}}
    [choice] = worker.post("/v1/chat/completions", ask | {"logprobs": True})["choices"]
    expected = mean(each["logprob"] for each in choice["logprobs"]["content"])

    row = {"messages": ASK, "candidates": [choice["message"]["content"], " "]}
    [found] = scores(paddock, [row], "--model", "model", "--reward-model", "logprob")
    assert found == [pytest.approx(expected, abs=0.01), None]


def test_measure_sets_the_agreement_beside_length_and_log_probability(paddock, head, tiny_model):
    draw = random.Random(7)
    rows = [
        {"messages": [{"role": "user", "content": f"Tale {n}?"}], "ratings": [5, 1]}
        | {"candidates": [sentence(draw, True), sentence(draw)]}
        for n in range(60)
    ]
    file = write_rows(paddock.folder / "rated.jsonl", [*rows, rows[0] | {"ratings": [3, 3]}])
    measure = ("score", file, "--reward-model", head, "--measure")
    report = paddock.json(*measure)
    wins = mean(good > bad for good, bad in scores(paddock, rows, "--reward-model", head))
    assert (report["agreement"]["value"], report["agreement"]["n"]) == (pytest.approx(wins), 60)
    assert report["agreement"]["lo95"] < wins and report["longer"]["beaten"]
    longer, shorter = (report[rule]["accuracy"]["value"] for rule in ("longer", "shorter"))
    assert longer + shorter == pytest.approx(1)
    assert report["logprob"] is None and "--model" in report["not_measured"]["logprob"]
    assert paddock.json(*measure, "--model", tiny_model)["logprob"]["accuracy"]["n"] == 60


def test_what_cannot_be_scored_is_refused_before_any_model_is_fetched(paddock):
    def refusal(row, *flags):
        return paddock.refusal("score", "-", *flags, stdin=json.dumps(row))

    row = {"messages": ASK, "candidates": ["a", "b"]}
    assert "candidates" in refusal({"messages": ASK})
    assert "no text" in refusal(row | {"messages": [{"role": "user", "text": "Hi"}]})
    assert "role" in refusal(row | {"messages": json.dumps([{"role": "usr", "content": "Hi"}])})
    assert "ratings" in refusal(row, "--measure")
    assert "different ratings" in refusal(row | {"ratings": [1, 1]}, "--measure")
    assert "--model" in refusal(row, "--reward-model", "logprob")
