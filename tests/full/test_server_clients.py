"""Real clients and a real endpoint, against a server with a real model."""

import json
import subprocess
from pathlib import Path

import openai
import pytest

from tests.support.pypi import python_with
from tests.support.real_models import CHAT_MODEL, download, llama_server

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
PARAMS = {"best_of": 2, "max_output_tokens": 16, "max_input_tokens": 256, "temperature": 0.3}


@pytest.fixture(scope="module")
def server(module_paddock):
    download(CHAT_MODEL)
    return module_paddock.serve(env={"LLAMA_KEY": "llama-secret"})


@pytest.fixture(scope="module")
def model(server):
    return server.deploy(CHAT_MODEL, generation_params=PARAMS)


@pytest.fixture
def client(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.key, max_retries=0)


def test_the_openai_client_chats_through_an_alias(server, model, client):
    assert server.http.put("/aliases/production", json={"submission_id": model}).is_success
    assert {model, "production"} <= {listed.id for listed in client.models.list()}
    assert client.models.retrieve("production").owned_by == "admin"

    ask = {"model": "production", "messages": QUESTION, "seed": 1}
    plain = client.chat.completions.create(**ask, logprobs=True, top_logprobs=2)
    assert plain.model == model
    assert "Paris" in plain.choices[0].message.content
    assert len(plain.choices[0].logprobs.content[0].top_logprobs) == 2
    chunks = client.chat.completions.create(**ask, stream=True)
    streamed = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert streamed == plain.choices[0].message.content

    raw = client.completions.create(model=model, prompt="1, 2, 3, 4,", max_tokens=2, temperature=0)
    assert raw.choices[0].text == " 5"


def test_the_openai_client_understands_refusals(model, client):
    with pytest.raises(openai.NotFoundError):
        client.chat.completions.create(model="nobody", messages=QUESTION)
    with pytest.raises(openai.BadRequestError, match="temperature"):
        client.chat.completions.create(model=model, messages=QUESTION, temperature=-1, stream=True)
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


# Both would otherwise fetch prices or send traces.
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LANGSMITH_TRACING": "false"}
OFFLINE |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


def through(requirement, function, server, model, home):
    script = Path(__file__).with_name("framework_clients.py")
    command = [python_with(requirement), script, function, f"{server.url}/v1", server.key, model]
    output = subprocess.check_output(command, env=OFFLINE | {"HOME": str(home)}, text=True)
    return json.loads(output.splitlines()[-1])


def test_litellm_gets_text_though_it_offers_tools(server, model, tmp_path):
    found = through("litellm==1.115.1", "litellm_chat", server, model, tmp_path)
    assert "Paris" in found["plain"]
    assert found["streamed"] == found["plain"]


def test_langchain_gets_its_structured_output(server, model, tmp_path):
    found = through("langchain-openai==1.8.11", "langchain_structure", server, model, tmp_path)
    assert found["city"] == "Paris"


def test_lm_evaluation_harness_scores_choices_by_log_likelihood(server, model, tmp_path):
    rows = [
        {"text": "The capital of France is", "choices": ["Rome", "Paris"], "label": 1},
        {"text": "One, two, three,", "choices": ["four", "purple"], "label": 0},
        {"text": "Cows eat", "choices": ["grass", "telescopes"], "label": 1},  # a wrong label
    ]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    task = {"task": "local", "dataset_path": "json", "test_split": "test"}
    task |= {"dataset_kwargs": {"data_files": {"test": "rows.jsonl"}}}
    task |= {"output_type": "multiple_choice", "metric_list": [{"metric": "acc"}]}
    task |= {"doc_to_text": "text", "doc_to_choice": "choices", "doc_to_target": "label"}
    (tmp_path / "local.yaml").write_text(json.dumps(task))
    settings = f"model={model},base_url={server.url}/v1/completions"
    settings += f",tokenizer={download(CHAT_MODEL)},tokenizer_backend=huggingface"
    python = python_with("lm-eval[api]==0.4.13", "transformers==5.17.0")
    command = [python, "-m", "lm_eval", "--model", "local-completions", "--model_args", settings]
    command += ["--tasks", "local.yaml", "--output_path", "out"]
    environment = OFFLINE | {"HOME": str(tmp_path), "OPENAI_API_KEY": server.key}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    [results] = tmp_path.glob("out/**/results*.json")
    assert json.loads(results.read_text())["results"]["local"]["acc,none"] == pytest.approx(2 / 3)


def test_chaiverses_client_submits_polls_chats_and_deactivates(server, tmp_path):
    key = server.post("/keys", {"owner": "ada", "role": "developer"})["key"]
    # 1.4.2 holds no code: it only requires `chaiverse`, the same client under a later name.
    python = python_with("chai-guanaco==1.4.1")
    script = Path(__file__).with_name("chai_client.py")
    output = subprocess.check_output(
        [python, script, server.url, key, CHAT_MODEL], env={"HOME": str(tmp_path)}, text=True
    )
    assert "submitted by ada" in output
    found = json.loads(output.splitlines()[-1])
    assert found["status"] == "deployed"
    assert list(found["after"].values()) == ["inactive"]
    first, second = found["replies"]
    assert first["model_output"].strip()
    assert second["model_input"].endswith(
        f"{first['model_output']}\nYou: How is the weather?\nIda:"
    )


def test_llama_server_is_an_endpoint_submission(server, module_paddock, model, client):
    [weights] = (module_paddock.home / "artifacts").glob("*/model.gguf")
    with llama_server(weights, "llama-secret") as url:
        endpoint = {
            "url": url,
            "model": "smol",
            "api_key_env": "LLAMA_KEY",
            "tokenizer": CHAT_MODEL,
        }
        submitted = server.post(
            "/models/submit", {"endpoint": endpoint, "generation_params": PARAMS}
        )
        card = server.settle(submitted["submission_id"], seconds=600)
        assert card["status"] == "deployed", card["failure"]
        ask = {"model": card["submission_id"], "messages": QUESTION, "temperature": 0}
        reply = client.chat.completions.create(**ask)
    assert "Paris" in reply.choices[0].message.content
