"""What a later release wrote is refused with both versions and the way out, and left as it is."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.arena import HELLO
from tests.support.backups import contents
from tests.support.paddock import ROOT, Paddock

SMALL = {"profile": "f16", "generation_params": {"best_of": 1, "max_input_tokens": 64}}
COMMANDS = [("serve", "--port", 0), ("list",), ("gc",), ("backup", "copy")]
COMMANDS += [("move", "--artifacts", "volume")]


@pytest.fixture
def paddock(tmp_path):
    """Always on its data folder."""
    with Paddock(tmp_path) as made:
        yield made


def assert_refused(message, version, way_out):
    known = rf"Paddock [\d.]+ reads up to version {version - 1}"
    assert re.search(rf"has format version {version}, and {known}; upgrade Paddock, or", message)
    assert way_out in message


def raise_version(file, by=1):
    """A later format may share nothing else with this one."""
    version = json.loads(file.read_text())["version"] + by
    file.write_text(json.dumps({"version": version, "files": "changed"}))
    return version


def test_a_newer_database(paddock):
    paddock.run("list")
    with closing(sqlite3.connect(paddock.home / "paddock.db")) as database, database:
        later = "INSERT INTO migrations SELECT MAX(number) + 1 FROM migrations RETURNING number"
        [(version,)] = database.execute(later).fetchall()
    before = contents(paddock.folder)
    for command in COMMANDS:
        message = paddock.refusal(*command)
        assert_refused(message, version, "restore a backup")
        assert str(paddock.home / "paddock.db") in message
    assert contents(paddock.folder) == before


def test_a_newer_config(paddock):
    paddock.home.mkdir()
    config = paddock.home / "config.yaml"
    config.write_text("listeners: [{port: 1}]\nversion: 2\n")
    for command in COMMANDS:
        message = paddock.refusal(*command)
        assert_refused(message, 2, "rewrite the file")
        assert str(config) in message
        assert "listeners" not in message
    assert list(contents(paddock.folder)) == ["home/config.yaml"]

    config.write_text("version: 0.1.0\n")
    assert "write 'version: 1'" in paddock.refusal("list")
    for text in ("version: 1\nkeep_top: 3\n", "keep_top: 3\n", '{"version": 1}', ""):
        config.write_text(text)
        paddock.run("list")


def test_a_newer_artifact_is_not_served_replaced_or_collected(paddock, tiny_model):
    server = paddock.serve()
    model = server.deploy(tiny_model, **SMALL)
    server.stop()
    (manifest,) = paddock.home.glob("artifacts/*/manifest.json")
    version = raise_version(manifest, by=2)  # the next is that of safetensors
    unheld = shutil.copytree(manifest.parent, manifest.parent.with_name("a" * 64))
    before = contents(unheld.parent)

    server = paddock.serve()
    again = server.post("/models/submit", {"model_repo": str(tiny_model), **SMALL})
    store = ("--profile", "f16", "--store", unheld.parent)
    for message in (
        server.http.post(f"/models/{model}/chat", json=HELLO).json()["error"]["message"],
        server.settle(again["submission_id"])["failure"]["message"],
        paddock.refusal("backup", "copy"),
        paddock.refusal("quantize", tiny_model, *store, "-o", "out"),
    ):
        assert_refused(message, version, "quantize the model again")
        assert manifest.parent.name in message
    assert_refused(paddock.refusal("worker", unheld), version, "quantize the model again")
    assert [it for it in paddock.json("gc")["removed"] if it["kind"] == "artifact"] == []
    assert contents(unheld.parent) == before


def test_a_newer_head(paddock, tiny_model, tiny_artifact):
    head = shutil.copytree(ROOT / "src/jobs/convert/builtin_ranker", paddock.folder / "head")
    version = raise_version(head / "head.json")
    before = contents(head)
    server = paddock.serve()
    submitted = server.post(
        "/models/submit", {"model_repo": str(tiny_model), "reward_model": str(head)}
    )
    for message in (
        server.settle(submitted["submission_id"])["failure"]["message"],
        paddock.refusal("reward", "set", head),
        paddock.refusal("judge", "-", "--judge", head, stdin='{"text": "Hi"}'),
        paddock.refusal("worker", tiny_artifact, "--reward", head),
    ):
        assert_refused(message, version, "train the head again")
    assert contents(head) == before
