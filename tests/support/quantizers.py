"""Quantizes a checkpoint with the library that owns each format.

`python -m tests.support.quantizers SOURCE OUT NAME...` writes OUT/NAME, and OUT/NAME-floats with
what transformers or that library reads back. It has a process of its own, because transformers and
peft behave differently once they can import these libraries.
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import types
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file

from tests.support.paddock import ROOT
from tests.support.pypi import python_with

LIBRARIES = [
    "auto-gptq==0.7.1",
    "autoawq==0.2.9",
    "bitsandbytes==0.50.2",
    "compressed-tensors==0.20.0",
    "loguru==0.8.0",
]
# The last versions dropped the groups that follow the order of activations.
EARLIER_LIBRARIES = ["compressed-tensors==0.13.0", "loguru==0.8.0"]


def environment_with(requirements: list[str]) -> dict[str, str]:
    """For this interpreter, with those packages over its own. Each is installed once."""
    folders = [ROOT / ".pixi" / "pypi" / f"bare-{each.replace('==', '-')}" for each in requirements]
    for requirement, folder in zip(requirements, folders, strict=True):
        if not (folder / "finished").exists():
            uv = python_with("uv==0.14.0").with_name("uv")
            install = [uv, "pip", "install", "-q", "--python", sys.executable, "--no-deps"]
            subprocess.run([*install, "--target", folder, requirement], check=True)
            shutil.rmtree(folder / "tests", ignore_errors=True)  # AutoGPTQ's would hide ours
            (folder / "finished").touch()
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}


def write_all(source: Path, out: Path) -> None:
    for libraries, formats in [(LIBRARIES, FORMATS), (EARLIER_LIBRARIES, EARLIER_FORMATS)]:
        command = [sys.executable, "-m", __name__, source, out, *formats]
        subprocess.run(command, check=True, cwd=ROOT, env=environment_with(libraries))


def _load(folder, **options):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, **options)


def _linears(model):
    return {name: module for name, module in model.named_modules() if name.endswith("_proj")}


def _save(tensors, folder):
    tensors = {name: values.contiguous() for name, values in tensors.items()}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})


def _write(folder, model, modules, settings, file="config.json"):
    """`modules` has the tensors that take the place of each linear layer's."""
    tensors = model.state_dict()
    for name, parts in modules.items():
        del tensors[f"{name}.weight"]
        tensors |= {f"{name}.{part}": values for part, values in parts.items()}
    _save(tensors, folder)
    if file == "config.json":
        settings = json.loads((folder / file).read_text()) | {"quantization_config": settings}
    (folder / file).write_text(json.dumps(settings))


def _weights_in(model):
    return {name: module.weight for name, module in _linears(model).items()}


def _shuffled_groups(inputs, size):
    return (torch.arange(inputs, dtype=torch.int32) // size)[torch.randperm(inputs)]


def _ranges(weight, groups, bits):
    """The scales and zero points of rounding to nearest, as outputs x groups."""
    parts = [weight[:, groups == group] for group in range(groups.max() + 1)]
    low = torch.stack([part.amin(1) for part in parts], 1)
    high = torch.stack([part.amax(1) for part in parts], 1)
    scales = ((high - low) / (2**bits - 1)).half().float()
    zeros = (-low / scales).round().clamp(1, 2**bits - 1)
    codes = (weight / scales[:, groups] + zeros[:, groups]).round().clamp(0, 2**bits - 1)
    weight.copy_((codes - zeros[:, groups]) * scales[:, groups])
    return scales, zeros


def _bare_module(package, name):
    """Without the package's __init__ files, which need a transformers of their own time."""
    if package not in sys.modules:
        path = Path(importlib.util.find_spec(package).origin).parent
        for init in path.rglob("__init__.py"):
            parts = init.parent.relative_to(path.parent).parts
            empty = sys.modules[".".join(parts)] = types.ModuleType(".".join(parts))
            empty.__path__ = [str(init.parent)]
    return importlib.import_module(f"{package}.{name}")


def fp8(block):
    def write(model, folder):
        from transformers.integrations.finegrained_fp8 import Fp8Quantize

        config = transformers.FineGrainedFP8Config(weight_block_size=block)
        quantize = Fp8Quantize(types.SimpleNamespace(quantization_config=config))
        modules = {}
        for name, weight in _weights_in(model).items():
            parts = modules[name] = quantize.convert({"weight": weight})
            if block is None:  # as Ministral 3 is published
                parts["weight_scale_inv"] = parts["weight_scale_inv"].squeeze().bfloat16()
                parts["activation_scale"] = torch.tensor(1.0)
        _write(folder, model, modules, config.to_dict())
        return _weights_in(_load(folder))

    return write


def compressed(*schemes, layout=None):
    """Several schemes go to the attention and the feed-forward."""

    def write(model, folder):
        from compressed_tensors import __version__, compressors, quantization
        from compressed_tensors.quantization.utils import calculate_qparams

        targets = ["Linear"] if len(schemes) == 1 else ["re:.*self_attn.*proj", "re:.*mlp.*proj"]
        groups = {
            f"group_{index}": {"targets": [targets[index]], "weights": scheme, "format": layout}
            for index, scheme in enumerate(schemes)
        }
        config = quantization.QuantizationConfig(config_groups=groups, ignore=["lm_head"])
        quantization.apply_quantization_config(model, config)
        for module in _linears(model).values():
            # Any scales that are about right will do, so long as they differ.
            reach = module.weight.abs().max() * (0.5 + torch.rand(module.weight_scale.shape))
            scheme = module.quantization_scheme.weights
            scales, zeros = calculate_qparams(
                -reach, reach * (0.5 + torch.rand_like(reach)), scheme
            )
            module.weight_scale.copy_(scales)
            if not scheme.symmetric:
                module.weight_zero_point.copy_(zeros)
            if hasattr(module, "weight_g_idx"):
                module.weight_g_idx.copy_(_shuffled_groups(module.in_features, scheme.group_size))
        compressor = compressors.ModelCompressor.from_pretrained_model(
            model, quantization_format=layout
        )
        compressor.compress_model(model)
        _save(model.state_dict(), folder)
        compressor.update_config(folder)
        if __version__.startswith("0.13"):  # too old for transformers
            compressor.decompress_model(model)
            return _weights_in(model)
        decompressing = transformers.CompressedTensorsConfig(run_compressed=False)
        return _weights_in(_load(folder, quantization_config=decompressing))

    return write


def gptq(bits, group_size, desc_act=False, file="config.json", version="gptq", mlp_bits=None):
    def write(model, folder):
        packed_linear = _bare_module("auto_gptq", "nn_modules.qlinear.qlinear_cuda").QuantLinear
        modules, weights = {}, {}
        for name, linear in _linears(model).items():
            own_bits = mlp_bits if mlp_bits and "mlp" in name else bits
            inputs, outputs = linear.in_features, linear.out_features
            packed = packed_linear(own_bits, group_size, inputs, outputs, True)
            groups = _shuffled_groups(inputs, group_size) if desc_act else packed.g_idx
            scales, zeros = _ranges(linear.weight, groups, own_bits)
            packed.pack(linear, scales, zeros.clone(), groups)
            weights[name] = packed(torch.eye(inputs)).T
            modules[name] = dict(packed.state_dict()) | {"scales": packed.scales.half()}
            if version == "gptq_v2":  # the packer subtracts the one that this format keeps
                packed.pack(linear, scales, zeros + 1, groups)
                modules[name]["qzeros"] = packed.qzeros
        settings = {"bits": bits, "group_size": group_size, "desc_act": desc_act, "sym": False}
        if file == "config.json":
            settings = transformers.GPTQConfig(**settings, format=version).to_dict()
        if mlp_bits:
            settings["dynamic"] = {"+:.*mlp.*": {"bits": mlp_bits}}
        _write(folder, model, modules, settings, file)
        return weights

    return write


def awq(file):
    def write(model, folder):
        gemm = _bare_module("awq", "modules.linear.gemm")
        modules, weights = {}, {}
        for name, linear in _linears(model).items():
            scales, zeros = _ranges(linear.weight, torch.arange(linear.in_features) // 32, 4)
            packed = gemm.WQLinear_GEMM.from_linear(linear, 4, 32, False, scales.T, zeros.T)
            modules[name] = packed.state_dict()
            weights[name] = gemm.dequantize_gemm(packed.qweight, packed.qzeros, scales.T, 4, 32).T
        settings = {"w_bit": 4, "q_group_size": 32, "zero_point": True, "version": "GEMM"}
        if file == "config.json":
            settings = transformers.AwqConfig(group_size=32).to_dict()
        _write(folder, model, modules, settings, file)
        return weights

    return write


def bitsandbytes(**settings):
    def write(_, folder):
        from peft.utils.integrations import dequantize_module_weight

        config = transformers.BitsAndBytesConfig(**settings)
        model = _load(folder, quantization_config=config, device_map="cpu")
        weights = {name: dequantize_module_weight(each) for name, each in _linears(model).items()}
        saved = folder / "saved"
        model.save_pretrained(saved)
        shutil.copytree(saved, folder, dirs_exist_ok=True)
        shutil.rmtree(saved)
        return weights

    return write


_INT4 = {"num_bits": 4, "strategy": "group", "group_size": 32}
_FLOAT8 = {"num_bits": 8, "type": "float"}
_PACKED = "pack-quantized"

FORMATS = {
    "fp8-tensor": fp8(None),
    "fp8-blocks": fp8((16, 32)),
    "float-tensor": compressed(_FLOAT8 | {"strategy": "tensor"}, layout="float-quantized"),
    "float-channel": compressed(_FLOAT8 | {"strategy": "channel"}, layout="float-quantized"),
    # No side of the matrices is a multiple of 128.
    "float-short-blocks": compressed(
        _FLOAT8 | {"strategy": "block", "block_structure": [128, 128]}, layout="float-quantized"
    ),
    "int-channel": compressed({"strategy": "channel", "symmetric": False}, layout="int-quantized"),
    "naive-groups": compressed(_INT4, layout="naive-quantized"),
    "packed": compressed(_INT4, layout=_PACKED),
    "packed-asymmetric": compressed(_INT4 | {"symmetric": False}, layout=_PACKED),
    "packed-mixed": compressed(
        {"num_bits": 8, "strategy": "channel"},
        _INT4 | {"num_bits": 3, "symmetric": False},
        layout=_PACKED,
    ),
    "gptq-2": gptq(2, 32),
    "gptq-3": gptq(3, 32, desc_act=True),
    "gptq-4-own-file": gptq(4, 128, desc_act=True, file="quantize_config.json"),
    "gptq-8": gptq(8, -1),
    "gptq-v2-mixed": gptq(4, 32, version="gptq_v2", mlp_bits=8),
    "awq": awq("config.json"),
    "awq-own-file": awq("quant_config.json"),
    "nf4": bitsandbytes(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True
    ),
    "fp4": bitsandbytes(load_in_4bit=True),
    "int8": bitsandbytes(load_in_8bit=True),
}
EARLIER_FORMATS = {"packed-actorder": compressed(_INT4 | {"actorder": "group"}, layout=_PACKED)}


@torch.no_grad()
def main(source, out, *names):
    transformers.logging.disable_progress_bar()
    for name in names:
        torch.manual_seed(0)
        folder, floats = (shutil.copytree(source, Path(out, name + end)) for end in ("", "-floats"))
        weights = (FORMATS | EARLIER_FORMATS)[name](_load(source), folder)
        model = _load(source)
        for module, linear in _linears(model).items():
            linear.weight.copy_(weights[module])
        model.save_pretrained(floats)


if __name__ == "__main__":
    main(*sys.argv[1:])
