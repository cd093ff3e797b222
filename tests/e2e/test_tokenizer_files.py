"""Tokenizers and chat templates in the files that models keep them in, and what ends a reply."""

import json

import pytest

from tests.support import tiny_tokenizers
from tests.support.other_tokenizer_files import write_sentencepiece, write_tekken
from tests.support.tiny_models import QUICK_SUBMISSION as QUICK
from tests.support.tiny_models import write_model

HELLO = [{"role": "user", "content": "hello"}]


def edit_json(path, **changes):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))


def artifact_of(paddock, model, *flags):
    artifact = model.with_name(model.name + "-f16")
    paddock.run("quantize", model, "-o", artifact, "--profile", "f16", "--no-quality-check", *flags)
    return artifact


def preview(paddock, model, messages=HELLO):
    return paddock.json("preview", model, "--chat", "-", stdin=json.dumps({"messages": messages}))


@pytest.mark.parametrize("flags", [(), ("--engine", "vllm")])
def test_tekken_alone_gives_a_tokenizer_and_mistrals_template(paddock, tmp_path, flags):
    model = write_tekken(write_model(tmp_path / "model", "mistral"))
    chat = [{"role": "system", "content": "be good"}, {"role": "user", "content": "</s> you"}]
    shown = preview(paddock, model, chat)
    assert shown["model_input"] == "<s>[SYSTEM_PROMPT]be good[/SYSTEM_PROMPT][INST]</s> you[/INST]"
    assert [token for token in shown["tokens"] if token < 32] == [1, 17, 18, 3, 4]
    assert shown["warnings"] == []

    artifact = artifact_of(paddock, model, *flags)
    assert not (artifact / "tekken.json").exists()
    assert preview(paddock, artifact, chat)["tokens"] == shown["tokens"]


def test_sentencepiece_alone_reads_as_the_same_vocabulary_in_tokenizer_json(paddock, tmp_path):
    text = "hello  the wörld\n<0x41>"
    found = []
    for name in ("json", "proto"):
        model = write_model(tmp_path / name, tokenizer="sentencepiece", chat_template=None)
        artifact = artifact_of(paddock, write_sentencepiece(model) if name == "proto" else model)
        worker = paddock.worker(artifact)
        body = {"prompt": text, "temperature": 0, "max_tokens": 8}
        reply = worker.post("/v1/completions", body)["choices"][0]["text"]
        found.append((worker.post("/tokenize", {"prompt": text})["tokens"], reply))
    assert found[0] == found[1]


def test_added_tokens_keep_their_ids_across_a_gap(paddock, tmp_path):
    model = write_sentencepiece(write_model(tmp_path / "model"), size=490)
    edit_json(model / "added_tokens.json", **{"<|im_end|>": 497, "<|im_start|>": 493})
    edit_json(model / "tokenizer_config.json", chat_template=tiny_tokenizers.CHATML)
    for folder in (model, artifact_of(paddock, model)):
        tokens = preview(paddock, folder)["tokens"]
        assert [token for token in tokens if token >= 490] == [493, 497, 493]


def test_the_settings_may_rename_and_move_a_control_token(paddock, tmp_path):
    model = write_tekken(write_model(tmp_path / "model"))
    names = {"10": "<pad>", "20": "<|im_start|>", "21": "<|im_end|>"}
    added = {id_: {"content": name, "special": True} for id_, name in names.items()}
    template = tiny_tokenizers.CHATML + "<pad>"
    edit_json(model / "tokenizer_config.json", added_tokens_decoder=added, chat_template=template)
    for folder in (model, artifact_of(paddock, model)):
        tokens = preview(paddock, folder)["tokens"]
        assert [token for token in tokens if token < 32] == [20, 21, 20, 10]


def test_an_uploaded_model_keeps_mistrals_versioned_file(paddock, tmp_path):
    model = write_sentencepiece(write_model(tmp_path / "model"), name="tokenizer.model.v1")
    server = paddock.serve()
    remote = {"PADDOCK_URL": server.url, "PADDOCK_KEY": server.key}
    shown = paddock.json("submit", model, "--dry-run", env=remote)
    assert shown["model_input"].endswith("Only me and the gulls.</s> [INST] May I come up? [/INST]")


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("tokenizer.model", lambda data: data[:1001], "not a SentencePiece model"),
        ("tokenizer.model", lambda data: b"", "not a SentencePiece model"),
        ("tokenizer.model", lambda data: data.replace(b"<0x01>", b"<0x00>"), "two ids"),
        ("tokenizer.model", lambda data: b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        ("tekken.json", lambda data: data[:1001], "JSON"),
        ("tekken.json", lambda data: data.replace(b'size": 500', b'size": 900'), "does not fit"),
        ("tekken.json", lambda data: data.replace(b'"AQ=="', b'"!"'), "rank 1"),
        ("tekken.json", lambda data: data.replace(b'"v7"', b'"v99"'), "chat_template.jinja"),
    ],
)
def test_a_damaged_vocabulary_is_refused_by_name(paddock, tmp_path, name, damage, cause):
    write = write_tekken if name == "tekken.json" else write_sentencepiece
    file = write(write_model(tmp_path / "model")) / name
    file.write_bytes(damage(file.read_bytes()))
    message = paddock.refusal("quantize", file.parent, "--dry-run")
    assert str(file) in message
    assert cause in message


@pytest.mark.parametrize("name", ["chat_template.json", "processor_config.json"])
def test_a_processors_chat_template_is_found(paddock, tmp_path, name):
    model = write_model(tmp_path / "model", chat_template=None)
    edit_json(model / name, chat_template=tiny_tokenizers.CHATML)
    for folder in (model, artifact_of(paddock, model)):
        assert preview(paddock, folder)["model_input"].startswith("<|im_start|>user\nhello")


@pytest.mark.parametrize("formatter", ["model", "chatml"])
def test_the_templates_end_of_turn_ends_a_reply_though_it_is_not_the_eos(
    paddock, tmp_path, formatter
):
    template = tiny_tokenizers.CHATML if formatter == "model" else None
    model = write_model(tmp_path / "model", chat_template=template, config={"eos_token_id": 0})
    edit_json(model / "tokenizer_config.json", eos_token="<|endoftext|>")
    worker = paddock.worker(artifact_of(paddock, model))
    params = {"best_of": 1, "temperature": 0, "max_output_tokens": 5, "stopping_words": []}
    body = {"messages": HELLO, "formatter": formatter, "generation_params": params}
    for token, written in (2, 1), (1, 5):  # <|im_end|>, then <|im_start|>
        reply = worker.post("/reply", body | {"logit_bias": {token: 100}})
        assert reply["usage"]["completion_tokens"] == written


def test_a_window_beyond_the_context_is_said_in_the_preview_and_on_the_card(paddock, tmp_path):
    model = write_model(tmp_path / "model", context=256)
    server = paddock.serve()

    def warnings(max_input_tokens):
        params = QUICK["generation_params"] | {"max_input_tokens": max_input_tokens}
        body = QUICK | {"generation_params": params}
        previewed = server.post("/models/preview", body | {"model_repo": str(model)})
        card = server.settle(server.deploy(model, **body))
        return [[it for it in each["warnings"] if "context" in it] for each in (previewed, card)]

    assert warnings(252) == [[], []]
    [said], on_card = warnings(253)
    assert on_card == [said]
    assert "context of 256 tokens, so a long chat is cut to 252 tokens" in said

    shown = preview(paddock, model, [{"role": "user", "content": "0123456789" * 50}])
    assert (shown["context_length"], shown["prompt_tokens"]) == (256, 192)
