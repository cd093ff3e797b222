"""`paddock quantize` on model folders as people have them."""

import hashlib
import json
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support.adapters import QUERIES, lora_factors, write_adapter
from tests.support.tiny_models import DECODERS, ENCODERS, read_tensors, write_model, write_tensors

QUICK = ["--no-calibration", "--no-quality-check"]
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 269060552\n"


@pytest.fixture
def model(tiny_model, tmp_path) -> Path:
    return Path(shutil.copytree(tiny_model, tmp_path / "model"))


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_tensors(model, changes):
    """A change to None removes the tensor."""
    tensors = read_tensors(model / "model.safetensors") | changes
    kept = {name: values for name, values in tensors.items() if values is not None}
    write_tensors(model / "model.safetensors", kept)


def weights_of(paddock, model, *flags) -> str:
    """The hash of the model.gguf that it gives."""
    manifest = paddock.json("quantize", model, "-o", "out", *(flags or QUICK))
    return next(file["sha256"] for file in manifest["files"] if file["name"] == "model.gguf")


def refusal(paddock, model, *flags, **options) -> str:
    message = paddock.refusal("quantize", model, "-o", "made/out", *flags, **options)
    assert list(paddock.folder.glob("made/*")) == []
    return message


def test_the_manifest_describes_every_file_and_the_loss(paddock, model):
    manifest = paddock.json("quantize", model, "-o", "out")
    folder = paddock.folder / "out"
    assert manifest == json.loads((folder / "manifest.json").read_text())
    assert {file["name"]: file["sha256"] for file in manifest["files"]} == {
        file.name: hashlib.sha256(file.read_bytes()).hexdigest()
        for file in folder.iterdir()
        if file.name != "manifest.json"
    }
    tensors = read_tensors(model / "model.safetensors")
    assert manifest["model"]["parameters"] == sum(values.size for values in tensors.values())
    assert manifest["loss"]["predictions"] == 1024
    assert manifest["warnings"] == []


def test_parameters_are_counted_and_not_reckoned_from_the_hidden_size(paddock, tmp_path):
    folder = write_model(tmp_path / "wide-heads", head_dim=32)
    manifest = paddock.json("quantize", folder, "-o", "out", "--profile", "f16")
    tensors = read_tensors(folder / "model.safetensors")
    assert manifest["model"]["parameters"] == sum(values.size for values in tensors.values())


def test_more_bits_and_calibration_each_lose_less(paddock, model):
    settings = [["--no-calibration"], [], ["--profile", "q8"], ["--profile", "f16"]]
    losses = [paddock.json("quantize", model, "-o", "out", *s)["loss"]["kl"] for s in settings]
    assert losses[0] > losses[1] > losses[2] > losses[3]
    assert losses[3] < 1e-6


@pytest.mark.parametrize(
    ("family", "labels"),
    [(family, 0) for family in DECODERS] + [("qwen3", 1), ("gpt2", 2), *((e, 3) for e in ENCODERS)],
)
def test_every_family_is_calibrated_and_measured(paddock, tmp_path, family, labels):
    model = write_model(tmp_path / "model", family, labels=labels, context=96)
    manifest = paddock.json("quantize", model, "-o", "out")
    assert 0 < manifest["loss"]["kl"] < 0.2
    assert len(manifest["model"]["labels"]) == labels
    assert manifest["warnings"] == []


def test_the_bytes_do_not_depend_on_the_threads(paddock, model):
    assert weights_of(paddock, model, "--threads", 1) == weights_of(paddock, model, "--threads", 3)


def test_events_come_in_order_and_a_failure_is_the_last(paddock, model):
    done = paddock.run("quantize", model, "-o", "out", "--events", "--max-kl", 1e-9, status=2)
    plan, *progress, failure = map(json.loads, done.stdout.splitlines())
    assert plan["key"] == paddock.json("quantize", model, "--dry-run")["key"]
    stages = ["fetch", "calibrate", "quantize", "quality"]
    assert [event["stage"] for event in progress if event["done"] == 0] == stages
    assert [event["stage"] for event in progress if event["done"] == event["total"]] == stages
    assert failure["kind"] == "invalid"
    assert "use profile q8" in failure["message"]
    assert not (paddock.folder / "out").exists()


def test_only_the_shards_that_the_index_names_are_read(paddock, model, tmp_path):
    sharded = write_model(tmp_path / "sharded", shards=3)
    (sharded / "consolidated.safetensors").write_text("never opened")
    (sharded / "original").mkdir()
    (sharded / "original" / "model.safetensors").write_text("never opened")
    assert weights_of(paddock, sharded) == weights_of(paddock, model)

    (sharded / "model-00002-of-00003.safetensors").unlink()
    assert "model-00002-of-00003.safetensors" in refusal(paddock, sharded, "--dry-run")


def test_a_tied_head_may_be_saved_as_either_tensor_or_both(paddock, tmp_path):
    model = write_model(tmp_path / "model", tied=True)
    embedding = read_tensors(model / "model.safetensors")["model.embed_tokens.weight"]
    expected = weights_of(paddock, model)
    edit_tensors(model, {"lm_head.weight": embedding})
    assert weights_of(paddock, model) == expected
    edit_tensors(model, {"model.embed_tokens.weight": None})
    assert weights_of(paddock, model) == expected


def test_a_missing_misshapen_or_unused_tensor_is_named(paddock, model):
    edit_json(model / "config.json", num_hidden_layers=1)
    assert "model.layers.1." in paddock.json("quantize", model, "-o", "out", *QUICK)["warnings"][0]
    edit_tensors(model, {"lm_head.weight": None})
    assert "no tensor lm_head.weight" in refusal(paddock, model)
    edit_json(model / "config.json", intermediate_size=128)
    assert "gate_proj.weight is 160 x 64, but config.json makes it 128" in refusal(paddock, model)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e6])
@pytest.mark.parametrize("name", [f"{QUERIES}.weight", "model.layers.0.input_layernorm.weight"])
def test_a_diverged_weight_is_named(paddock, model, name, value):
    values = read_tensors(model / "model.safetensors")[name]
    values.flat[-1] = value
    edit_tensors(model, {name: values})
    assert f"tensor {name} holds" in refusal(paddock, model)


def test_a_truncated_file_is_named(paddock, model):
    file = model / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-100])
    assert "model.safetensors is damaged: it is truncated" in refusal(paddock, model)


@pytest.mark.parametrize(
    ("name", "way_out"),
    [
        ("pytorch_model.bin", "save_pretrained"),
        ("model-Q4_K_M.gguf", "llama-server"),
        ("consolidated.safetensors", "save_pretrained"),
    ],
)
def test_weights_in_another_format_are_refused_before_any_download(paddock, model, name, way_out):
    (model / "model.safetensors").rename(model / name)
    assert way_out in refusal(paddock, model, "--dry-run")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"quantization_config": {"quant_method": "aqlm"}}, "already quantized (aqlm)"),
        ({"model_type": "mamba", "architectures": ["MambaForCausalLM"]}, "as an endpoint"),
        ({"model_type": "Llama"}, "LlamaForCausalLM (model_type 'Llama')"),
        ({"rope_scaling": {"type": "longrope"}}, "'longrope' is not supported"),
    ],
)
def test_a_model_that_cannot_run_is_refused_before_any_download(
    paddock, model, settings, complaint
):
    edit_json(model / "config.json", **settings)
    assert complaint in refusal(paddock, model, "--dry-run")


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_an_lfs_pointer_is_recognised(paddock, model, name):
    (model / name).write_text(LFS_POINTER)
    assert "git lfs pull" in refusal(paddock, model, "--dry-run")


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json"])
def test_a_broken_tokenizer_file_is_reported_where_the_user_has_it(paddock, model, name):
    (model / name).write_text("{,}")
    message = refusal(paddock, model)
    assert (name in message, str(model) in message, ".draft-" in message) == (True, True, False)


@pytest.mark.parametrize(
    "name",
    [
        "tokenizer.json",
        "config.json",
        "tokenizer_config.json",
        "generation_config.json",
        "special_tokens_map.json",
        "chat_template.jinja",
        "model.safetensors.index.json",
        "adapter_config.json",
        "vocab.json",
        "merges.txt",
    ],
)
def test_an_invalid_byte_in_a_models_file_is_refused_by_name(paddock, tmp_path, name):
    model = write_model(tmp_path / "model", shards=2 if "index" in name else 1)
    if name == "adapter_config.json":
        model = write_adapter(tmp_path / "adapter", model, lora_factors())
    if name in ("vocab.json", "merges.txt"):
        bpe = json.loads((model / "tokenizer.json").read_text())["model"]
        (model / "tokenizer.json").unlink()
        (model / "vocab.json").write_text(json.dumps(bpe["vocab"]))
        (model / "merges.txt").write_text("\n".join(map(" ".join, bpe["merges"])))
    file = model / name
    whole = file.read_bytes() if file.exists() else b'{"note": "x"}'
    at = whole.find(b'"') + 1
    file.write_bytes(whole[:at] + b"\xe9" + whole[at:])
    assert f"{file} is damaged: byte 0xE9 at offset {at}" in refusal(paddock, model, *QUICK)


def test_an_artifact_that_was_stored_with_a_stray_byte_opens(paddock, tiny_artifact, tmp_path):
    stored = shutil.copytree(tiny_artifact, tmp_path / "stored")
    file = stored / "tokenizer_config.json"
    damaged = file.read_bytes().replace(b"{", b'{"note": "caf\xe9", ', 1)
    file.unlink()
    file.write_bytes(damaged)
    manifest = json.loads((stored / "manifest.json").read_text())
    listed = next(each for each in manifest["files"] if each["name"] == file.name)
    listed |= {"bytes": len(damaged), "sha256": hashlib.sha256(damaged).hexdigest()}
    (stored / "manifest.json").unlink()
    (stored / "manifest.json").write_text(json.dumps(manifest))
    prompt = {"prompt": "Zoé's café"}
    clean, other = (paddock.worker(a).post("/tokenize", prompt) for a in (tiny_artifact, stored))
    assert other == clean


def test_the_wrong_kind_of_model_is_refused(paddock, model, tmp_path):
    assert "ForSequenceClassification" in refusal(paddock, model, "--expect", "classifier")
    assert "reward" in refusal(paddock, write_model(tmp_path / "bert", "bert"), "--expect", "chat")


def test_a_config_reads_the_same_however_it_was_saved(paddock, model):
    expected = weights_of(paddock, model)
    config = model / "config.json"
    config.write_bytes(config.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert weights_of(paddock, model) == expected
    config.write_text(config.read_text("utf-8-sig"), "utf-16")
    assert f"{config} is UTF-16LE; save it as UTF-8" in refusal(paddock, model, *QUICK)


def test_every_form_of_merges_gives_the_same_artifact(paddock, model):
    expected = weights_of(paddock, model, "--no-quality-check")
    bpe = json.loads((model / "tokenizer.json").read_text())["model"]
    lines = [" ".join(pair) for pair in bpe["merges"]]
    edit_json(model / "tokenizer.json", model=bpe | {"merges": lines})
    assert weights_of(paddock, model, "--no-quality-check") == expected

    (model / "tokenizer.json").unlink()
    (model / "vocab.json").write_text(json.dumps(bpe["vocab"]))
    (model / "merges.txt").write_text("\n".join(["#version: 0.2", *lines]))
    assert weights_of(paddock, model, "--no-quality-check") == expected


def test_the_template_file_wins_and_a_list_gives_its_default(paddock, model):
    def is_embedded(template):
        weights_of(paddock, model)
        return template.encode() in (paddock.folder / "out/model.gguf").read_bytes()

    named = [{"name": name, "template": f"{name} template"} for name in ["tool_use", "default"]]
    edit_json(model / "tokenizer_config.json", chat_template=named)
    assert is_embedded("default template")
    (model / "chat_template.jinja").write_text("file template")
    assert is_embedded("file template")


def test_a_mistral_tokenizer_with_the_generic_pattern_is_flagged_or_fixed(paddock, tmp_path):
    def write(family):
        model = write_model(tmp_path / family, family, vocabulary=500)
        tokenizer = json.loads((model / "tokenizer.json").read_text())
        inst = tokenizer["added_tokens"][0] | {"id": 499, "content": "[INST]"}
        bpe = tokenizer["model"]
        bpe["vocab"].popitem()
        bpe["merges"].pop()
        pattern = {"Regex": r"(?i:'s|'t|'re)|\p{L}+|\p{N}{1,3}|\s+"}
        split = {"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": False}
        steps = [split, tokenizer["pre_tokenizer"] | {"use_regex": False}]
        tokenizer["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
        tokenizer["added_tokens"].append(inst)
        edit_json(model / "tokenizer.json", **tokenizer)
        return model

    def warnings(model, *flags):
        return paddock.json("quantize", model, "-o", "out", *QUICK, *flags)["warnings"]

    assert warnings(write("llama")) == []
    mistral = write("mistral3")
    assert "fix_mistral_regex" in warnings(mistral)[0]
    assert warnings(mistral, "--fix-mistral-regex") == []
    assert r"\\p{Lu}" in (paddock.folder / "out/tokenizer.json").read_text()
    assert b"tekken" in (paddock.folder / "out/model.gguf").read_bytes()


def test_an_adapter_is_merged_into_the_base_that_it_or_the_user_names(paddock, model, tmp_path):
    factors = lora_factors()
    adapter = write_adapter(tmp_path / "adapter", model, factors)
    merged = weights_of(paddock, adapter)
    assert merged != weights_of(paddock, model)

    assert "--base" in refusal(paddock, adapter, "--events")  # as a server runs it

    edit_json(adapter / "adapter_config.json", base_model_name_or_path="/moved/away")
    assert "--base" in refusal(paddock, adapter, status=None)
    assert weights_of(paddock, adapter, "--base", model, *QUICK) == merged

    a, b = factors.values()
    queries = read_tensors(model / "model.safetensors")[f"{QUERIES}.weight"]
    edit_tensors(model, {f"{QUERIES}.weight": queries + 2 * b @ a})
    assert weights_of(paddock, model) == merged


def test_a_four_bit_base_stands_for_the_model_that_it_was_made_from(paddock, model, tmp_path):
    adapter = write_adapter(tmp_path / "adapter", "org/tiny-bnb-4bit", lora_factors())
    cached = paddock.folder / "hf/hub/models--org--tiny"
    shutil.copytree(model, cached / "snapshots" / ("a" * 40))
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text("a" * 40)
    manifest = paddock.json("quantize", adapter, "-o", "out", *QUICK)
    assert manifest["recipe"]["base"] == {"repo": "org/tiny", "revision": "a" * 40}
    assert "4-bit" in manifest["warnings"][0]


def test_an_adapter_of_another_model_is_refused(paddock, model, tmp_path):
    wide = write_adapter(tmp_path / "wide", model, lora_factors(columns=128))
    assert "does not fit the base" in refusal(paddock, wide)
    deep = {name.replace(".0.", ".7."): values for name, values in lora_factors().items()}
    assert "has no place" in refusal(paddock, write_adapter(tmp_path / "deep", model, deep))


def test_a_full_disk_keeps_the_earlier_artifact(paddock, model):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    paddock.run("quantize", model, "-o", "made/out", *QUICK)
    before = {file: file.read_bytes() for file in paddock.folder.glob("made/*/*")}
    words = ["quantize", model, "-o", "made/out", "--profile", "f16"]
    assert "the disk is full" in paddock.refusal(*words, status=1, preexec_fn=limit_file_size)
    assert {file: file.read_bytes() for file in paddock.folder.glob("made/*/*")} == before


def test_a_folder_with_other_files_is_not_replaced(paddock, model):
    assert "not part of an artifact" in paddock.refusal("quantize", model, "-o", model)
    assert (model / "model.safetensors").exists()
    (paddock.folder / "empty").mkdir()
    assert "current" in paddock.refusal("quantize", model, "-o", ".", cwd=paddock.folder / "empty")


def test_an_interrupted_job_leaves_nothing_and_the_next_clears_up_after_a_killed_one(
    paddock, tmp_path
):
    model = write_model(tmp_path / "model", layers=40, hidden=128)

    def leftovers_after(how):
        job = paddock.start("quantize", model, "-o", "made/out", "--events", stdout=subprocess.PIPE)
        next(line for line in job.stdout if b"calibrate" in line)
        job.send_signal(how)
        job.communicate()
        assert job.returncode != 0
        return list(paddock.folder.glob("made/*"))

    assert len(leftovers_after(signal.SIGKILL)) == 1
    assert leftovers_after(signal.SIGINT) == []


def test_all_faulty_flags_are_reported_together(paddock, model):
    message = paddock.refusal("quantize", model, "--threads", 0, "--max-kl", -1)
    assert all(flag in message for flag in ["--output", "--threads", "--max-kl"])
