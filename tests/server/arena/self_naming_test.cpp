#include "server/arena/battles/self_naming.h"

#include <gtest/gtest.h>

namespace paddock::arena {
namespace {

std::string shown(std::string_view reply, const std::string& model_name = "Sunny",
                  const chat::Conversation& conversation = {}) {
  submission::Record record{.id = "meta-llama-3-8b_v2"};
  record.spec.model.repo = "meta/Llama-3-8B";
  record.spec.model_name = model_name;
  return hide_names(reply, own_names(record), conversation);
}

TEST(SelfNaming, HidesANameWhereItIsUsedAsOne) {
  for (const auto& [reply, hidden] : std::map<std::string, std::string>{
           {"I'm llama, by Meta.", "I'm [name], by [name]."},
           {"As Llama3, I cannot.", "As [name], I cannot."},
           {"LLAMA-3-8B here", "[name] here"},
           {"my name is **sunny**", "my name is **[name]**"},
           {"meta-llama-3-8b_v2", "[name]"},
           {"I am Qwen2.5-7B, created by Alibaba Cloud.", "I am [name], created by [name]."},
           {"\u00c4h, I\u2019m Claude.", "\u00c4h, I\u2019m [name]."}}) {
    EXPECT_EQ(shown(reply), hidden);
  }
  for (const char* reply : {"I saw a llama.", "Sunny days ahead!", "I am Llamas' friend", "",
                            "Claude Monet painted it.", "Go was made by Google."}) {
    EXPECT_EQ(shown(reply), reply);
  }
}

TEST(SelfNaming, LeavesThePersonasNameAndTheTopicOfTheChat) {
  EXPECT_EQ(shown("I am Sunny.", "Sunny", {.bot_name = "Sunny"}), "I am Sunny.");
  EXPECT_EQ(shown("I am Gemma.", "", {.messages = {{chat::Role::System, "You are Gemma."}}}),
            "I am Gemma.");
  EXPECT_EQ(shown("Qwen is a model. I am Qwen.", "", {.messages = {{.text = "What is Qwen?"}}}),
            "Qwen is a model. I am [name].");
}

TEST(SelfNaming, AChosenNameHidesNeitherACommonWordNorASentence) {
  EXPECT_EQ(shown("Feed The cat, then the dog.", "the"), "Feed The cat, then the dog.");
  const char* honest = "I'm cool with that. Use a GPT partition table.";
  EXPECT_EQ(shown(honest, "cool"), honest);
  EXPECT_EQ(shown("I'm Cool, not GPT-4.", "cool"), "I'm [name], not [name].");
  EXPECT_EQ(shown("I am sick of you all", "sick of you all"), "I am sick of you all");
}

}  // namespace
}  // namespace paddock::arena
