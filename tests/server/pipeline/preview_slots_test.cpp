#include "server/pipeline/preview_slots.h"

#include "support/errors.h"

namespace paddock::pipeline {
namespace {

TEST(PreviewSlots, OneOwnerLeavesHalfToTheOthers) {
  PreviewSlots slots;
  const auto is_busy = fails_with(ErrorKind::Busy, "other previews");
  auto first = slots.take("ada");
  const auto second = slots.take("ada");
  EXPECT_THAT([&] { slots.take("ada", Seconds(0)); }, is_busy);

  const auto third = slots.take("bo");
  const auto fourth = slots.take("cy");
  EXPECT_THAT([&] { slots.take("di", Seconds(0)); }, is_busy);
  first.reset();
  EXPECT_TRUE(slots.take("di", Seconds(0)));
}

}  // namespace
}  // namespace paddock::pipeline
