"""Small tokenizers of the three kinds that models use, in Hugging Face's formats."""

import itertools
import json
import string
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
COMMON_WORDS = "the and you to is of in it that was for on are with hello what how good day"
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}


@dataclass
class Tokenizer:
    tokens: list[str]
    printable: list[bool]  # which tokens are plain ASCII text
    roles: dict[str, str]  # such as "eos_token" -> its text
    pipeline: dict[str, Any]  # tokenizer.json without its added tokens
    specials: list[str]

    def ids_of_roles(self) -> dict[str, int | None]:
        names = ["bos_token", "eos_token", "pad_token"]
        return {
            f"{name}_id": self.tokens.index(self.roles[name]) if name in self.roles else None
            for name in names
        }

    def write(self, folder: Path, context: int, chat_template: str | None) -> None:
        flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
        added = [
            {"id": self.tokens.index(text), "content": text, **flags, "special": True}
            for text in self.specials
        ]
        absent = dict.fromkeys(["normalizer", "pre_tokenizer", "post_processor"])
        document = {"version": "1.0", "added_tokens": added, **absent, **self.pipeline}
        (folder / "tokenizer.json").write_text(json.dumps(document))
        settings = {"tokenizer_class": "PreTrainedTokenizerFast", "model_max_length": context}
        settings |= self.roles
        if chat_template:
            settings["chat_template"] = chat_template
        (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2))


def words() -> Iterator[str]:
    yield from COMMON_WORDS.split()
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_lowercase, repeat=length))


def add_merges(tokens: list[str], space: str, size: int) -> list[list[str]]:
    """Grows `tokens` to `size` with words that start with a space, a letter at a time."""
    if len(tokens) > size:
        raise ValueError(f"this tokenizer needs a vocabulary of at least {len(tokens)}")
    known, merges = set(tokens), []
    for word in words():
        for end, letter in enumerate(word):
            if len(tokens) == size:
                return merges
            start = space + word[:end]
            if start + letter not in known:
                known.add(start + letter)
                tokens.append(start + letter)
                merges.append([start, letter])
    raise AssertionError("words() has no end")


def ids_of(tokens: list[str]) -> dict[str, int]:
    return {token: index for index, token in enumerate(tokens)}


def wrapping(before: str, after: str | None, tokens: list[str]) -> dict[str, Any]:
    """A post-processor that puts special tokens around a text or a pair of texts."""

    def special(text: str | None, type_id: int) -> list[dict[str, Any]]:
        return [{"SpecialToken": {"id": text, "type_id": type_id}}] if text else []

    single = [*special(before, 0), {"Sequence": {"id": "A", "type_id": 0}}, *special(after, 0)]
    return {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}, *special(after, 1)],
        "special_tokens": {
            text: {"id": text, "ids": [tokens.index(text)], "tokens": [text]}
            for text in (before, after)
            if text
        },
    }


def byte_level(size: int, specials: list[str], roles: dict[str, str]) -> Tokenizer:
    # Bytes that are not visible characters are written as the code points from 256 on.
    visible = {*range(33, 127), *range(161, 173), *range(174, 256)}
    stand_ins = itertools.count(256)
    letters = [chr(byte if byte in visible else next(stand_ins)) for byte in range(256)]
    tokens = specials + letters
    merges = add_merges(tokens, letters[ord(" ")], size)
    printable = [False] * len(specials) + [32 < byte < 127 for byte in range(256)]
    model = {"type": "BPE", "vocab": ids_of(tokens), "merges": merges}
    pipeline = {"pre_tokenizer": BYTE_LEVEL, "decoder": BYTE_LEVEL, "model": model}
    return Tokenizer(tokens, printable + [True] * len(merges), roles, pipeline, specials)


def chatml(size: int) -> Tokenizer:
    roles = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>", "pad_token": "<|endoftext|>"}
    return byte_level(size, ["<|endoftext|>", "<|im_start|>", "<|im_end|>"], roles)


def roberta(size: int) -> Tokenizer:
    roles = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    roles |= {"cls_token": "<s>", "sep_token": "</s>"}
    tokenizer = byte_level(size, ["<s>", "<pad>", "</s>", "<unk>"], roles)
    tokenizer.pipeline["post_processor"] = BYTE_LEVEL | {
        "type": "RobertaProcessing",
        "cls": ["<s>", 0],
        "sep": ["</s>", 2],
    }
    return tokenizer


def sentencepiece(size: int) -> Tokenizer:
    """Like Llama 2's: adds BOS, marks spaces with U+2581, and falls back to bytes."""
    specials = ["<unk>", "<s>", "</s>"]
    tokens = specials + [f"<0x{byte:02X}>" for byte in range(256)] + ["▁"]
    printable = [False] * len(tokens)
    tokens += map(chr, range(33, 127))
    merges = add_merges(tokens, "▁", size)
    model = {"type": "BPE", "vocab": ids_of(tokens), "merges": merges, "byte_fallback": True}
    normalizers = [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]
    decoders = [
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
        {"type": "ByteFallback"},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ]
    pipeline = {
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "post_processor": wrapping("<s>", None, tokens),
        "decoder": {"type": "Sequence", "decoders": decoders},
        "model": model | {"unk_token": "<unk>", "fuse_unk": True},
    }
    roles = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    printable += [True] * (size - len(printable))
    return Tokenizer(tokens, printable, roles, pipeline, specials)


def wordpiece(size: int) -> Tokenizer:
    roles = {f"{name}_token": f"[{name.upper()}]" for name in ["pad", "unk", "cls", "sep", "mask"]}
    specials = list(roles.values())
    letters = string.ascii_lowercase + string.digits
    tokens = [*specials, *string.punctuation, *letters, *(f"##{letter}" for letter in letters)]
    known = dict.fromkeys(tokens)
    for word in itertools.takewhile(lambda _: len(known) < size, words()):
        known[word] = None
    tokens = list(known)
    pipeline = {
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": wrapping("[CLS]", "[SEP]", tokens),
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": ids_of(tokens),
        },
    }
    return Tokenizer(tokens, [True] * size, roles, pipeline, specials)


KINDS = {
    "chatml": chatml,
    "roberta": roberta,
    "sentencepiece": sentencepiece,
    "wordpiece": wordpiece,
}
