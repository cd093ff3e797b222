"""An app that has its replies kept, reports what its users do, and exports that for training."""

import contextlib
import itertools
import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from tests.e2e.test_erasure import is_stored
from tests.support.arena import ScriptedModels, fight
from tests.support.head_data import rows_in
from tests.support.paddock import wait_until

NUMBERS = itertools.count()
ON_SQLITE = {"PADDOCK_DATABASE": None}


def history(*texts):
    """The user speaks last, and the two take turns."""
    roles = itertools.cycle(["user", "assistant"] if len(texts) % 2 else ["assistant", "user"])
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


class App:
    """Its model never gives the same reply twice."""

    def __init__(self, server, models):
        self.server, self.models = server, models
        self.http = self.client("shop", "app")
        self.name, self.model = self.new_model()

    def client(self, owner, role):
        return self.server.client(self.server.post("/keys", {"owner": owner, "role": role})["key"])

    def new_model(self):
        name = f"model{next(NUMBERS)}"
        self.models.scripts[name] = lambda _: f"Reply {next(NUMBERS)}. "
        return name, self.models.deploy(self.server, name)[0]

    def ask(self, *texts, http=None, headers=None, **fields):
        body = {"model": self.model, "messages": history(*texts), "store": True, "user": "nell"}
        return (http or self.http).post("/v1/chat/completions", json=body | fields, headers=headers)

    def say(self, *texts, **fields):
        """The completion's id and its text."""
        reply = self.ask(*texts, **fields).raise_for_status().json()
        return reply["id"], reply["choices"][0]["message"]["content"]

    def tell(self, completion_id, kind, http=None, **fields):
        body = {"completion_id": completion_id, "type": kind, **fields}
        return (http or self.http).post("/feedback", json=body)

    def counts(self, model=None):
        """Each rate on the card as (hits, n), or None."""
        rates = self.server.get(f"/models/{model or self.model}")["feedback"]
        return rates and {
            name: rate and (round(rate["value"] * rate["n"]), rate["n"])
            for name, rate in rates.items()
        }

    def exported(self, what, column):
        rows = rows_in(self.server.http.get(f"/export/{what}").raise_for_status().text)
        return [row for row in rows if row[column] == self.model]

    def pairs(self):
        return [
            (row["source"], row["chosen"][0]["content"], row["rejected"][0]["content"])
            for row in self.exported("pairs", "rejected_submission_id")
        ]

    def labels(self):
        rows = self.exported("labels", "submission_id")
        return [(row["source"], row["completion_id"], row["label"]) for row in rows]


@pytest.fixture(scope="module")
def models():
    with ScriptedModels() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def server(module_paddock, models):
    return module_paddock.serve("--allowed-endpoints", models.url)


@pytest.fixture
def app(server, models):
    return App(server, models)


def test_nothing_is_kept_unless_it_is_asked_for(app):
    completion_id, _ = app.say("hi", store=None)
    refusal = app.tell(completion_id, "thumbs_up")
    assert refusal.status_code == 404 and "store_replies" in refusal.text
    card = app.server.get(f"/models/{app.model}")
    assert card["feedback"] is None and "store" in card["not_measured"]["feedback"]
    own = app.http.post(f"/models/{app.model}/chat", json={"messages": history("hi")})
    assert own.json()["completion_id"] is None


def test_a_chat_with_retries_becomes_pairs_labels_and_rates(app, module_paddock):
    (a, text_a), (b, text_b), (c, text_c) = (app.say("hi") for _ in range(3))
    (d, text_d), (e, text_e) = (app.say("hi", text_c.strip(), "go on") for _ in range(2))
    f, text_f = app.say(text_d, "back to this one")  # in a window that has slid
    for _ in range(2):
        app.tell(f, "edit", text='My "own"\nwords').raise_for_status()
    g, _ = app.say("back to this one", 'My "own"\nwords', "bye")
    app.tell(g, "end").raise_for_status()

    assert app.pairs() == [
        ("retry", text_c, text_a),
        ("retry", text_c, text_b),
        ("alternative", text_d, text_e),
        ("edit", 'My "own"\nwords', text_f),
    ]
    assert app.labels() == [
        *[("retry", a, False), ("retry", b, False), ("went_on", c, True), ("went_on", d, True)],
        ("end", g, False),
    ]
    pairs = app.exported("pairs", "rejected_submission_id")
    assert pairs[2]["prompt"] == history("hi", text_c.strip(), "go on")
    assert (pairs[2]["chosen_completion_id"], pairs[2]["rejected_completion_id"]) == (d, e)
    [conversation] = {r["conversation_id"] for r in pairs + app.exported("labels", "submission_id")}
    assert conversation and "nell" not in conversation

    counts = {"retried": (3, 7), "edited": (1, 7), "went_on": (3, 7), "ended": (1, 7)}
    assert app.counts() == counts | {"thumbs_up": None}
    shown = module_paddock.run("show", app.model).stdout
    assert "42.9% of 7 replies by 1 user (95%: 0.0% to 100.0%)" in shown
    assert "no reply has had a thumb" in shown


def test_every_route_gives_an_id_that_takes_feedback_at_once(app):
    bodies = {
        "/v1/chat/completions": {"model": app.model, "messages": history("hi")},
        "/v1/completions": {"model": app.model, "prompt": "Once"},
        f"/models/{app.model}/chat": {"chat_history": [{"sender": "You", "message": "hi"}]},
    }
    app.models.scripts[app.name] = lambda _: "Same."
    for (path, body), stream in itertools.product(bodies.items(), [False, True]):
        text = app.http.post(path, json=body | {"store": True, "stream": stream}).text
        last = json.loads(text.split("data: ")[-2] if stream else text)
        for kind in ("thumbs_down", "thumbs_up", "thumbs_up"):
            assert app.tell(last.get("id") or last["completion_id"], kind).json()["counted"]
    counts = app.counts()
    assert (counts["thumbs_up"], counts["retried"]) == ((6, 6), (0, 6))


def test_a_raw_prompt_is_retried_and_continued(app):
    def complete(prompt):
        body = {"model": app.model, "prompt": prompt, "store": True, "user": "nell"}
        return app.http.post("/v1/completions", json=body).json()["choices"][0]["text"]

    first, second = complete("You: hi\nBot:"), complete("You: hi\nBot:")
    complete(f"You: hi\nBot: {first.strip()}\nYou: more\nBot:")
    assert app.pairs() == [("alternative", first, second)]


def test_an_alternative_is_a_candidate_or_another_reply_to_the_same_history(app):
    reply = app.ask("pick", n=3).json()
    texts = [choice["message"]["content"] for choice in reply["choices"]]
    assert "from 0 to 2" in app.tell(reply["id"], "choice", index=3).text
    app.tell(reply["id"], "choice", index=1).raise_for_status()

    _, rival = app.new_model()
    ours, our_text = app.say("compare")
    theirs, their_text = app.say("compare", model=rival)
    assert "another history" in app.tell(ours, "choice", chosen_id=reply["id"]).text
    for _ in range(2):
        app.tell(ours, "choice", chosen_id=theirs).raise_for_status()
    assert app.pairs() == [
        ("alternative", texts[1], texts[0]),
        ("alternative", texts[1], texts[2]),
        ("alternative", their_text, our_text),
    ]
    assert app.exported("pairs", "rejected_submission_id")[-1]["chosen_submission_id"] == rival
    assert app.counts()["retried"] == (0, 2)


def test_a_retry_is_seen_through_an_alias_a_blend_and_an_experiment(app):
    server, (_, other) = app.server, app.new_model()
    blend = server.post("/models/submit_blend", {"submissions": [app.model, other]})
    blend = server.settle(blend["submission_id"])["submission_id"]
    for _ in range(6):
        app.say("hi", model=blend)
    assert app.counts(blend)["retried"] == (5, 6)
    members = [counts["retried"] for counts in map(app.counts, [app.model, other]) if counts]
    assert [sum(column) for column in zip(*members, strict=True)] == [5, 6]

    (_, first), (_, second), (_, third) = (app.new_model() for _ in range(3))
    for target in (first, second):
        server.http.put("/aliases/live", json={"submission_id": target}).raise_for_status()
        app.say("hi", model="live")
    assert (app.counts(first)["retried"], app.counts(second)["retried"]) == ((1, 1), (0, 1))

    server.post("/experiments", {"name": "ab", "arms": [third, third], "metric": "thumbs"})
    for _ in range(2):
        app.say("hi", model="ab")
    assert app.counts(third)["retried"] == (1, 2)


def test_what_is_no_retry(app):
    for user in (None, None, "ivo", "nell"):
        app.say("hi", user=user)
    app.say("hi", http=app.client("another-shop", "app"))
    app.say("hi", headers={"X-Stainless-Retry-Count": "1"})

    reply = app.models.scripts[app.name]
    both = threading.Barrier(2)
    app.models.scripts[app.name] = lambda heard: (both.wait(60), reply(heard))[1]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(app.say, ["at once"] * 2))

    heard, gone = threading.Event(), threading.Event()
    app.models.scripts[app.name] = lambda _: heard.set() or gone.wait(60) and "Too late."
    with contextlib.closing(HTTPConnection(app.server.url.removeprefix("http://"))) as connection:
        body = {"model": app.model, "messages": history("hang up"), "store": True, "user": "nell"}
        key = {"Authorization": app.http.headers["Authorization"]}
        connection.request("POST", "/v1/chat/completions", json.dumps(body), key)
        assert heard.wait(60)
    gone.set()
    app.models.scripts[app.name] = lambda _: 400
    assert app.ask("fail").is_error
    app.models.scripts[app.name] = reply
    app.say("hang up")
    app.say("fail")
    assert app.counts()["retried"] == (0, 10)


def test_a_retry_that_fails_still_counts_and_its_resend_is_the_next_attempt(app):
    _, first = app.say("hi")
    reply = app.models.scripts[app.name]
    app.models.scripts[app.name] = lambda _: 400
    assert app.ask("hi").is_error
    assert (app.counts()["retried"], app.pairs()) == ((1, 1), [])
    app.models.scripts[app.name] = reply
    _, second = app.say("hi", headers={"X-Stainless-Retry-Count": "1"})
    assert app.pairs() == [("retry", second, first)]


def test_only_the_owner_or_an_admin_gives_feedback_and_a_developers_counts_for_nothing(app):
    completion_id, _ = app.say("hi")
    for stranger in (app.client("another-shop", "app"), app.client("shop", "developer")):
        refused, unknown = (app.tell(it, "end", http=stranger) for it in (completion_id, "no-id"))
        assert refused.status_code == 404
        assert refused.text.replace(completion_id, "no-id") == unknown.text
    assert app.tell(completion_id, "end", http=app.server.http).json()["counted"]

    developer = app.client("dana", "developer")
    submitted = developer.post("/models/submit", json=app.models.submission(app.name))
    app.model = app.server.settle(submitted.json()["submission_id"])["submission_id"]
    for _ in range(2):
        completion_id, _ = app.say("hi", http=developer)
    receipt = app.tell(completion_id, "thumbs_up", http=developer).json()
    assert not receipt["counted"] and "app's key" in receipt["reason"]
    assert (app.counts(), app.pairs(), app.labels()) == (None, [], [])


def test_a_voided_user_is_left_out_and_stays_so_when_forgotten(app, module_paddock):
    for user in ("troll", "troll", "ivo"):
        app.say("hi", user=user)
    for action, retried, rows in [("void", (0, 1), 0), ("restore", (1, 3), 2), ("void", (0, 1), 0)]:
        module_paddock.run("voters", action, "troll")
        assert (app.counts()["retried"], len(app.pairs() + app.labels())) == (retried, rows)
    assert module_paddock.json("voters", "forget", "troll")["conversations_deleted"] == 2
    for _ in range(2):
        app.say("hi", user="troll")
    assert (app.counts()["retried"], app.pairs()) == ((0, 1), [])


def test_a_restored_user_who_never_voted_is_no_voter(app, module_paddock):
    app.say("hi", user="quiet@example.org")
    module_paddock.run("voters", "void", "quiet@example.org")
    assert "quiet@example.org" in module_paddock.run("voters").stdout
    voter = module_paddock.json("voters", "restore", "quiet@example.org")["voter_id"]
    assert not module_paddock.json("voters", "forget", voter)["was_known"]


def test_forgetting_a_developer_takes_all_that_they_kept_under_whatever_name(app, module_paddock):
    developer = app.client("dev", "developer")
    submitted = developer.post("/models/submit", json=app.models.submission(app.name))
    app.model = app.server.settle(submitted.json()["submission_id"])["submission_id"]
    for user in ("dev", None, "guest"):
        app.say("hi", http=developer, user=user)
    for name, deleted in [("guest", 1), ("dev", 2)]:
        assert module_paddock.json("voters", "forget", name)["conversations_deleted"] == deleted


@pytest.mark.parametrize("route", ["chat", "battle"])
def test_what_is_under_way_when_its_user_is_forgotten_does_not_bring_them_back(app, route):
    user, other = f"leaver{next(NUMBERS)}", app.new_model()[1]

    def forget():
        return app.server.http.delete(f"/voters/{user}").raise_for_status().json()["was_known"]

    app.models.scripts[app.name] = lambda _: f"Known: {forget()}."
    if route == "chat":
        app.say("my diary", user=None, safety_identifier=user)
    else:
        battle = {"messages": history("my diary"), "models": [app.model, other], "user_id": user}
        app.server.post("/battles", battle)
    assert app.counts() is None and not forget()


def test_a_stream_that_is_stopped_and_asked_again_counts_as_retried_and_trains_nothing(app):
    stopped, reply = threading.Event(), app.models.scripts[app.name]

    def ramble(_):
        while not stopped.wait(0.01):
            yield "And so on. "

    app.models.scripts[app.name] = ramble
    body = {"model": app.model, "messages": history("hi"), "user": "nell", "store": True}
    with app.http.stream("POST", "/v1/chat/completions", json=body | {"stream": True}) as stream:
        next(line for line in stream.iter_lines() if "And so" in line)
    wait_until(app.counts, "the server to notice")
    stopped.set()
    app.models.scripts[app.name] = reply
    app.say("hi")
    assert (app.counts()["retried"], app.pairs(), app.labels()) == ((1, 2), [], [])


def test_a_wrong_body_is_told_what_is_wrong(app):
    completion_id, _ = app.say("hi")
    for kind, fields, complaint in [
        ("like", {}, "thumbs_up, thumbs_down"),
        ("edit", {}, "text: is required"),
        ("edit", {"text": "x" * 16_001}, "at most 16000 bytes"),
        ("retry", {"text": "x"}, "only for the type edit"),
        ("end", {"index": 0}, "not for the type end"),
        ("thumbs_up", {"index": -1}, "from 0 to 0"),
        ("choice", {"indx": 0}, "did you mean 'index'"),
    ]:
        refusal = app.tell(completion_id, kind, **fields)
        assert (refusal.status_code, complaint in refusal.text) == (400, True), refusal.text
    assert app.ask("hi", store="yes").status_code == 400
    assert "256 bytes" in app.ask("hi", user="x" * 257).text


def test_votes_and_feedback_export_with_the_same_columns_and_no_null(app, module_paddock):
    fight(app.server, ["Reply"], models=[app.model, app.new_model()[1]])
    for _ in range(2):
        app.say("hi")
    every, votes, feedback = (
        rows_in(module_paddock.run("export", "pairs", *flags).stdout)
        for flags in ([], ["--source", "votes"], ["--source", "feedback"])
    )
    assert every == votes + feedback
    assert all(row["source"] == "vote" and row["battle_id"] for row in votes) and votes and feedback
    assert len({tuple((name, type(cell)) for name, cell in row.items()) for row in every}) == 1
    assert module_paddock.run("export", "pairs", "--board", "auto").stdout == ""
    assert rows_in(module_paddock.run("export", "labels").stdout)[-1]["label"] is False
    assert "for pairs" in module_paddock.refusal("export", "labels", "--source", "votes")


def test_the_setting_keeps_replies_and_a_user_who_only_chatted_is_erased(paddock, models):
    app = App(paddock.serve("--store-replies", "true", env=ON_SQLITE), models)
    app.say("off the record", store=False)
    assert not is_stored(paddock, "off the record")
    for length, user in itertools.product([1, 40, 1000], ["nell@example.org", "ivo@example.org"]):
        completion_id, _ = app.say(f"{user[:3]}'s diary " * length, user=user, store=None)
        app.tell(completion_id, "edit", text=f"{user[:3]}'s edit").raise_for_status()
    secrets = ["nel's diary", "nel's edit", "nell@example.org"]
    assert all(is_stored(paddock, text) for text in secrets)
    assert "conversations deleted: 3" in paddock.run("voters", "forget", "nell@example.org").stdout
    assert not any(is_stored(paddock, text) for text in secrets)
    assert is_stored(paddock, "ivo's diary") and app.counts()["edited"] == (3, 3)

    with contextlib.closing(sqlite3.connect(paddock.home / "paddock.db")) as database:
        database.execute("DROP TABLE completion_digests")
    assert app.say("hi")[1].startswith("Reply")
    assert "cannot keep the reply" in app.server.log()


def test_a_kept_reply_and_its_users_name_are_gone_after_the_retention(paddock, models):
    flags = ("--conversation-retention", "1s", "--fit-interval", "20ms")
    app = App(paddock.serve(*flags, env=ON_SQLITE), models)
    app.say("my diary", user="nell@example.org")
    assert app.server.metric("paddock_stored_replies_total") == 1
    wait_until(lambda: app.counts() is None, "the reply to expire")
    wait_until(lambda: not any(is_stored(paddock, it) for it in ("my diary", "nell@")), "its bytes")
