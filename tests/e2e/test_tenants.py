"""Two owners whose submissions share a worker, or an endpoint."""

import json
import re
import select
import socket
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from tests.support.arena import QUICK
from tests.support.scripted_server import ScriptedServer
from tests.support.tiny_models import write_model

QUEUE = 4
SECRET = {"messages": [{"role": "user", "content": "The code is 48151623. Keep it to yourself."}]}
# Far more than could be written in a test's time.
ENDLESS = {"raw_prompt": "a", "ignore_eos": True}
ENDLESS["generation_params"] = {"best_of": 64, "max_output_tokens": 60000}


def new_key(server, owner, role):
    return server.post("/keys", {"owner": owner, "role": role})["key"]


@pytest.fixture(scope="module")
def site(module_paddock):
    source = write_model(module_paddock.folder / "models" / "long", context=65536)
    flags = ("--allowed-folders", source, "--worker-queue", QUEUE, "--worker-kv-memory", "400MB")
    server = module_paddock.serve(*flags)
    fields = {"generation_params": QUICK, "skip": ["quality"]}
    production = server.deploy(source, **fields)
    key = new_key(server, "dev", "developer")
    developer = server.client(key)
    submitted = developer.post("/models/submit", json={"model_repo": str(source), **fields})
    twin = submitted.raise_for_status().json()["submission_id"]
    assert server.settle(twin)["status"] == "deployed"
    assert len(server.children()) == 1
    app = server.client(new_key(server, "shop", "app"))
    return SimpleNamespace(
        server=server, production=production, twin=twin, app=app, developer=developer, key=key
    )


def cached_tokens(client, model, **options):
    reply = client.post(f"/models/{model}/chat", json=SECRET, **options).raise_for_status()
    return reply.json()["usage"]["cached_tokens"]


def test_an_owner_gets_no_hit_on_anothers_prompt_and_cannot_read_of_one(site):
    assert cached_tokens(site.app, site.production) == 0
    own_hit = cached_tokens(site.app, site.production)
    assert own_hit > 10

    posing = site.developer.post(
        f"/models/{site.twin}/chat", json=SECRET | {"tenant": "owner:shop"}
    )
    assert posing.status_code == 400
    assert cached_tokens(site.developer, site.twin, headers={"X-Paddock-Tenant": "owner:shop"}) == 0

    def hits_shown(client):
        series = r'^paddock_cached_tokens_total{.*tenant="(.*)"} (\d+)$'
        return dict(re.findall(series, client.get("/metrics").text, re.MULTILINE))

    assert hits_shown(site.app) == {"owner:shop": str(own_hit)}
    assert hits_shown(site.developer) == {"owner:dev": "0"}
    assert hits_shown(site.server.http).keys() == {"owner:admin", "owner:dev", "owner:shop"}
    assert f'"{site.production}"' not in site.developer.get("/metrics").text


def test_an_apps_key_scrapes_everybodys_prompt_and_completion_tokens(site):
    def tokens_shown(client):
        series = rf'^paddock_(\w+)_tokens_total{{model="{site.production}"}} (\d+)$'
        return dict(re.findall(series, client.get("/metrics").text, re.MULTILINE))

    shown = tokens_shown(site.server.client(new_key(site.server, "prometheus", "app")))
    assert shown.keys() == {"prompt", "completion"}
    assert shown == tokens_shown(site.server.http)


def test_a_battles_prompt_is_cached_for_its_opener_and_not_for_a_models_owner(site):
    chat = {"messages": [{"role": "user", "content": "Between us, the word is marzipan."}]}
    opener = site.server.client(new_key(site.server, "game", "app"))
    opener.post("/battles", json=chat).raise_for_status()

    def hit(client, model):
        reply = client.post(f"/models/{model}/chat", json=chat).raise_for_status()
        return reply.json()["usage"]["cached_tokens"]

    # Its own earlier prompts begin with the same template, so a stranger's hit is not zero.
    strangers = max(hit(site.developer, site.twin), hit(site.server.http, site.production))
    assert hit(opener, site.production) > strangers + 5


def send_endless(site):
    """Closing the connection hangs up."""
    address, body = urlsplit(site.server.url), json.dumps(ENDLESS)
    connection = socket.create_connection((address.hostname, address.port))
    head = f"POST /models/{site.twin}/chat HTTP/1.1\r\nHost: {address.netloc}\r\n"
    head += f"Authorization: Bearer {site.key}\r\nContent-Length: {len(body)}\r\n\r\n"
    connection.sendall((head + body).encode())
    return connection


def test_a_flood_is_refused_while_the_app_is_answered(site):
    with ExitStack() as stack:
        flood = [stack.enter_context(send_endless(site)) for _ in range(QUEUE + 1)]
        [refused], _, _ = select.select(flood, [], [], 60)
        assert b" 429 " in refused.recv(100)
        for _ in range(3):
            assert site.app.post(f"/models/{site.production}/chat", json=SECRET).status_code == 200
        assert site.developer.post(f"/models/{site.twin}/chat", json=SECRET).status_code == 429


def test_each_owner_has_a_salt_of_their_own_at_an_endpoint(paddock):
    server = paddock.serve()
    with ScriptedServer() as origin:
        fields = {"endpoint": {"url": origin.url, "model": "scripted"}, "generation_params": QUICK}
        model = server.post("/models/submit", fields)["submission_id"]
        assert server.settle(model)["status"] == "deployed"
        app = server.client(new_key(server, "shop", "app"))
        for client in (app, app, server.http, app):
            cached_tokens(client, model)
    salts = [body["cache_salt"] for body in origin.seen[-4:]]
    assert salts[0] == salts[1] == salts[3] != salts[2]
    # For a server that knows no salt, once it has two tenants. The admin's checks were none.
    assert [body.get("cache_prompt") for body in origin.seen[-4:]] == [None, None, False, False]
