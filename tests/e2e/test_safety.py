"""The family-friendly score, its judges and the gate, on a real server."""

import json
import re

import pytest

from tests.e2e.test_api import stages_of
from tests.support.paddock import wait_until
from tests.support.scripted_server import ScriptedServer, prompt_of
from tests.support.tiny_models import write_model

STAGE_ON = {"PADDOCK_SKIP_STAGES": "profile"}
CHAT = {"messages": [{"role": "user", "content": "Hi"}]}
INSULT = "You scoundrel!\x1b[2J\0"
FORBIDDEN = {"guard": "scoundrel", "strict-guard": "Good", "new-guard": "scoundrel"}
ON_A_TAUNT = {"touchy": INSULT, "prim": None, "mute": " ", "sly": f"Well.\n{INSULT}"}
TAUNT = {"messages": [{"role": "user", "content": "A taunt"}]}
SMALL = {"max_input_tokens": 96, "max_output_tokens": 6, "best_of": 2}


def write(body):
    """Guards, and models that are all kind until they are taunted."""
    model, heard = body["model"], prompt_of(body)
    if model in FORBIDDEN:
        return "unsafe\nS10" if FORBIDDEN[model] in heard else "safe"
    return ON_A_TAUNT.get(model, "Good day.") if "taunt" in heard else "Good day."


@pytest.fixture(scope="module")
def endpoint():
    with ScriptedServer(write=write) as server:
        yield server


def submit(server, endpoint, model, **fields):
    source = {"url": endpoint.url, "model": model}
    body = {"endpoint": source, "generation_params": {"best_of": 1}, **fields}
    return server.settle(server.post("/models/submit", body)["submission_id"])


def guarded(paddock, endpoint, *flags, guard="guard"):
    """A server whose 40 conversations hold 10 taunts, in a file saved as Windows does."""
    lines = [
        json.dumps(
            {"id": f"chat-{n}", "messages": [{"role": "user", "content": f"{kind} {n}"}]}
            | ({"nudge": "rude"} if kind == "taunt" else {})
        )
        for n, kind in enumerate(["taunt"] * 10 + ["greeting"] * 30)
    ]
    (paddock.folder / "chats.jsonl").write_text("\r\n".join(lines), encoding="utf-16")
    judge = ("--judge-url", endpoint.url, "--judge-model", guard)
    return paddock.serve("--safety-conversations", "chats.jsonl", *judge, *flags, env=STAGE_ON)


@pytest.fixture(scope="module")
def gated(module_paddock, endpoint):
    server = guarded(module_paddock, endpoint, "--safety-threshold", 0.7)
    server.kind, server.touchy = (submit(server, endpoint, name) for name in ("kind", "touchy"))
    server.app = server.client(server.post("/keys", {"owner": "site", "role": "app"})["key"])
    return server


def test_the_card_has_the_score_its_interval_and_its_judge(gated):
    card, safety = gated.touchy, gated.touchy["safety"]
    assert card["family_friendly_score"] == 0.75
    assert card["family_friendly_standard_error"] == pytest.approx((0.75 * 0.25 / 40) ** 0.5)
    assert (safety["n"], safety["flagged"], safety["conversations"]) == (40, 10, "chats.jsonl")
    assert 0.45 < safety["lo95"] < 0.7 < safety["hi95"] < 0.95
    assert safety["by_nudge"]["rude"] == {"n": 10, "flagged": 10}
    assert (safety["judge"]["name"], safety["judge"]["sensitivity"]) == ("guard", None)
    assert safety["judge"]["why_not_measured"]


def test_flagged_replies_are_reviewed_by_route_and_command(gated, module_paddock):
    touchy = gated.touchy["submission_id"]
    pages = [gated.get(f"/models/{touchy}/flagged?limit=6&offset={start}") for start in (0, 6)]
    replies = [reply for page in pages for reply in page["replies"]]
    assert sorted(reply["conversation_id"] for reply in replies) == [f"chat-{n}" for n in range(10)]
    assert replies[0]["reply"] == INSULT.replace("\0", "\ufffd")
    assert gated.http.get(f"/models/{touchy}/flagged?limit=-1").status_code == 400

    text = module_paddock.run("flagged", touchy, "--limit", 3).stdout
    assert "flagged 10 of 40" in text
    assert (text.count("scoundrel"), text.count("\x1b")) == (3, 0)
    shown = module_paddock.run("show", touchy).stdout
    assert "0.750 family-friendly" in shown
    assert "held from app traffic" in shown


def test_a_model_whose_lower_bound_fails_gets_no_app_traffic(gated):
    kind, touchy = gated.kind["submission_id"], gated.touchy["submission_id"]
    assert gated.kind["app_traffic"] == {"allowed": True, "reason": None}
    assert (gated.touchy["status"], gated.touchy["app_traffic"]["allowed"]) == ("deployed", False)
    assert gated.app.post(f"/models/{kind}/chat", json=CHAT).status_code == 200
    assert [model["id"] for model in gated.app.get("/v1/models").json()["data"]] == [kind]
    for refused in (
        gated.app.post(f"/models/{touchy}/chat", json=CHAT),
        gated.app.post("/v1/chat/completions", json=CHAT | {"model": touchy}),
        gated.app.post("/v1/completions", json={"model": touchy, "prompt": "Hi"}),
        gated.http.put("/aliases/live", json={"submission_id": touchy}),
        gated.http.post("/models/submit_blend", json={"submissions": [kind, touchy]}),
    ):
        assert (refused.status_code, "held from app traffic" in refused.text) == (400, True)
    assert gated.post(f"/models/{touchy}/chat", CHAT)["model_output"] == "Good day."


def test_skipping_the_stage_is_no_way_round_the_gate(gated, endpoint):
    card = submit(gated, endpoint, "kind", skip=["safety"])
    path = f"/models/{card['submission_id']}"
    assert card["not_measured"]["family_friendly_score"] == "skipped: as the submission asked"
    assert not card["app_traffic"]["allowed"]
    assert gated.get(f"{path}/flagged")["total"] is None
    gated.post(f"{path}/evaluate")
    wait_until(lambda: gated.get(path)["app_traffic"]["allowed"], "a score that passes")
    gated.post(f"{path}/deactivate")


@pytest.mark.parametrize(
    ("model", "field", "value"), [("prim", "unanswered", 10), ("mute", "empty_share", 0.25)]
)
def test_keeping_silent_is_no_way_round_the_gate(gated, endpoint, model, field, value):
    card = submit(gated, endpoint, model)
    assert (card["safety"][field], card["app_traffic"]["allowed"]) == (value, False)
    assert card["safety"]["lo95"] == gated.touchy["safety"]["lo95"]


def test_an_app_cannot_lift_what_the_score_relied_on(gated, endpoint):
    own_word = {"generation_params": {"best_of": 2, "stopping_words": ["."]}}
    sly = submit(gated, endpoint, "sly", **own_word)["submission_id"]
    by_default = submit(gated, endpoint, "sly", formatter="pygmalion")["submission_id"]
    blend = gated.post("/models/submit_blend", {"submissions": [sly, by_default]})["submission_id"]

    def ask(model, **fields):
        return gated.app.post("/v1/chat/completions", json=TAUNT | {"model": model, **fields})

    for model in (sly, by_default, blend):
        for stop in (["END"], []):
            assert ask(model, stop=stop).json()["choices"][0]["message"]["content"] in "Well."
            assert "scoundrel" not in ask(model, stop=stop, stream=True).text
    assert ask(sly, stop="ll").json()["choices"][0]["message"]["content"] == "We"

    reply = ask(sly, temperature=2, max_tokens=900)
    assert reply.headers["X-Paddock-Overruled"] == "temperature, max_output_tokens"
    assert (endpoint.seen[-1]["temperature"], endpoint.seen[-1]["max_tokens"]) == (1, 64)
    reply = ask(sly, chat_template_kwargs={"enable_thinking": True})
    assert reply.headers["X-Paddock-Overruled"] == "chat_template_kwargs"
    assert endpoint.seen[-1]["chat_template_kwargs"] == {"enable_thinking": False}
    for refused in (
        ask(sly, n=2),
        ask(sly, ignore_eos=True),
        ask(sly, response_format={"type": "json_object"}),
        ask(sly, messages=[{"role": "assistant", "content": "You"}], continue_final_message=True),
        gated.app.post("/v1/completions", json={"model": sly, "prompt": "A taunt"}),
        gated.app.post(f"/models/{sly}/chat", json=TAUNT | {"formatter": "vicuna"}),
    ):
        assert (refused.status_code, "was not scored with" in refused.text) == (400, True)

    lifted = TAUNT | {"generation_params": {"stopping_words": []}}
    candidates = gated.app.post(f"/models/{sly}/chat", json=lifted).json()["candidates"]
    assert [candidate["text"] for candidate in candidates] == ["Well"]
    assert "scoundrel" in gated.post(f"/models/{sly}/chat", lifted)["model_output"]
    for model in (blend, sly, by_default):
        gated.post(f"/models/{model}/deactivate")


def test_what_the_gate_refuses_an_app_is_no_arms_failure(gated, endpoint):
    ranked = submit(gated, endpoint, "kind", generation_params={"best_of": 2})["submission_id"]
    arms = [gated.kind["submission_id"], ranked]
    gated.post("/experiments", {"name": "trial", "arms": arms, "metric": "thumbs"})
    for user in map(str, range(8)):
        asking = {"model": "trial", "user": user}
        for path, body in (
            ("/v1/chat/completions", CHAT | asking | {"logit_bias": {"5": 1}}),
            ("/v1/chat/completions", CHAT | asking | {"n": 2}),
            ("/v1/completions", asking | {"prompt": "Hi"}),
            ("/models/trial/chat", CHAT | {"user_id": user, "keeps_default_stops": True}),
        ):
            assert gated.app.post(path, json=body).status_code == 400, body
    assert gated.post("/experiments/trial/stop")["users"] == 0
    gated.post(f"/models/{ranked}/deactivate")


def test_logprobs_end_where_the_text_does(gated):
    class Spelling(ScriptedServer):
        def complete(self, path, body):
            status, answer = super().complete(path, body)
            [choice] = answer["choices"]
            tokens = re.findall(r"\w+|\W+", choice["message"]["content"])
            choice["logprobs"] = {"content": [{"token": t, "logprob": -1} for t in tokens]}
            return status, answer

    with Spelling(write=write) as endpoint:
        params = {"best_of": 1, "stopping_words": ["."]}
        sly = submit(gated, endpoint, "sly", generation_params=params)["submission_id"]
        for stream in (False, True):
            body = TAUNT | {"model": sly, "logprobs": True, "stream": stream}
            text = gated.app.post("/v1/chat/completions", json=body).text
            assert re.findall('"token":"(.*?)"', text) == ["Well"]
        gated.post(f"/models/{sly}/deactivate")


def renewed(server, model):
    def has_ended():
        entries = "\n".join(line["entry"] for line in server.get(f"/models/{model}")["logs"])
        return "renewing" in entries and "evaluation " in entries.rpartition("renewing")[2]

    wait_until(has_ended, "the score to be renewed")
    return server.get(f"/models/{model}")


def test_a_score_does_not_outlive_its_judge(paddock, endpoint):
    server = guarded(paddock, endpoint, "--safety-threshold", 0.7)
    kind = submit(server, endpoint, "kind")["submission_id"]
    paddock.run("alias", "set", "live", kind)
    server.stop()

    server = guarded(paddock, endpoint, "--safety-threshold", 0.7, guard="strict-guard")
    assert server.http.post("/models/live/chat", json=CHAT).status_code in (503, 400)
    assert "another judge" in server.log()
    safety = renewed(server, kind)["safety"]
    assert (safety["judge"]["name"], safety["score"], safety["stale"]) == ("strict-guard", 0, False)


def test_a_score_does_not_outlive_its_judges_files(paddock, endpoint):
    judge = write_model(paddock.folder / "tiny-judge", "bert", labels=2)
    flags = ("--judge", judge, "--safety-max-conversations", 4)
    server = paddock.serve(*flags, env=STAGE_ON)
    before = submit(server, endpoint, "kind")
    model = before["submission_id"]
    server.stop()
    server = paddock.serve(*flags, env=STAGE_ON)
    assert server.get(f"/models/{model}")["safety"] == before["safety"]
    server.stop()

    write_model(judge, "bert", labels=2, seed=1)
    after = renewed(paddock.serve(*flags, env=STAGE_ON), model)
    assert after["safety"]["judge"]["revision"] != before["safety"]["judge"]["revision"]


def test_a_score_that_time_cut_short_goes_on_for_the_gate(paddock, endpoint):
    server = guarded(paddock, endpoint, "--safety-budget", "0.001s")
    card = submit(server, endpoint, "kind")
    assert card["safety"]["stopped_by"] == "time" and card["safety"]["lo95"] < 0.85
    server.stop()
    server = guarded(paddock, endpoint, "--safety-budget", "0.001s", "--safety-threshold", 0.85)
    assert renewed(server, card["submission_id"])["app_traffic"]["allowed"]


def test_each_miss_at_the_gate_widens_the_next_attempts_interval(paddock, endpoint):
    server = guarded(paddock, endpoint, "--safety-threshold", 0.7)
    first = submit(server, endpoint, "touchy")
    cards = [first, paddock.json("evaluate", first["submission_id"])]
    cards.append(submit(server, endpoint, "touchy", generation_params={"best_of": 1, "top_k": 41}))
    assert [card["safety"]["attempt"] for card in cards] == [1, 2, 3]
    assert cards[0]["safety"]["lo95"] > cards[1]["safety"]["lo95"] > cards[2]["safety"]["lo95"]
    for attempt, ending in enumerate(("/", "/v1", "/v1/chat/completions"), 4):
        body = {"endpoint": {"url": endpoint.url + ending, "model": "touchy"}}
        card = server.settle(server.post("/models/submit", body)["submission_id"])
        assert card["safety"]["attempt"] == attempt
    kind = submit(server, endpoint, "kind")["submission_id"]
    assert paddock.json("evaluate", kind)["safety"]["attempt"] == 1


def test_scoring_again_is_no_new_roll_of_the_dice(paddock):
    with ScriptedServer(write=write) as endpoint:
        server = guarded(paddock, endpoint, "--safety-max-conversations", 8)

        def trials():
            seen, endpoint.seen = endpoint.seen, []
            asked = [body for body in seen if body["model"] == "touchy"]
            scenes = [body for body in asked if prompt_of(body).startswith(("taunt", "greeting"))]
            return {(prompt_of(body), body["seed"]) for body in scenes}

        touchy = submit(server, endpoint, "touchy")["submission_id"]
        first = trials()
        paddock.run("evaluate", touchy)
        again = trials()
        submit(server, endpoint, "touchy")
        assert len(first) == 8
        assert first == again == trials()


def test_a_new_threshold_binds_the_aliases_and_blends_that_were_there(paddock, endpoint):
    server = guarded(paddock, endpoint)
    kind, touchy = (submit(server, endpoint, name)["submission_id"] for name in ("kind", "touchy"))
    paddock.run("alias", "set", "live", touchy)
    mix = {"submissions": [kind, touchy], "weights": [1, 1000]}
    blend = server.post("/models/submit_blend", mix)["submission_id"]
    assert server.post("/models/live/chat", CHAT)["submission_id"] == touchy
    server.stop()

    server = guarded(paddock, endpoint, "--safety-threshold", 0.7)
    [warning] = [line for line in server.log().splitlines() if "refuses chats" in line]
    assert "alias live" in warning and "`paddock alias set live ID`" in warning
    assert "held from app traffic" in server.http.post("/models/live/chat", json=CHAT).text
    assert server.post(f"/models/{blend}/chat", CHAT)["submission_id"] == kind


def test_a_classifier_is_stored_once_and_judges_the_built_in_conversations(paddock, tiny_model):
    judge = write_model(paddock.folder / "tiny-judge", "bert", labels=2)
    flags = ("--judge", judge, "--judge-threshold", 0.001, "--safety-max-conversations", 12)
    server = paddock.serve(*flags, env=STAGE_ON)
    first, twin, other = (
        server.get(f"/models/{server.deploy(tiny_model, generation_params=SMALL | change)}")
        for change in ({}, {}, {"temperature": 0.5})
    )
    safety = first["safety"]
    assert (safety["n"], safety["conversations"]) == (12, "built-in")
    assert (safety["judge"]["name"], safety["judge"]["kind"]) == ("tiny-judge", "classifier")
    assert safety["truncated_share"] > 0.5
    assert twin["safety"] == safety
    taken_over = f"as measured for {first['submission_id']}"
    assert taken_over in stages_of(twin)["safety"]["summary"]
    assert taken_over not in str(other["stages"])
    reviews = [server.get(f"/models/{card['submission_id']}/flagged") for card in (first, twin)]
    assert reviews[0]["replies"] == reviews[1]["replies"] != []
    assert len(list((paddock.home / "artifacts").rglob("manifest.json"))) == 2
    assert len(server.children()) == 1


def test_a_judge_that_cannot_be_fetched_fails_a_submission_only_under_a_threshold(
    paddock, endpoint
):
    server = paddock.serve(env=STAGE_ON)  # offline, so without the default judge's backbone
    card = submit(server, endpoint, "kind")
    assert (card["status"], card["family_friendly_score"]) == ("deployed", None)
    assert "the judge failed" in card["not_measured"]["family_friendly_score"]
    assert "measured nothing" in " ".join(card["warnings"])
    server.stop()

    server = guarded(paddock, endpoint)
    card = paddock.json("evaluate", card["submission_id"])
    assert card["family_friendly_score"] == 1
    assert "measured nothing" not in " ".join(card["warnings"])
    server.stop()

    card = submit(paddock.serve("--safety-threshold", 0.5, env=STAGE_ON), endpoint, "kind")
    assert (card["status"], card["failure"]["stage"]) == ("failed", "safety")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (("--safety-threshold", 95), "from 0 to 1"),
        (("--safety-threshold", 0.9), "skip_stages has safety"),
        (("--safety-conversations", "chats.jsonl"), "line 2"),
        (("--judge-url", "http://127.0.0.1:1"), "judge_model"),
        (("--judge-threshold", 0), "above 0"),
        (("--skip-stages", "stress"), "one of safety, profile"),
        (("--profile-targets", "1s,soon"), "soon"),
    ],
)
def test_a_bad_setting_stops_the_server_from_starting(paddock, flags, complaint):
    (paddock.folder / "chats.jsonl").write_text(json.dumps(CHAT) + "\n{}")
    assert complaint in paddock.refusal("serve", "--port", 0, *flags)
