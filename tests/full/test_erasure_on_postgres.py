"""The statement that the docs give for PostgreSQL does what they say."""

import re

from tests.support.arena import ScriptedModels, fight
from tests.support.paddock import ROOT, wait_until


def test_the_documented_vacuum_takes_erased_data_out_of_the_tables_files(paddock, postgres):
    url = postgres.new_database()
    server = paddock.serve(env={"PADDOCK_DATABASE": url})
    with ScriptedModels() as models:
        models.deploy(server, "ash", "elm")
        fight(server, [], user_id="hush-name", messages=[{"role": "user", "content": "hush-text"}])
    body = {"model_repo": "/no/such/folder", "hf_auth_token": "hush-token"}
    server.settle(server.post("/models/submit", body)["submission_id"])
    [number] = postgres.query(url, "SELECT oid FROM pg_database WHERE datname = current_database()")

    def stored() -> set[bytes]:
        postgres.query(url, "CHECKPOINT")
        files = (postgres.folder / "data" / "base" / number).iterdir()
        return {found for file in files for found in re.findall(rb"hush-\w{4}", file.read_bytes())}

    assert {b"hush-name", b"hush-text"} <= stored()
    server.http.delete("/voters/hush-name").raise_for_status()
    [vacuum] = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/formats.md").read_text(), re.DOTALL)
    # It keeps the rows that a transaction which is still open could see.
    wait_until(lambda: postgres.query(url, vacuum) == [] and not stored(), "the erased data to go")
