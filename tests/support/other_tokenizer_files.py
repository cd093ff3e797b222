"""Small tekken.json and tokenizer.model files, in place of a model's tokenizer.json."""

import base64
import json
import struct
from pathlib import Path
from typing import Any

from tests.support import tiny_tokenizers

TEKKEN_PATTERN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|"
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|"
    r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEKKEN_CONTROLS = 32


def without_tokenizer(folder: Path) -> Path:
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (folder / name).unlink(missing_ok=True)
    return folder


def write_tekken(folder: Path, size: int = 500, version: str = "v7", **fields: Any) -> Path:
    tokens = [chr(byte) for byte in range(256)]
    tiny_tokenizers.add_merges(tokens, " ", size)  # more than are used, as in Mistral's files
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(text.encode("latin-1")).decode()}
        | {"token_str": None}
        for rank, text in enumerate(tokens)
    ]
    config = {"pattern": TEKKEN_PATTERN, "version": version, "default_vocab_size": size}
    config |= {"default_num_special_tokens": TEKKEN_CONTROLS}
    (folder / "tekken.json").write_text(json.dumps({"config": config, "vocab": vocab} | fields))
    return without_tokenizer(folder)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number >> 7)


def _field(tag: int, value: int | float | bytes) -> bytes:
    if isinstance(value, bytes):
        return _varint(tag << 3 | 2) + _varint(len(value)) + value
    if isinstance(value, float):
        return _varint(tag << 3 | 5) + struct.pack("<f", value)
    return _varint(tag << 3) + _varint(value)


def write_sentencepiece(folder: Path, size: int = 500, name: str = "tokenizer.model") -> Path:
    """The tokens of `tiny_tokenizers.sentencepiece`, as a BPE model."""
    unknown, control, byte, normal = 2, 3, 6, 1
    kinds = [unknown, control, control] + [byte] * 256 + [normal] * (size - 259)
    pieces = [
        _field(1, _field(1, text.encode()) + _field(2, -float(index)) + _field(3, kinds[index]))
        for index, text in enumerate(tiny_tokenizers.sentencepiece(size).tokens)
    ]
    bpe_with_byte_fallback = _field(2, _field(3, 2) + _field(35, 1))
    keeps_spaces = _field(3, _field(4, 0))
    (folder / name).write_bytes(b"".join(pieces) + bpe_with_byte_fallback + keeps_spaces)
    return without_tokenizer(folder)
