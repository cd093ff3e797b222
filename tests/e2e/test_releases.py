"""What each release stored opens whole. If a test here fails, mend the program, not the archive."""

import shutil

import pytest

from tests.e2e.test_webhooks import verified
from tests.support.backups import contents
from tests.support.head_data import rows_in
from tests.support.paddock import wait_until
from tests.support.releases import ARCHIVES, FOLDER, differences, opened

OF_RUNNING_SERVERS = {"leases", "instances"}
OF_RUNNING_REQUESTS = {"upload_arrivals"}


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.removesuffix(".tar.xz"))
def release(request, tmp_path, receiver):
    with opened(request.param, tmp_path, receiver.url) as unpacked:
        yield unpacked


def rows_of(release, tables):
    return {
        table: release.sql(f"SELECT {', '.join(columns)} FROM {table} ORDER BY rowid")
        for table, columns in tables.items()
    }


def test_the_formats_of_a_released_version_are_final(paddock, tmp_path, receiver):
    assert ARCHIVES
    version = paddock.run("--version").stdout.split()[1]
    for archive in FOLDER.glob(f"{version}.tar.xz"):
        with opened(archive, tmp_path / "released", receiver.url) as release:
            migrations = release.sql("SELECT * FROM migrations")
            release.paddock.run("list")
            assert release.sql("SELECT * FROM migrations") == migrations, "raise Paddock's version"


def test_every_table_has_rows_and_an_upgrade_keeps_them_and_every_file(release):
    tables = release.tables()
    before = rows_of(release, tables)
    assert {table for table, rows in before.items() if not rows} <= OF_RUNNING_REQUESTS
    files = contents(release.paddock.home)

    release.paddock.run("list")
    after = rows_of(release, tables)
    for table in tables.keys() - OF_RUNNING_SERVERS:
        assert after[table][: len(before[table])] == before[table], table
    del files["paddock.db"]
    assert files.items() <= contents(release.paddock.home).items()


def test_every_answer_is_the_same_and_the_work_goes_on(release, receiver):
    paddock, recorded = release.paddock, release.recorded
    server = paddock.serve()
    statuses = {"pending", "deployed", "protected", "inactive", "torndown", "failed"}
    assert set(server.get("/models/").values()) == statuses
    assert list(release.changed_answers(server)) == []

    judged = recorded["judged"]
    verdicts = paddock.run("judge", "-", "--judge", "home/heads/judge", stdin=judged["texts"])
    assert list(differences(judged["verdicts"], rows_in(verdicts.stdout), "judge", 0.03)) == []

    (hook,) = server.get("/webhooks")
    paddock.run("webhooks", "retry", hook)
    wait_until(lambda: receiver.messages, "a message that was waiting")
    assert verified(recorded["webhook_secret"], *receiver.messages[0])["data"]["submission_id"]

    release.may_finish.set()
    unfinished = recorded["unfinished"]
    card = server.settle(unfinished["id"])
    assert card["status"] == "deployed"
    assert card["logs"][: len(unfinished["logs"])] == unfinished["logs"]


@pytest.mark.parametrize("release", [FOLDER / "0.1.0.tar.xz"], ids=["0.1.0"], indirect=True)
def test_a_submitters_votes_keep_their_champion_as_unproven_but_retire_nobody(release):
    [(champion,)] = release.sql("SELECT submission_id FROM appointments")
    [(retired,), *_] = release.sql(
        "SELECT id FROM verdicts JOIN submissions ON id = submission_id"
        " WHERE decision = 'retired' AND status = 'inactive'"
    )
    [(developer,), *_] = release.sql("SELECT owner FROM access_keys WHERE role = 'developer'")
    [(voter,), *_] = release.sql("SELECT id FROM voters WHERE is_voided = 0")
    release.sql("UPDATE voters SET user_id = ? WHERE id = ?", developer, voter)
    release.sql("UPDATE battles SET voter_id = ?", voter)
    release.sql("UPDATE submissions SET owner = ? WHERE id = ?", developer, champion)

    server = release.paddock.serve("--fit-interval", "20ms")
    wait_until(lambda: "unproven" in server.get("/champion")["reason"], "a fit by the new rules")
    assert server.get("/champion")["submission_id"] == champion
    assert f"{champion}: as champion it is unproven" in server.log()
    assert server.get(f"/models/{retired}")["status"] != "inactive"


def test_a_backup_taken_before_the_upgrade_is_whole_and_not_upgraded(release):
    paddock = release.paddock
    tables = release.tables()
    before = rows_of(release, tables) | {table: [] for table in OF_RUNNING_SERVERS}
    files = contents(paddock.home)
    assert paddock.json("backup", "copy")["warnings"] == []
    assert contents(paddock.home) == files

    shutil.rmtree(paddock.home)
    (paddock.folder / "copy").rename(paddock.home)
    assert (release.tables(), rows_of(release, tables)) == (tables, before)
    kept = {
        name: file for name, file in files.items() if not name.startswith(("work/", "paddock.db"))
    }
    assert kept.items() <= contents(paddock.home).items()
