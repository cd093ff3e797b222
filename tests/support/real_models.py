"""What tests/full takes from outside: models on the hub, and llama.cpp's programs."""

import functools
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

from tests.support.paddock import ROOT

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LLAMA_PROGRAMS = ROOT / ".pixi" / "envs" / "llama" / "bin"


@functools.cache
def download(repo: str) -> Path:
    """The model's folder in the standard cache. Skips the test if the hub refuses this model."""
    wanted = ["*.json", "*.safetensors", "*.txt", "*.jinja", "tokenizer.model"]
    try:
        return Path(snapshot_download(repo, allow_patterns=wanted, ignore_patterns=["*/*"]))
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if isinstance(answer, HfHubHTTPError) and answer.response.status_code in (401, 403):
            pytest.skip(f"the hub refuses {repo}")
        raise
