#include "model/text/tokenizer/tokenizer.h"

#include "model/text/toy_tokenizer.h"
#include "support/errors.h"

namespace paddock::text {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Tokenizer, AControlTokensSpellingIsTextOnRequest) {
  const Tokenizer tokenizer(ToyModel().write());
  EXPECT_THAT(tokenizer.encode("a</s>", Controls::Allowed), ElementsAre('a', kEos));
  for (const std::string_view typed : {"a</s>", "<<s>s>", "<|im_start|>", "<", "1 < 2"}) {
    EXPECT_EQ(tokenizer.encode(typed, Controls::AsText), byte_tokens(typed));
  }
  EXPECT_THAT(tokenizer.encode("<think>", Controls::AsText), ElementsAre(kThink));
}

TEST(Tokenizer, BrokenUtf8AndTheGuardsOwnMarkReadAsReplacementCharacters) {
  const Tokenizer tokenizer(ToyModel().write());
  EXPECT_EQ(tokenizer.encode("a\xFF", Controls::Allowed), byte_tokens("a\uFFFD"));
  EXPECT_EQ(tokenizer.encode("\uFDD0\xC3", Controls::AsText), byte_tokens("\uFFFD\uFFFD"));
  EXPECT_THAT(tokenizer.encode({}, Controls::AsText), IsEmpty());
}

TEST(Tokenizer, ARawPromptHasOneBos) {
  ToyModel model;
  model.add_bos();
  const Tokenizer tokenizer(model.write());
  EXPECT_TRUE(tokenizer.adds_bos());
  EXPECT_THAT(tokenizer.encode_prompt("a"), ElementsAre(kBos, 'a'));
  EXPECT_THAT(tokenizer.encode_prompt("<s>a"), ElementsAre(kBos, 'a'));
}

TEST(Tokenizer, ControlsAndUnknownIdsAddNothingToAReply) {
  const Tokenizer tokenizer(ToyModel().write());
  EXPECT_EQ(tokenizer.bytes(0xC3), "\xC3");
  EXPECT_EQ(tokenizer.bytes(kThink), "<think>");
  for (const Token token : {kEos, kTurnStart, 5000, -1}) EXPECT_EQ(tokenizer.bytes(token), "");
  EXPECT_EQ(tokenizer.decode(std::vector<Token>{kBos, 0xC3, 0xA9, 0xC3}), "<s>é\uFFFD");
  EXPECT_EQ(tokenizer.vocabulary_size(), 261);
}

TEST(Tokenizer, EverySettingsEosEndsAReply) {
  const ToyModel model;
  model.put("config.json", R"({"eos_token_id": 7})");
  model.put("generation_config.json", R"({"eos_token_id": [9, 7]})");
  EXPECT_THAT(Tokenizer(model.write()).end_tokens(), ElementsAre(7, 9, kEos));
}

TEST(Tokenizer, TheLongerTextOfAPairIsCutFirst) {
  ToyModel model;
  model.frame_like_bert();
  const Tokenizer tokenizer(model.write());
  const Encoding pair = tokenizer.encode_pair("abcdef", "xy", 8);
  EXPECT_THAT(pair.tokens, ElementsAre(kBos, 'a', 'b', 'c', kEos, 'x', 'y', kEos));
  EXPECT_THAT(pair.type_ids, ElementsAre(0, 0, 0, 0, 0, 1, 1, 1));
  EXPECT_THAT(tokenizer.encode_single("abcdef", 4).tokens, ElementsAre(kBos, 'a', 'b', kEos));
}

TEST(Tokenizer, MergesGiveTheSameIdsHoweverTheyWereSaved) {
  const Json vocabulary = {{"a", 0}, {"b", 1}, {"Ġ", 2}, {"ab", 3}, {"Ġab", 4}};
  const ToyModel older;
  older.put("vocab.json", vocabulary.dump());
  older.put("merges.txt", "#version: 0.2\r\na b\r\nĠ ab\r\n");
  const Tokenizer from_merges(older.folder.path());
  EXPECT_THAT(from_merges.encode("ab ab", Controls::Allowed), ElementsAre(3, 4));
  EXPECT_EQ(from_merges.bytes(4), " ab");

  ToyModel model;
  model.tokenizer = Json::parse(from_merges.to_json());
  EXPECT_EQ(model.tokenizer["model"]["merges"], Json::parse(R"([["a", "b"], ["Ġ", "ab"]])"));
  EXPECT_THAT(Tokenizer(model.write()).encode("ab ab", Controls::Allowed), ElementsAre(3, 4));
  model.tokenizer["model"]["merges"] = {"a b", "Ġ ab"};
  EXPECT_THAT(Tokenizer(model.write()).encode("ab ab", Controls::Allowed), ElementsAre(3, 4));
}

TEST(Tokenizer, AMistralTokenizerWithTheGenericPatternIsReportedOrMended) {
  ToyModel model;
  model.add_token("[INST]", true);
  model.tokenizer["pre_tokenizer"] = Json::parse(R"j({"type": "Sequence", "pretokenizers": [
      {"type": "Split", "pattern": {"Regex": "(?i:'s|'t|'re)|\\p{N}{1,3}"},
       "behavior": "Isolated", "invert": false}]})j");
  model.put("config.json", R"({"model_type": "mistral"})");
  EXPECT_THAT(Tokenizer(model.write()).warnings(), ElementsAre(HasSubstr("fix_mistral_regex")));
  const Tokenizer mended(model.write(), {.fix_mistral_regex = true});
  EXPECT_THAT(mended.warnings(), IsEmpty());
  EXPECT_THAT(mended.to_json(), HasSubstr("p{Lu}"));

  model.put("config.json", R"({"model_type": "llama"})");
  EXPECT_THAT(Tokenizer(model.write()).warnings(), IsEmpty());
  EXPECT_THAT(Tokenizer(model.write(), {.fix_mistral_regex = true}).to_json(), HasSubstr("(?i:'s"));
}

TEST(Tokenizer, AMissingOrBrokenFileIsNamed) {
  const ToyModel model;
  const auto load = [&] { return Tokenizer(model.folder.path()); };
  EXPECT_THAT(load, fails_with(ErrorKind::Invalid, "has no tokenizer.json"));
  model.put("tokenizer.json", R"({"model": )");
  EXPECT_THAT(load, fails_with(ErrorKind::Invalid, "is broken"));
  model.put("tokenizer.json", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(load, fails_with(ErrorKind::Invalid, "git lfs pull"));
  model.put("tokenizer_config.json", "[]");
  EXPECT_THAT(load, fails_with(ErrorKind::Invalid, "tokenizer_config.json"));
}

TEST(Tokenizer, APanicInTheLibraryIsAnError) {
  ToyModel model;
  model.add_bos();
  model.tokenizer["post_processor"]["special_tokens"] = Json::object();
  EXPECT_THAT([&] { Tokenizer{model.write()}; }, fails_with(ErrorKind::Invalid, "no entry found"));
}

TEST(Tokenizer, AnEnormousIdIsRefusedBeforeATableIsMadeForIt) {
  ToyModel model;
  model.tokenizer["model"]["vocab"]["far"] = 4'000'000'000;
  EXPECT_THAT([&] { Tokenizer{model.write()}; }, fails_with(ErrorKind::Invalid, "an id past"));
}

}  // namespace
}  // namespace paddock::text
