#include <nlohmann/json.hpp>

#include <cmath>

#include "base/json/python_json.h"
#include "model/weights/config/modules.h"
#include "model/weights/gguf/gguf.h"
#include "model/weights/gguf/gguf_metadata.h"
#include "support/errors.h"

namespace paddock::weights {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::FieldsAre;
using testing::Not;

ModelConfig config_of(const std::string& model_type, const std::string& settings) {
  Json json = {{"model_type", model_type},      {"num_hidden_layers", 4},   {"hidden_size", 32},
               {"intermediate_size", 64},       {"num_attention_heads", 8}, {"head_dim", 8},
               {"max_position_embeddings", 128}};
  json.update(parse_python_json("{" + settings + "}", "config.json"));
  return read_model_config(json);
}

void expect_config_refused(const std::string& model_type, const std::string& settings,
                           const std::string& complaint) {
  EXPECT_THAT([&] { config_of(model_type, settings); }, fails_with(ErrorKind::Invalid, complaint));
}

constexpr const char* kAlternating = R"("sliding_window": 7, "layer_types":
    ["sliding_attention", "full_attention", "sliding_attention", "full_attention"], )";

TEST(Families, TheContextIsAsLongAsTheRopeServes) {
  const auto length = [](const std::string& rope, const char* model_type = "llama") {
    return config_of(model_type, R"("rope_scaling": {)" + rope + "}").architecture.context_length;
  };
  EXPECT_EQ(length(R"("type": "yarn", "factor": 4)"), 512);
  EXPECT_EQ(length(R"("type": "yarn", "factor": 4, "original_max_position_embeddings": 100)"), 400);
  EXPECT_EQ(length(R"("type": "yarn", "factor": 4, "original_max_position_embeddings": 16)"), 128);
  EXPECT_EQ(length(R"("type": "linear", "factor": 2)"), 256);
  EXPECT_EQ(length(R"("type": "linear", "factor": 8)", "gemma3_text"), 128);
  EXPECT_EQ(length(R"("type": "dynamic", "factor": 2)"), 128);
  EXPECT_EQ(length(""), 128);
  const std::string longrope = R"("type": "longrope", "original_max_position_embeddings": 32,
                                  "short_factor": [1, 1, 2, 2], "long_factor": )";
  EXPECT_EQ(length(longrope + "[1, 2, 4, 8]"), 32);
  EXPECT_EQ(length(longrope + "[1, 1, 2, 2]"), 128);
}

TEST(Families, PythonsInfinityIsAFaultOnlyWhereANumberIsRead) {
  EXPECT_NO_THROW(config_of("llama", R"("limits": [-Infinity, Infinity], "loss": NaN)"));
  expect_config_refused("llama", R"("rope_theta": Infinity)", "rope_theta");
  const std::string text = R"({"a":[-Infinity,NaN,-1],"b":"NaN \" Infinity \\","c":Infinity})";
  EXPECT_EQ(dump_python_json(parse_python_json(text, "it"), 2), text);
  EXPECT_EQ(parse_python_json(text, "it").at("b"), "NaN \" Infinity \\");
}

TEST(Families, Gemma3TakesWhatItsConfigLeavesOutFromTransformers) {
  const ModelConfig config = read_model_config(Json::parse(R"({"model_type": "gemma3",
      "text_config": {"hidden_size": 2560, "num_hidden_layers": 34, "sliding_window": 1024,
                      "rope_scaling": {"factor": 8.0, "rope_type": "linear"}}})"));
  const Architecture& model = config.architecture;
  EXPECT_THAT(model.layer(4), FieldsAre(4, 256, 1024, true, 4, 9216));
  EXPECT_THAT(model.layer(5), FieldsAre(4, 256, 0, false, 5, 9216));
  EXPECT_EQ(model.context_length, 131072);
  EXPECT_EQ(model.rotary.frequencies[0], 0.125F);
  EXPECT_EQ(model.local_attention.value().rotary.frequencies[0], 1);
  EXPECT_EQ(config.query_gain, 1);
}

TEST(Families, BothSpellingsOfGemma4sHeadsSurviveGguf) {
  for (const char* heads :
       {R"("global_head_dim": 16, "num_global_key_value_heads": 2)",
        R"("per_layer_config": {"01": {"head_dim": 16, "num_key_value_heads": 2},
                                "03": {"head_dim": 16, "num_key_value_heads": 2}})"}) {
    const ModelConfig config =
        config_of("gemma4_text", std::string(kAlternating) + heads + R"(, "attention_k_eq_v": true,
                  "num_kv_shared_layers": 2, "use_double_wide_mlp": true)");
    const Json metadata = describe_architecture(config);
    for (const Architecture& model :
         {config.architecture, read_architecture(metadata, config.rope.divisors, "it")}) {
      EXPECT_THAT(model.layer(1), FieldsAre(2, 16, 0, false, 1, 64));
      EXPECT_THAT(model.layer(2), FieldsAre(4, 8, 7, true, 0, 128));
      EXPECT_THAT(model.rotary.frequencies, ElementsAre(1, testing::Gt(0), 0, 0, 0, 0, 0, 0));
    }
    EXPECT_THAT(layer_modules(config, 0), Contains(Field(&Module::gguf_name, "attn_v")));
    EXPECT_THAT(layer_modules(config, 1), Not(Contains(Field(&Module::gguf_name, "attn_v"))));
    EXPECT_THAT(layer_modules(config, 2), Not(Contains(Field(&Module::gguf_name, "attn_k"))));
  }
}

TEST(Families, WhatTheEngineCannotFollowIsRefusedByName) {
  const std::string alternating = kAlternating;
  expect_config_refused("gemma3_text", R"("use_bidirectional_attention": true)", "embedding model");
  expect_config_refused("gemma4_text", alternating + R"("num_kv_shared_layers": 3)",
                        "num_kv_shared_layers");
  expect_config_refused("gemma4_text",
                        alternating + R"("per_layer_config": {"1": {"head_dim": 4}})",
                        "the same heads");
  expect_config_refused("gemma4_text", R"("per_layer_config": {"1": {"sliding_window": 4}})",
                        "sliding_window");
  expect_config_refused("gemma4_text", R"("enable_moe_block": true)", "top_k_experts");
  expect_config_refused("qwen3_moe", R"("num_experts": 4)", "at most the 4 of a layer");
  expect_config_refused("mistral3", R"("text_config": {"model_type": "mistral4"})", "'mistral4'");
}

TEST(Families, WhatLlamaCppWouldGetWrongIsKnownFromTheFile) {
  const auto obstacle = [](const std::string& model_type, const std::string& settings) {
    return find_own_setting(describe_architecture(config_of(model_type, settings))).value_or("");
  };
  using testing::HasSubstr;
  EXPECT_EQ(obstacle("ministral3", ""), "");
  EXPECT_EQ(obstacle("gemma3_text", R"("sliding_window_pattern": 3)"), "");
  EXPECT_EQ(obstacle("qwen3_moe", R"("norm_topk_prob": true)"), "");
  EXPECT_THAT(obstacle("gemma3_text", ""), HasSubstr("all of its layers"));
  EXPECT_THAT(obstacle("qwen3_moe", ""), HasSubstr("do not add up"));
  EXPECT_THAT(obstacle("qwen3_moe", R"("norm_topk_prob": true, "decoder_sparse_step": 2)"),
              HasSubstr("only some"));
  EXPECT_THAT(obstacle("gemma3_text", R"("rope_scaling": {"type": "yarn", "factor": 2})"),
              HasSubstr("magnitude"));
  EXPECT_THAT(obstacle("gemma4_text", kAlternating + std::string(R"("num_kv_shared_layers": 1)")),
              HasSubstr("unusual order"));
}

TEST(Families, ExpertsAreOneTensorInTheFileAndSeveralOutsideIt) {
  const TemporaryFolder folder;
  const Path path = folder.path() / "model.gguf";
  const std::vector<TensorInfo> tensors{{"blk.0.ffn_up_exps.1.weight", WeightType::F32, 1, 3},
                                        {"blk.0.ffn_up_exps.scale", WeightType::F32, 1, 3},
                                        {"blk.0.ffn_up_exps.0.weight", WeightType::F32, 1, 3}};
  GgufWriter writer(path, Json::object(), tensors);
  float value = 0;
  for (const TensorInfo& tensor : tensors) {
    writer.write_rows(tensor, 0, tensor_of(std::vector(3, ++value), 1).data);
  }
  EXPECT_TRUE(read_file(path).contains("blk.0.ffn_up_exps.weight"));

  const File file(path, File::Mode::Read);
  const GgufHeader header = read_gguf_header(file);
  EXPECT_EQ(header.tensors.size(), 3);
  value = 0;
  for (const TensorInfo& tensor : tensors) {
    const GgufHeader::Entry& entry = header.tensors.at(tensor.name);
    EXPECT_EQ(values_of(map_tensor(file, entry.offset, entry.info)), std::vector(3, ++value));
  }
}

}  // namespace
}  // namespace paddock::weights
