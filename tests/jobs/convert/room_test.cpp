#include "jobs/convert/room.h"

#include "support/errors.h"

namespace paddock::convert {
namespace {

constexpr uint64_t kGb = 1'000'000'000;

// Mistral 7B, which has 7.24 billion parameters and a Q4_0 file of 4.11 GB.
const weights::Architecture kMistral{.layers = 32,
                                     .hidden_size = 4096,
                                     .feed_forward_size = 14336,
                                     .heads = 32,
                                     .kv_heads = 8,
                                     .head_size = 128,
                                     .vocabulary_size = 32000};

TEST(Room, TheArtifactIsEstimatedALittleLowWhateverTheSourcesType) {
  for (const uint64_t source : {15 * kGb, 29 * kGb}) {
    const Needs needs = estimate_needs(kMistral, quantize::Profile::Q4, source, source);
    EXPECT_THAT(needs.artifact, testing::AllOf(testing::Gt(3.9e9), testing::Lt(4.11e9)));
  }
  EXPECT_LT(estimate_needs(kMistral, quantize::Profile::F16, 1000, 0).artifact, 1001);
}

TEST(Room, BlocksForVllmNeedTheirGgufFileBesideThem) {
  const auto needs_of = [](quantize::Profile profile) {
    return estimate_needs(kMistral, profile, 15 * kGb, 0, artifacts::Container::Safetensors);
  };
  const Needs needs = needs_of(quantize::Profile::Q4);
  EXPECT_GT(needs.artifact, needs.scratch);
  const Room room{.free_in_output = 7 * kGb, .memory = 2 * kGb, .serving_memory = 5 * kGb};
  EXPECT_THAT([&] { require_room("org/model", needs, room); },
              fails_with(ErrorKind::Unavailable, "needs at least 8.2 GB"));
  EXPECT_EQ(needs_of(quantize::Profile::Fp8).scratch, 0);
}

TEST(Room, EachShortageIsNamedWithItsWayOut) {
  const Needs needs{.download = 14 * kGb, .artifact = 4 * kGb, .memory = kGb};
  const Room enough{.free_in_cache = 15 * kGb, .free_in_output = 15 * kGb, .memory = 2 * kGb};
  const auto with = [&](auto Room::* field, auto value) {
    Room room = enough;
    room.*field = value;
    return [=] { require_room("org/model", needs, room); };
  };
  EXPECT_NO_THROW(require_room("org/model", needs, enough));
  EXPECT_THAT(with(&Room::free_in_cache, 13 * kGb),
              fails_with(ErrorKind::Unavailable, "HF_HUB_CACHE"));
  EXPECT_THAT(with(&Room::free_in_output, 3 * kGb), fails_with(ErrorKind::Unavailable, "artifact"));
  EXPECT_THAT(with(&Room::is_one_disk, true), fails_with(ErrorKind::Unavailable, "its download"));
  EXPECT_THAT(with(&Room::memory, kGb / 2), fails_with(ErrorKind::Invalid, "larger machine"));
  EXPECT_THAT(with(&Room::serving_memory, 3 * kGb),
              fails_with(ErrorKind::Invalid, "memory_budget"));
}

}  // namespace
}  // namespace paddock::convert
