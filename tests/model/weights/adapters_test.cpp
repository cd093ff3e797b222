#include <nlohmann/json.hpp>

#include <cmath>

#include "model/weights/adapters/adapter_config.h"
#include "model/weights/adapters/leading_part.h"
#include "model/weights/adapters/update_math.h"
#include "support/errors.h"

namespace paddock::weights {
namespace {

AdapterConfig lora_with(std::string_view settings) {
  Json json = {{"peft_type", "LORA"}, {"lora_alpha", 32}};
  json.update(Json::parse(settings));
  return read_adapter_config(json);
}

TEST(Adapter, TheScaleFollowsAlphaRankAndTheModule) {
  AdapterConfig config = lora_with(R"({"alpha_pattern": {"v_proj": 8}})");
  EXPECT_EQ(config.scale("layers.0.q_proj", 16), 2);
  EXPECT_EQ(config.scale("layers.0.v_proj", 16), 0.5);
  EXPECT_EQ(config.scale("layers.0.qkv_proj", 16), 2);
  config.is_rank_stabilized = true;
  EXPECT_EQ(config.scale("layers.0.q_proj", 16), 8);
}

TEST(Adapter, TheFirstPatternThatFitsCounts) {
  const AdapterConfig config = lora_with(R"({"alpha_pattern": {
    "0.v_proj": 1, "^model\\.layers\\.[01]\\..*": 2, "^layers.*": 3, "v_proj": 4}})");
  EXPECT_EQ(config.scale("model.layers.0.v_proj", 1), 1);
  EXPECT_EQ(config.scale("model.layers.1.v_proj", 1), 2);
  EXPECT_EQ(config.scale("model.layers.10.v_proj", 1), 4);
  EXPECT_EQ(config.scale("model.layers.10.q_proj", 1), 32);
}

TEST(Adapter, APatternThatBacktracksWithoutEndIsRefused) {
  const AdapterConfig config = lora_with(R"({"alpha_pattern": {"(.*.*)*(.*)*!": 1}})");
  EXPECT_THAT([&] { config.scale("model.layers.10.self_attn.q_proj", 1); },
              fails_with(ErrorKind::Invalid, "takes too long"));
}

TEST(Adapter, WhatCannotBeMergedIsRefusedByNameWithTheWayOut) {
  for (const auto& [settings, complaint] : std::map<std::string, std::string>{
           {R"({"peft_type": "BOFT"})", "kind BOFT; merge it with peft's merge_and_unload"},
           {R"({"peft_type": "PREFIX_TUNING"})", "PREFIX_TUNING cannot be merged"},
           {R"({"init_lora_weights": "pissa_niter_4"})", "'pissa_niter_4' changed the base"},
           {R"({"alora_invocation_tokens": [1]})", "as an endpoint"},
           {R"({"use_something_new": true})", "use_something_new"},
           {R"({"alpha_pattern": {"(": 2}})", "not a regular expression"},
           {R"({"trainable_token_indices": [-1]})", "trainable_token_indices"},
           {R"({"layer_replication": [[0, 2000000]]})", "layer_replication"}}) {
    EXPECT_THAT([&] { lora_with(settings); }, fails_with(ErrorKind::Invalid, complaint));
  }
}

TEST(Adapter, ReplicatedLayersStayWithinTheBaseAndALimit) {
  Json base = {{"num_hidden_layers", 2U}};
  for (const char* ranges : {"[[0, 3]]", "[[0, 2], [0, 2], [0, 2], [0, 2], [0, 1]]"}) {
    const AdapterConfig config = lora_with(fmt::format(R"({{"layer_replication": {}}})", ranges));
    EXPECT_THAT([&] { replicate_layers(config, base); },
                fails_with(ErrorKind::Invalid, "layer_replication"));
  }
  replicate_layers(lora_with(R"({"layer_replication": [[0, 2], [1, 2]]})"), base);
  EXPECT_EQ(base["num_hidden_layers"], 3);
}

TEST(Adapter, MergingAddsTheProductAndDoraSetsEachRowsLength) {
  const Tensor matrix = tensor_of({1, 0, 0, -4}, 2);
  LoraUpdate update{tensor_of({1, 0}, 2), tensor_of({1, 2}, 1), 2};
  EXPECT_THAT(values_of(merge(matrix, update, 2)), testing::ElementsAre(3, 4, 0, -4));
  update.row_lengths = tensor_of({10, 1}, 1);
  EXPECT_THAT(values_of(merge(matrix, update, 2)), testing::ElementsAre(6, 8, 0, -1));
}

TEST(Adapter, LeadingSingularVectorsAreFoundAmongCloseOnesWithAnyThreads) {
  constexpr size_t kSide = 600;
  std::vector<float> values(kSide * kSide);
  for (size_t i = 0; i < kSide; ++i) values[i * kSide + i] = 1 - static_cast<float>(i) / kSide;
  const Tensor matrix = tensor_of(values, kSide);
  const std::vector<float> found = values_of(leading_singular_vectors(matrix, 3, 1));
  ASSERT_EQ(found.size(), 3 * kSide);
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_NEAR(std::abs(found[i]), i % kSide == i / kSide ? 1 : 0, 1e-5);
  }
  EXPECT_EQ(values_of(leading_singular_vectors(matrix, 3, 2)), found);
}

}  // namespace
}  // namespace paddock::weights
