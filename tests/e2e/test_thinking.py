"""A thought is off by default, and otherwise kept apart from the reply and its limit."""

import json

import pytest

from tests.support.bigram_models import END, NEWLINE, SPACE, chain, write_bigram_model
from tests.support.scripted_server import ScriptedServer
from tests.support.streams import events

HELLO = [{"role": "user", "content": "hello"}]
ON = {"chat_template_kwargs": {"enable_thinking": True}}


def template(opening, closing, opens_itself=False):
    return (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n"
        "{% if m.reasoning_content %}" + opening + "{{ m.reasoning_content }}" + closing
        + "{% endif %}{{ m.content }}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n"
        "{% if enable_thinking is defined and not enable_thinking %}" + opening + closing
        + "{% else %}" + opening * opens_itself + "{% endif %}{% endif %}"
    )  # fmt: skip


def thinker(folder, opening="<think>", closing="</think>", is_special=False, opens_itself=False):
    """It thinks "hum" and says "OK"."""
    script = chain(NEWLINE, opening, "h", "u", "m", closing, SPACE, "O", "K", END)
    marks = dict.fromkeys([opening, closing], is_special)
    return write_bigram_model(folder, script, template(opening, closing, opens_itself), marks)


def start(paddock, **marks):
    thinker(paddock.folder / "source", **marks)
    paddock.run("quantize", "./source", "-o", "thinker", "--profile=f16", "--no-quality-check")
    return paddock.worker("thinker")


@pytest.fixture(scope="module")
def worker(module_paddock):
    return start(module_paddock)


def ask(service, **fields):
    """The thought, the reply and why it ended, which a stream must give too."""
    body = {"messages": HELLO, "temperature": 0} | fields
    choice = service.post("/v1/chat/completions", body)["choices"][0]
    parts = [choice["message"].get(name, "") for name in ("reasoning_content", "content")]
    chunks = events(service.http.post("/v1/chat/completions", json=body | {"stream": True}))
    deltas = [chunk["choices"][0]["delta"] for chunk in chunks]
    for name, whole in zip(("reasoning_content", "content"), parts, strict=True):
        assert "".join(delta.get(name, "") for delta in deltas) == whole
    return *parts, choice["finish_reason"]


@pytest.mark.parametrize(
    "marks",
    [
        {},
        {"opens_itself": True},
        {"opening": "[THINK]", "closing": "[/THINK]", "is_special": True},
        {"opening": "<|muse|>", "closing": "<|speak|>", "is_special": True},
    ],
)
def test_a_thought_is_off_by_default_and_set_apart_however_it_is_marked(paddock, marks):
    worker = start(paddock, **marks)
    assert ask(worker) == ("", "OK", "stop")
    assert ask(worker, **ON) == ("hum", "OK", "stop")


@pytest.mark.parametrize(
    ("fields", "answer"),
    [
        (ON | {"max_tokens": 1}, ("hum", "O", "length")),
        (ON | {"max_reasoning_tokens": 2}, ("hu", "OK", "stop")),
        (ON | {"thinking_token_budget": 0}, ("", "OK", "stop")),
        (ON | {"stop": ["u", "K"]}, ("hum", "O", "stop")),
        (ON | {"include_reasoning": False}, ("", "OK", "stop")),
        (ON | {"best_of": 3}, ("hum", "OK", "stop")),
        (ON | {"json_schema": {"const": 7}}, ("hum", "7", "stop")),
        ({"reasoning_effort": "high"}, ("hum", "OK", "stop")),
        ({"reasoning_effort": "none"}, ("", "OK", "stop")),
    ],
)
def test_a_thought_has_its_own_budget_and_rules(worker, fields, answer):
    assert ask(worker, **fields) == answer


def test_logprobs_are_the_replys_and_usage_counts_the_thought_too(worker):
    body = {"messages": HELLO, "temperature": 0, "logprobs": True} | ON
    reply = worker.post("/v1/chat/completions", body)
    assert [each["token"] for each in reply["choices"][0]["logprobs"]["content"]] == ["O", "K", END]
    assert reply["usage"]["completion_tokens"] == 9


def test_a_raw_completion_is_left_as_the_model_wrote_it(worker):
    reply = worker.post("/v1/completions", {"prompt": "\n", "temperature": 0})
    assert reply["choices"][0]["text"] == "<think>hum</think> OK"


def test_an_endpoint_is_asked_not_to_think_and_its_thought_is_set_apart(paddock, worker):
    relayed = paddock.worker("--endpoint", f"{worker.url}/v1")
    assert ask(relayed, max_tokens=8, **ON) == ("hum", "OK", "stop")
    with ScriptedServer(write=lambda _: "<think>\nhum\n</think>\n\nOK") as endpoint:
        assert ask(paddock.worker("--endpoint", endpoint.url)) == ("hum", "OK", "stop")
        assert endpoint.seen[0]["chat_template_kwargs"] == {"enable_thinking": False}


def test_an_endpoint_that_thinks_unasked_gets_room_to_reply(paddock):
    def write(body):
        return "<think>hum\n</think>OK" if body.get("max_tokens") != 8 else "<think>hu"

    with ScriptedServer(write=write, finish_reason="length") as endpoint:
        relayed = paddock.worker("--endpoint", endpoint.url)
        assert ask(relayed, max_tokens=8)[1] == "OK"
        body = {"messages": HELLO, "max_tokens": 8, "max_reasoning_tokens": 20}
        assert relayed.post("/v1/chat/completions", body)["usage"]["completion_tokens"] == 8 + 28
        endpoint.script.write = lambda _: "hum\n</think>\n\nOK"
        assert ask(relayed)[:2] == ("hum", "OK")


def test_a_submission_has_its_own_variables_and_a_request_may_override_them(paddock):
    server = paddock.serve()
    folder = thinker(paddock.folder / "source")
    flags = ["--chat-template-kwargs", json.dumps(ON["chat_template_kwargs"]), "--profile=f16"]
    card = paddock.json("submit", folder, *flags)
    model = card["submission_id"]
    assert card["chat_template_kwargs"] == {"enable_thinking": True}
    assert ask(server, model=model) == ("hum", "OK", "stop")
    off = {"chat_template_kwargs": {"enable_thinking": False}}
    assert ask(server, model=model, **off) == ("", "OK", "stop")
    own = server.post(f"/models/{model}/chat", {"messages": HELLO})
    assert (own["reasoning_content"], own["model_output"]) == ("hum", "OK")

    (paddock.folder / "card.json").write_text(json.dumps(ON))
    assert paddock.json("preview", folder)["model_input"].endswith("<think></think>")
    assert paddock.json("preview", folder, "-f", "card.json")["model_input"].endswith("assistant\n")
