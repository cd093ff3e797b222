"""The settings that change a language model's arithmetic, as arguments of write_model."""

from typing import Any

_SHORT = {"original_max_position_embeddings": 64}
_LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
_YARN = {"rope_type": "yarn", "factor": 32.0} | _SHORT
_LATE_WINDOWS = {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1}

VARIANTS: dict[str, dict[str, Any]] = {
    "llama": {},
    "llama-tied-mqa": {"tied": True, "kv_heads": 1, "dtype": "f16", "tokenizer": "sentencepiece"},
    "llama-wide-heads": {"head_dim": 64, "heads": 8, "shards": 3},
    "llama-odd-sizes": {
        "hidden": 60,
        "heads": 3,
        "kv_heads": 3,
        "feed_forward": 75,
        "dtype": "f32",
    },
    "llama-biases": {"config": {"attention_bias": True, "mlp_bias": True}},
    "rope-linear": {"config": {"rope_scaling": {"type": "linear", "factor": 4.0}}},
    "rope-llama3": {"config": {"rope_theta": 5e5, "rope_scaling": _LLAMA3 | _SHORT}},
    "rope-yarn": {"family": "qwen2", "config": {"rope_parameters": _YARN | {"rope_theta": 1e3}}},
    "mistral": {"family": "mistral", "head_dim": 32},
    "mistral3": {"family": "mistral3", "head_dim": 32},
    "qwen2": {"family": "qwen2", "tied": True},
    "qwen3": {"family": "qwen3", "head_dim": 128},
    "gpt2": {"family": "gpt2"},
}

# Standard GGUF has no keys for these, so only Paddock follows them.
OWN_VARIANTS: dict[str, dict[str, Any]] = {
    "mistral-window": {"family": "mistral", "config": {"sliding_window": 37}},
    "qwen2-late-windows": {"family": "qwen2", "config": _LATE_WINDOWS},
    "llama-gelu": {"config": {"hidden_act": "gelu"}},
    "rope-yarn-tuned": {
        "config": {
            "rope_scaling": _YARN | {"beta_fast": 4, "truncate": False, "attention_factor": 0.8}
        }
    },
}
