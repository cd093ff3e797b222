"""`tokenizer`, which names the repository or folder whose tokenizer a model is served with."""

import json
import shutil

import pytest

from tests.support.adapters import lora_factors, write_adapter
from tests.support.loopback_hub import LoopbackHub
from tests.support.other_tokenizer_files import without_tokenizer, write_tekken
from tests.support.paddock import wait_until
from tests.support.tiny_models import QUICK_SUBMISSION as QUICK
from tests.support.tiny_models import write_model

F16 = ("--profile", "f16", "--no-quality-check")


@pytest.fixture
def bare(tmp_path):
    return without_tokenizer(write_model(tmp_path / "bare"))


@pytest.fixture
def hub(paddock, tiny_model, bare):
    with LoopbackHub() as made:
        made.add("org/bare", bare)
        made.add("org/donor", tiny_model)
        paddock.env |= made.env
        yield made


def test_a_model_without_a_tokenizer_takes_anothers(paddock, bare, tiny_model):
    assert "--tokenizer" in paddock.refusal("quantize", bare, "--dry-run")
    manifest = paddock.json("quantize", bare, "--tokenizer", tiny_model, "-o", "out", *F16)
    assert manifest["recipe"]["tokenizer"]["repo"] == tiny_model.name
    assert manifest["warnings"] == []

    expected = paddock.json("preview", tiny_model)["tokens"]
    fields = json.dumps({"tokenizer": str(tiny_model)})
    for words in ("out",), (bare, "--tokenizer", tiny_model), (bare, "--file", "-"):
        assert paddock.json("preview", *words, stdin=fields)["tokens"] == expected


def test_it_replaces_all_of_the_models_own_and_gives_another_artifact(
    paddock, tmp_path, tiny_model
):
    (tmp_path / "donor").mkdir()
    donor = write_tekken(tmp_path / "donor")
    manifest = paddock.json("quantize", tiny_model, "--tokenizer", donor, "-o", "out", *F16)
    assert "garbled" in manifest["warnings"][0]
    assert paddock.json("preview", "out")["model_input"].startswith("<s>[SYSTEM_PROMPT]")

    keys = {manifest["key"], paddock.json("quantize", tiny_model, "--dry-run", *F16)["key"]}
    write_tekken(donor, version="v3")
    keys.add(paddock.json("quantize", tiny_model, "--tokenizer", donor, "--dry-run", *F16)["key"])
    assert len(keys) == 3


def test_the_models_template_stays_if_the_other_has_none(paddock, tmp_path):
    model = write_model(tmp_path / "model")
    (model / "tokenizer.json").write_bytes(b"damaged \xff")
    donor = write_model(tmp_path / "donor", chat_template=None)
    paddock.run("quantize", model, "--tokenizer", donor, "-o", "out", *F16)
    assert paddock.json("preview", "out")["model_input"].startswith("<|im_start|>system")


@pytest.mark.parametrize("size", [400, 501])
def test_one_of_another_size_is_refused(paddock, tmp_path, bare, size):
    donor = write_model(tmp_path / "donor", vocabulary=size)
    adapter = write_adapter(tmp_path / "adapter", bare, lora_factors())
    for words in ("preview", bare), ("quantize", bare, "--dry-run"), ("quantize", adapter, "-o=o"):
        message = paddock.refusal(*words, "--tokenizer", donor)
        assert f"does not fit the model: it has {size} tokens and the model 500" in message


def test_padding_rows_fit_and_so_do_control_tokens_that_no_prompt_holds(paddock, tmp_path, bare):
    paddock.run("preview", bare, "--tokenizer", write_model(tmp_path / "small", vocabulary=480))
    donor = write_model(tmp_path / "donor")
    settings = json.loads((donor / "tokenizer_config.json").read_text())
    settings["added_tokens_decoder"] = {"500": {"content": "<image>", "special": True}}
    (donor / "tokenizer_config.json").write_text(json.dumps(settings))
    paddock.run("preview", bare, "--tokenizer", donor)
    (donor / "chat_template.jinja").write_text("<image>{{ messages[-1].content }}")
    assert 'lacks "<image>"' in paddock.refusal("preview", bare, "--tokenizer", donor)


def test_a_submission_pins_it_and_fetches_none_of_its_weights(paddock, hub):
    server = paddock.serve()
    previewed = paddock.json("submit", "org/bare", "--tokenizer", "org/donor@a/b", "--dry-run")
    assert previewed["submission"]["pins"] == {"org/donor@a/b": hub.commit_of("org/donor")}
    assert previewed["model_input"].startswith("<|im_start|>")

    first = server.settle(server.deploy("org/bare", tokenizer="org/donor", **QUICK))
    assert first["tokenizer"] == "org/donor"
    assert first["submission"]["pins"] == {"org/donor": hub.commit_of("org/donor")}
    assert hub.downloads("org/donor") == []

    hub.repos["org/donor"]["chat_template.jinja"] = b"{{ messages | join }}"
    same = paddock.json("resubmit", first["submission_id"], "--dry-run")
    anew = paddock.json("resubmit", first["submission_id"], "--tokenizer", "org/donor", "--dry-run")
    assert same["model_input"].startswith("<|im_start|>")
    assert "<|im_start|>" not in anew["model_input"]


def test_an_owner_reads_nothing_through_it_that_they_could_not_submit(paddock, hub, tiny_model):
    hub.readers = {"org/donor": {"ann's", "server's"}}
    server = paddock.serve(env={"HF_TOKEN": "server's"})
    ann, bo = server.developer("ann"), server.developer("bo")

    def card_of(client, **fields):
        submitted = client.post("/models/submit", json=QUICK | {"model_repo": "org/bare"} | fields)
        return server.settle(submitted.raise_for_status().json()["submission_id"])

    assert card_of(ann, tokenizer="org/donor", hf_auth_token="ann's")["status"] == "deployed"
    for name in ("org/donor", f"org/donor@{hub.commit_of('org/donor')}"):
        assert "hf_auth_token" in card_of(bo, tokenizer=name)["failure"]["message"]
        preview = bo.post("/models/preview", json={"model_repo": "org/bare", "tokenizer": name})
        assert preview.json()["model_input"] is None
    for route in ("/models/submit", "/models/preview"):
        refused = bo.post(route, json={"model_repo": "org/bare", "tokenizer": str(tiny_model)})
        assert refused.status_code == 403


def test_a_repositorys_name_is_never_taken_for_a_folder_on_the_server(paddock, hub, tiny_model):
    shutil.copytree(tiny_model, paddock.folder / "org/absent")
    server = paddock.serve()
    body = QUICK | {"model_repo": "org/bare", "tokenizer": "org/absent"}
    submitted = server.developer("bo").post("/models/submit", json=body).json()
    assert server.settle(submitted["submission_id"])["status"] == "failed"


def test_its_kept_copy_outlives_its_repository_and_is_no_copy_of_that_model(paddock, hub):
    server = paddock.serve("--keep-source", "true")
    first = server.deploy("org/bare", tokenizer="org/donor", **QUICK)
    server.deploy("org/donor", **QUICK)
    seal = paddock.home / "sources" / hub.commit_of("org/donor") / "seal/files.txt"
    assert "model.safetensors" in seal.read_text()

    wait_until(lambda: not any(paddock.home.glob("work/[!.]*")), "the server to tidy up")
    assert "source_copy" not in [each["kind"] for each in paddock.json("gc")["removed"]]
    shutil.rmtree(paddock.folder / "hf")
    del hub.repos["org/donor"]
    assert paddock.json("resubmit", first, "--profile", "q8")["status"] == "deployed"


def test_chat_tokens_that_change_places_are_warned_of(paddock, tmp_path, tiny_model):
    donor = shutil.copytree(tiny_model, tmp_path / "donor")
    text = (donor / "tokenizer.json").read_text().replace("im_start", "spare")
    (donor / "tokenizer.json").write_text(
        text.replace("im_end", "im_start").replace("spare", "im_end")
    )
    manifest = paddock.json("quantize", tiny_model, "--tokenizer", donor, "-o", "out", *F16)
    assert "other text to 2 of the ids" in manifest["warnings"][0]


def test_an_adapters_template_comes_before_its_bases(paddock, tmp_path):
    base = write_model(tmp_path / "base")
    (base / "chat_template.jinja").write_text("The base's")
    adapter = write_adapter(tmp_path / "adapter", base, lora_factors())
    settings = json.loads((base / "tokenizer_config.json").read_text())
    (adapter / "tokenizer_config.json").write_text(json.dumps(settings | {"chat_template": "Mine"}))
    assert paddock.json("preview", adapter, "--base", base)["model_input"] == "Mine"


def test_an_adapter_whose_chat_tokens_have_no_rows_is_refused(paddock, tmp_path, tiny_model):
    adapter = write_adapter(tmp_path / "adapter", tiny_model, lora_factors())
    tokenizer = json.loads((tiny_model / "tokenizer.json").read_text())
    tokenizer["added_tokens"].append(tokenizer["added_tokens"][0] | {"id": 500, "content": "<|t|>"})
    (adapter / "tokenizer.json").write_text(json.dumps(tokenizer))
    (adapter / "chat_template.jinja").write_text("<|t|>{{ messages[0].content }}")
    words = ("quantize", adapter, "--base", tiny_model, "-o", "out", *F16)
    assert "modules_to_save" in paddock.refusal(*words)
