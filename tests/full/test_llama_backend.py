"""The llama.cpp back end through the real program, on a GPU if there is one."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from transformers import AutoModelForSequenceClassification

from tests.support.gpus import scripted_gpus
from tests.support.oracle import classifier_gaps, in_f16, load, top_five_gaps
from tests.support.paddock import ROOT
from tests.support.real_models import CHAT_MODEL
from tests.support.tiny_models import write_model
from tests.support.tiny_variants import OWN_VARIANTS, VARIANTS

LLAMA = ["--engine", "llama.cpp"]
BOUND = 0.03


@pytest.fixture(autouse=True)
def llama_build(paddock):
    paddock.program = ROOT / "build-llama" / "paddock"


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_predicts_as_transformers_does(paddock, tmp_path, variant):
    folder = write_model(tmp_path / variant, **VARIANTS[variant])
    worker = paddock.worker(in_f16(paddock, folder), *LLAMA, "--kv-type", "f32")
    assert "llama.cpp on" in worker.log()
    assert top_five_gaps(worker, load(folder)).max() < BOUND


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3", "gpt2", "bert"])
def test_reward_models_score_as_transformers_does(paddock, tmp_path, tiny_artifact, family):
    folder = write_model(tmp_path / family, family, labels=2)
    worker = paddock.worker(tiny_artifact, "--reward", in_f16(paddock, folder), *LLAMA)
    expected = load(folder, AutoModelForSequenceClassification)
    assert classifier_gaps(worker, expected, folder).max() < BOUND


@pytest.mark.parametrize("variant", ["llama-gelu", "rope-yarn-tuned"])
def test_a_model_that_it_would_get_wrong_is_refused(paddock, tmp_path, variant):
    artifact = in_f16(paddock, write_model(tmp_path / variant, **OWN_VARIANTS[variant]))
    refusal = paddock.run("worker", artifact, "--port", "0", *LLAMA, status=2)
    assert "use --engine native" in refusal.stderr


def test_more_prompts_than_it_has_sequences_are_served_at_once(paddock, tiny_artifact):
    worker = paddock.worker(tiny_artifact, *LLAMA)

    def complete(number):
        body = {"prompt": f"{number} is next", "max_tokens": 3, "n": 8, "ignore_eos": True}
        return worker.post("/v1/completions", body)["usage"]["completion_tokens"]

    with ThreadPoolExecutor(16) as clients:
        assert set(clients.map(complete, range(300))) == {24}


def test_a_server_passes_its_engine_on_and_the_card_records_it(paddock, tiny_model):
    paddock.serve(*LLAMA)
    card = paddock.json("submit", tiny_model)
    assert card["hardware"]["engine"] == "llama.cpp"
    assert any("measuring the loss with llama.cpp" in line["entry"] for line in card["logs"])


def test_a_context_cut_to_the_sliding_window_is_on_the_card(paddock, tmp_path):
    folder = write_model(tmp_path / "windowed", family="mistral", config={"sliding_window": 200})
    server = paddock.serve(*LLAMA)
    params = {"best_of": 1, "max_input_tokens": 128, "max_output_tokens": 8}
    card = server.get(
        f"/models/{server.deploy(folder, generation_params=params, skip=['quality'])}"
    )
    assert any("to 200 tokens, since llama.cpp ignores" in text for text in card["warnings"])


def test_a_worker_that_cannot_use_the_servers_gpu_does_not_fall_back(paddock, tiny_model):
    server = paddock.serve(env=scripted_gpus(paddock.folder, 10, held_mib=45_000))
    submitted = server.post("/models/submit", {"model_repo": str(tiny_model), "skip": ["quality"]})
    card = server.settle(submitted["submission_id"])
    assert card["status"] == "failed"
    assert "there is no GPU 'CUDA9'" in str(card)  # the only one with room


def test_a_real_model_is_checked_and_chats_best_of_n_from_the_prefix_cache(paddock):
    quantize = ["quantize", CHAT_MODEL, "--no-calibration", "-o"]
    native = paddock.json(*quantize, "native")["loss"]
    loss = paddock.json(*quantize, "q4", *LLAMA)["loss"]
    assert loss["kl"] != native["kl"]
    assert loss["kl"] == pytest.approx(native["kl"], rel=0.1)

    worker = paddock.worker(paddock.folder / "q4", *LLAMA)
    messages = [{"role": "user", "content": "What is the capital of Italy?"}]
    body = {"messages": messages, "max_tokens": 12, "best_of": 4, "temperature": 0.3, "seed": 1}
    first, second = (worker.post("/v1/chat/completions", body) for _ in range(2))
    assert "Rome" in first["choices"][0]["message"]["content"]
    usage = second["usage"]
    assert usage["prompt_tokens_details"]["cached_tokens"] == usage["prompt_tokens"] - 1
