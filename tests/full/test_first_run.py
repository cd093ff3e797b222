"""The README's first commands, on the real model."""

import re

from tests.support.real_models import CHAT_MODEL, download


def test_a_real_model_makes_the_whole_trip_and_talks_sense(paddock):
    snapshot = download(CHAT_MODEL)

    text = paddock.run("submit", CHAT_MODEL).stdout
    name = text.split()[0]
    card = paddock.json("show", name)

    assert re.search(r"^  Reply +\w+", text, re.MULTILINE)
    assert card["status"] == "deployed"
    assert card["revision"] == snapshot.name
    assert (card["model_num_parameters"], card["model_size"]) == (134_515_008, "135M")
    assert card["stress"]["failed"] == card["stress"]["burst"]["failed"] == 0
    assert 1000 <= card["stress"]["full_length"]["prompt_tokens"] <= 1024

    question = "What is the capital of France?"
    assert "Paris" in paddock.run("chat", name, question, "--seed", 1).stdout
    body = {"model": name, "seed": 1, "messages": [{"role": "user", "content": question}]}
    server = paddock.serve(env={"PADDOCK_KEY": (paddock.home / "admin.key").read_text().strip()})
    served = server.post("/v1/chat/completions", body)
    assert "Paris" in served["choices"][0]["message"]["content"]
