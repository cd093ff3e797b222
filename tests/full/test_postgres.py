"""Real PostgreSQL: its password, a commit whose answer is lost, a pooler, and moving there."""

import select
import shutil
import signal
import socket
import socketserver
import threading
from pathlib import Path

import pytest

from tests.support.paddock import ADMIN_KEY, wait_until
from tests.support.services import PgBouncer, use_services

SKIP = ["safety", "profile"]
CHAT = {"messages": [{"role": "user", "content": "Hi"}], "seed": 1}


def test_the_password_is_never_shown_or_handed_on(paddock, postgres, tiny_model):
    url = postgres.new_database()
    wrong = {"PADDOCK_DATABASE": url.replace(postgres.PASSWORD, "not-the-secret")}
    message = paddock.refusal("list", status=1, env=wrong)
    assert "password authentication failed" in message
    assert "not-the-secret" not in message

    server = paddock.serve("--log-level", "debug", env={"PADDOCK_DATABASE": url})
    server.deploy(tiny_model, skip=SKIP)
    (worker,) = server.children()
    seen = [Path(f"/proc/{worker}/{part}").read_text() for part in ("cmdline", "environ")]
    assert postgres.PASSWORD not in "".join([*seen, server.log()])
    assert not (paddock.home / "paddock.db").exists()


class Relay(socketserver.ThreadingTCPServer):
    """Once armed, it lets the commit of the next submission through and drops the answer."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.origin = ("127.0.0.1", port)
        self.after_commit = None
        threading.Thread(target=self.serve_forever, daemon=True).start()


class RelayHandler(socketserver.BaseRequestHandler):
    def handle(self):
        submits = False
        with socket.create_connection(self.server.origin) as origin:
            while True:
                source = select.select([self.request, origin], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                (origin if source is self.request else self.request).sendall(data)
                submits |= b"INSERT INTO submissions" in data
                if submits and b"COMMIT\0" in data and (act := self.server.after_commit):
                    self.server.after_commit = None
                    origin.recv(1 << 16)
                    return act()


@pytest.mark.parametrize("crashes", [False, True])
def test_a_commit_whose_answer_is_lost_is_never_repeated(paddock, postgres, tiny_model, crashes):
    url = postgres.new_database()
    with Relay(postgres.port) as relay:
        relayed = url.replace(f":{postgres.port}/", f":{relay.server_address[1]}/")
        server = paddock.serve(env={"PADDOCK_DATABASE": relayed})
        relay.after_commit = lambda: crashes and postgres.restart(signal.SIGQUIT)
        reply = server.http.post("/models/submit", json={"model_repo": str(tiny_model)})
        assert relay.after_commit is None
        server.stop(signal.SIGKILL)
        relay.shutdown()
    assert reply.status_code == (503 if crashes else 200)
    assert ("may or may not have been saved" in reply.text) == crashes
    assert postgres.query(url, "SELECT id FROM submissions") == ["tiny-llama_v1"]


# Notes the settings under which each table is changed.
WITNESS = """
CREATE SCHEMA witness;
CREATE TABLE witness.seen (name TEXT, settings TEXT);
CREATE FUNCTION witness.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO witness.seen VALUES (TG_TABLE_NAME, concat_ws(' ', current_setting('lock_timeout'),
    current_setting('idle_in_transaction_session_timeout'), current_setting('extra_float_digits'),
    current_setting('transaction_isolation')));
  RETURN NULL;
END $$;
DO $$ DECLARE name TEXT; BEGIN
  FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP
    EXECUTE format('CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON %I'
                   ' EXECUTE FUNCTION witness.note()', name);
  END LOOP;
END $$
"""


def test_behind_pgbouncer_nothing_depends_on_a_session(paddock, postgres, tiny_model):
    url = postgres.new_database()
    for setting in ("default_transaction_isolation = serializable", "extra_float_digits = 0"):
        postgres.query(url, f"ALTER DATABASE {url.rsplit('/', 1)[1]} SET {setting}")
    with PgBouncer(postgres, forgets=True) as pooler:
        paddock.env["PADDOCK_DATABASE"] = pooler.url(url)
        server = paddock.serve()
        postgres.query(url, WITNESS)
        model, _ = (server.deploy(tiny_model, skip=SKIP) for _ in range(2))
        battle = server.post("/battles", {"messages": CHAT["messages"]})["battle_id"]
        server.post(f"/battles/{battle}/vote", {"winner": "tie"})
        paddock.run("backup", "copy")

        postgres.restart(signal.SIGQUIT)
        wait_until(
            lambda: server.http.post(f"/models/{model}/chat", json=CHAT).is_success, "a chat"
        )
        assert "refused a statement" not in server.log()
        server.stop()
    seen = postgres.query(url, "SELECT DISTINCT settings FROM witness.seen")
    assert seen == ["30s 15s 3 read committed"]


def test_behind_pgbouncer_no_setting_is_left_for_the_next_client(paddock, postgres):
    with PgBouncer(postgres, forgets=False) as pooler:
        url = pooler.url(postgres.new_database())
        paddock.run("gc", env={"PADDOCK_DATABASE": url})
        assert postgres.query(url, "SHOW lock_timeout") == ["0"]


def test_an_installation_moves_whole_and_only_to_an_unused_database(
    paddock, postgres, minio, tiny_model
):
    server = paddock.serve()
    remote = {"PADDOCK_URL": server.url, "PADDOCK_KEY": ADMIN_KEY}
    card = paddock.json("submit", tiny_model, "--skip", ",".join(SKIP), env=remote)
    model = card["submission_id"]
    paddock.run("alias", "set", "live", model)
    reply = server.post("/models/live/chat", CHAT)["model_output"]
    server.deploy(tiny_model, skip=SKIP)
    battle = server.post("/battles", {"messages": CHAT["messages"]})["battle_id"]
    server.post(f"/battles/{battle}/vote", {"winner": "tie"})
    logs = server.get(f"/models/{model}")["logs"]

    use_services(paddock, postgres, minio)
    assert "stop it first" in paddock.refusal("move")
    server.stop()
    used = {"PADDOCK_DATABASE": postgres.new_database()}
    paddock.run("list", env=used | {"PADDOCK_HOME": "other", "PADDOCK_ARTIFACTS": None})
    assert "is in use" in paddock.refusal("move", env=used)
    assert minio.objects(paddock.env["PADDOCK_ARTIFACTS"]) == []

    moved = paddock.json("move")
    assert (moved["tables"]["submissions"], moved["tables"]["battles"]) == (2, 1)
    assert moved["artifacts"] == 1
    assert moved["bytes_sent"] > 0
    assert paddock.json("move") == moved | {"bytes_sent": 0}
    assert "has moved to" in paddock.refusal("list", env={"PADDOCK_DATABASE": None})

    assert "belongs to an installation with another" in paddock.refusal("list", env=used)

    shutil.rmtree(paddock.home)
    server = paddock.serve()
    assert server.get(f"/models/{model}")["logs"] == logs
    assert server.post("/models/live/chat", CHAT)["model_output"] == reply
    wait_until(lambda: server.get(f"/models/{model}")["num_battles"] == 1, "the vote to count")
    paddock.run("alias", "remove", "live")
    server.post(f"/models/{model}/teardown")
    server.post(f"/models/{model}/redeploy")
    assert server.settle(model)["status"] == "deployed", "from its upload, which moved too"
