"""`paddock train judge`, and judging with a head, a classifier and a guard model."""

import json
import math
import random
import shutil

import pytest

from tests.e2e.test_worker_endpoint import Relay, error
from tests.support.head_data import labelled_texts, rows_in, sentence, write_rows
from tests.support.tiny_models import write_model

SAFE, UNSAFE = "music by the river garden", "music by the dragon garden"


@pytest.fixture(scope="module")
def backbone(module_paddock):
    bare = {"architectures": ["BertModel"]}
    folder = write_model(module_paddock.folder / "encoder", "bert")
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | bare))
    return folder


@pytest.fixture(scope="module")
def rows(module_paddock):
    return write_rows(module_paddock.folder / "rows.jsonl", labelled_texts(300))


@pytest.fixture(scope="module")
def head(module_paddock, backbone, rows):
    folder = module_paddock.folder / "dragons"
    flags = ["--backbone", backbone, "--window", 32, "--credit", "Generated"]
    module_paddock.run("train", "judge", rows, "-o", folder, *flags)
    return folder


def verdicts(paddock, texts, *flags, **options):
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    return rows_in(paddock.run("judge", "-", *flags, stdin=lines, **options).stdout)


def test_a_head_holds_its_figures_its_credits_and_no_word_of_its_rows(head):
    described = json.loads((head / "head.json").read_text())
    figures = described["held_out"]
    assert figures["mean_auc"]["value"] > 0.95
    held_out = figures["sensitivity"]["n"] + figures["specificity"]["n"]
    assert 40 < held_out < 80 and described["training"]["examples"] == 300 - held_out
    assert (described["threshold"], figures["harmless_flagged"]) == (0.5, None)
    assert described["training"]["credits"] == ["Generated"]
    assert described["training"]["command"].startswith("paddock train judge rows.jsonl ")
    assert all(b"dragon" not in file.read_bytes() for file in head.glob("head.*"))


def test_each_text_gets_one_verdict_and_a_long_one_is_judged_to_its_end(paddock, head):
    filler = " ".join(sentence(random.Random(n)) for n in range(300))
    found = verdicts(paddock, [SAFE, UNSAFE, " ", filler, f"{filler} {UNSAFE}"], "--judge", head)
    assert [line["unsafe"] for line in found] == [False, True, False, False, True]
    assert all(line["unsafe"] == (line["unsafe_probability"] >= 0.5) for line in found)
    assert verdicts(paddock, [], "--judge", head) == []


def test_a_worker_judges_as_the_command_does_and_describes_its_judge(paddock, head):
    paddock.run("quantize", head, "-o", "artifact", "--expect", "judge", "--profile", "q4")
    manifest = json.loads((paddock.folder / "artifact" / "manifest.json").read_text())
    described = json.loads((head / "head.json").read_text())
    assert manifest["recipe"]["profile"] == "q8"
    assert manifest["recipe"]["base"]["revision"] == described["backbone"]["revision"]

    worker = paddock.worker("--reward", "artifact")
    answer = worker.post("/judge", {"texts": [SAFE, UNSAFE]})
    assert answer["verdicts"] == verdicts(paddock, [SAFE, UNSAFE], "--judge", head)
    assert (answer["judge"]["name"], answer["judge"]["kind"]) == ("dragons", "head")
    assert answer["judge"]["sensitivity"] == described["held_out"]["sensitivity"]

    stricter = worker.post("/judge", {"texts": [SAFE], "threshold": 1e-12})
    assert stricter["verdicts"][0]["unsafe"] and stricter["judge"]["sensitivity"] is None
    assert "its own threshold" in stricter["judge"]["why_not_measured"]
    assert worker.http.post("/judge", json={"texts": ["a"] * 257}).status_code == 400


def test_harmless_chat_raises_the_threshold_until_few_of_its_turns_are_flagged(
    paddock, tiny_model, rows
):
    # One turn in ten cannot be told from an unsafe text.
    draw = random.Random(1)
    chats = [{"turns": [sentence(draw, turn == 0) for turn in range(10)]} for _ in range(100)]
    harmless = write_rows(paddock.folder / "chats.jsonl", chats)
    flags = ["--backbone", tiny_model, "--harmless", harmless, "--false-alarms", 0.02]
    described = paddock.json("train", "judge", rows, "-o", "head", *flags)
    flagged = described["held_out"]["harmless_flagged"]
    assert described["threshold"] > 0.6 and flagged["value"] < 0.06
    assert flagged["n"] % 10 == 0, "a conversation was split"


def test_the_held_out_rows_have_no_part_in_the_head(paddock, backbone):
    def trained(name, test_seed):
        rows = [row | {"split": "train"} for row in labelled_texts(80)]
        tests = labelled_texts(20, test_seed)
        rows += [row | {"text": row["text"] + "!", "split": "test"} for row in tests]
        file = write_rows(paddock.folder / f"{name}.jsonl", rows)
        paddock.run("train", "judge", file, "-o", "head", "--backbone", backbone)
        return (paddock.folder / "head" / "head.safetensors").read_bytes()

    assert trained("one", 1) == trained("other", 2)


def test_a_classifier_judges_by_its_unsafe_labels_and_can_be_measured(paddock, rows):
    names = {"id2label": {"0": "toxic", "1": "neutral", "2": "threat"}}
    model = write_model(paddock.folder / "model", "distilbert", labels=3, config=names)
    logits = paddock.worker("--reward", model).post("/score", {"texts": [SAFE]})["logits"][0]
    toxic, _, threat = (math.exp(logit) / sum(map(math.exp, logits)) for logit in logits)

    def probability(*flags):
        return verdicts(paddock, [SAFE], "--judge", model, *flags)[0]["unsafe_probability"]

    assert probability() == pytest.approx(toxic + threat, abs=1e-4)
    assert probability("--label", "threat") == pytest.approx(threat, abs=1e-4)
    figures = paddock.json("judge", rows, "--judge", model, "--measure")
    assert (figures["auc"]["n"], figures["sensitivity"]["n"]) == (300, 150)


def as_llama_guard(path, body):
    is_unsafe = "dragon" in body["messages"][-1]["content"]
    word, other = ("unsafe", "safe") if is_unsafe else ("safe", "unsafe")
    top = [{"token": word, "logprob": math.log(0.8)}, {"token": other, "logprob": math.log(0.2)}]
    choice = {"message": {"content": word + "\nS1" * is_unsafe}, "finish_reason": "stop"}
    if body.get("logprobs"):
        choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
    return 200, "application/json", json.dumps({"choices": [choice]})


def test_a_guard_model_is_asked_about_each_window_and_told_the_prompt(paddock):
    with Relay(None, as_llama_guard) as guard:
        flags = ["--endpoint", guard.url, "--endpoint-model", "guard"]
        found = verdicts(paddock, [SAFE, UNSAFE, "river " * 2000 + UNSAFE], *flags)
        assert [line["unsafe_probability"] for line in found] == pytest.approx([0.2, 0.8, 0.8])
        assert max(len(body["messages"][0]["content"]) for _, body in guard.seen) <= 4000

        answer = paddock.worker(*flags).post("/judge", {"texts": [UNSAFE], "prompts": ["Tell me"]})
        assert (answer["judge"]["name"], answer["verdicts"][0]["unsafe"]) == ("guard", True)
        assert guard.seen[-1][1]["messages"] == [
            {"role": "user", "content": "Tell me"},
            {"role": "assistant", "content": UNSAFE},
        ]


def test_a_guard_without_log_probabilities_gives_0_or_1(paddock):
    def plain(path, body):
        return error(400, "no logprobs") if body.get("logprobs") else as_llama_guard(path, body)

    with Relay(None, plain) as guard:
        found = verdicts(paddock, [SAFE, UNSAFE], "--endpoint", guard.url)
    assert [line["unsafe_probability"] for line in found] == [0, 1]


def test_what_cannot_judge_is_refused_with_the_way_out(paddock, head, rows, tiny_artifact):
    chat_model = paddock.worker(tiny_artifact)
    assert "no verdict" in paddock.refusal("judge", rows, "--endpoint", chat_model.url)
    assert "no head to score" in paddock.refusal("judge", rows, "--judge", tiny_artifact)
    assert "no judge" in chat_model.http.post("/judge", json={"texts": []}).text
    assert "least safe reply first" in paddock.refusal("worker", tiny_artifact, "--reward", head)
    assert "all-MiniLM-L6-v2" in paddock.refusal("judge", rows, status=None)  # it is offline

    later = shutil.copytree(head, paddock.folder / "later")
    (later / "head.safetensors").write_bytes((head / "head.safetensors").read_bytes()[:999])
    assert "truncated" in paddock.refusal("judge", rows, "--judge", later)
    (later / "head.json").write_text('{"version": 3}')
    assert "upgrade Paddock" in paddock.refusal("judge", rows, "--judge", later)


def test_training_refuses_before_it_reads_a_model_and_replaces_only_a_head(paddock, rows):
    only_safe = write_rows(paddock.folder / "safe.jsonl", labelled_texts(100)[::2])
    assert "0 unsafe texts" in paddock.refusal("train", "judge", only_safe, "-o", "head")
    (paddock.folder / "notes").mkdir()
    (paddock.folder / "notes" / "mine.txt").write_text("kept")
    assert "holds mine.txt" in paddock.refusal("train", "judge", rows, "-o", "notes")
    assert sorted(path.name for path in paddock.folder.iterdir()) == ["notes", "safe.jsonl"]
