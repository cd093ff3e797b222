"""The settings that change a language model's arithmetic, as arguments of write_model."""

from typing import Any

_SHORT = {"original_max_position_embeddings": 64}
_LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
_YARN = {"rope_type": "yarn", "factor": 32.0} | _SHORT
_LATE_WINDOWS = {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1}
_FACTORS = [1.0, 1.2, 1.5, 2.0, 3.0, 5.0, 8.0, 13.0]
_LONGROPE = {"rope_type": "longrope", "short_factor": _FACTORS, "long_factor": [20.0] * 8}
_LINEAR = {"rope_type": "linear", "factor": 8.0}

# What sets Gemma 4's E2B, 31B and 26B-A4B apart.
_SHARED_KEYS = {"num_kv_shared_layers": 3, "use_double_wide_mlp": True, "attention_k_eq_v": False}
_KEYS_AS_VALUES = {"attention_k_eq_v": True, "num_global_key_value_heads": 1}
_KEYS_AS_VALUES |= {"hidden_size_per_layer_input": 0}
_EXPERTS = {"enable_moe_block": True, "num_experts": 10, "top_k_experts": 3}
_EXPERTS |= {"moe_intermediate_size": 32}
_SLIDING, _FULL = "sliding_attention", "full_attention"
_FIVE_LAYERS = {"layer_types": [_SLIDING, _FULL, _SLIDING, _SLIDING, _FULL]}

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
    "rope-dynamic": {"config": {"rope_scaling": {"type": "dynamic", "factor": 2.0}}},
    "rope-yarn-from-the-card": {"context": 64, "config": {"rope_scaling": _YARN}},
    "mistral": {"family": "mistral", "head_dim": 32},
    "mistral3": {"family": "mistral3", "head_dim": 32},
    "qwen2": {"family": "qwen2", "tied": True},
    "qwen3": {"family": "qwen3", "head_dim": 128},
    "gpt2": {"family": "gpt2"},
}

# Paddock does not quantize these for vLLM.
GGUF_VARIANTS: dict[str, dict[str, Any]] = {
    "rope-longrope": {
        "config": {"rope_scaling": _LONGROPE | {"original_max_position_embeddings": 512}}
    },
    "ministral3": {"family": "ministral3", "tied": True},
    "mistral3-ministral3": {"family": "mistral3", "text_config": {"model_type": "ministral3"}},
    "qwen3-moe": {"family": "qwen3_moe", "head_dim": 32},
    "qwen3-moe-fused": {"family": "qwen3_moe", "fused_experts": True},
    "gemma3-text": {"family": "gemma3_text", "config": {"final_logit_softcapping": 5.0}},
    "gemma3-all-full": {"family": "gemma3_text", "config": {"sliding_window_pattern": 1}},
    "gemma3": {
        "family": "gemma3",
        "tied": True,
        "layers": 4,
        "head_dim": 32,
        "text_config": {"sliding_window_pattern": 3, "rope_scaling": _LINEAR},
    },
    "gemma4-e2b": {
        "family": "gemma4",
        "tied": True,
        "layers": 5,
        "text_config": _SHARED_KEYS | _FIVE_LAYERS,
    },
    "gemma4-31b": {"family": "gemma4_text", "config": _KEYS_AS_VALUES},
    "gemma4-26b-a4b": {"family": "gemma4_text", "config": _KEYS_AS_VALUES | _EXPERTS},
    "gemma4-unified": {"family": "gemma4_unified_text"},
}

# Standard GGUF has no keys for these, so only Paddock follows them.
OWN_VARIANTS: dict[str, dict[str, Any]] = {
    "mistral-window": {"family": "mistral", "config": {"sliding_window": 37}},
    "qwen2-late-windows": {"family": "qwen2", "config": _LATE_WINDOWS},
    "qwen3-moe-in-some-layers": {
        "family": "qwen3_moe",
        "layers": 3,
        "config": {"mlp_only_layers": [1], "norm_topk_prob": False, "moe_intermediate_size": 20},
    },
    "gemma3-all-sliding": {"family": "gemma3_text", "config": {"sliding_window_pattern": 6}},
    "gemma3-irregular": {"family": "gemma3_text", "layers": 5, "config": _FIVE_LAYERS},
    "gemma4-irregular": {
        "family": "gemma4_text",
        "layers": 5,
        "config": _FIVE_LAYERS | {"num_kv_shared_layers": 1, "hidden_size_per_layer_input": 12},
    },
    "llama-gelu": {"config": {"hidden_act": "gelu"}},
    "rope-yarn-tuned": {
        "config": {
            "rope_scaling": _YARN | {"beta_fast": 4, "truncate": False, "attention_factor": 0.8}
        }
    },
}
