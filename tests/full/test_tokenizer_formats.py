"""tekken.json and tokenizer.model give the ids of the libraries that read them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sentencepiece
from transformers import AutoTokenizer

from tests.full.test_artifacts_in_llama_cpp import MIXED_TEXT, served
from tests.full.test_prompts import CHAT, TEXT, edit_json, ids_of_typed_text, preview
from tests.support.oracle import in_f16
from tests.support.other_tokenizer_files import without_tokenizer, write_tekken
from tests.support.paddock import ROOT
from tests.support.pypi import python_with
from tests.support.tiny_models import write_model
from tests.support.tiny_tokenizers import CHATML

SPACES = "".join(f"a{' ' * count}b" for count in range(40))
PROSE = (ROOT / "LICENSE").read_text()[:4000]
TYPED_CONTROLS = "<s>[INST] hi [/INST]</s><unk> <0x41>"


def said(*turns):
    roles = {"s": "system", "u": "user", "a": "assistant"}
    return [{"role": roles[turn[0]], "content": turn[2:]} for turn in turns]


CHATS = [
    CHAT,
    said(f"u:{PROSE}{SPACES}{TYPED_CONTROLS}"),
    said("s:One.", "s:Two.", "u: Hi ", "u:Again", "a: Yes.  ", "a:Well? ", "u:"),
    said("s:Be brief.", "u:Hi", "s:Be kind.", "u:Go on"),
    said("a:I speak first.", "u:Do you?"),
]


@pytest.fixture(scope="module")
def mistral_python():
    return python_with("mistral-common[sentencepiece]==1.13.1")


@pytest.fixture(scope="module")
def mistral_data(mistral_python):
    return next(mistral_python.parents[1].glob("lib/*/site-packages/mistral_common/data"))


def assert_mistrals_prompts(paddock, python, file):
    script = Path(__file__).with_name("mistral_prompts.py")
    done = subprocess.run(
        [python, script, file], input=json.dumps(CHATS), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for chat, expected in zip(CHATS, json.loads(done.stdout), strict=True):
        assert preview(paddock, file.parent, chat)["tokens"] == expected


@pytest.mark.parametrize("version", ["v1", "v2", "v3", "v7", "v7m1"])
def test_mistrals_sentencepiece_files_give_its_prompts(
    paddock, tmp_path, mistral_python, mistral_data, version
):
    (tmp_path / "model").mkdir()
    file = tmp_path / "model" / f"tokenizer.model.{version}"
    shutil.copy(next(mistral_data.glob(f"*.model.{version}")), file)
    assert_mistrals_prompts(paddock, mistral_python, file)


@pytest.mark.parametrize("version", ["v3", "v7", "v11", "v13", "v15"])
def test_every_version_of_tekken_gives_mistrals_prompts(paddock, tmp_path, mistral_python, version):
    names = "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    names += "[/TOOL_RESULTS] [TOOL_CALLS] <pad> [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] "
    names += "[/SYSTEM_PROMPT] [TOOL_CONTENT] [ARGS] [CALL_ID] [MODEL_SETTINGS] [/MODEL_SETTINGS]"
    listed = [
        {"rank": rank, "token_str": name, "is_control": True}
        for rank, name in enumerate(names.split())
    ]
    fields = {} if version in ("v3", "v7") else {"special_tokens": listed}
    if version == "v15":
        effort = {"accepts_none": True, "default": "none", "values": ["none", "high"]}
        fields["model_settings_builder"] = {"reasoning_effort": effort}
    (tmp_path / "model").mkdir()
    folder = write_tekken(tmp_path / "model", version=version, **fields)
    assert_mistrals_prompts(paddock, mistral_python, folder / "tekken.json")


def test_the_real_tekken_file_serves_everywhere(paddock, tmp_path, mistral_python, mistral_data):
    model = without_tokenizer(write_model(tmp_path / "model", "mistral", vocabulary=131072))
    shutil.copy(mistral_data / "tekken_240911.json", model / "tekken.json")
    assert_mistrals_prompts(paddock, mistral_python, model / "tekken.json")

    artifact = in_f16(paddock, model)
    expected = preview(paddock, model, CHAT)
    assert preview(paddock, artifact, CHAT)["tokens"] == expected["tokens"]
    reopened = AutoTokenizer.from_pretrained(artifact)
    assert reopened.apply_chat_template(CHAT)["input_ids"] == expected["tokens"]
    with served(artifact, "--jinja") as post:
        prompt = post("/apply-template", messages=CHAT)["prompt"]
        assert post("/tokenize", content=prompt, add_special=True)["tokens"] == expected["tokens"]


def train(folder, *more_lines, **options):
    lines = [*(ROOT / "LICENSE").read_text().splitlines(), *more_lines]
    with (without_tokenizer(folder) / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines), model_writer=file, vocab_size=500, minloglevel=2,
            num_threads=1, **options,
        )  # fmt: skip
    return sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))


AS_IT_IS = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
LIKE_GEMMA = AS_IT_IS | {"add_dummy_prefix": False, "user_defined_symbols": ["<b>", "▁▁", "\n\n"]}
LIKE_GEMMA |= {"byte_fallback": True, "bos_piece": "<bos>", "eos_piece": "<eos>"}


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.parametrize(
    "options",
    [{}, AS_IT_IS | {"byte_fallback": True}, LIKE_GEMMA],
    ids=["usual", "llama", "gemma"],
)
def test_trained_models_give_sentencepieces_ids(paddock, tmp_path, kind, options):
    model = write_model(tmp_path / "model", context=16384)
    if kind == "unigram" and options is LIKE_GEMMA:
        options = options | {"user_defined_symbols": ["<b>", "\n\n"]}
    reference = train(model, "a < b > c", model_type=kind, character_coverage=1.0, **options)
    text = TEXT.replace("\0", "") + PROSE + SPACES + TYPED_CONTROLS + " "
    artifact = in_f16(paddock, model)
    # Unigram's "w" + "ww" ties with "ww" + "w", and rounding decides between them.
    arrange = sorted if kind == "unigram" else list
    expected = arrange(reference.encode(text, add_bos=True))
    for folder in (model, artifact):
        assert arrange(ids_of_typed_text(paddock, folder, text)) == expected
    if options.get("byte_fallback", False) == (kind == "bpe"):  # all that llama.cpp has
        with served(artifact) as post:
            found = post("/tokenize", content=MIXED_TEXT, add_special=True)["tokens"]
        assert found == reference.encode(MIXED_TEXT, add_bos=True)


def test_typed_controls_stay_text_in_a_unigram_that_lacks_their_letters(paddock, tmp_path):
    reference = train(tmp_path, model_type="unigram", byte_fallback=True)
    assert reference.piece_to_id("<") == reference.unk_id()
    bos, *typed = ids_of_typed_text(paddock, tmp_path, TYPED_CONTROLS)
    assert (bos, reference.decode(typed)) == (reference.bos_id(), TYPED_CONTROLS)


@pytest.mark.parametrize("settings", [{}, {"legacy": True}, {"add_prefix_space": False}])
def test_added_tokens_and_llamas_settings_give_the_ids_of_transformers(
    paddock, tmp_path, mistral_data, settings
):
    folder = without_tokenizer(write_model(tmp_path / "model"))
    shutil.copy(mistral_data / "tokenizer.model.v1", folder / "tokenizer.model")
    (folder / "added_tokens.json").write_text('{"<|im_end|>": 32000, "<|im_start|>": 32001}')
    config = {"tokenizer_class": "LlamaTokenizer", "chat_template": CHATML} | settings
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    # No runs of spaces: transformers 5 merges by id, which splits them unlike sentencepiece.
    chat = said("s:Be brief.", "u:Hello, wörld!\n你好 🙂", "a:It's 12345 o'clock", "u:And?")
    script = (
        "import json, sys; from transformers import AutoTokenizer as A; "
        "t = A.from_pretrained(sys.argv[1]); c = json.loads(sys.argv[2]); "
        "print(t.apply_chat_template(c, add_generation_prompt=True)['input_ids'])"
    )
    protobuf = next(python_with("protobuf==7.36.2").parents[1].glob("lib/*/site-packages"))
    done = subprocess.run(
        [sys.executable, "-c", script, folder, json.dumps(chat)],
        env=paddock.environment({"PYTHONPATH": protobuf}),
        capture_output=True,
        check=True,
    )
    assert preview(paddock, folder, chat)["tokens"] == json.loads(done.stdout)


def test_llama_cpp_stops_at_a_templates_end_of_turn(paddock, tmp_path):
    """It knows <|im_end|> and a few others by name, so this one has another."""
    model = write_model(tmp_path / "model", config={"eos_token_id": 0})
    edit_json(model / "tokenizer_config.json", eos_token="<|endoftext|>")
    for file in model.glob("tokenizer*.json"):
        file.write_text(file.read_text().replace("<|im_end|>", "<|over|>"))
    with served(in_f16(paddock, model)) as post:
        reply = post("/completion", prompt="hi", n_predict=5, logit_bias=[[2, 100]], temperature=0)
    assert (reply["stop_type"], reply["tokens_predicted"]) == ("eos", 1)
