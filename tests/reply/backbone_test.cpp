#include "reply/backbone.h"

#include <gtest/gtest.h>

#include "reply/toy_decoder.h"

namespace paddock::reply {
namespace {

TEST(Backbone, AHangUpEndsTheReadingBeforeItsNextTurnAndFreesWhatItHeld) {
  auto owned = std::make_unique<ToyDecoder>(1000);
  const ToyDecoder& decoder = *owned;
  const auto backbone = make_backbone(std::move(owned));
  const std::vector<text::Encoding> texts(3, {std::vector<Token>(2 * kTokensPerTurn, 1)});
  Compute compute(1);

  Turns impatient(compute, [&] { return decoder.steps.size() == 3; });
  EXPECT_THROW(backbone->read(texts, impatient), Error);
  EXPECT_EQ(decoder.steps.size(), 3);
  EXPECT_EQ(decoder.capacity().free_pages, 1000);

  Turns patient(compute, {});
  EXPECT_EQ(backbone->read(texts, patient).size(), 3);
}

}  // namespace
}  // namespace paddock::reply
