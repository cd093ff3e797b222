"""Trimming a cut reply on a server, and what the card says of its replies."""

from tests.support.scripted_server import ScriptedServer
from tests.support.streams import events, streamed_texts

CHAT = {"messages": [{"role": "user", "content": "Hi"}]}


def parrot(body):
    """Says its last turn again, if it has one, and is cut in the middle of the next sentence."""
    own = [each["content"] for each in body["messages"] if each["role"] == "assistant"]
    return (own[-1] if own else "Hello there.") + " And so"


def test_a_trimmed_reply_counts_as_cut_and_each_route_can_ask_for_the_rest(paddock):
    server = paddock.serve()
    with ScriptedServer(write=parrot, finish_reason="length") as endpoint:
        flags = ("--endpoint-url", endpoint.url, "--endpoint-model", "parrot", "--best-of", 1)
        card = paddock.json("submit", *flags, "--trim-to-sentence")
        model = card["submission_id"]

        openai = CHAT | {"model": model}
        (choice,) = server.post("/v1/chat/completions", openai)["choices"]
        assert (choice["message"]["content"], choice["finish_reason"]) == ("Hello there.", "length")
        for trims, text in (True, "Hello there."), (False, "Hello there. And so"):
            asked = {"trim_to_sentence": trims}
            stream = server.http.post(
                "/v1/chat/completions", json=openai | asked | {"stream": True}
            )
            assert streamed_texts(events(stream)) == [text]
            own = server.post(f"/models/{model}/chat", CHAT | {"generation_params": asked})
            assert own["model_output"] == text
        untrimmed = paddock.json("resubmit", model, "--no-trim-to-sentence")
        assert untrimmed["sample"]["reply"] == "Hello there. And so"
        assert not any("trim_to_sentence" in body for body in endpoint.seen)

    figures = card["replies"]
    found = {
        name: (figures[name]["value"], figures[name]["n"])
        for name in ("cut", "repeated", "repeated_with_history", "blank")
    }
    assert figures["stage"] == "stress"
    assert found == {
        "cut": (1, 9),
        "repeated": (4 / 9, 9),
        "repeated_with_history": (1, 4),
        "blank": (0, 9),
    }
    shown = paddock.run("show", model).stdout
    assert "trimmed to a sentence" in shown and "44.4% of 9 replies" in shown
    secret = server.post("/sign-in-links")["path"].split("#")[1]
    server.http.post("/ui/session", json={"secret": secret}, headers={"X-Paddock-Page": "1"})
    other = untrimmed["submission_id"]
    for page in f"/ui/models/{model}", f"/ui/compare?a={model}&b={other}":
        assert "44.4%" in server.http.get(page).text
