"""DRY and XTC, against a real llama-server on a model whose logits are known."""

from random import Random

import httpx
import pytest

from tests.support.bigram_models import write_bigram_model
from tests.support.real_models import llama_server

LETTERS = "abcdefgh"
PLAIN = {"temperature": 0, "top_k": 0, "top_p": 1, "min_p": 0, "max_tokens": 120}


@pytest.fixture(scope="module")
def complete(module_paddock):
    """Gives our text and llama-server's."""
    random = Random(3)
    steps = [12 + 0.37 * step for step in range(len(LETTERS))]
    logits = {
        letter: dict(zip(LETTERS, random.sample(steps, len(steps)), strict=True))
        for letter in LETTERS
    }
    write_bigram_model(module_paddock.folder / "source", logits)
    module_paddock.run("quantize", "./source", "-o", "model", "--profile=f16", "--no-quality-check")
    worker = module_paddock.worker("model")
    with (
        llama_server(module_paddock.folder / "model" / "model.gguf", "key") as url,
        httpx.Client(
            base_url=url, headers={"Authorization": "Bearer key"}, trust_env=False
        ) as peer,
    ):
        yield lambda fields: [
            client.post(
                "/v1/completions", json={"prompt": "abcabfgabc"} | PLAIN | fields, timeout=60
            ).json()["choices"][0]["text"]
            for client in (worker.http, peer)
        ]


@pytest.mark.parametrize(
    "fields",
    [
        {"dry_multiplier": 0.8},
        {"dry_multiplier": 0.3, "dry_base": 1.2, "dry_allowed_length": 1},
        {"dry_multiplier": 2.0, "dry_allowed_length": 4, "dry_penalty_last_n": 20},
        {"dry_multiplier": 0.8, "dry_sequence_breakers": ["g", "ca"]},
        {"xtc_probability": 1},
        {"xtc_probability": 1, "xtc_threshold": 0.2, "top_k": 4},
        {"xtc_probability": 1, "xtc_threshold": 0.07, "min_p": 0.3, "dry_multiplier": 0.8},
    ],
)
def test_a_sampler_writes_what_llama_server_does(complete, fields):
    ours, theirs = complete(fields)
    assert ours == theirs
    assert ours != complete({})[0]
