#include <nlohmann/json.hpp>

#include "model/weights/config/model_config.h"
#include "support/errors.h"

namespace paddock::weights {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using testing::IsEmpty;

Architecture architecture_with(const std::string& settings) {
  Json json = Json::parse(R"({"model_type": "llama", "num_hidden_layers": 3, "hidden_size": 32,
                              "intermediate_size": 64, "num_attention_heads": 8})");
  json.update(Json::parse("{" + settings + "}"));
  return read_model_config(json).architecture;
}

void expect_refused(const std::string& settings, const std::string& complaint) {
  EXPECT_THAT([&] { architecture_with(settings); }, fails_with(ErrorKind::Invalid, complaint));
}

TEST(ModelConfig, TheHeadSizeIsTheGivenOneOrElseTheQuotient) {
  EXPECT_EQ(architecture_with(R"("head_dim": 16)").head_size, 16);
  EXPECT_EQ(architecture_with(R"("head_dim": null)").head_size, 4);
  EXPECT_EQ(architecture_with("").head_size, 4);
}

TEST(ModelConfig, TheVocabularysSizeIsKnownBeforeTheWeightsIfItIsStated) {
  EXPECT_EQ(architecture_with(R"("vocab_size": 49152)").vocabulary_size, 49152);
  for (const char* unclear : {"", R"("vocab_size": -1)", R"("vocab_size": 18446744073709551615)"}) {
    EXPECT_EQ(architecture_with(unclear).vocabulary_size, 0) << unclear;
  }
}

TEST(ModelConfig, EverySpellingOfTheRopeSettingsMeansTheSame) {
  for (const char* spelling :
       {R"("rope_theta": 100, "rope_scaling": {"type": "linear", "factor": 2})",
        R"("rope_theta": 100.0, "rope_scaling": {"rope_type": "linear", "factor": 2.0})",
        R"("rope_parameters": {"rope_type": "linear", "factor": 2, "rope_theta": 100})",
        R"("rope_scaling": null, "rope_theta": 5,
           "rope_parameters": {"rope_type": "linear", "factor": 2, "rope_theta": 100})"}) {
    EXPECT_THAT(architecture_with(spelling).rotary.frequencies, ElementsAre(0.5, FloatEq(0.05)));
  }
}

TEST(ModelConfig, Llama3AndYarnSlowOnlyTheSlowPairs) {
  const Rotary llama3 = architecture_with(R"("rope_theta": 1e6, "rope_scaling": {
      "rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
      "original_max_position_embeddings": 1024})")
                            .rotary;
  EXPECT_THAT(llama3.frequencies, ElementsAre(1, FloatEq(0.001 / 8)));
  EXPECT_EQ(llama3.magnitude, 1);

  const Rotary yarn = architecture_with(R"("rope_theta": 1e6, "rope_scaling": {
      "type": "yarn", "factor": 4, "original_max_position_embeddings": 1024})")
                          .rotary;
  EXPECT_THAT(yarn.frequencies, ElementsAre(1, FloatEq(0.001 / 4)));
  EXPECT_FLOAT_EQ(yarn.magnitude, 1.1386294);
}

TEST(ModelConfig, SlidingWindowsFollowEachFamilysRule) {
  const auto windows = [](const char* settings) {
    return architecture_with(settings).sliding_windows;
  };
  EXPECT_THAT(windows(R"("sliding_window": 7)"), IsEmpty());
  EXPECT_THAT(windows(R"("model_type": "mistral")"), ElementsAre(4096, 4096, 4096));
  EXPECT_THAT(windows(R"("model_type": "mistral", "sliding_window": null)"), IsEmpty());
  EXPECT_THAT(windows(R"("model_type": "qwen2", "sliding_window": 7)"), IsEmpty());
  EXPECT_THAT(windows(R"("model_type": "qwen2", "sliding_window": 7, "use_sliding_window": true,
                         "max_window_layers": 2)"),
              ElementsAre(0, 0, 7));
  EXPECT_THAT(windows(R"("model_type": "ministral", "sliding_window": 7, "layer_types":
                         ["sliding_attention", "full_attention", "sliding_attention"])"),
              ElementsAre(7, 0, 7));
}

TEST(ModelConfig, WhatTheEngineWouldRunWronglyIsRefused) {
  expect_refused(R"("rope_scaling": {"type": "mrope"})", "'mrope' is not supported");
  expect_refused(R"("partial_rotary_factor": 0.5)", "partial_rotary_factor");
  expect_refused(R"("hidden_act": "mish")", "'mish' is not supported");
  expect_refused(R"("scale_attn_by_inverse_layer_idx": true)", "only false is supported");
  expect_refused(R"("num_key_value_heads": 3)", "must divide");
  expect_refused(R"("model_type": "mamba")", "submit it as an endpoint");
  expect_refused(R"("architectures": ["LlamaForTokenClassification"])", "unsupported");
  expect_refused(R"("model_type": "bert", "architectures": ["BertForMaskedLM"])", "unsupported");
}

TEST(ModelConfig, NumbersThatWouldOverflowAreRefusedBeforeAnyWork) {
  expect_refused(R"("rope_theta": 1e39)", "(rope_theta): must be from 2 to 1e+12, not 1e+39");
  expect_refused(R"("rope_scaling": {"type": "linear", "factor": 1e-50})", "the rope's factor");
  expect_refused(R"("rms_norm_eps": 1e39)", "epsilon: must be from 0 to 1");
  expect_refused(R"("head_dim": 262144)", "262144 wide together");
  expect_refused(R"("head_dim": 3)", "must be even");
}

TEST(ModelConfig, AllFaultsAreReportedTogether) {
  expect_refused(R"("num_hidden_layers": 0, "hidden_size": "big", "rope_theta": -1)", "3 problems");
}

}  // namespace
}  // namespace paddock::weights
