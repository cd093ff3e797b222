"""Token ids and rendered chat templates equal those of transformers."""

import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download, scan_cache_dir
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from tests.support.real_models import CHAT_MODEL, download
from tests.support.tiny_models import write_model

TEXT = (
    "Hello, world! It's 12345.678 — they'd said “don't”.\n\n  Two spaces,\ta tab,\r\nCRLF.   "
    "Naïve café, cafe\u0301, STRAẞE; Привет; مرحبا; 你好，世界; こんにちは; 👩‍👩‍👧 🇳🇿 ﬁ①\x00 "
    "camelCaseWord snake_case a/b/c 1 < 2 > 0 <3 [sic] <b>bold</b> <| </ {memory} \\n "
)
CHAT = [
    {"role": "system", "content": " You are terse. "},
    {"role": "user", "content": TEXT},
    {"role": "assistant", "content": "<think>\nhm\n</think>\n\n  Yes & 'no'."},
    {"role": "user", "content": "\nAnd then?\n"},
]

# Each leans on what one lineage of published templates leans on.
TEMPLATES = {
    "headers": """{{- bos_token }}
{%- if date is not defined %}
    {%- set date = strftime_now("%Y") if strftime_now is defined else "never" %}
{%- endif %}
{%- if messages[0]['role'] == 'system' %}
    {%- set opening = messages[0]['content'] | trim %}
    {%- set messages = messages[1:] %}
{%- endif %}
{{- date + "\\n" + opening | default('') + (' tools' if tools is not none else '') }}
{% for turn in messages %}
    {% if not (turn.role == 'tool' or 'tool_calls' in turn) %}
<{{ turn['role'] | title }}>{{ turn['content'] | trim + eos_token }}
    {% endif %}
{% endfor %}
""",
    "strict": """{%- set has_system = messages[0].role == "system" %}
{%- set asked = messages | selectattr("role", "equalto", "user") | list %}
{%- set state = namespace() %}{%- set state.turn = 0 %}
{{- bos_token }}
{%- for turn in messages[has_system | int:] %}
  {%- if (turn.role == "user") != (state.turn % 2 == 0) %}{{ raise_exception("turns") }}{% endif %}
  {%- set state.turn = state.turn + 1 %}
  {%- if turn.role != "user" %} {{ turn.content ~ eos_token }}{% continue %}{% endif -%}
  [INST] {% if has_system and turn == asked[-1] %}{{ messages[0].content }} {% endif %}
  {{- turn.content }}[/INST]
{%- endfor %}""",
    "reasoning": """{%- macro body(turn) -%}
  {%- if turn.content is string and '</think>' in turn.content -%}
    {{ turn.content.split('</think>')[-1].lstrip('\\n') }}
  {%- else -%}{{ turn.content.rstrip() }}{%- endif -%}
{%- endmacro -%}
{%- for turn in messages[::-1] if not turn.content.startswith('<tool') -%}
  {{ messages | length - loop.index }}{{ loop.last }}{{ turn.get('name') }}
  {%- generation %}{{ body(turn) }}{% endgeneration %}{{ turn.content | tojson }}
{%- endfor -%}
{{ 'go' if add_generation_prompt and enable_thinking is false and mood is undefined }}""",
}


def preview(paddock, folder: Path, messages, **submission):
    chat, fields = paddock.folder / "chat.json", paddock.folder / "submission.json"
    chat.write_text(json.dumps({"messages": messages}))
    fields.write_text(json.dumps({"generation_params": {"max_input_tokens": 8192}, **submission}))
    return paddock.json("preview", folder, "--chat", chat, "--file", fields)


def ids_of_typed_text(paddock, folder: Path, text: str, **submission) -> list[int]:
    blank = dict.fromkeys(["memory_template", "prompt_template", "response_template"], "")
    formatter = {**blank, "user_template": "{message}"}
    messages = [{"role": "user", "content": text}]
    return preview(paddock, folder, messages, formatter=formatter, **submission)["tokens"]


def expected_ids(tokenizer, text: str) -> list[int]:
    """A prompt opens with BOS where the tokenizer adds one, and has no other frame."""
    plain = tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
    adds_bos = tokenizer.encode("a")[0] == tokenizer.bos_token_id
    return [tokenizer.bos_token_id] * adds_bos + plain


def tokenizer_files(repo: str, folder: Path, names: list[str]) -> Path:
    folder.mkdir()
    for name in ["config.json", "tokenizer_config.json", *names]:
        shutil.copy(hf_hub_download(repo, name), folder)
    return folder


def edit_json(path: Path, **changes) -> None:
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("repo", "older_files"),
    [
        (CHAT_MODEL, ["vocab.json", "merges.txt"]),
        ("openai-community/gpt2", ["vocab.json", "merges.txt"]),
        ("FacebookAI/roberta-base", ["vocab.json", "merges.txt"]),
        ("google-bert/bert-base-uncased", ["vocab.txt"]),
    ],
)
@pytest.mark.parametrize("is_older", [False, True])
def test_real_tokenizers_give_the_same_ids(paddock, tmp_path, repo, older_files, is_older):
    names = older_files if is_older else ["tokenizer.json"]
    folder = tokenizer_files(repo, tmp_path / "model", names)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    text = TEXT + " ".join(tokenizer.all_special_tokens)
    assert ids_of_typed_text(paddock, folder, text) == expected_ids(tokenizer, text)


def test_tokenizer_json_wins_where_a_class_of_transformers_drops_one_of_its_steps(paddock):
    """SmolLM2 was trained with digits split first, which GPT2Tokenizer leaves out."""
    folder, text = download(CHAT_MODEL), "Steps:\n\n1. one   2. two ①"
    as_saved = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    assert as_saved.encode(text) != AutoTokenizer.from_pretrained(folder).encode(text)
    assert ids_of_typed_text(paddock, folder, text) == as_saved.encode(text)


def test_qwens_older_files_give_the_same_ids(paddock, tmp_path):
    folder = tokenizer_files(CHAT_MODEL, tmp_path / "model", ["vocab.json", "merges.txt"])
    edit_json(folder / "config.json", model_type="qwen2")
    edit_json(folder / "tokenizer_config.json", tokenizer_class="Qwen2Tokenizer")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    assert ids_of_typed_text(paddock, folder, TEXT) == expected_ids(tokenizer, TEXT)


def assert_same_prompt(paddock, folder: Path, messages) -> None:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    text = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
    )
    ours = preview(paddock, folder, messages)
    assert ours["model_input"] == text
    assert ours["tokens"] == tokenizer.encode(text, add_special_tokens=False)


@pytest.mark.parametrize("messages", [CHAT, CHAT[1:], CHAT[2:], [CHAT[0], CHAT[0], CHAT[3]]])
def test_the_real_chat_template_gives_the_same_prompt(paddock, messages):
    assert_same_prompt(paddock, download(CHAT_MODEL), messages)


@pytest.mark.parametrize("name", TEMPLATES)
@pytest.mark.parametrize("kind", ["chatml", "sentencepiece"])
def test_other_kinds_of_template_give_the_same_prompt(paddock, tmp_path, name, kind):
    folder = write_model(tmp_path / "model", tokenizer=kind, chat_template=TEMPLATES[name])
    added = {"500": {"content": "<think>"}, "501": {"content": "</think>"}}
    edit_json(folder / "tokenizer_config.json", added_tokens_decoder=added)
    assert_same_prompt(paddock, folder, CHAT)


@pytest.mark.parametrize("family", ["llama", "mistral"])
@pytest.mark.parametrize("settings", [{}, {"legacy": True}, {"add_prefix_space": False}])
def test_llamas_class_puts_spaces_in_the_same_places(paddock, tmp_path, family, settings):
    template = "{% for m in messages %}{{ bos_token + m.content + eos_token }}{% endfor %}end"
    folder = write_model(
        tmp_path / "model", family, tokenizer="sentencepiece", chat_template=template
    )
    edit_json(folder / "tokenizer_config.json", tokenizer_class="LlamaTokenizer", **settings)
    assert_same_prompt(paddock, folder, CHAT)


def test_tekkens_pattern_is_switched_as_transformers_switches_it(paddock, tmp_path):
    folder = tokenizer_files("openai-community/gpt2", tmp_path / "model", ["tokenizer.json"])
    document = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = document["model"]["vocab"]
    vocabulary |= {f"unused{i}": i for i in range(len(vocabulary), 131072)}
    generic = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|\s+|[^\s\p{L}\p{N}]+"
    )
    steps = [
        {"type": "Split", "pattern": {"Regex": generic}, "behavior": "Isolated", "invert": False},
        document["pre_tokenizer"] | {"use_regex": False},
    ]
    document["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    (folder / "tokenizer.json").write_text(json.dumps(document))
    (folder / "config.json").write_text(
        '{"model_type": "mistral", "transformers_version": "4.50.0"}'
    )

    ids = {}
    for fix in (False, True):
        tokenizer = AutoTokenizer.from_pretrained(folder, fix_mistral_regex=fix)
        ids[fix] = ids_of_typed_text(paddock, folder, TEXT, fix_mistral_regex=fix)
        assert ids[fix] == expected_ids(tokenizer, TEXT)
    assert ids[False] != ids[True]
    assert "fix_mistral_regex" in paddock.run("preview", folder).stderr


def test_the_cache_is_shared_with_huggingface_hub(paddock, tmp_path):
    cache = tmp_path / "cache"
    ours = paddock.json("preview", CHAT_MODEL, env={"HF_HUB_CACHE": cache})
    found = hf_hub_download(CHAT_MODEL, "tokenizer.json", cache_dir=cache, local_files_only=True)
    assert Path(found).parent == Path(ours["tokenizer_folder"])
    report = scan_cache_dir(cache)
    assert ([repo.repo_id for repo in report.repos], report.warnings) == ([CHAT_MODEL], [])

    download(CHAT_MODEL)
    offline = paddock.json("preview", CHAT_MODEL, env={"HF_HUB_OFFLINE": "1"})
    assert offline["tokens"] == ours["tokens"]
