#include "model/text/token_finder.h"

#include <gmock/gmock.h>

#include "model/text/toy_tokenizer.h"

namespace paddock::text {
namespace {

TEST(TokenFinder, FindsOnlyTokensThatHoldTheWholeWord) {
  using testing::ElementsAre;
  ToyModel model;
  const TokenFinder finder((Tokenizer(model.write())));
  EXPECT_THAT(finder.containing("k", 9), ElementsAre('k', kThink));
  EXPECT_THAT(finder.containing("k", 1), ElementsAre('k'));
  EXPECT_THAT(finder.containing("hi", 9), ElementsAre(kThink));  // and not 'h' followed by 'i'
  EXPECT_THAT(finder.containing("</s>", 9), ElementsAre());      // it adds no text to a reply
}

}  // namespace
}  // namespace paddock::text
