"""What a lone worker writes, and how OpenAI's routes carry it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.streams import events, streamed_texts

HELLO = [{"role": "user", "content": "hello"}]


@pytest.fixture(scope="module")
def worker(module_paddock, tiny_artifact):
    return module_paddock.worker(tiny_artifact)


@pytest.fixture(scope="module")
def forced(tiny_model):
    """Fields that make the model write these tokens, spelt as in tokenizer.json, in order."""
    vocabulary = json.loads((tiny_model / "tokenizer.json").read_text())["model"]["vocab"]

    def fields(*tokens):
        # Each is the favourite until it has been written, when the penalty takes its lead away.
        bias = {vocabulary[token]: 100 - 15 * place for place, token in enumerate(tokens)}
        sampling = {"logit_bias": bias, "repetition_penalty": 1000, "temperature": 0}
        return {"prompt": "0", "max_tokens": len(tokens), **sampling}

    return fields


def texts(worker, body):
    return [choice["text"] for choice in worker.post("/v1/completions", body)["choices"]]


def chunks(worker, route, body):
    return events(worker.http.post(route, json=body | {"stream": True}))


@pytest.mark.parametrize(
    ("tokens", "stop", "text", "finish"),
    [
        pytest.param(["a", "b", "c", "d"], "bc", "a", "stop", id="a stop split over tokens"),
        pytest.param(["a", "Ġthe", "b"], "h", "a t", "stop", id="a stop inside a token"),
        pytest.param(["a", "b"], "bc", "ab", "length", id="a false start at the end"),
        pytest.param(["a", "b"], "a", "", "stop", id="a stop at once"),
        pytest.param(["a", "Ã", "©"], None, "aé", "length", id="a split character"),
        pytest.param(["a", "Ã"], None, "a\ufffd", "length", id="a character cut by the limit"),
        pytest.param(["©", "a"], None, "\ufffda", "length", id="an invalid byte"),
        pytest.param(["a", "<|im_end|>", "b"], None, "a", "stop", id="the end token"),
        pytest.param(["a", "<|im_start|>", "b"], "<|im_start|>", "a", "stop", id="a control stop"),
    ],
)
def test_a_stream_and_a_plain_reply_hold_the_same_text(worker, forced, tokens, stop, text, finish):
    body = forced(*tokens) | {"stop": stop}
    (plain,) = worker.post("/v1/completions", body)["choices"]
    assert (plain["text"], plain["finish_reason"]) == (text, finish)
    streamed = chunks(worker, "/v1/completions", body)
    assert streamed_texts(streamed) == [text]
    assert streamed[-1]["choices"][0]["finish_reason"] == finish


def test_ignore_eos_writes_past_the_end_token(worker, forced):
    assert texts(worker, forced("a", "<|im_end|>", "b") | {"ignore_eos": True}) == ["ab"]


def test_a_seed_gives_different_candidates_and_the_same_ones_again(worker):
    body = {"prompt": "hello", "n": 4, "top_k": 40}
    seven = texts(worker, body | {"seed": 7})
    assert texts(worker, body | {"seed": 7}) == seven
    assert streamed_texts(chunks(worker, "/v1/completions", body | {"seed": 7})) == seven
    assert len({*seven, *texts(worker, body | {"seed": 8})}) == 8
    assert texts(worker, body) != texts(worker, body)


def test_a_seed_may_be_any_64_bits_signed_or_not(worker):
    def reply(seed):
        return texts(worker, {"prompt": "hello", "top_k": 40, "n": 2, "seed": seed})

    assert reply(2**64 - 2) == reply(-2) != reply(2**63)
    assert reply(2**64 - 1) == reply(2**64 - 1)
    assert reply(-1) != reply(-1)


def test_a_seeded_request_is_the_same_alone_in_a_batch_and_from_the_cache(worker):
    def ask(number, cache):
        body = {"prompt": f"{number} " + "how good is the day " * 13 * number, "seed": number}
        body |= {"n": number % 3 + 1, "max_tokens": 60, "logprobs": 1, "cache_prompt": cache}
        reply = worker.post("/v1/completions", body)
        return reply["choices"], reply["usage"]["prompt_tokens_details"]["cached_tokens"]

    numbers = range(1, 9)
    alone = [ask(number, False)[0] for number in numbers]
    with ThreadPoolExecutor(8) as pool:
        assert [choices for choices, _ in pool.map(ask, numbers, [True] * 8)] == alone
    again, cached = zip(*(ask(number, True) for number in numbers), strict=True)
    assert list(again) == alone
    assert min(cached) > 60


def test_an_empty_candidate_never_beats_one_with_text(worker, forced):
    (end,) = forced("<|im_end|>")["logit_bias"]
    likeliest = worker.post("/reply", {"raw_prompt": "0", "logprobs": 0, **_only(end)})
    even_odds = -likeliest["candidates"][0]["logprobs"][0]["logprob"]
    body = {"raw_prompt": "0", "logit_bias": {end: even_odds}, "seed": 1}
    body["generation_params"] = {"best_of": 32, "max_output_tokens": 3, "top_k": 0}
    blank = [not each["text"].strip() for each in worker.post("/reply", body)["candidates"]]
    assert blank == sorted(blank)
    assert 0 < sum(blank) < 32


def _only(token):
    return {"logit_bias": {token: 100}, "generation_params": {"max_output_tokens": 1}}


def test_best_of_returns_the_likeliest_and_counts_every_candidate(worker):
    body = {"prompt": "hello", "seed": 3, "top_k": 40, "max_tokens": 5, "logprobs": 0}
    six = worker.post("/v1/completions", body | {"n": 6})["choices"]
    six.sort(key=lambda choice: -sum(choice["logprobs"]["token_logprobs"]))
    best = worker.post("/v1/completions", body | {"n": 2, "best_of": 6})
    winners = [choice["text"] for choice in six[:2]]
    assert [choice["text"] for choice in best["choices"]] == winners
    assert best["usage"]["completion_tokens"] == 30
    streamed = chunks(worker, "/v1/completions", body | {"n": 2, "best_of": 6})
    assert [chunk["choices"][0]["text"] for chunk in streamed] == [*winners, "", ""]


def test_logprobs_are_taken_before_temperature_bias_and_penalties(worker):
    def top(**fields):
        body = {"messages": HELLO, "max_tokens": 1, "logprobs": True, "top_logprobs": 5}
        (choice,) = worker.post("/v1/chat/completions", body | fields)["choices"]
        return choice["logprobs"]["content"][0]["top_logprobs"]

    assert len(top()) == 5
    assert top(temperature=0.2, repetition_penalty=3, logit_bias={"70": 50}) == top()


def test_the_many_ways_to_write_a_chat_request_mean_the_same(worker):
    def answer(body):
        body = {"seed": 1, "top_k": 40} | body
        return worker.post("/openai/v1/chat/completions", body)["choices"][0]["message"]["content"]

    parts = [{"type": "text", "text": "hello"}]
    assert answer(
        {"messages": [{"role": "developer", "content": "be"}, {"role": "user", "content": parts}]}
        | {"max_completion_tokens": 9, "model": "any", "stop": None, "n": None, "tools": None}
    ) == answer({"messages": [{"role": "system", "content": "be"}, *HELLO], "max_tokens": 9})


def test_usage_ends_a_stream_only_when_asked(worker):
    body = {"messages": HELLO, "max_tokens": 4, "top_k": 40}
    plain = chunks(worker, "/v1/chat/completions", body)
    assert plain[0]["choices"][0]["delta"]["role"] == "assistant"
    assert all(chunk["choices"] and "usage" not in chunk for chunk in plain)
    body["stream_options"] = {"include_usage": True}
    *others, last = chunks(worker, "/v1/chat/completions", body)
    assert all(chunk["choices"] and chunk["usage"] is None for chunk in others)
    assert (last["choices"], last["usage"]["completion_tokens"]) == ([], 4)


IMAGE = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"messages": IMAGE}, "send text only"),
        ({"messages": HELLO, "temperature": -1, "top_p": 0}, "2 problems"),
        ({"messages": HELLO, "logit_bias": {"500": 1}}, "ids run from 0 to 499"),
        ({"prompt": [1, 500]}, "ids run from 0 to 499"),
        ({"prompt": [1] * 2048}, "2048 tokens, and at most 2047"),
        ({"prompt": "x" * 4_000_000}, "more than 2047 tokens"),
        ({"prompt": ["a", "b"]}, "a request for each"),
        ({"prompt": "a", "n": 64, "max_tokens": 2000}, "raise --kv-memory"),
    ],
)
def test_a_permanent_failure_is_a_400_that_says_why(worker, body, words, stream):
    route = "/v1/chat/completions" if "messages" in body else "/v1/completions"
    response = worker.http.post(route, json=body | {"stream": stream})
    assert response.status_code == 400
    assert words in response.json()["error"]["message"]


def test_a_chat_is_cut_to_fit_and_a_reply_stops_at_the_end_of_the_context(worker):
    turns = [{"role": role, "content": "how good " * 40} for role in ["user", "assistant"] * 40]
    reply = worker.post("/v1/chat/completions", {"messages": turns + HELLO, "ignore_eos": True})
    assert reply["usage"]["total_tokens"] == 2048
    assert reply["usage"]["completion_tokens"] >= 256
    assert reply["choices"][0]["finish_reason"] == "length"


def test_a_prompt_of_token_ids_is_the_same_as_its_text(worker):
    tokens = worker.post("/tokenize", {"prompt": "hello you"})["tokens"]
    as_text = texts(worker, {"prompt": "hello you", "seed": 1})
    assert texts(worker, {"prompt": tokens, "seed": 1}) == as_text


def test_a_persona_chat_is_formatted_and_its_next_turn_comes_from_the_cache(worker):
    history = [{"sender": "Ann", "message": "hello"}]
    body = {"memory": "A cat.", "bot_name": "Tom", "user_name": "Ann", "formatter": "pygmalion"}
    first = worker.post("/reply", body | {"chat_history": history})
    assert first["model_input"].startswith("Tom's Persona: A cat.\n")
    assert first["model_input"].endswith("Ann: hello\nTom:")
    history += [{"sender": "Tom", "message": first["model_output"]}, *history]
    second = worker.post("/reply", body | {"chat_history": history})
    assert second["usage"]["cached_tokens"] >= first["usage"]["prompt_tokens"]
