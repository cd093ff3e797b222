"""Reads server-sent events."""

import json
from typing import Any

import httpx


def events(response: httpx.Response) -> list[Any]:
    """The objects of a stream that must have ended well."""
    assert response.status_code == 200, response.text
    assert response.headers["content-type"].startswith("text/event-stream")
    *data, last = [event.removeprefix("data: ") for event in response.text.split("\n\n")[:-1]]
    assert last == "[DONE]"
    return [json.loads(text) for text in data]


def streamed_texts(chunks: list[Any]) -> list[str]:
    """Each choice's text, from the chunks of either OpenAI route."""
    texts: dict[int, str] = {}
    for choice in (choice for chunk in chunks for choice in chunk["choices"]):
        piece = choice["delta"].get("content", "") if "delta" in choice else choice["text"]
        texts[choice["index"]] = texts.get(choice["index"], "") + piece
    return [texts[index] for index in range(len(texts))]
