"""The unit tests that touch a database or a store, again, on real PostgreSQL and MinIO."""

import os
import subprocess

import pytest

from tests.support.paddock import ROOT


def run_unit_tests(module: str, env: dict[str, str], only: str = "*") -> str:
    subprocess.run([ROOT / "run", "build", f"{module}_test"], check=True)
    command = [ROOT / "build" / "tests" / f"{module}_test", f"--gtest_filter={only}"]
    done = subprocess.run(command, env=os.environ | env, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "SKIPPED" not in done.stdout
    return done.stdout


@pytest.mark.parametrize(
    "module", ["store", "lifecycle", "access", "arena", "experiments", "feedback", "app"]
)
def test_on_postgres(postgres, module):
    url = postgres.new_database()
    output = run_unit_tests(module, {"PADDOCK_TEST_POSTGRES": url})
    assert postgres.query(url, "SELECT 1 FROM pg_tables WHERE tablename = 'submissions'")
    assert module != "store" or "OK ] Real/OnPostgres." in output


def test_on_s3(minio, tmp_path):
    bucket = minio.new_bucket()
    env = minio.env | {"PADDOCK_TEST_S3": bucket, "PADDOCK_CACHE": str(tmp_path)}
    run_unit_tests("artifacts", env, only="StoreContract.*")
    assert any(key.endswith("/manifest.json") for key in minio.objects(bucket))
