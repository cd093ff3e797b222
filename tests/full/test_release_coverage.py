"""The answers recorded with a release's data folder depend on each of its tables."""

import pytest

from tests.support.releases import ARCHIVES, opened

# No answer shows these, so tests/e2e/test_releases.py has only their rows to compare.
UNSEEN = {"migrations", "installation", "seeds", "leases", "instances", "upload_arrivals"}
UNSEEN |= {"battle_text_usage", "completion_usage", "endpoint_users", "forgettings"}


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_emptying_any_table_changes_an_answer(archive, tmp_path, receiver):
    with opened(archive, tmp_path / "whole", receiver.url) as release:
        tables = release.tables().keys() - UNSEEN
        assert list(release.changed_answers(release.paddock.serve())) == []
    unchecked = []
    for table in sorted(tables):
        with opened(archive, tmp_path / table, receiver.url) as release:
            release.sql(f"DELETE FROM {table}")
            if not any(release.changed_answers(release.paddock.serve())):
                unchecked.append(table)
    assert unchecked == []
