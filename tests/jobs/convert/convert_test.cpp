#include <cmath>

#include "jobs/convert/calibration.h"
#include "jobs/convert/loss.h"
#include "jobs/convert/staging_folder.h"
#include "support/errors.h"

namespace paddock::convert {
namespace {

using Logits = std::vector<float>;

TEST(LossMeter, AveragesKlAndAgreement) {
  LossMeter meter;
  meter.add(Logits{1, 2}, Logits{101, 102});
  meter.add(Logits{std::log(3.F), 0}, Logits{0, std::log(3.F)});
  const artifacts::Loss loss = meter.result();
  EXPECT_NEAR(loss.kl, std::log(3) / 4, 1e-6);
  EXPECT_NEAR(loss.kl_standard_error, std::log(3) / 4, 1e-6);
  EXPECT_EQ(loss.top1_agreement, 0.5);
  EXPECT_EQ(loss.predictions, 2);
}

TEST(LossMeter, WeighsByTheReferenceAndReadsALoneLogitAsOdds) {
  LossMeter meter;
  meter.add(Logits{0}, Logits{std::log(9.F)});
  EXPECT_NEAR(meter.result().kl, 0.5 * std::log(0.5 / 0.9) + 0.5 * std::log(0.5 / 0.1), 1e-6);
}

TEST(LossMeter, RefusesOutputsThatAreNotFinite) {
  EXPECT_THAT([] { LossMeter().add(Logits{0, 1}, Logits{0, NAN}); },
              fails_with(ErrorKind::Invalid, "not finite"));
}

TEST(Passages, TheLossIsMeasuredOnTextThatCalibrationNeverSaw) {
  for (const Passage& passage : held_out_passages()) {
    EXPECT_FALSE(std::ranges::contains(calibration_passages(), passage.opening, &Passage::opening));
    EXPECT_FALSE(std::ranges::contains(calibration_passages(), passage.answer, &Passage::answer));
  }
}

TEST(TokenBudget, ALargerModelReadsLessDownToALimit) {
  const TokenBudget budget{1e12, 256, 2048};
  EXPECT_EQ(budget.tokens_for(135'000'000), 2048);
  EXPECT_EQ(budget.tokens_for(1'000'000'000), 1000);
  EXPECT_EQ(budget.tokens_for(24'000'000'000), 256);
}

TEST(StagingFolder, ClearsAwayAbandonedDraftsButNotOnesInUse) {
  const TemporaryFolder parent;
  const Path abandoned = parent.path() / ".out.draft-0";
  make_folder(abandoned / "new");
  StagingFolder first(parent.path() / "out/");
  EXPECT_FALSE(exists(abandoned));
  write_file(first.path() / "model.gguf", "weights");
  {
    const StagingFolder second(parent.path() / "out");
  }
  first.publish();
  EXPECT_EQ(read_file(parent.path() / "out/model.gguf"), "weights");
}

TEST(StagingFolder, KeepsFilesThatAppearAtTheDestinationMeanwhile) {
  const TemporaryFolder parent;
  StagingFolder staging(parent.path() / "out");
  make_folder(parent.path() / "out");
  write_file(parent.path() / "out/notes.txt", "mine");
  EXPECT_THAT([&] { staging.publish(); }, fails_with(ErrorKind::Invalid, "holds notes.txt"));
  EXPECT_EQ(read_file(parent.path() / "out/notes.txt"), "mine");
}

}  // namespace
}  // namespace paddock::convert
