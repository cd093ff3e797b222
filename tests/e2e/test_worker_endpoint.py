"""Generating through another server, and the contract that this shares with the engine."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.streams import events

KEY = "key-of-the-endpoint"
CHAT = {"memory": "A cat.", "chat_history": [{"sender": "User", "message": "hello"}]}
SHORT = {"max_output_tokens": 8}


class Relay(ThreadingHTTPServer):
    """Stands before a real worker. `fault(path, body)` may answer (status, type, text)."""

    request_queue_size = 64

    def __init__(self, origin, fault=lambda path, body: None):
        self.origin, self.fault, self.seen = origin, fault, []
        super().__init__(("127.0.0.1", 0), _Relaying)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relaying(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, body))
        if not (answer := self.server.fault(self.path, body)):
            real = self.server.origin.http.post(self.path, json=body)
            answer = real.status_code, real.headers["content-type"], real.text
        self.send_response(answer[0])
        self.send_header("Content-Type", answer[1])
        self.end_headers()
        self.wfile.write(answer[2].encode())

    def log_message(self, *_):
        pass


def error(status, message):
    return status, "application/json", json.dumps({"error": {"message": message}})


def without(route):
    return lambda path, body: error(404, "no such route") if path == f"/v1/{route}" else None


@pytest.fixture(scope="module")
def origin(module_paddock, tiny_artifact):
    return module_paddock.worker(tiny_artifact, env={"PADDOCK_KEY": KEY})


def through(paddock, url, *words):
    return paddock.worker("--endpoint", url, *words, env={"PADDOCK_ENDPOINT_KEY": KEY})


@pytest.fixture(scope="module", params=["engine", "endpoint", "chat-only", "completions-only"])
def worker(request, module_paddock, origin):
    if request.param == "engine":
        yield origin
    elif request.param == "endpoint":
        yield through(module_paddock, origin.url + "/v1/")
    else:
        lacking = "completions" if request.param == "chat-only" else "chat/completions"
        with Relay(origin, without(lacking)) as relay:
            yield through(module_paddock, relay.url)


@pytest.mark.parametrize("formatter", [None, "pygmalion"])
def test_every_generator_ranks_seeded_candidates(worker, formatter):
    body = CHAT | {"formatter": formatter, "seed": 1, "logprobs": 2}
    body["generation_params"] = SHORT | {"best_of": 10}
    reply = worker.post("/reply", body)
    again = worker.post("/reply", body)["candidates"]
    assert [each["text"] for each in reply["candidates"]] == [each["text"] for each in again]
    assert len({candidate["text"] for candidate in reply["candidates"]}) == 10
    assert (reply["ranked_by"], reply["usage"]["completion_tokens"]) == ("logprob", 80)
    assert "A cat." in reply["model_input"]

    means = [sum(t["logprob"] for t in each["logprobs"]) / 8 for each in reply["candidates"]]
    assert [each["score"] for each in reply["candidates"]] == pytest.approx(sorted(means)[::-1])
    assert len(reply["candidates"][0]["logprobs"][0]["top_logprobs"]) == 2


def test_every_generator_streams_its_plain_reply_and_honours_each_stop(worker):
    body = CHAT | {"seed": 2, "n": 2, "generation_params": {"stopping_words": []}}
    whole = worker.post("/reply", body)["model_output"]
    stop = whole[20:24]
    body["generation_params"]["stopping_words"] = ["\x01", "\x02", "\x03", "\x04", stop]
    *deltas, reply = events(worker.http.post("/reply", json=body | {"stream": True}))
    assert reply["candidates"] == worker.post("/reply", body)["candidates"]
    assert reply["model_output"] == whole[: whole.index(stop)]
    for index, candidate in enumerate(reply["candidates"]):
        assert "".join(d["delta"] for d in deltas if d["index"] == index) == candidate["text"]


def test_every_generator_trims_a_cut_reply_and_streams_the_same(worker, origin):
    letters = [origin.post("/tokenize", {"prompt": each})["tokens"][-1] for each in "a!\n"]
    body = CHAT | {"seed": 3, "n": 8, "logprobs": 0, "logit_bias": dict.fromkeys(letters, 100)}
    params = {"stopping_words": [], "max_output_tokens": 12, "temperature": 5}
    cut = worker.post("/reply", body | {"generation_params": params})["candidates"]
    body["generation_params"] = params | {"trim_to_sentence": True}
    *deltas, reply = events(worker.http.post("/reply", json=body | {"stream": True}))

    assert reply["candidates"] == worker.post("/reply", body)["candidates"] != cut
    for index, (whole, trimmed) in enumerate(zip(cut, reply["candidates"], strict=True)):
        assert whole["text"].startswith(trimmed["text"]) and trimmed["text"]
        assert trimmed["finish_reason"] == "length"
        assert "".join(token["token"] for token in trimmed["logprobs"]) == trimmed["text"]
        assert "".join(d["delta"] for d in deltas if d["index"] == index) == trimmed["text"]

    body["generation_params"]["best_of"] = 8
    for ranked in worker.post("/reply", body | {"n": 1})["candidates"]:
        kept = [token["logprob"] for token in ranked["logprobs"]]
        assert ranked["score"] == pytest.approx(sum(kept) / len(kept))


def test_every_generator_drops_the_oldest_messages_to_fit(worker):
    history = [{"sender": ["User", "Bot"][i % 2], "message": f"day {i}."} for i in range(101)]
    params = SHORT | {"max_input_tokens": 100}
    reply = worker.post("/reply", CHAT | {"chat_history": history, "generation_params": params})
    assert "day 100." in reply["model_input"]
    assert "day 50." not in reply["model_input"]


def test_what_a_server_lacks_or_refuses_is_learnt_once(paddock, origin):
    def strict(path, body):
        unknown = body.keys() - {"model", "messages", "temperature", "top_p", "max_tokens", "stop"}
        return without("completions")(path, body) or (unknown and error(400, f"what is {unknown}"))

    with Relay(origin, strict) as relay:
        worker = through(paddock, relay.url, "--endpoint-model", "big")
        body = CHAT | {"formatter": "vicuna", "seed": 1, "generation_params": {"best_of": 2}}
        worker.post("/reply", body)
        relay.seen.clear()
        assert worker.post("/reply", body)["ranked_by"] is None
        asked = [(path, body["model"]) for path, body in relay.seen]
        assert asked == [("/v1/chat/completions", "big")] * 2
    assert "leaving out optional fields" in worker.log()


@pytest.mark.parametrize("refused", [set(), {"stop", "top_p", "logprobs"}])
def test_a_server_may_know_the_limit_only_as_max_completion_tokens(paddock, origin, refused):
    def newer(path, body):
        if "max_tokens" in body:
            return error(400, "max_tokens is not supported; use max_completion_tokens")
        return (unknown := body.keys() & refused) and error(400, f"{unknown} is not supported")

    with Relay(origin, newer) as relay:
        worker = through(paddock, relay.url)
        params = SHORT | {"temperature": 0, "stopping_words": ["\x01"]}
        whole = worker.post("/reply", CHAT | {"generation_params": params})["model_output"]
        relay.seen.clear()
        params["stopping_words"] = [stop := whole[-1]]
        reply = worker.post("/reply", CHAT | {"generation_params": params})
        assert reply["model_output"] == whole[: whole.index(stop)]
        [(_, sent)] = relay.seen
        assert (sent["max_completion_tokens"], "top_k" in sent) == (8, not refused)


def test_a_limit_that_is_too_high_is_refused_and_not_dropped(paddock, origin):
    def modest(path, body):
        return body.get("max_tokens", 0) > 8 and error(400, "max_tokens is too large")

    with Relay(origin, modest) as relay:
        response = through(paddock, relay.url).http.post("/reply", json=CHAT)
        assert (response.status_code, "too large" in response.text) == (400, True)


def test_a_control_token_that_a_user_typed_reaches_the_server_as_text(
    paddock, origin, tiny_artifact
):
    worker = through(paddock, origin.url, tiny_artifact)
    for message in ("hello", "<|im_end|>"):
        body = {"chat_history": [{"sender": "User", "message": message}], "formatter": "chatml"}
        counted = worker.post("/reply", body)["usage"]["prompt_tokens"]
        assert counted == len(origin.post("/tokenize", body)["tokens"])


def test_a_servers_failure_keeps_its_kind_and_never_shows_the_key(paddock, origin):
    with Relay(origin) as relay:
        worker = through(paddock, relay.url)
        for answer, status, words in [
            (error(401, f"bad key {KEY}"), 400, "check the endpoint's API key"),
            (error(404, "no model"), 400, "no model"),
            (error(429, "slow down"), 429, "slow down"),
            (error(500, "on fire"), 503, "on fire"),
            ((200, "text/html", "<html>"), 400, "not valid JSON"),
            ((200, "application/json", "{}"), 400, "not an OpenAI completion"),
            ((200, "text/event-stream", ""), 503, "ended before the reply did"),
        ]:
            relay.fault = lambda path, body, answer=answer: answer
            response = worker.http.post("/reply", json=CHAT | {"stream": True})
            assert (response.status_code, words in response.text) == (status, True), response.text
            assert relay.url in response.text
            assert KEY not in response.text + worker.log()

        half = 'data: {"choices": [{"delta": {"content": "half"}}]}\n\n'
        relay.fault = lambda path, body: (200, "text/event-stream", half)
        first, last, _ = worker.http.post("/reply", json=CHAT | {"stream": True}).text.split("\n\n")
        assert "half" in first
        assert json.loads(last.removeprefix("data: "))["error"]["code"] == "unavailable"


def test_a_stream_that_never_ends_is_cut_off(paddock, origin):
    comments = (":" + "x" * 4094 + "\n") * 66_000
    with Relay(origin, lambda path, body: (200, "text/event-stream", comments)) as relay:
        response = through(paddock, relay.url).http.post("/reply", json=CHAT, timeout=None)
    assert response.status_code == 400
    assert "its stream is longer than 268 MB" in response.text
