"""Submissions on a real vLLM, through every stage."""

import json
import statistics
import subprocess

import pytest

from tests.support import vllm
from tests.support.paddock import wait_until
from tests.support.processes import descendants, is_running
from tests.support.real_models import CHAT_MODEL, download
from tests.support.tiny_models import write_model
from tests.support.tiny_tokenizers import CHATML

QUESTIONS = ["What is the capital of France?", "Name three fruits.", "Why is the sky blue?"]

# Written by transformers, in vLLM's environment.
WRITE_GLM = """
import sys, torch, transformers as t
torch.manual_seed(0)
config = t.Glm4Config(vocab_size=500, hidden_size=128, intermediate_size=256, num_hidden_layers=2,
    num_attention_heads=2, num_key_value_heads=2, head_dim=64, max_position_embeddings=2048,
    pad_token_id=0, eos_token_id=int(sys.argv[2]), initializer_range=0.1)
t.Glm4ForCausalLM(config).to(torch.bfloat16).save_pretrained(sys.argv[1])
"""


@pytest.fixture
def server(paddock):
    download(CHAT_MODEL)
    paddock.env |= vllm.server_environment() | {"PADDOCK_SKIP_STAGES": ""}
    return paddock.serve("--safety-budget=5s", "--profile-budget=10s")


def chat(server, model, question, **params):
    body = {"chat_history": [{"sender": "User", "message": question}], "logprobs": 20, "seed": 1}
    return server.post(f"/models/{model}/chat", body | {"generation_params": params})


def test_a_real_model_goes_through_every_stage_and_agrees_with_the_native_engine(paddock, server):
    reward = write_model(paddock.folder / "reward", labels=1, head_dim=32, chat_template=CHATML)
    flags = ["--reward-model", reward, "--max-input-tokens=128", "--max-output-tokens=16"]
    card = paddock.json("submit", CHAT_MODEL, "--engine=vllm", *flags)
    model = card["submission_id"]
    assert {stage["status"] for stage in card["stages"]} == {"done"}, card["stages"]
    assert card["hardware"]["engine"] == "vllm"
    twin_card = paddock.json("submit", CHAT_MODEL, *flags, "--skip=safety,profile")
    twin = twin_card["submission_id"]
    assert twin_card["hardware"]["engine"] == "native"
    assert card["quantization"]["kl"] == twin_card["quantization"]["kl"]

    # Greedy replies part ways at a near tie, after which they cannot be compared.
    gaps = []
    for question in QUESTIONS:
        ours, theirs = (
            chat(server, each, question, temperature=0, best_of=1)["candidates"][0]["logprobs"]
            for each in (twin, model)
        )
        for one, other in zip(ours, theirs, strict=False):
            listed = {top["token"]: top["logprob"] for top in other["top_logprobs"]}
            gaps.append(abs(one["logprob"] - listed[one["token"]]))
            if one["token"] != other["token"]:
                break
    # The native engine's 8-bit activations alone move single tokens by 0.2.
    print(f"{len(gaps)} tokens differ by {statistics.mean(gaps):.3f}, and {max(gaps):.3f} at most")
    assert len(gaps) > 12
    assert statistics.mean(gaps) < 0.08
    assert max(gaps) < 0.5

    reply = chat(server, model, QUESTIONS[1])
    scores = [candidate["score"] for candidate in reply["candidates"]]
    assert (reply["ranked_by"], len(scores)) == ("reward", 8)
    assert scores == sorted(scores, reverse=True)
    body = {"chat_history": [{"sender": "User", "message": QUESTIONS[1]}]}
    body["candidates"] = [candidate["text"] for candidate in reply["candidates"]]
    natively = paddock.worker("--reward", reward).post("/score", body)["scores"]
    assert scores == pytest.approx(natively, abs=0.1)
    assert max(natively) - min(natively) > 0.3

    battle = server.post("/battles", {"messages": [{"role": "user", "content": QUESTIONS[2]}]})
    revealed = json.dumps(server.post(f"/battles/{battle['battle_id']}/vote", {"winner": "a"}))
    assert model in revealed and twin in revealed

    processes = descendants(server.process.pid)
    for each in (model, twin):
        paddock.run("teardown", each)
    wait_until(lambda: not any(map(is_running, processes)), "the workers and vLLM to end")


def test_an_architecture_that_only_vllm_knows_passes_through(paddock, server):
    folder = write_model(paddock.folder / "glm")
    end = json.loads((folder / "config.json").read_text())["eos_token_id"]
    python = vllm.program().with_name("python")
    subprocess.run([python, "-c", WRITE_GLM, folder, str(end)], check=True, env=paddock.env)
    assert "--engine vllm" in paddock.refusal("submit", folder, status=None)

    flags = ["--engine=vllm", "--skip=safety,profile", "--max-output-tokens=8", "--best-of=2"]
    card = paddock.json("submit", folder, *flags)
    assert card["quantization"]["kl"] is None
    assert chat(server, card["submission_id"], "hello")["usage"]["completion_tokens"] > 0

    config = json.loads((folder / "config.json").read_text())
    config |= {"architectures": ["UnheardOfForCausalLM"], "model_type": "unheard_of"}
    (folder / "config.json").write_text(json.dumps(config))
    cause = paddock.refusal("submit", folder, *flags, status=None)
    assert "vLLM failed while loading" in cause and "unheard_of" in cause
