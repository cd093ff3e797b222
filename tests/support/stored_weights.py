"""Reads the weights of artifacts with numpy alone: GGUF's blocks, and compressed-tensors."""

import json
import math
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]

_DTYPES = {"F32": "<f4", "F16": "<f2", "I32": "<i4", "I64": "<i8", "F8_E4M3": "u1"}
_GGUF_SCALARS = dict(zip([*range(8), 10, 11, 12], "BbHhIif?Qqd", strict=True))
_GGUF_STRING = 8
_GGUF_BLOCKS = {2: [("scale", "<f2"), ("q", "u1", 16)], 8: [("scale", "<f2"), ("q", "i1", 32)]}

# What each code of E4M3 stands for.
_CODES = np.arange(128)
_SIZES = np.where(_CODES < 8, _CODES / 512, (1 + _CODES % 8 / 8) * 2.0 ** (_CODES // 8 - 7))
FP8_VALUES = np.concatenate([_SIZES, -_SIZES]).astype(np.float32)


def _take(file: BinaryIO, code: str) -> Any:
    return struct.unpack("<" + code, file.read(struct.calcsize(code)))[0]


def _take_value(file: BinaryIO, kind: int) -> Any:
    if kind in _GGUF_SCALARS:
        return _take(file, _GGUF_SCALARS[kind])
    if kind == _GGUF_STRING:
        return file.read(_take(file, "Q")).decode()
    item_kind = _take(file, "I")
    return [_take_value(file, item_kind) for _ in range(_take(file, "Q"))]


def _decode_gguf(data: bytes, kind: int, count: int) -> NDArray[Any]:
    if kind not in _GGUF_BLOCKS:
        return np.frombuffer(data, ["<f4", "<f2"][kind], count)
    blocks = np.frombuffer(data, np.dtype(_GGUF_BLOCKS[kind]), count // 32)
    levels = blocks["q"].astype(np.float32)
    if kind == 2:
        levels = np.hstack([levels % 16, levels // 16]) - 8
    return np.asarray(levels * blocks["scale"][:, None].astype(np.float32))


def read_gguf(path: Path) -> Tensors:
    """Dequantized, in f32."""
    with path.open("rb") as file:
        file.seek(8)
        tensors, settings = _take(file, "Q"), _take(file, "Q")
        for _ in range(settings):
            _take_value(file, _GGUF_STRING)
            _take_value(file, _take(file, "I"))
        entries = []
        for _ in range(tensors):
            name = _take_value(file, _GGUF_STRING)
            shape = [_take(file, "Q") for _ in range(_take(file, "I"))][::-1]
            entries.append((name, shape, _take(file, "I"), _take(file, "Q")))
        file.read(-file.tell() % 32)
        data = file.read()
    return {
        name: _decode_gguf(data[at:], kind, math.prod(shape)).reshape(shape).astype(np.float32)
        for name, shape, kind, at in entries
    }


def read_stored(path: Path) -> Tensors:
    """The tensors of a safetensors file, as they are."""
    content = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    header = json.loads(content[8:start])
    header.pop("__metadata__", None)
    data = content[start:]
    return {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], _DTYPES[entry["dtype"]]).reshape(
            entry["shape"]
        )
        for name, entry in header.items()
    }


def unpack(stored: Tensors, transposes: bool = False) -> Tensors:
    """Dequantized, in f32. With `transposes`, a compressed matrix comes as GPT-2 stores it."""
    weights = {}
    for name, values in stored.items():
        base = name.removesuffix("_packed")
        if name.endswith(("_scale", "_shape")):
            continue
        if base != name:
            rows, columns = stored[base + "_shape"]
            bits = 32 * values.shape[1] // columns
            levels = (values[:, :, None] >> np.arange(0, 32, bits)) % 2**bits - 2 ** (bits - 1)
            scales = stored[base + "_scale"].astype(np.float32).repeat(32, axis=1)
            matrix = levels.reshape(rows, columns) * scales
            weights[base] = matrix.T if transposes else matrix
        elif name + "_scale" in stored:
            scales = stored[name + "_scale"]
            weights[name] = FP8_VALUES[values] * (scales.T if transposes else scales)
        else:
            weights[name] = values
    return {name: values.astype(np.float32) for name, values in weights.items()}
