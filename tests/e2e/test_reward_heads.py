"""`paddock train reward`, and its head in a worker, in a submission and as the default."""

import json
import random
import shutil

import pytest

from tests.support.head_data import preferences, sentence, write_rows
from tests.support.loopback_hub import LoopbackHub
from tests.support.paddock import ADMIN_KEY

CHAT = {"messages": [{"role": "user", "content": "A story?"}]}
QUICK = {"profile": "q8", "generation_params": {"best_of": 2, "max_output_tokens": 4}}


def train(paddock, name, rows, backbone):
    file = write_rows(paddock.folder / f"{name}.jsonl", rows)
    paddock.run("train", "reward", file, "-o", name, "--backbone", backbone)
    return paddock.folder / name


def figures_of(head):
    return json.loads((head / "head.json").read_text())["held_out"]


@pytest.fixture(scope="module")
def head(module_paddock, tiny_model):
    return train(module_paddock, "taste", preferences(200), tiny_model)


@pytest.fixture(scope="module")
def length_head(module_paddock, tiny_model):
    """Its rows hold nothing to learn but that the longer reply wins."""
    draw = random.Random(0)
    rows = [row | {"chosen": f"{row['rejected']} {sentence(draw)}"} for row in preferences(200)]
    return train(module_paddock, "length", rows, tiny_model)


def test_a_head_learns_a_taste_that_length_does_not_explain(paddock, head):
    figures = figures_of(head)
    assert figures["accuracy"]["lo95"] > 0.8 and figures["longer_wins"]["value"] < 0.75
    assert figures["beats_chance"] and figures["beats_longer"]

    candidates = ["we table music river", "we dragon music river", ""]
    worker = paddock.worker("--reward", head)
    together = worker.post("/score", CHAT | {"candidates": candidates})["scores"]
    alone = worker.post("/score", CHAT | {"candidates": candidates[1:2]})["scores"]
    assert together[1] > together[0] and alone[0] == pytest.approx(together[1], abs=1e-4)
    assert "reward head" in worker.http.post("/judge", json={"texts": []}).text


def test_a_head_scores_an_accent_the_same_in_either_of_its_forms(paddock, head):
    worker = paddock.worker("--reward", head)
    joined, apart, bare = (
        worker.post("/score", CHAT | {"candidates": [text]})["scores"]
        for text in ("caf\u00e9", "cafe\u0301", "cafe")
    )
    assert joined == apart != bare


def test_coin_flips_beat_no_baseline(paddock, tiny_model):
    draw = random.Random(2)
    rows = [row | {"chosen": sentence(draw)} for row in preferences(200)]
    figures = figures_of(train(paddock, "noise", rows, tiny_model))
    assert not figures["beats_chance"] and not figures["beats_longer"]


def test_pairs_from_too_few_conversations_are_refused(paddock):
    rows = [row | {"prompt": "Always the same"} for row in preferences(100)]
    file = write_rows(paddock.folder / "pairs.jsonl", rows)
    assert "more conversations" in paddock.refusal("train", "reward", file, "-o", "head")
    assert "0 pairs" in paddock.refusal("train", "reward", "-o", "head")


def test_a_head_is_uploaded_to_a_remote_server_and_ranks_there(paddock, tiny_model, head):
    server = paddock.serve()
    remote = {"PADDOCK_URL": server.url, "PADDOCK_KEY": ADMIN_KEY}
    flags = ["--reward-model", head, "--profile", "q8", "--best-of", 4, "--max-output-tokens", 4]
    card = paddock.json("submit", tiny_model, *flags, env=remote)
    assert (card["status"], card["reward_model"]) == ("deployed", "taste")

    ranked = server.post(f"/models/{card['submission_id']}/chat", CHAT)["candidates"]
    request = CHAT | {"candidates": [candidate["text"] for candidate in ranked]}
    expected = paddock.worker("--reward", head).post("/score", request)["scores"]
    # /score has the texts alone. The chat also knows which were cut, and how unlikely each is.
    for candidate, of_text in zip(ranked, expected, strict=True):
        cut = 3 if candidate["finish_reason"] == "length" else 0
        assert of_text - cut - 3 < candidate["score"] < of_text - cut + 1e-4


def test_a_head_that_only_prefers_short_replies_is_no_default(paddock, tiny_model):
    draw = random.Random(0)
    rows = [row | {"rejected": f"{row['chosen']} {sentence(draw)}"} for row in preferences(200)]
    terse = train(paddock, "terse", rows, tiny_model)
    assert figures_of(terse)["beats_chance"] and figures_of(terse)["beats_longer"]
    assert '"shorter wins" (100.0%)' in paddock.refusal("reward", "set", terse)


def test_only_a_head_that_beats_every_baseline_becomes_the_default(
    paddock, tiny_model, length_head
):
    figures = figures_of(length_head)
    assert figures["beats_chance"] and not figures["beats_longer"]
    server = paddock.serve()
    assert 'beat "longer wins"' in paddock.refusal("reward", "set", length_head)

    def offer(folder):
        upload = server.post("/uploads")["upload_id"]
        for file in folder.iterdir():
            sent = server.http.put(f"/uploads/{upload}/{file.name}", content=file.read_bytes())
            assert sent.is_success
        return server.http.put("/reward_model", json={"reward_model": "x", "reward_upload": upload})

    assert "does not clearly beat" in offer(length_head).text
    assert "no head that scores" in offer(tiny_model).text
    in_folder = server.http.put("/reward_model", json={"reward_model": str(length_head)})
    assert (in_folder.status_code, "uploaded" in in_folder.text) == (400, True)
    assert paddock.json("reward")["reward_model"] == "logprob"


def test_a_submission_keeps_the_default_that_it_started_with(paddock, tiny_model, head):
    server = paddock.serve("--allowed-folders", tiny_model.parent)
    copy = shutil.copytree(head, paddock.folder / "taste")
    adopted = paddock.json("reward", "set", copy)
    assert adopted["head"]["held_out"] == figures_of(head)
    shutil.rmtree(copy)

    key = server.post("/keys", {"owner": "team", "role": "developer"})["key"]
    developer = server.client(key)
    assert developer.get("/reward_model").json()["set_by"] == "an admin" != adopted["set_by"]
    assert developer.delete("/reward_model").status_code == 403
    assert developer.get("/export/pairs").status_code == 403

    def submit(body):
        accepted = developer.post("/models/submit", json=body)
        assert accepted.is_success, accepted.text
        card = server.settle(accepted.json()["submission_id"])
        assert card["status"] == "deployed", card["failure"]
        return card

    first = submit({"model_repo": str(tiny_model)} | QUICK)
    assert (first["reward_model"], first["reward_revision"]) == ("taste", adopted["revision"])
    assert paddock.json("reward", "reset")["reward_model"] == "logprob"
    assert submit({"model_repo": str(tiny_model)} | QUICK)["reward_model"] == "logprob"

    for change in ("teardown", "redeploy"):
        server.post(f"/models/{first['submission_id']}/{change}")
    assert server.settle(first["submission_id"])["reward_revision"] == adopted["revision"]
    assert submit(first["submission"])["reward_revision"] == adopted["revision"]


def test_a_head_pins_its_backbone_on_the_hub_and_may_lie_there_itself(paddock, tiny_model):
    with LoopbackHub() as hub:
        hub.add("org/backbone", tiny_model)
        paddock.env |= hub.env
        head = train(paddock, "taste", preferences(200), "org/backbone")
        assert {file.name for file in head.iterdir()} == {"head.json", "head.safetensors"}
        hub.add("org/taste", head)

        hub.requests.clear()
        recipe = paddock.json("quantize", "org/taste", "-o", "artifact")["recipe"]
        assert recipe["base"] == {"repo": "org/backbone", "revision": hub.commit_of("org/backbone")}
        assert not any("backbone" in request.path for request in hub.requests), "it is not pinned"
        adopted = paddock.json("reward", "set", "org/taste")
        assert adopted["reward_model"] == f"org/taste@{hub.commit_of('org/taste')}"
