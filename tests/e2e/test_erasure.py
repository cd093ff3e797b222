"""What is erased is in no file of the data folder, while the server still runs."""

import contextlib
import sqlite3

from tests.support.arena import ScriptedModels, fight
from tests.support.paddock import wait_until


def is_stored(paddock, text: str) -> bool:
    return any(text.encode() in file.read_bytes() for file in paddock.home.glob("paddock.db*"))


def saying(text: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": text}]


def test_a_forgotten_voters_texts_and_name_are_gone_when_the_command_returns(paddock):
    server = paddock.serve(env={"PADDOCK_DATABASE": None})
    with ScriptedModels() as models:
        models.deploy(server, "ash", "elm")
        for length in (1, 40, 3000):  # the last fills pages of its own
            for user in ("nell@example.org", "ivo@example.org"):
                fight(server, [], user_id=user, messages=saying(f"{user[:3]}'s diary " * length))
    assert is_stored(paddock, "nel's diary")
    paddock.run("voters", "forget", "nell@example.org")
    assert not is_stored(paddock, "nel's diary")
    assert not is_stored(paddock, "nell@example.org")
    assert is_stored(paddock, "ivo's diary")


def test_forgetting_says_when_a_long_read_puts_the_erasure_off(paddock):
    server = paddock.serve(env={"PADDOCK_DATABASE": None})
    with ScriptedModels() as models:
        models.deploy(server, "ash", "elm")
        for user in ("nell", "ivo"):
            fight(server, [], user_id=user, messages=saying(f"{user}'s diary"))
    assert "A long read" not in paddock.run("voters", "forget", "ivo").stdout
    with contextlib.closing(sqlite3.connect(paddock.home / "paddock.db")) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM voters").fetchall()
        assert "A long read" in paddock.run("voters", "forget", "nell").stdout
    wait_until(lambda: not is_stored(paddock, "nell's diary"), "the text to go")


def test_a_developer_who_voted_is_forgotten_too(paddock):
    server = paddock.serve(env={"PADDOCK_DATABASE": None})
    with ScriptedModels() as models:
        models.deploy(server, "ash", "elm")
        body = {"messages": saying("dana's diary")}
        server.developer("dana").post("/battles", json=body).raise_for_status()
    assert paddock.json("voters", "forget", "dana")["conversations_deleted"] == 1
    assert not is_stored(paddock, "dana's diary")
    with contextlib.closing(sqlite3.connect(paddock.home / "paddock.db")) as database:
        for table in ("voters", "battles", "battle_texts", "battle_text_usage"):
            assert "dana" not in str(database.execute(f"SELECT * FROM {table}").fetchall())


def test_a_conversation_is_gone_after_its_retention(paddock):
    flags = ("--conversation-retention", "1s", "--fit-interval", "20ms")
    server = paddock.serve(*flags, env={"PADDOCK_DATABASE": None})
    with ScriptedModels() as models:
        models.deploy(server, "ash", "elm")
        fight(server, [], messages=saying("my diary"))
    wait_until(lambda: not is_stored(paddock, "my diary"), "the text to go")


def test_a_hub_token_and_a_webhooks_secret_are_gone_once_they_are_not_needed(paddock):
    server = paddock.serve(env={"PADDOCK_DATABASE": None})
    body = {"model_repo": "/no/such/folder", "hf_auth_token": "hf_hush"}
    server.settle(server.post("/models/submit", body)["submission_id"])
    wait_until(lambda: not is_stored(paddock, "hf_hush"), "the token to go", seconds=20)

    hook = server.post("/webhooks", {"url": "http://127.0.0.1:9/unused"})
    assert is_stored(paddock, hook["secret"])
    server.http.delete(f"/webhooks/{hook['webhook_id']}").raise_for_status()
    assert not is_stored(paddock, hook["secret"])
