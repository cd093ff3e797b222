"""Fixtures for the tests of the web pages and of the cluster."""

import pytest

from tests.support.arena import ScriptedModels
from tests.support.browser import chromium
from tests.support.cluster_fixtures import cluster, running_cluster, shared_site, site  # noqa: F401
from tests.support.pages import MARKUP


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def parrot():
    """An endpoint whose every reply is markup."""
    with ScriptedModels() as models:
        models.scripts["parrot"] = lambda _: MARKUP
        yield {"url": models.url, "model": "parrot"}
