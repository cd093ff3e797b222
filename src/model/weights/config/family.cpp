#include "model/weights/config/family.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/weights/config/family_settings.h"

namespace paddock::weights {
namespace {

Family llama() {
  return {.model_type = "llama",
          .gguf_name = "llama",
          .vllm_class = "Llama",
          .defaults = R"({"rms_norm_eps": 1e-6, "max_position_embeddings": 2048})",
          .modules = {{"token_embd", "embed_tokens"}, {"output_norm", "norm"}},
          .layer_prefix = "layers",
          .layer = {{"attn_norm", "input_layernorm"},
                    {"attn_q", "self_attn.q_proj"},
                    {"attn_k", "self_attn.k_proj"},
                    {"attn_v", "self_attn.v_proj"},
                    {"attn_output", "self_attn.o_proj"},
                    {"ffn_norm", "post_attention_layernorm"},
                    {"ffn_gate", "mlp.gate_proj"},
                    {"ffn_up", "mlp.up_proj"},
                    {"ffn_down", "mlp.down_proj"}},
          .classifier = {{"cls.output", "score"}}};
}

Family mistral() {
  Family family = llama();
  family.model_type = "mistral";
  family.vllm_class = "Mistral";
  family.defaults = R"({"rms_norm_eps": 1e-6, "max_position_embeddings": 131072,
                        "num_key_value_heads": 8, "sliding_window": 4096})";
  family.windows = Windows::Everywhere;
  return family;
}

Family ministral() {
  Family family = mistral();
  family.model_type = "ministral";
  return family;
}

Family ministral3() {
  Family family = mistral();
  family.model_type = "ministral3";
  family.gguf_name = "mistral3";
  family.vllm_class = "";
  family.defaults = R"({"rms_norm_eps": 1e-5, "max_position_embeddings": 262144, "head_dim": 128,
                        "num_key_value_heads": 8,
                        "rope_parameters": {"type": "yarn", "rope_theta": 1e6, "factor": 16,
                                            "original_max_position_embeddings": 16384, "mscale": 1,
                                            "mscale_all_dim": 1, "llama_4_scaling_beta": 0.1}})";
  family.ignored_keys = {"layer_types"};
  family.read_settings = read_ministral3_settings;
  return family;
}

// A model that also sees images, and has `text` as its text half.
Family wrapped(std::string_view model_type, Family text) {
  text.text_model_type = std::exchange(text.model_type, model_type);
  return text;
}

Module& module_of(Family& family, std::string_view gguf_name) {
  return *std::ranges::find(family.layer, gguf_name, &Module::gguf_name);
}

void add_experts(Family& family, const std::string& router, const std::string& experts) {
  family.layer.push_back({"ffn_gate_inp", router, Presence::WithExperts});
  for (const char* matrix : {"gate", "up", "down"}) {
    family.layer.push_back({fmt::format("ffn_{}_exps", matrix),
                            fmt::format("{}.*.{}_proj", experts, matrix), Presence::ForEachExpert});
  }
}

Family qwen2() {
  Family family = llama();
  family.model_type = family.gguf_name = "qwen2";
  family.vllm_class = "Qwen2";
  family.defaults = R"({"rms_norm_eps": 1e-6, "max_position_embeddings": 32768,
                        "sliding_window": 4096, "max_window_layers": 28})";
  family.rotary = Rotary::Pairs::Halves;
  family.windows = Windows::IfEnabled;
  return family;
}

Family qwen3() {
  Family family = qwen2();
  family.model_type = family.gguf_name = "qwen3";
  family.vllm_class = "Qwen3";
  family.defaults = R"({"rms_norm_eps": 1e-6, "max_position_embeddings": 32768, "head_dim": 128,
                        "sliding_window": 4096, "max_window_layers": 28})";
  family.layer.push_back({"attn_q_norm", "self_attn.q_norm"});
  family.layer.push_back({"attn_k_norm", "self_attn.k_norm"});
  return family;
}

Family qwen3_moe() {
  Family family = qwen3();
  family.model_type = "qwen3_moe";
  family.gguf_name = "qwen3moe";
  family.vllm_class = "";
  family.defaults = R"({"rms_norm_eps": 1e-6, "max_position_embeddings": 32768,
                        "intermediate_size": 6144, "num_key_value_heads": 4, "sliding_window": 4096,
                        "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768})";
  family.ignored_keys = {"layer_types", "max_window_layers"};
  family.read_settings = read_qwen3_moe_settings;
  for (const char* dense : {"ffn_gate", "ffn_up", "ffn_down"}) {
    module_of(family, dense).presence = Presence::WithoutExperts;
  }
  add_experts(family, "mlp.gate", "mlp.experts");
  return family;
}

Family gemma() {
  Family family = qwen3();
  family.vllm_class = "";
  family.keys.activation = "hidden_activation";
  family.norm_placement = NormPlacement::Around;
  family.activation = Activation::GeluTanh;
  family.windows = Windows::Alternating;
  module_of(family, "ffn_norm").source_name = "pre_feedforward_layernorm";
  family.layer.push_back({"post_attention_norm", "post_attention_layernorm"});
  family.layer.push_back({"post_ffw_norm", "post_feedforward_layernorm"});
  return family;
}

Family gemma3_text() {
  Family family = gemma();
  family.model_type = "gemma3_text";
  family.gguf_name = "gemma3";
  family.defaults = R"({"vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216,
      "num_hidden_layers": 26, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
      "max_position_embeddings": 131072, "rms_norm_eps": 1e-6, "tie_word_embeddings": true,
      "query_pre_attn_scalar": 256, "sliding_window": 4096, "rope_theta": 1e6,
      "rope_local_base_freq": 1e4})";
  family.read_settings = read_gemma3_settings;
  family.complete = [](Architecture& model) {
    // GGUF has no key for the attention's scale. llama.cpp knows the 27B model, whose scale is
    // not the usual one, by its depth. Any other scale goes into the queries' norm.
    constexpr int kLayersOf27B = 62;
    const int size = model.layers == kLayersOf27B ? std::max(model.hidden_size / model.heads, 1)
                                                  : model.head_size;
    model.attention_scale = static_cast<float>(1 / std::sqrt(size));
    model.embedding_scale = static_cast<float>(std::sqrt(model.hidden_size));
  };
  family.stores_norms_less_one = true;
  return family;
}

Family gemma3() {
  Family family = wrapped("gemma3", gemma3_text());
  family.ignored_keys = {"final_logit_softcapping"};
  return family;
}

Family gemma4_text() {
  using enum Presence;
  Family family = gemma();
  family.model_type = "gemma4_text";
  family.gguf_name = "gemma4";
  family.defaults = R"({"vocab_size": 262144, "hidden_size": 2304, "intermediate_size": 9216,
      "num_hidden_layers": 30, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
      "global_head_dim": 512, "max_position_embeddings": 131072, "rms_norm_eps": 1e-6,
      "tie_word_embeddings": true, "sliding_window": 512, "hidden_size_per_layer_input": 256,
      "rope_parameters": {"sliding_attention": {"rope_theta": 1e4}, "full_attention":
          {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1e6}}})";
  family.ignored_keys = {"sliding_window_pattern"};
  family.read_settings = read_gemma4_settings;
  family.complete = [](Architecture& model) {
    model.attention_scale = 1;
    model.normalizes_values = true;
    model.embedding_scale = static_cast<float>(std::sqrt(model.hidden_size));
  };
  family.modules.append_range(
      std::vector<Module>{{"per_layer_token_embd", "embed_tokens_per_layer", WithLayerInputs},
                          {"per_layer_model_proj", "per_layer_model_projection", WithLayerInputs},
                          {"per_layer_proj_norm", "per_layer_projection_norm", WithLayerInputs}});
  module_of(family, "attn_k").presence = module_of(family, "attn_k_norm").presence = WithOwnKeys;
  module_of(family, "attn_v").presence = WithOwnValues;
  add_experts(family, "router.proj", "experts");
  family.layer.append_range(
      std::vector<Module>{{"ffn_gate_inp.scale", "router.scale", WithExperts, true},
                          {"ffn_down_exps.scale", "router.per_expert_scale", WithExperts, true},
                          {"pre_ffw_norm_2", "pre_feedforward_layernorm_2", WithExperts},
                          {"post_ffw_norm_1", "post_feedforward_layernorm_1", WithExperts},
                          {"post_ffw_norm_2", "post_feedforward_layernorm_2", WithExperts},
                          {"inp_gate", "per_layer_input_gate", WithLayerInputs},
                          {"proj", "per_layer_projection", WithLayerInputs},
                          {"post_norm", "post_per_layer_input_norm", WithLayerInputs},
                          {"layer_output_scale.weight", "layer_scalar", Always, true}});
  return family;
}

Family gemma4_unified_text() {
  static const std::string kDefaults = [] {
    Json defaults = Json::parse(gemma4_text().defaults);
    defaults.update({{"max_position_embeddings", 262144}, {"sliding_window", 1024}});
    return defaults.dump();
  }();
  Family family = gemma4_text();
  family.model_type = "gemma4_unified_text";
  family.defaults = kDefaults;
  family.ignored_keys = {"sliding_window_pattern", "hidden_size_per_layer_input",
                         "enable_moe_block"};
  return family;
}

Family gpt2() {
  return {.model_type = "gpt2",
          .gguf_name = "gpt2",
          .vllm_class = "GPT2",
          .wrapper = "transformer",
          .keys = {"n_layer", "n_embd", "n_inner", "n_head", "n_positions", "layer_norm_epsilon",
                   "activation_function"},
          .defaults =
              R"({"layer_norm_epsilon": 1e-5, "n_positions": 1024, "tie_word_embeddings": true})",
          .norm = Norm::Layer,
          .activation = Activation::GeluTanh,
          .rotary = std::nullopt,
          .stores_transposed = true,
          .modules = {{"token_embd", "wte"}, {"position_embd", "wpe"}, {"output_norm", "ln_f"}},
          .layer_prefix = "h",
          .layer = {{"attn_norm", "ln_1"},
                    {"attn_qkv", "attn.c_attn"},
                    {"attn_output", "attn.c_proj"},
                    {"ffn_norm", "ln_2"},
                    {"ffn_up", "mlp.c_fc"},
                    {"ffn_down", "mlp.c_proj"}},
          .classifier = {{"cls.output", "score"}}};
}

Family bert() {
  return {.model_type = "bert",
          .gguf_name = "bert",
          .keys = {.norm_epsilon = "layer_norm_eps"},
          .defaults = R"({"layer_norm_eps": 1e-12, "max_position_embeddings": 512})",
          .is_decoder = false,
          .norm = Norm::Layer,
          .norm_placement = NormPlacement::After,
          .activation = Activation::Gelu,
          .rotary = std::nullopt,
          .modules = {{"token_embd", "embeddings.word_embeddings"},
                      {"position_embd", "embeddings.position_embeddings"},
                      {"token_types", "embeddings.token_type_embeddings"},
                      {"token_embd_norm", "embeddings.LayerNorm"}},
          .layer_prefix = "encoder.layer",
          .layer = {{"attn_q", "attention.self.query"},
                    {"attn_k", "attention.self.key"},
                    {"attn_v", "attention.self.value"},
                    {"attn_output", "attention.output.dense"},
                    {"attn_output_norm", "attention.output.LayerNorm"},
                    {"ffn_up", "intermediate.dense"},
                    {"ffn_down", "output.dense"},
                    {"layer_output_norm", "output.LayerNorm"}},
          .classifier = {{"cls", "pooler.dense"}, {"cls.output", "classifier"}}};
}

Family roberta() {
  Family family = bert();
  family.model_type = family.wrapper = "roberta";
  family.vllm_class = "Roberta";
  family.positions_follow_pad = true;
  family.classifier = {{"cls", "classifier.dense"}, {"cls.output", "classifier.out_proj"}};
  return family;
}

Family distilbert() {
  Family family = bert();
  family.model_type = "distilbert";
  family.keys = {"n_layers",       "dim",       "hidden_dim", "n_heads", "max_position_embeddings",
                 "layer_norm_eps", "activation"};
  family.pooler_activation = Activation::Relu;
  std::erase_if(family.modules, [](const Module& each) { return each.gguf_name == "token_types"; });
  family.layer_prefix = "layer";
  family.layer = {{"attn_q", "attention.q_lin"},
                  {"attn_k", "attention.k_lin"},
                  {"attn_v", "attention.v_lin"},
                  {"attn_output", "attention.out_lin"},
                  {"attn_output_norm", "sa_layer_norm"},
                  {"ffn_up", "ffn.lin1"},
                  {"ffn_down", "ffn.lin2"},
                  {"layer_output_norm", "output_layer_norm"}};
  family.classifier = {{"cls", "pre_classifier"}, {"cls.output", "classifier"}};
  return family;
}

}  // namespace

std::span<const Family> families() {
  static const std::vector<Family> kFamilies{llama(),
                                             mistral(),
                                             ministral(),
                                             ministral3(),
                                             wrapped("mistral3", mistral()),
                                             wrapped("mistral3", ministral3()),
                                             qwen2(),
                                             qwen3(),
                                             qwen3_moe(),
                                             gemma3_text(),
                                             gemma3(),
                                             gemma4_text(),
                                             wrapped("gemma4", gemma4_text()),
                                             gemma4_unified_text(),
                                             wrapped("gemma4_unified", gemma4_unified_text()),
                                             gpt2(),
                                             bert(),
                                             roberta(),
                                             distilbert()};
  return kFamilies;
}

const Family* find_family(std::string_view Family::* field, std::string_view value) {
  const auto found = std::ranges::find(families(), value, field);
  return found == families().end() ? nullptr : &*found;
}

}  // namespace paddock::weights
