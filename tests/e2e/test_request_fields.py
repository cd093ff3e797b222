"""Fields that clients send beside the usual ones are honoured, or refused by name."""

import json

import pytest

from tests.support.bigram_models import END, NEWLINE, SPACE, chain, write_bigram_model
from tests.support.scripted_server import ScriptedServer

HELLO = [{"role": "user", "content": "hello"}]
PET = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 6},
        "kind": {"$ref": "#/$defs/Kind"},
        "age": {"type": "integer", "minimum": 3, "maximum": 12},
    },
    "required": ["name", "kind", "age"],
    "additionalProperties": False,
    "$defs": {"Kind": {"enum": ["cat", "héron"]}},
}


def fitting(schema):
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


@pytest.fixture(scope="module")
def worker(module_paddock, tiny_artifact):
    return module_paddock.worker(tiny_artifact)


def choices(service, **fields):
    body = {"messages": HELLO, "seed": 1, "max_tokens": 80} | fields
    return service.post("/v1/chat/completions", body)["choices"]


def refusal(service, route="chat/completions", **fields):
    response = service.http.post(f"/v1/{route}", json={"messages": HELLO} | fields)
    assert response.status_code == 400
    return response.json()["error"]["message"]


def test_every_reply_of_a_model_that_knows_no_json_fits_the_schema(worker):
    replies = choices(worker, n=3, **fitting(PET))
    assert {reply["finish_reason"] for reply in replies} == {"stop"}
    assert len({reply["message"]["content"] for reply in replies}) == 3
    for pet in (json.loads(reply["message"]["content"]) for reply in replies):
        assert list(pet) == ["name", "kind", "age"]
        assert len(pet["name"]) <= 6
        assert pet["kind"] in ("cat", "héron")
        assert 3 <= pet["age"] <= 12


def test_a_thought_that_was_begun_is_closed_when_its_budget_is_spent(worker):
    begun = [*HELLO, {"role": "assistant", "content": "<think>Well,"}]
    body = {"messages": begun, "continue_final_message": True, "max_reasoning_tokens": 6}
    body |= {"max_tokens": 3, "ignore_eos": True, "seed": 1, "top_k": 40, "n": 2}
    reply = worker.post("/v1/chat/completions", body)
    assert reply["usage"]["completion_tokens"] == 2 * (6 + len("</think>") + 3)
    for choice in reply["choices"]:
        assert choice["message"]["reasoning_content"]
        assert choice["message"]["content"]
        assert "think" not in json.dumps(choice["message"])


def test_echo_scores_each_token_of_the_prompt_as_if_it_had_been_written(worker):
    body = {"prompt": [40, 41], "max_tokens": 70, "seed": 1, "logprobs": 2, "ignore_eos": True}
    params = {"max_output_tokens": 70}
    own = {"raw_prompt": [40, 41], "generation_params": params, "logprobs": 2, "ignore_eos": True}
    written = worker.post("/reply", own | {"seed": 1})["candidates"][0]["logprobs"]
    body |= {"prompt": [[40, 41, *(each["id"] for each in written)]], "echo": True}

    for max_tokens in (0, 1):
        (choice,) = worker.post("/v1/completions", body | {"max_tokens": max_tokens})["choices"]
        scores, top = choice["logprobs"]["token_logprobs"], choice["logprobs"]["top_logprobs"]
        assert len(scores) == 72 + max_tokens
        assert scores[0] is top[0] is None
        assert scores[2:72] == pytest.approx([each["logprob"] for each in written], abs=1e-3)
        best = [each["top_logprobs"][0]["logprob"] for each in written]
        assert [max(each.values()) for each in top[2:72]] == pytest.approx(best, abs=1e-3)


def test_echo_puts_the_prompt_first_and_lists_even_a_token_that_stops_the_reply(worker):
    body = {"prompt": "hello", "max_tokens": 1, "temperature": 0}
    text = worker.post("/v1/completions", body)["choices"][0]["text"]
    body["echo"] = True
    assert worker.post("/v1/completions", body)["choices"][0]["text"] == "hello" + text
    reply = worker.post("/v1/completions", body | {"stop": text, "logprobs": 0})
    assert reply["choices"][0]["logprobs"]["tokens"][-1] == text
    assert len(reply["choices"][0]["logprobs"]["tokens"]) == reply["usage"]["total_tokens"]


def test_a_json_object_is_one_from_its_first_character(worker):
    for choice in choices(worker, n=4, max_tokens=4, response_format={"type": "json_object"}):
        assert choice["message"]["content"].startswith(('{"', "{}"))


def test_a_tagged_union_and_an_unknown_format_work_as_pydantic_writes_them(worker):
    text = {"type": "string", "format": "path", "maxLength": 2}
    kinds = [{"type": "object", "properties": {"tag": {"const": tag}}} for tag in "ab"]
    union = {"oneOf": kinds, "discriminator": {"propertyName": "tag"}}
    assert choices(worker, **fitting(text))[0]["finish_reason"] == "stop"
    assert choices(worker, **fitting(union))[0]["message"]["content"].startswith("{")


def test_whole_json_beats_json_that_is_cut_short(worker):
    body = {"messages": HELLO, "seed": 1, "json_schema": {"enum": [1, "a" * 99]}}
    body["generation_params"] = {"best_of": 32, "max_output_tokens": 9, "temperature": 9}
    finishes = [each["finish_reason"] for each in worker.post("/reply", body)["candidates"]]
    assert (finishes[0], finishes[-1]) == ("stop", "length")
    assert finishes == sorted(finishes, reverse=True)


def test_a_long_chain_of_references_does_not_end_the_worker(worker):
    links = {str(i): {"items": {"$ref": f"#/$defs/{i + 1}"}} for i in range(1500)}
    schema = {"$ref": "#/$defs/0", "$defs": links | {"1500": {}}}
    body = {"messages": HELLO, "max_tokens": 2} | fitting(schema)
    assert worker.http.post("/v1/chat/completions", json=body).status_code in (200, 400)
    assert choices(worker, max_tokens=1)


def test_a_schema_that_cannot_be_enforced_is_refused(worker):
    assert "uniqueItems" in refusal(worker, **fitting({"type": "array", "uniqueItems": True}))
    assert "response_format" in refusal(worker, **fitting({"$ref": "file:///etc/hostname"}))
    assert "longer than" in refusal(worker, **fitting({"const": "x" * 70_000}))


def test_an_endpoint_gets_a_schema_in_every_dialect_and_must_honour_it(paddock, worker):
    relayed = paddock.worker("--endpoint", f"{worker.url}/v1")
    assert json.loads(choices(relayed, **fitting(PET))[0]["message"]["content"]).keys() == {
        *PET["required"]
    }
    with ScriptedServer(refused_fields={"top_k"}) as deaf:
        relayed = paddock.worker("--endpoint", deaf.url)
        assert "does not honour response_format" in refusal(relayed, **fitting(PET))
        assert deaf.seen[0]["response_format"]["json_schema"]["schema"] == PET


def test_what_clients_send_by_habit_changes_nothing(worker):
    habits = {"tools": [{"type": "function", "function": {"name": "clock"}}], "tool_choice": "auto"}
    habits |= {"typical_p": 1.0, "mirostat": 0, "mirostat_tau": 5, "repeat_last_n": 64}
    habits |= {"min_tokens": 0, "skip_special_tokens": True, "dry_sequence_breakers": '["\\n"]'}
    habits |= {"adaptive_target": -0.01, "logit_bias": []}
    assert choices(worker, **habits) == choices(worker)


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_choice": "required"},
        {"tool_choice": {"type": "function", "function": {"name": "clock"}}},
        {"min_tokens": 5},
        {"stop_token_ids": [7]},
        {"grammar": 'root ::= "a"'},
        {"mirostat": 2},
        {"repeat_last_n": 64, "repeat_penalty": 1.1},
        {"structured_outputs": {"regex": "a+"}},
        {"add_generation_prompt": False},
        {"continue_final_message": True},
        {"chat_template_kwargs": {"messages": []}},
        {"chat_template_kwargs": {"enable_thinking": "false"}},
        {"echo": True},
    ],
)
def test_a_field_that_is_not_honoured_is_refused_by_name(worker, fields):
    assert next(iter(fields)) in refusal(worker, **fields)


def test_a_begun_message_is_continued_with_its_next_space(paddock):
    write_bigram_model(paddock.folder / "source", chain(NEWLINE, "A", "B", SPACE, "C", END))
    paddock.run("quantize", "./source", "-o", "model", "--profile=f16", "--no-quality-check")
    worker = paddock.worker("model")
    begun = {"messages": [*HELLO, {"role": "assistant", "content": "AB"}], "temperature": 0}
    assert choices(worker, **begun)[0]["message"]["content"] == "AB C"
    continued = choices(worker, **begun, continue_final_message=True, best_of=2)
    assert continued[0]["message"]["content"] == " C"


def test_a_model_name_works_as_a_model_while_it_can_mean_only_one(paddock):
    server = paddock.serve()
    app = server.client(server.post("/keys", {"owner": "shop", "role": "app"})["key"])

    def deploy(client):
        body = {"endpoint": {"url": endpoint.url, "model": "scripted"}, "model_name": "Ida 50%"}
        model = client.post("/models/submit", json=body).json()["submission_id"]
        assert server.settle(model)["status"] == "deployed"
        return model

    def ask(client, name="Ida 50%"):
        return client.post("/v1/chat/completions", json={"model": name, "messages": HELLO})

    with ScriptedServer() as endpoint:
        first = deploy(server.http)
        assert ask(app).json()["model"] == first
        assert ask(app, "Ida 5%").status_code == 404
        assert ask(server.developer("ann")).status_code == 404

        second = deploy(server.http)
        assert f"{first}, {second}" in ask(app).json()["error"]["message"]
        server.post(f"/models/{first}/deactivate")
        assert ask(app).json()["model"] == second

        other = deploy(server.client(server.post("/keys", {"owner": "bo", "role": "admin"})["key"]))
        server.post(f"/models/{second}/deactivate")
        assert other in ask(app).json()["error"]["message"]
