#include "model/weights/config/family.h"

#include <algorithm>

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

Family mistral3() {
  Family family = mistral();
  family.model_type = "mistral3";
  family.text_model_type = "mistral";
  return family;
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
  static const std::vector<Family> kFamilies{llama(),   mistral(),   ministral(), mistral3(),
                                             qwen2(),   qwen3(),     gpt2(),      bert(),
                                             roberta(), distilbert()};
  return kFamilies;
}

const Family* find_family(std::string_view Family::* field, std::string_view value) {
  const auto found = std::ranges::find(families(), value, field);
  return found == families().end() ? nullptr : &*found;
}

}  // namespace paddock::weights
