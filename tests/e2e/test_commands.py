"""The commands that talk to a running server."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.paddock import ADMIN_KEY
from tests.support.terminal import Terminal

QUICK = {"best_of": 3, "max_output_tokens": 8, "max_input_tokens": 512}
FIRST, SECOND = "tiny-llama_v1", "tiny-llama_v2"


@pytest.fixture(scope="module")
def server(module_paddock, tiny_model):
    server = module_paddock.serve()
    server.deploy(tiny_model, generation_params=QUICK)
    server.deploy(tiny_model, generation_params=QUICK, model_name="Second 你好")
    return server


@pytest.fixture
def paddock(module_paddock, server):
    return module_paddock


def test_list_has_a_row_for_each_submission(paddock):
    rows = {row.split()[0]: row for row in paddock.run("list").stdout.splitlines()}
    assert rows[FIRST].split()[1] == "deployed"
    assert rows[SECOND].endswith("Second 你好")
    assert paddock.run("--json", "list", "--status", "pending").stdout == "{}\n"


def test_an_id_may_be_cut_short_only_while_it_is_unique(paddock):
    assert SECOND in paddock.refusal("show", "tiny")
    assert "did you mean" in paddock.refusal("logs", "tiny-lama_v1")
    assert "no submission" in paddock.refusal("show", "../keys")
    paddock.refusal("teardown", "")


def test_a_chats_seed_has_64_bits(paddock):
    def candidates(seed):
        return paddock.json("chat", FIRST, "Hi", f"--seed={seed}")["candidates"]

    assert candidates(2**64 - 2) == candidates(-2) != candidates(2**32 - 2)
    assert "at most 64 bits" in paddock.refusal("chat", FIRST, "Hi", "--seed", 2**64)


def test_a_piped_chat_remembers_its_turns_however_the_file_was_saved(paddock):
    def chat(encoding):
        file = paddock.folder / "messages.txt"
        file.write_bytes("Grüße\r\n\r\nAnd then?\r\n".encode(encoding))
        with file.open("rb") as messages:
            words = ["chat", FIRST, "--json", "--seed", 1, "--memory", "A cook"]
            process = paddock.start(*words, stdin=messages, stdout=subprocess.PIPE)
            return list(map(json.loads, process.communicate()[0].splitlines()))

    first, second = chat("utf-8")
    for said in ["A cook", "Grüße<", first["model_output"].strip(), "And then?<"]:
        assert said in second["model_input"]
    for encoding in ["utf-8-sig", "utf-16", "cp1252"]:
        assert chat(encoding)[1]["model_input"] == second["model_input"]


def test_one_message_takes_overrides_and_lists_candidates(paddock):
    reply = paddock.json("chat", FIRST, "Hi", "there", "--best-of", 5)
    assert len(reply["candidates"]) == 5
    assert "Hi there" in reply["model_input"]
    scores = paddock.run("chat", FIRST, "Hi", "--candidates", "--seed", 1).stdout.splitlines()[-3:]
    assert all(float(line.split()[0]) < 0 for line in scores)
    assert "top_p" in paddock.refusal("chat", FIRST, "Hi", "--top-p", 2)


def test_a_chat_on_a_terminal_obeys_its_commands(paddock):
    terminal = Terminal(paddock, "chat", FIRST, "--bot-name", "Robin")
    for line in ["forget me", "/reset", "keep me", "/retry", "/prompt", "/quit"]:
        terminal.answer("\nUser: ", line)
    assert terminal.finish() == 0
    before, _, prompt = terminal.screen().rpartition("/prompt")
    assert before.count("\nRobin: ") == 3
    assert (prompt.count("keep me"), prompt.count("forget me")) == (1, 0)


def test_a_submission_goes_through_every_status_and_back(paddock):
    mine = paddock.json("resubmit", FIRST, "--temperature", 0.5)
    assert mine["generation_params"].items() >= (QUICK | {"temperature": 0.5}).items()
    name = mine["submission_id"]
    for command, status in [
        ("protect", "protected"),
        ("deactivate", "inactive"),
        ("redeploy", "deployed"),
        ("teardown", "torndown"),
    ]:
        assert paddock.json(command, name)["status"] == status
    assert "redeploy" in paddock.refusal("chat", name, "Hi")
    assert paddock.json("redeploy", name)["status"] == "deployed"
    assert "torndown" in paddock.run("logs", name).stdout


def test_an_alias_moves_and_rolls_back(paddock):
    for target in [FIRST, SECOND]:
        assert paddock.run("alias", "set", "live", target).stdout == f"live points at {target}\n"
    assert paddock.json("chat", "live", "Hi")["model_name"] == "Second 你好"
    assert paddock.run("alias").stdout.splitlines()[1].split()[::4] == ["live", FIRST]
    assert paddock.json("alias", "rollback", "live")["submission_id"] == FIRST
    paddock.run("alias", "remove", "live")
    assert paddock.json("alias", "list") == {}


def test_a_blend_answers_through_its_members(paddock):
    text = paddock.run("blend", FIRST, SECOND, "--weights", "3,1").stdout
    assert f"{FIRST}, weight 3" in text
    replies = paddock.run("chat", "blend_", "--json", "--seed", 1, stdin="Hi\n" * 20).stdout
    names = {json.loads(line)["model_name"] for line in replies.splitlines()}
    assert names == {FIRST, "Second 你好"}
    assert "weights" in paddock.refusal("blend", FIRST, SECOND, "--weights", "1")


def test_a_folder_is_uploaded_to_a_remote_server_without_its_clutter(paddock, server, tiny_model):
    folder = shutil.copytree(tiny_model, paddock.folder / "from-afar")
    (folder / "optimizer.pt").write_bytes(b"not for the server")
    remote = {"PADDOCK_URL": server.url, "PADDOCK_KEY": ADMIN_KEY, "PADDOCK_HOME": "unused"}

    assert "<|im_start|>" in paddock.run("submit", folder, "--dry-run", env=remote).stdout
    done = paddock.run("submit", folder, "--best-of", 1, env=remote)

    assert done.stderr.startswith("upload    done")
    assert done.stdout.startswith("from-afar_v1  deployed")
    assert list(paddock.home.rglob("optimizer.pt")) == []
    assert not (paddock.folder / "unused").exists()


def test_a_wrong_key_names_the_variable(paddock, server):
    for key in [None, "wrong"]:
        remote = {"PADDOCK_URL": server.url, "PADDOCK_KEY": key}
        assert "PADDOCK_KEY" in paddock.refusal("list", status=1, env=remote)


def test_a_reader_that_leaves_early_is_no_failure(paddock):
    reader, writer = os.pipe()
    os.close(reader)
    process = paddock.start("logs", FIRST, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 0)
