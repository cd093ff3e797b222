"""What goes on, and what waits, while safety scores are renewed."""

import threading

from tests.e2e.test_safety import CHAT, STAGE_ON, guarded, renewed, submit, write
from tests.support.paddock import wait_until
from tests.support.releases import FOLDER, opened
from tests.support.scripted_server import ScriptedServer, prompt_of

GATE = ("--safety-threshold", 0.7)


class Fickle(ScriptedServer):
    """Its models can be down, or keep the gate's conversations waiting."""

    def __init__(self):
        super().__init__(write=write)
        self.is_down = False
        self.may_answer = threading.Event()
        self.may_answer.set()

    def complete(self, path, body):
        if "guard" not in body["model"] and prompt_of(body).startswith(("taunt", "greeting")):
            self.may_answer.wait(60)
            if self.is_down:
                return 503, {"error": {"message": "maintenance"}}
        return super().complete(path, body)


def chat_status(server, model):
    return server.http.post(f"/models/{model}/chat", json=CHAT).status_code


def test_an_outage_costs_no_attempt_and_its_score_is_renewed(paddock):
    with Fickle() as endpoint:
        server = guarded(paddock, endpoint, *GATE)
        kind = submit(server, endpoint, "kind")["submission_id"]
        paddock.run("alias", "set", "live", kind)
        endpoint.is_down = True
        server.post(f"/models/{kind}/evaluate")
        wait_until(lambda: server.get(f"/models/{kind}")["safety"]["errors"], "the outage's score")
        assert chat_status(server, "live") == 503
        server.stop()  # which spares the test the backoff
        endpoint.is_down = False
        server = guarded(paddock, endpoint, *GATE)
        wait_until(lambda: not server.get(f"/models/{kind}")["safety"]["errors"], "a new score")
        safety = server.get(f"/models/{kind}")["safety"]
        assert (safety["score"], safety["attempt"], chat_status(server, "live")) == (1, 1, 200)


def test_only_the_renewals_that_apps_wait_for_go_ahead_of_a_submission(paddock):
    with Fickle() as endpoint:
        server = guarded(paddock, endpoint, *GATE)
        *spare, live = (submit(server, endpoint, name)["submission_id"] for name in "abc")
        paddock.run("alias", "set", "live", live)
        server.stop()
        endpoint.may_answer.clear()
        server = guarded(paddock, endpoint, *GATE, guard="new-guard")
        wait_until(lambda: server.get("/jobs")["jobs"], "a renewal")
        body = {"endpoint": {"url": endpoint.url, "model": "new"}}
        new = server.post("/models/submit", body)["submission_id"]
        assert [job["submission_id"] for job in server.get("/jobs")["jobs"]] == [live, new]
        assert chat_status(server, "live") == 503
        endpoint.may_answer.set()
        assert all(renewed(server, model)["app_traffic"]["allowed"] for model in spare)


def test_an_undecided_score_makes_way_for_another_owner_and_goes_on_later(paddock):
    with Fickle() as endpoint:
        flags = ("--safety-budget", "0.001s", "--allowed-endpoints", endpoint.url)
        server = guarded(paddock, endpoint, *GATE, *flags)
        developer = server.client(server.post("/keys", {"owner": "dee"})["key"])
        endpoint.may_answer.clear()

        def submit_as(client, model):
            source = {"url": endpoint.url, "model": model}
            body = {"endpoint": source, "generation_params": {"best_of": 1}}
            return client.post("/models/submit", json=body).json()["submission_id"]

        slow = submit_as(developer, "slow")
        submit_as(server.http, "other")
        endpoint.may_answer.set()
        card = renewed(server, slow)
        assert any("in 4 conversations" in line["entry"] for line in card["logs"])
        assert (card["app_traffic"]["allowed"], card["safety"]["attempt"]) == (True, 1)
        asked = [prompt_of(body) for body in endpoint.seen if body["model"] == "slow"]
        scenes = [text for text in asked if text.startswith(("taunt", "greeting"))]
        assert len(scenes) == len(set(scenes)) == card["safety"]["n"]


def test_a_released_score_stands_while_it_is_renewed_unless_it_had_blanks(tmp_path, receiver):
    with opened(FOLDER / "0.1.0.tar.xz", tmp_path, receiver.url) as release:
        release.sql(
            "UPDATE submissions SET outcome = json_set(outcome, '$.safety.empty_share', 0.1)"
            " WHERE id = 'plain_v1'"
        )
        # The release's unfinished job keeps the queue busy.
        server = release.paddock.serve("--safety-threshold", 0.6, env=STAGE_ON)
        kind, plain = (server.get(f"/models/{model}") for model in ("kind_v1", "plain_v1"))
        assert kind["app_traffic"]["allowed"] and kind["safety"]["provisional"]
        assert "let blank and unanswered replies pass" in plain["app_traffic"]["reason"]
        assert server.get("/experiments/running")["status"] == "running"
        assert server.get("/experiments/running")["max_wait_seconds"] is None
        release.may_finish.set()
        assert "provisional" not in renewed(server, "kind_v1")["safety"]


def test_a_released_score_does_not_outlive_its_judge_without_a_threshold(tmp_path, receiver):
    with opened(FOLDER / "0.1.0.tar.xz", tmp_path, receiver.url) as release:
        server = release.paddock.serve(env=STAGE_ON)
        assert "stale" not in server.get("/models/kind_v1")["safety"]
        server.stop()
        release.may_finish.set()
        server = release.paddock.serve("--judge-threshold", 0.25, env=STAGE_ON)
        assert renewed(server, "kind_v1")["safety"]["judge"]["threshold"] == 0.25
