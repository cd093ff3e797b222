"""A worker with a real model, called by real clients and calling a real llama-server."""

import json
import subprocess
from pathlib import Path

import openai
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tests.support.pypi import python_with
from tests.support.real_models import CHAT_MODEL, download, llama_server
from tests.support.tiny_models import write_model

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
KEY = "secret"


def quantized(paddock, source, profile):
    folder = paddock.folder / f"{source.name}-{profile}"
    fast = ("--no-calibration", "--no-quality-check")
    paddock.run("quantize", source, "-o", folder, "--profile", profile, *fast)
    return folder


@pytest.fixture(scope="module")
def artifact(module_paddock):
    return quantized(module_paddock, download(CHAT_MODEL), "q8")


@pytest.fixture(scope="module")
def ranker(module_paddock):
    return quantized(module_paddock, download(RANKER), "f16")


@pytest.fixture(scope="module")
def worker(module_paddock, artifact):
    return module_paddock.worker(artifact, env={"PADDOCK_KEY": KEY})


@pytest.fixture(scope="module")
def client(worker):
    return openai.OpenAI(base_url=f"{worker.url}/v1", api_key=KEY, _strict_response_validation=True)


def test_the_openai_client_chats_plainly_and_as_a_stream(client):
    (model,) = client.models.list()
    ask = {"model": model.id, "messages": QUESTION, "temperature": 0}
    plain = client.chat.completions.create(**ask, logprobs=True, top_logprobs=3)
    (choice,) = plain.choices
    assert ("Paris" in choice.message.content, choice.finish_reason) == (True, "stop")
    assert len(choice.logprobs.content) == plain.usage.completion_tokens

    options = {"logprobs": True, "top_logprobs": 3, "stream_options": {"include_usage": True}}
    with client.chat.completions.stream(**ask, **options) as stream:
        streamed = stream.get_final_completion()
    assert streamed.choices[0].message.content == choice.message.content
    assert streamed.choices[0].logprobs.content == choice.logprobs.content
    assert streamed.usage.total_tokens == plain.usage.total_tokens


def test_the_openai_client_completes_and_raises_its_own_errors(client):
    ask = {"model": "any", "prompt": "One, two, three,", "seed": 7, "n": 2, "best_of": 4}
    plain = client.completions.create(**ask, logprobs=2, stop=["."])
    assert [len(choice.logprobs.top_logprobs[0]) for choice in plain.choices] == [2, 2]
    with pytest.raises(openai.BadRequestError, match="top_p"):
        client.completions.create(**ask, top_p=7)
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


def test_the_kserve_client_speaks_v1_and_v2(worker):
    script = Path(__file__).with_name("kserve_client.py")
    command = [python_with("kserve==0.21.0"), script, worker.url, KEY, "The capital of France is"]
    version_1, version_2, binary = json.loads(subprocess.check_output(command))
    assert "Paris" in version_1[0]
    assert version_2 == binary == version_1


def reference_logits(source, *texts):
    model = AutoModelForSequenceClassification.from_pretrained(source, dtype=torch.float32)
    with torch.no_grad():
        encoded = AutoTokenizer.from_pretrained(source)(*texts, return_tensors="pt")
        return model(**encoded).logits[0].tolist()


def test_an_encoder_reward_model_scores_pairs_as_transformers_does(paddock, ranker):
    question, answers = QUESTION[0]["content"], ["It is Paris.", "I like trains."]
    worker = paddock.worker("--reward", ranker)
    scores = worker.post("/score", {"prompt": question, "candidates": answers})["scores"]
    expected = [reference_logits(download(RANKER), question, answer)[0] for answer in answers]
    assert scores == pytest.approx(expected, abs=0.02)
    assert scores[0] > scores[1]


def test_a_decoder_reward_model_scores_a_shared_context_as_transformers_does(paddock, tmp_path):
    source = write_model(tmp_path / "gpt2", "gpt2", labels=2, chat_template=None)
    worker = paddock.worker("--reward", quantized(paddock, source, "f16"), "--kv-type", "f32")
    history = [{"sender": "User", "message": "how good is the day"}]
    answers = ["good", "that was a good day for you"]
    scored = worker.post("/score", {"memory": "m", "chat_history": history, "candidates": answers})
    for answer, logits in zip(answers, scored["logits"], strict=True):
        text = f"Bot's Persona: m\n####\n\n<START>\nUser: how good is the day\nBot: {answer}"
        assert logits == pytest.approx(reference_logits(source, text), abs=0.005)


@pytest.mark.parametrize("repo", [None, "Skywork/Skywork-Reward-V2-Qwen3-0.6B"])
def test_a_reward_model_with_a_chat_template_scores_as_transformers_does(paddock, tmp_path, repo):
    source = download(repo) if repo else write_model(tmp_path / "qwen3", "qwen3", labels=1)
    worker = paddock.worker("--reward", quantized(paddock, source, "f16"), "--kv-type", "f32")
    answers = ["Paris.", "I would rather talk about cats."]
    scored = worker.post("/score", {"messages": QUESTION, "candidates": answers})
    tokenizer = AutoTokenizer.from_pretrained(source)
    for answer, logits in zip(answers, scored["logits"], strict=True):
        chat = [*QUESTION, {"role": "assistant", "content": answer}]
        text = tokenizer.apply_chat_template(chat, tokenize=False)
        assert logits == pytest.approx(reference_logits(source, text), abs=0.02)


@pytest.fixture(scope="module")
def llama_url(artifact):
    with llama_server(artifact / "model.gguf", KEY) as url:
        yield url


@pytest.mark.parametrize("formatter", ["model", "chatml"])
def test_llama_server_writes_candidates_for_either_ranking(paddock, llama_url, ranker, formatter):
    params = {"best_of": 3, "max_output_tokens": 12, "temperature": 0.7}
    body = {"messages": QUESTION, "formatter": formatter, "generation_params": params, "seed": 1}
    for reward, ranked_by in [("logprob", "logprob"), (ranker, "reward")]:
        worker = paddock.worker(
            "--endpoint", llama_url, "--reward", reward, env={"PADDOCK_ENDPOINT_KEY": KEY}
        )
        reply = worker.post("/reply", body)
        scores = [candidate["score"] for candidate in reply["candidates"]]
        assert (reply["ranked_by"], len(scores)) == (ranked_by, 3)
        assert scores == sorted(scores, reverse=True)
        assert "Paris" in reply["model_output"]
        assert "warning" not in worker.log()


def test_the_openai_client_streams_from_llama_server_through_a_worker(paddock, llama_url):
    worker = paddock.worker("--endpoint", llama_url, env={"PADDOCK_ENDPOINT_KEY": KEY})
    client = openai.OpenAI(base_url=f"{worker.url}/v1", api_key="none")
    ask = {"model": "any", "prompt": "The capital of France is", "temperature": 0, "max_tokens": 6}
    *chunks, last = client.completions.create(
        **ask, stream=True, stream_options={"include_usage": True}
    )
    assert len(chunks) > 2
    assert "Paris" in "".join(chunk.choices[0].text for chunk in chunks)
    assert last.usage.completion_tokens == 6
