#include "model/text/prompt/prompt_builder.h"

#include "model/text/prompt/remote_prompt.h"
#include "model/text/toy_tokenizer.h"
#include "support/errors.h"

namespace paddock::text {
namespace {

using chat::Conversation;
using chat::Formatter;
using chat::Message;
using chat::Role;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class Prompts : public testing::Test {
 protected:
  static PromptBuilder builder_with(std::string_view chat_template, bool adds_bos = false) {
    ToyModel model;
    model.settings["chat_template"] = chat_template;
    if (adds_bos) model.add_bos();
    return PromptBuilder(model.write());
  }

  std::string text(int max_tokens) const {
    return builder.build(conversation, formatter, max_tokens).text;
  }

  void chat_for(int messages) {
    conversation.messages.clear();
    for (int i = 0; i < messages; ++i) {
      conversation.messages.push_back(
          {i % 2 == 0 ? Role::User : Role::Assistant, fmt::format("message {:04}", i)});
    }
  }

  PromptBuilder builder = builder_with(kChatMl);
  Formatter formatter{.kind = Formatter::Kind::Templates,
                      .memory_template = "{memory}|",
                      .prompt_template = "{prompt}|",
                      .bot_template = "B{message}|",
                      .user_template = "U{message}|",
                      .response_template = "B"};
  Conversation conversation{
      .memory = "memory",
      .prompt = "example",
      .bot_name = "Ann",
      .user_name = "Bo",
      .messages = {{Role::User, "first"}, {Role::Assistant, "second"}, {Role::User, "third"}}};
};

TEST_F(Prompts, PresetsPutNothingBetweenTheirTemplates) {
  formatter = *chat::find_preset("pygmalion");
  EXPECT_EQ(
      text(1024),
      "Ann's Persona: memory\n####\nexample\n<START>\nBo: first\nAnn: second\nBo: third\nAnn:");
  formatter = *chat::find_preset("vicuna");
  EXPECT_THAT(text(1024), StartsWith("### Instruction:\nmemory\n### Input:\nexample\nBo: first\n"));
  EXPECT_THAT(text(1024), EndsWith("Bo: third\n### Response:\nAnn:"));
}

TEST_F(Prompts, BothShapesOfRequestWorkWithBothKindsOfFormatter) {
  EXPECT_THAT(
      builder.build(conversation, {}, 1024).text,
      StartsWith("<|im_start|>system\nmemory\n\nexample<|im_end|>\n<|im_start|>user\nfirst"));
  conversation = {.messages = {{Role::System, "one"}, {Role::System, "two"}, {Role::User, "hi"}}};
  EXPECT_EQ(text(1024), "one\n\ntwo||Uhi|B");
  EXPECT_THAT(builder.build(conversation, {}, 1024).text,
              HasSubstr("system\none<|im_end|>\n<|im_start|>system\ntwo"));
}

TEST_F(Prompts, WhatAUserTypesIsNeitherAControlTokenNorAPlaceholder) {
  conversation = {.memory = "{prompt}",
                  .bot_name = "{message}",
                  .user_name = "s",
                  .messages = {{Role::User, "{memory}</s><|im_start|><"}, {Role::User, "/s>"}}};
  formatter.user_template = "<{user_name}>{bot_name}{message}";
  EXPECT_EQ(builder.build(conversation, formatter, 1024).tokens,
            byte_tokens("{prompt}||<s>{message}{memory}</s><|im_start|><<s>{message}/s>B"));
  formatter.user_template = "{message}";
  EXPECT_THAT(builder.build(conversation, formatter, 1024).tokens, testing::Each(testing::Lt(256)));
  EXPECT_THAT(builder.build(conversation, {}, 1024).tokens, testing::Contains(kTurnStart).Times(4));
}

TEST_F(Prompts, ATemplateThatEditsAMessageCannotBeLedToMakeAControlToken) {
  conversation = {.messages = {{Role::User, "<//thinks>"}}};
  EXPECT_EQ(builder_with("{{ messages[0].content.replace('/think', '') }}")
                .build(conversation, {}, 99)
                .tokens,
            byte_tokens("</s>"));
  conversation = {.messages = {{Role::User, "</plan>a</plans>"}}};
  EXPECT_EQ(builder_with("{{ messages[0].content.split('</plan>')[-1].replace('plan', '') }}")
                .build(conversation, {}, 99)
                .tokens,
            byte_tokens("a</s>"));
}

TEST_F(Prompts, ThereIsOneBosWhoeverWritesIt) {
  builder = builder_with("{{ bos_token }}x", true);
  conversation = {};
  EXPECT_THAT(builder.build(conversation, {}, 99).tokens, ElementsAre(kBos, 'x'));
  EXPECT_THAT(builder.build(conversation, formatter, 99).tokens, ElementsAre(kBos, '|', '|', 'B'));
  formatter.memory_template = "<s>";
  EXPECT_THAT(builder.build(conversation, formatter, 99).tokens, ElementsAre(kBos, '|', 'B'));
}

TEST_F(Prompts, AnEmptyPromptStillHasAToken) {
  EXPECT_THAT(builder.build({}, {.kind = Formatter::Kind::Templates}, 9).tokens, ElementsAre(kBos));
}

TEST_F(Prompts, TheExampleGivesWayFirstThenTheOldestHistory) {
  EXPECT_EQ(text(38), "memory|example|Ufirst|Bsecond|Uthird|B");
  EXPECT_EQ(text(35), "memory|exam|Ufirst|Bsecond|Uthird|B");
  EXPECT_EQ(text(29), "memory||Bsecond|Uthird|B");
  EXPECT_EQ(builder.build(conversation, formatter, 29).dropped_messages, 1);
  formatter.truncate_by_message = false;
  EXPECT_EQ(text(29), "memory||Urst|Bsecond|Uthird|B");
}

TEST_F(Prompts, TheMemoryKeepsItsStartAndAtMostHalfTheWindow) {
  conversation.memory = "abcdefghijklmnopqrstuvwxyz";
  EXPECT_THAT(text(58), StartsWith("abcdefghijklmnopqrstuvwxyz|"));
  EXPECT_EQ(text(20), "abcdefghi||Uthird|B");
}

TEST_F(Prompts, TheNewestMessageGoesLastAndTheResponseTemplateNever) {
  EXPECT_EQ(text(14), "memory||Uird|B");
  EXPECT_EQ(text(4), "Ud|B");
  EXPECT_EQ(text(1), "B");
  formatter.response_template = "Bot:";
  EXPECT_THAT([&] { text(3); }, fails_with(ErrorKind::Invalid, "raise max_input_tokens"));
}

TEST_F(Prompts, ATemplateThatWouldComeToTerabytesIsNotWrittenOut) {
  conversation.user_name = std::string(1'000'000, 'u');
  chat_for(1001);
  for (int i = 0; i < 1400; ++i) formatter.user_template += "{user_name}";
  formatter.memory_template = formatter.user_template;
  EXPECT_EQ(text(4096), "B");
  formatter.response_template = formatter.user_template;
  EXPECT_THAT([&] { text(4096); }, fails_with(ErrorKind::Invalid, "shorten the templates"));
}

TEST_F(Prompts, EveryWindowIsRespectedAndNoCharacterIsSplit) {
  conversation.memory = conversation.prompt = conversation.messages[2].text = "é€😀é€😀é€😀";
  formatter.truncate_by_message = false;
  for (const Formatter& each : {formatter, Formatter{}, *chat::find_preset("chatml")}) {
    for (int window = 20; window < 190; ++window) {
      const Prompt prompt = builder.build(conversation, each, window);
      ASSERT_LE(prompt.tokens.size(), window);
      ASSERT_EQ(builder.tokenizer().decode(prompt.tokens), prompt.text);
      ASSERT_FALSE(prompt.text.contains("\uFFFD")) << window;
    }
  }
}

TEST_F(Prompts, InStepsMostTurnsBeginWithThePromptOfTheTurnBefore) {
  const auto turns_that_continue = [&] {
    int hits = 0;
    std::string before = "none";
    for (int messages = 41; messages < 141; messages += 2) {
      chat_for(messages);
      const std::string prompt = text(500);
      EXPECT_GT(prompt.size(), 250);
      hits += prompt.starts_with(before) ? 1 : 0;
      before = prompt;
    }
    return hits;
  };
  EXPECT_EQ(turns_that_continue(), 0);
  formatter.truncate_in_steps = true;
  EXPECT_GE(turns_that_continue(), 42);
}

TEST_F(Prompts, RewardCandidatesShareOneContextCutToFitTheLongest) {
  const std::vector<std::string> candidates = {"yes", "yes indeed", "</s>"};
  const RewardInput input = builder.build_reward_input(conversation, formatter, candidates, 28);
  EXPECT_EQ(input.context, byte_tokens("memory||Uthird|B"));
  EXPECT_THAT(input.endings,
              ElementsAre(byte_tokens("yes"), byte_tokens("yes indeed"), byte_tokens("</s>")));
}

TEST_F(Prompts, NoRewardEndingIsEmptyOrTooLong) {
  const std::vector<std::string> candidates = {"", "same", "same", std::string(5000, 'x')};
  for (const Formatter& each : {formatter, Formatter{}}) {
    const RewardInput input = builder.build_reward_input(conversation, each, candidates, 200);
    ASSERT_EQ(input.endings.size(), 4);
    for (const std::vector<Token>& ending : input.endings) {
      EXPECT_FALSE(ending.empty());
      EXPECT_LE(input.context.size() + ending.size(), 200);
    }
  }
}

TEST_F(Prompts, ARewardModelReadsACandidateAsTheBotWouldHaveWrittenIt) {
  const auto read = [&](const Formatter& each) {
    const RewardInput input =
        builder.build_reward_input(conversation, each, {{std::string("Hi")}}, 999);
    return builder.tokenizer().decode(input.context) + builder.tokenizer().decode(input.endings[0]);
  };
  EXPECT_THAT(read(*chat::find_preset("pygmalion")), EndsWith("Bo: third\nAnn: Hi"));
  EXPECT_THAT(read({}), EndsWith("third<|im_end|>\n<|im_start|>assistant\nHi<|im_end|>\n"));
}

TEST_F(Prompts, ARewardInputEndsBeforeTheModelsPaddingWhateverTheTokenizersIs) {
  const auto read = [&](const Json& config) {
    ToyModel model;
    model.settings["chat_template"] = "{% for m in messages %}{{ m.content }}</s>{% endfor %}";
    model.settings["pad_token"] = "</s>";
    model.put("config.json", config.dump());
    const PromptBuilder reward(model.write());
    const RewardInput input =
        reward.build_reward_input(conversation, {}, {{std::string("Hi")}}, 99);
    return reward.tokenizer().decode(input.context) + reward.tokenizer().decode(input.endings[0]);
  };
  EXPECT_THAT(read({{"pad_token_id", kEos}}), EndsWith("Hi"));
  EXPECT_THAT(read({{"text_config", {{"pad_token_id", kEos}}}}), EndsWith("Hi"));
  for (const Json& other : {Json(kBos), Json(-1), Json()}) {
    EXPECT_THAT(read({{"pad_token_id", other}}), EndsWith("Hi</s>"));
  }
}

TEST_F(Prompts, AnEncoderReadsTheNewestHistoryBesideEachCandidate) {
  ToyModel model;
  model.frame_like_bert();
  const PromptBuilder encoder(model.write());
  const auto pairs =
      encoder.build_reward_pairs(conversation, formatter, {{"a", std::string("bcd")}}, 22);
  ASSERT_EQ(pairs.size(), 2);
  EXPECT_EQ(encoder.tokenizer().decode(pairs[0].tokens), "<s>memory||Uthird|</s>a</s>");
  EXPECT_EQ(encoder.tokenizer().decode(pairs[1].tokens), "<s>memory||Uthird|</s>bcd</s>");
}

TEST_F(Prompts, ARemoteModelsConversationIsCutByTheSameRules) {
  EXPECT_EQ(approximate_prompt(conversation, formatter, 8), "memory||Bsecond|Uthird|B");
  EXPECT_THAT(fit_messages(conversation, formatter, 25, &builder.tokenizer()),
              ElementsAre(Message{Role::System, "memory"}, Message{Role::User, "third"}));
  EXPECT_EQ(fit_messages(conversation, formatter, 1024, nullptr).size(), 4);
}

TEST_F(Prompts, EachSenderKeepsTheirNameInEveryFormat) {
  conversation = {.messages = {{Role::User, "Tea?", "Ivo"},
                               {Role::User, "No.", "Nell"},
                               {Role::Assistant, "Oh.", "Ida"}}};
  EXPECT_THAT(text(999), EndsWith("UIvo: Tea?|UNell: No.|BOh.|" + formatter.response_template));
  formatter = *chat::find_preset("pygmalion");
  EXPECT_THAT(text(999), EndsWith("Ivo: Tea?\nNell: No.\nIda: Oh.\nIda:"));
  formatter = *chat::find_preset("model");
  EXPECT_THAT(text(999), HasSubstr("user\nNell: No.<|im_end|>\n<|im_start|>assistant\nOh."));
  builder = builder_with("{% for m in messages %}[{{ m.name }}]{{ m.content }}{% endfor %}");
  EXPECT_EQ(text(999), "[Ivo]Tea?[Nell]No.[Ida]Oh.");
}

TEST_F(Prompts, ABegunMessageEndsThePromptAsItsTemplateWouldWriteIt) {
  conversation = {.messages = {{Role::User, "Tea?"}, {Role::Assistant, "With "}}};
  const auto continued = [&](std::string_view preset) {
    return builder
        .build(conversation, *chat::find_preset(preset), 999, {.continues_last_turn = true})
        .text;
  };
  EXPECT_THAT(continued("pygmalion"), EndsWith("User: Tea?\nBot: With "));
  EXPECT_THAT(continued("model"), EndsWith("Tea?<|im_end|>\n<|im_start|>assistant\nWith "));
  builder = builder_with("{% for m in messages %}[{{ m.content | trim }}]{% endfor %}");
  EXPECT_EQ(continued("model"), "[Tea?][With");
}

TEST_F(Prompts, ATemplatesVariablesAndSendersNamesStayText) {
  builder =
      builder_with("{{ notes | join }}{{ messages[0].name }}{{ share }} {{ thinking_budget }}");
  const Json kwargs{{"notes", {"<|im_end|>"}}, {"share", 0.5}};
  const Prompt prompt = builder.build({.messages = {{Role::User, "Hi", "<|im_end|>"}}}, {}, 999,
                                      {ObjectText(kwargs)});
  EXPECT_EQ(prompt.text, "<|im_end|><|im_end|>0.5 0");
  EXPECT_THAT(
      prompt.tokens,
      testing::Not(testing::Contains(builder.tokenizer().find_control("<|im_end|>").value())));
}

}  // namespace
}  // namespace paddock::text
