"""A submission's weights never change, and Paddock never drops their only copy unasked."""

import itertools
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.adapters import lora_factors, write_adapter
from tests.support.arena import ScriptedModels, fight, fitted_board
from tests.support.loopback_hub import LoopbackHub
from tests.support.paddock import wait_until
from tests.support.tiny_models import QUICK_SUBMISSION as QUICK
from tests.support.tiny_models import write_model


def upload(client, folder):
    upload_id = client.post("/uploads").json()["upload_id"]
    for file in folder.iterdir():
        path = f"/uploads/{upload_id}/{file.name}"
        client.put(path, content=file.read_bytes()).raise_for_status()
    return upload_id


def overwrite(folder, **settings):
    shutil.rmtree(folder)
    write_model(folder, seed=9, **settings)


def redeployed(server, submission_id):
    server.post(f"/models/{submission_id}/redeploy")
    return server.settle(submission_id)


def test_a_file_that_began_before_the_submit_does_not_land(paddock, tiny_model):
    server = paddock.serve()
    upload_id = upload(server.http, tiny_model)
    other = (write_model(paddock.folder / "other", seed=9) / "model.safetensors").read_bytes()
    submitted = threading.Event()

    def slowly():
        yield other[:1000]
        submitted.wait()
        yield other[1000:]

    with ThreadPoolExecutor() as pool:
        path = f"/uploads/{upload_id}/model.safetensors"
        late = pool.submit(server.client(server.key).put, path, content=slowly())
        try:
            wait_until(lambda: list(paddock.home.glob("receiving/*/file")), "the file to begin")
            first = server.deploy("tiny", upload=upload_id, **QUICK)
        finally:
            submitted.set()
        assert "cannot change" in late.result().text

    again = server.settle(server.post(f"/models/{first}/resubmit", {})["submission_id"])
    assert again["revision"] == server.get(f"/models/{first}")["revision"]


@pytest.mark.parametrize("changed", ["model", "ranker", "base"])
def test_an_overwritten_folder_is_not_taken_for_the_one_that_was_submitted(paddock, changed):
    base = write_model(paddock.folder / "base")
    ranker = write_model(paddock.folder / "ranker", labels=1)
    model = write_adapter(paddock.folder / "model", "org/base", lora_factors())
    server = paddock.serve()
    first = server.deploy(model, base=str(base), reward_model=str(ranker), **QUICK)
    server.post(f"/models/{first}/teardown")
    assert redeployed(server, first)["status"] == "deployed"
    if changed == "model":
        shutil.rmtree(model)
        write_adapter(model, "org/base", lora_factors(), lora_alpha=16)
    else:
        overwrite(paddock.folder / changed, labels=int(changed == "ranker"))

    message = f"{paddock.folder / changed} has changed"
    by_route = server.settle(server.post(f"/models/{first}/resubmit", {})["submission_id"])
    assert message in by_route["failure"]["message"]
    assert message in paddock.run("resubmit", first, status=2).stderr
    remote = {"PADDOCK_URL": server.url, "PADDOCK_KEY": server.key}
    assert message in paddock.run("resubmit", first, status=2, env=remote).stderr
    server.post(f"/models/{first}/teardown")
    assert message in redeployed(server, first)["failure"]["message"]
    anew = {"model": ("--revision", "main"), "ranker": ("--reward-model", ranker)}
    paddock.run("resubmit", first, *anew.get(changed, ("--base", base)))


def test_a_shard_that_the_folders_hash_would_leave_out_is_refused(paddock):
    model = write_model(paddock.folder / "model", shards=2)
    index = model / "model.safetensors.index.json"
    shard = min(model.glob("*.safetensors"))
    index.write_text(index.read_text().replace(shard.name, "weights.bin"))
    shard.rename(model / "weights.bin")
    assert "weights.bin" in paddock.refusal("quantize", model, "--dry-run")


def test_an_adapter_keeps_the_commit_of_its_base(paddock, tiny_model):
    with LoopbackHub() as hub:
        paddock.env |= hub.env
        hub.add("org/base", tiny_model)
        hub.add("org/lora", write_adapter(paddock.folder / "lora", "org/base", lora_factors()))
        server = paddock.serve()
        first = server.deploy("org/lora", **QUICK)
        pins = {"org/base": hub.commit_of("org/base")}
        hub.add("org/base", write_model(paddock.folder / "later", seed=9))

        assert paddock.json("resubmit", first)["submission"]["pins"] == pins
        assert len(list(paddock.home.glob("artifacts/*/model.gguf"))) == 1


def test_what_the_arena_tears_down_can_be_deployed_again(paddock, tiny_model):
    folder = write_model(paddock.folder / "checkpoint", seed=1)
    with ScriptedModels() as models:
        server = paddock.serve("--keep-top", 1, "--teardown-grace", "1ms", "--fit-interval", "20ms")
        models.deploy(server, "oak", "elm")  # the anchor and the last two are never retired
        voters = itertools.count()
        fight(server, [], user_id=next(voters))
        fitted_board(server, votes=1)
        upload_id = upload(server.http, tiny_model)
        losers = [server.deploy("sent", upload=upload_id, **QUICK), server.deploy(folder, **QUICK)]

        def are_torn_down():
            fight(server, ["Reply of"], user_id=next(voters))
            return all(server.get("/models/")[each] == "torndown" for each in losers)

        wait_until(are_torn_down, "the teardowns", seconds=120)
    server.stop()
    with closing(sqlite3.connect(paddock.home / "paddock.db")) as database, database:
        database.execute("UPDATE uploads SET created_at = 0")
    overwrite(folder)

    server = paddock.serve("--auto-retire", "no")
    paddock.run("gc")
    for each in losers:
        before = server.get(f"/models/{each}")["revision"]
        card = redeployed(server, each)
        assert (card["status"], card["revision"]) == ("deployed", before)


def test_an_owner_lists_and_deletes_uploads_within_a_quota(paddock, tiny_model):
    size = sum(file.stat().st_size for file in tiny_model.iterdir())
    server = paddock.serve("--upload-quota", f"{size + 10}B")
    ann = server.developer("ann")
    as_ann = {"PADDOCK_URL": server.url, "PADDOCK_KEY": ann.headers["Authorization"].split()[1]}
    flags = ("--profile", "f16", "--best-of", 1, "--max-output-tokens", 4)
    first = paddock.json("submit", tiny_model, *flags, env=as_ann)
    assert "quota" in paddock.refusal("submit", tiny_model, *flags, env=as_ann, status=None)
    assert upload(server.developer("bo"), tiny_model)

    [listed] = paddock.json("uploads", env=as_ann)["uploads"]
    assert (listed["bytes"], listed["submissions"]) == (size, [first["submission_id"]])
    assert "tear that down" in paddock.refusal("uploads", "delete", first["upload"], env=as_ann)
    paddock.run("teardown", first["submission_id"], env=as_ann)
    assert "frees" in paddock.run("uploads", "delete", first["upload"], env=as_ann).stdout
    assert not (paddock.home / "uploads" / first["upload"]).exists()
    paddock.run("submit", tiny_model, *flags, env=as_ann)
