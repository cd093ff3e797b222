#include "jobs/convert/vllm/published_facts.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace paddock::convert {
namespace {

class PublishedFacts : public testing::Test {
 protected:
  artifacts::ModelFacts of(std::string_view class_name, std::string_view settings) {
    Json config = Json::parse(settings);
    config["architectures"] = Json::array({class_name});
    return read_published_facts(config, warnings);
  }

  std::vector<std::string> warnings;
};

TEST_F(PublishedFacts, ANestedHybridModelCachesOnlyItsAttentionLayers) {
  const auto facts = of("Qwen3_5ForConditionalGeneration", R"({"text_config": {
    "num_hidden_layers": 3, "hidden_size": 1024, "num_attention_heads": 8, "head_dim": 256,
    "num_key_value_heads": 2, "max_position_embeddings": 262144, "vocab_size": 500,
    "layer_types": ["linear_attention", "linear_attention", "full_attention"]}})");
  EXPECT_EQ(facts.kv_values_per_token, 2 * 2 * 256);
  EXPECT_EQ(facts.state_bytes_per_sequence, 2 * 1024 * 256 * 4);
  EXPECT_EQ(facts.context_length, 262144);
  EXPECT_EQ(facts.vocabulary_size, 500);
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(PublishedFacts, LatentAttentionCachesOneVectorForEachLayer) {
  const auto facts = of("DeepseekV3ForCausalLM", R"({"num_hidden_layers": 61, "kv_lora_rank": 512,
    "qk_rope_head_dim": 64, "num_attention_heads": 128, "hidden_size": 7168})");
  EXPECT_EQ(facts.kv_values_per_token, 61 * 576);
  EXPECT_EQ(facts.state_bytes_per_sequence, 0);
}

TEST_F(PublishedFacts, EveryLayerMayBeRecurrentWhereTheConfigDoesNotSayWhich) {
  const auto facts = of("FalconH1ForCausalLM",
                        R"({"num_hidden_layers": 4, "hidden_size": 64, "mamba_d_state": 256})");
  EXPECT_EQ(facts.state_bytes_per_sequence, 4 * 64 * 256 * 4);
}

TEST_F(PublishedFacts, WhatIsLeftOpenOrIsNonsenseIsGuessedWithAWarning) {
  const auto facts = of("MambaForCausalLM", R"({"n_layer": 4, "d_model": 100, "n_head": 0,
    "max_position_embeddings": -1, "seq_length": "long"})");
  EXPECT_EQ(facts.kv_values_per_token, 4 * 2 * 100);
  EXPECT_EQ(facts.context_length, 2048);
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("2048 tokens")));
}

TEST_F(PublishedFacts, ARobertaIsAnEncoderThatSkipsTwoPositions) {
  const auto facts = of("XLMRobertaForSequenceClassification", R"({"model_type": "xlm-roberta",
    "max_position_embeddings": 514, "id2label": {"0": "bad", "1": "good"}})");
  EXPECT_TRUE(facts.is_encoder);
  EXPECT_EQ(facts.context_length, 512);
  EXPECT_THAT(facts.labels, testing::ElementsAre("bad", "good"));
}

}  // namespace
}  // namespace paddock::convert
