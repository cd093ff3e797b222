"""A data folder from before the first release, whose database has only its first migration."""

import json
import sqlite3
from contextlib import closing

from tests.support.arena import HELLO
from tests.support.paddock import Paddock

FIRST_TABLES = (
    "migrations submissions logs holdings jobs instances uploads alias_targets access_keys"
)
LATER_COLUMNS = {
    "jobs": ("queued_at", "first_line", "turn"),
    "uploads": ("bytes", "is_sealed"),
    "submissions": ("gate_lineage", "gate_misses", "gate_attempt", "gate_open_job"),
}
LATER_STAGES = ("safety", "profile")
SMALL = {"profile": "f16", "generation_params": {"best_of": 1, "max_output_tokens": 4}}


def take_back_to_version_1(database):
    for (table,) in database.execute(
        "SELECT name FROM sqlite_schema WHERE type = 'table'"
    ).fetchall():
        if table not in FIRST_TABLES.split():
            database.execute(f"DROP TABLE {table}")
    database.execute("DROP INDEX uploads_by_owner")
    for table, columns in LATER_COLUMNS.items():
        for column in columns:
            database.execute(f"ALTER TABLE {table} DROP COLUMN {column}")
    database.execute("DELETE FROM migrations WHERE number > 1")
    for submission_id, text in database.execute("SELECT id, outcome FROM submissions").fetchall():
        outcome = {name: it for name, it in json.loads(text).items() if name not in LATER_STAGES}
        outcome["stages"] = [it for it in outcome["stages"] if it["name"] not in LATER_STAGES]
        del outcome["hardware"]["gpu"], outcome["hardware"]["gpus"]
        update = "UPDATE submissions SET outcome = ? WHERE id = ?"
        database.execute(update, (json.dumps(outcome), submission_id))


def test_it_is_backed_up_as_it_is_and_opens_whole(tmp_path, tiny_model):
    chat = HELLO | {"seed": 1}
    with Paddock(tmp_path) as paddock:
        server = paddock.serve()
        model = server.deploy(tiny_model, **SMALL)
        paddock.run("alias", "set", "live", model)
        reply = server.post("/models/live/chat", chat)["model_output"]
        before = server.get(f"/models/{model}")
        server.stop()
        with closing(sqlite3.connect(paddock.home / "paddock.db")) as database, database:
            take_back_to_version_1(database)

        assert paddock.json("backup", "copy")["database_version"] == 1
        server = paddock.serve(env={"PADDOCK_HOME": "copy"})
        card = server.get(f"/models/{model}")
        for field in ("status", "logs", "stress", "quantization", "generation_params", "hardware"):
            assert card[field] == before[field]
        assert card["stages"] == before["stages"][:-2]
        assert server.post("/models/live/chat", chat)["model_output"] == reply

        server.post(f"/models/{model}/evaluate")
        stages = server.get(f"/models/{model}")["stages"]
        assert [stage["name"] for stage in stages] == [stage["name"] for stage in before["stages"]]
