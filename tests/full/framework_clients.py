"""Calls a server through LiteLLM or LangChain, each in an environment of its own."""

import json
import sys

QUESTION = "Which city is the capital of France?"


def litellm_chat(url, key, model):
    import litellm

    litellm.telemetry = False
    ask = {"model": f"openai/{model}", "api_base": url, "api_key": key, "temperature": 0}
    ask["messages"] = [{"role": "user", "content": QUESTION}]
    tools = [{"type": "function", "function": {"name": "clock", "parameters": {"type": "object"}}}]
    chunks = litellm.completion(**ask, stream=True)
    return {
        "plain": litellm.completion(**ask, tools=tools).choices[0].message.content,
        "streamed": "".join(chunk.choices[0].delta.content or "" for chunk in chunks),
    }


def langchain_structure(url, key, model):
    from typing import Literal

    from langchain_openai import ChatOpenAI
    from pydantic import BaseModel

    class Answer(BaseModel):
        city: Literal["Lyon", "Paris"]
        certain: bool

    chat = ChatOpenAI(base_url=url, api_key=key, model=model, temperature=0, max_tokens=40)
    return chat.with_structured_output(Answer).invoke(QUESTION).model_dump()


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
