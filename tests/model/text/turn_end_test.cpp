#include "model/text/tokenizer/turn_end.h"

#include <gmock/gmock.h>

#include "model/text/toy_tokenizer.h"

namespace paddock::text {
namespace {

using testing::ElementsAre;

// For a template that writes `turn` for each message `m`.
std::optional<Token> turn_end_of(std::string_view turn) {
  ToyModel model;
  model.settings["chat_template"] = fmt::format("{{% for m in messages %}}{}{{% endfor %}}", turn);
  return Tokenizer(model.write()).turn_end();
}

TEST(TurnEnd, IsTheControlTokenThatFollowsAReply) {
  EXPECT_EQ(turn_end_of("<|im_start|>{{ m.content }} \n<|im_end|></s>"), kTurnEnd);
  EXPECT_EQ(turn_end_of("{{ m.content }}<think><|im_end|>"), kTurnEnd);
  EXPECT_EQ(turn_end_of("{{ m.content + eos_token }}"), kEos);
}

TEST(TurnEnd, MayBeAnAddedTokenThatIsNotSpecial) {
  EXPECT_EQ(turn_end_of("{{ m.content }}<think>\n"), kThink);
}

TEST(TurnEnd, IsWhatOpensTheNextTurnIfNothingClosesOne) {
  EXPECT_EQ(turn_end_of("<|im_start|>{{ m.role }}\n{{ m.content }}\n"), kTurnStart);
}

TEST(TurnEnd, IsThatOfTheLastTurnWhereEarlierOnesEndOtherwise) {
  EXPECT_EQ(turn_end_of("{{ m.content }}{{ '</s>' if loop.last else '<|im_end|>' }}"), kEos);
}

TEST(TurnEnd, IsAbsentAfterOrdinaryTextAndForABrokenTemplate) {
  EXPECT_EQ(turn_end_of("{{ m.content }}\nUser:<|im_end|>"), std::nullopt);
  EXPECT_EQ(turn_end_of("{{ raise_exception('no') }}"), std::nullopt);
  EXPECT_EQ(turn_end_of("{% if %}"), std::nullopt);
}

TEST(TurnEnd, OfFiveTemplatesCountsForThatFormatterAlone) {
  const Tokenizer tokenizer(ToyModel().write());
  EXPECT_THAT(end_tokens_for(tokenizer, *chat::find_preset("chatml")), ElementsAre(kEos, kTurnEnd));
  EXPECT_THAT(end_tokens_for(tokenizer, *chat::find_preset("vicuna")), ElementsAre(kEos));
}

}  // namespace
}  // namespace paddock::text
