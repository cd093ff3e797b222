#include "server/arena/ratings/variants.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace paddock::arena {
namespace {

std::vector<std::string> variants_among(std::initializer_list<submission::Spec> specs) {
  std::vector<const submission::Spec*> versions;
  for (const submission::Spec& spec : specs) versions.push_back(&spec);
  return describe_variants(versions);
}

TEST(Variants, NameWhatDiffersAndNothingThatAllShare) {
  EXPECT_THAT(variants_among({{.params = {.best_of = 2}},
                              {.profile = "q8", .params = {.best_of = 2}},
                              {.params = {.temperature = 0.5, .best_of = 2}}}),
              testing::ElementsAre("q4", "q8", "q4, temperature 0.5"));
}

TEST(Variants, AreEmptyForALoneVersionAndForTwins) {
  const submission::Spec spec{.profile = "q8", .params = {.top_k = 1}};
  EXPECT_THAT(variants_among({spec}), testing::ElementsAre(""));
  EXPECT_THAT(variants_among({spec, spec}), testing::ElementsAre("", ""));
}

TEST(Variants, GiveAwayNoTemplateOrPath) {
  submission::Spec own{.formatter = chat::own_templates()};
  own.formatter.memory_template = "secret {memory}";
  own.reward = {submission::Reward::Kind::Model, {.repo = "secret", .folder = "/srv/secret"}};
  EXPECT_THAT(variants_among({own, {.formatter = chat::resolve({}, true)}}),
              testing::ElementsAre("own templates, reward model", "model formatter"));
}

}  // namespace
}  // namespace paddock::arena
