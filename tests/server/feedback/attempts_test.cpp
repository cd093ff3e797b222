#include "server/feedback/attempts.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace paddock::feedback {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using enum FeedbackType;

// Attempts "a", "b" and so on, of which all but the last were retried.
std::vector<Completion> chain_of(int count, int candidates = 1) {
  std::vector<Completion> attempts;
  attempts.reserve(count);
  for (int place = 0; place < count; ++place) {
    attempts.push_back({.id = std::string(1, static_cast<char>('a' + place)),
                        .candidates = candidates,
                        .reactions = {.is_retried = place + 1 < count}});
  }
  return attempts;
}

// Each as "retry b0>a0", with "b-1" for an edit.
std::vector<std::string> pairs_in(const std::vector<Completion>& attempts) {
  std::vector<std::string> pairs;
  for (const Completion& reply : attempts) {
    for (const auto& [source, chosen, rejected] : preferences_over(reply, kept_attempt(attempts))) {
      pairs.push_back(fmt::format("{} {}{}>{}{}", source, chosen.completion->id, chosen.index,
                                  reply.id, rejected));
    }
  }
  return pairs;
}

TEST(Attempts, TheLastOfAChainBeatsEachThatWasRetried) {
  EXPECT_THAT(pairs_in(chain_of(3)), ElementsAre("retry c0>a0", "retry c0>b0"));
  EXPECT_THAT(pairs_in(chain_of(1)), IsEmpty());
}

TEST(Attempts, NothingIsKeptIfTheLastIsTurnedDownToo) {
  for (const FeedbackType type : {Retry, ThumbsDown, End}) {
    std::vector<Completion> attempts = chain_of(2);
    apply_feedback(attempts, 1, type, {});
    EXPECT_THAT(pairs_in(attempts), IsEmpty());
    EXPECT_FALSE(label_of(attempts[1].reactions).value().is_good);
  }
}

TEST(Attempts, SwipingBackChoosesTheEarlierOneHoweverLateItsRetryIsReported) {
  std::vector<Completion> attempts = chain_of(3);
  apply_going_on(attempts, 0, 0);
  apply_feedback(attempts, 0, Retry, {});
  EXPECT_THAT(pairs_in(attempts), ElementsAre("retry a0>b0", "alternative a0>c0"));
  EXPECT_EQ(label_of(attempts[0].reactions), (Label{"went_on", 0, true}));
  EXPECT_EQ(label_of(attempts[1].reactions), (Label{"retry", 0, false}));
  EXPECT_EQ(label_of(attempts[2].reactions), std::nullopt);
}

TEST(Attempts, GoingOnBeatsOnlyTheCandidatesThatWereSwipedPast) {
  std::vector<Completion> attempts = chain_of(1, 3);
  apply_going_on(attempts, 0, 0);
  EXPECT_THAT(pairs_in(attempts), IsEmpty());
  apply_going_on(attempts, 0, 1);
  EXPECT_THAT(pairs_in(attempts), ElementsAre("alternative a1>a0"));
  apply_feedback(attempts, 0, Choice, 1);
  EXPECT_THAT(pairs_in(attempts), ElementsAre("alternative a1>a0", "alternative a1>a2"));
}

TEST(Attempts, GoingOnWithAnEditIsNoPraiseForTheOriginal) {
  std::vector<Completion> attempts = chain_of(1);
  apply_feedback(attempts, 0, Edit, {});
  apply_going_on(attempts, 0, store::kIndexOfEdit);
  EXPECT_THAT(pairs_in(attempts), ElementsAre("edit a-1>a0"));
  EXPECT_EQ(label_of(attempts[0].reactions), std::nullopt);
}

TEST(Attempts, TheLatestThumbOutweighsWhatIsInferred) {
  std::vector<Completion> attempts = chain_of(1);
  apply_going_on(attempts, 0, 0);
  apply_feedback(attempts, 0, ThumbsUp, {});
  apply_feedback(attempts, 0, ThumbsDown, {});
  EXPECT_EQ(label_of(attempts[0].reactions), (Label{"thumb", 0, false}));
}

TEST(Attempts, RepeatingAnyFeedbackChangesNothing) {
  for (const FeedbackType type : {ThumbsUp, ThumbsDown, Retry, Edit, Choice, End}) {
    std::vector<Completion> attempts = chain_of(2, 2);
    apply_feedback(attempts, 1, type, 1);
    const store::Reactions once = attempts[1].reactions;
    EXPECT_NE(once, store::Reactions());
    apply_feedback(attempts, 1, type, 1);
    EXPECT_EQ(attempts[1].reactions, once);
  }
}

TEST(Attempts, ARetryComesSoonFromTheSamePersonWhoHasNotGoneOn) {
  std::vector<Completion> attempts = chain_of(1);
  const Time soon = after(Time(), kRetryWindow);
  EXPECT_TRUE(is_retry(attempts, 0, {soon, true}));
  EXPECT_FALSE(is_retry(attempts, 0, {after(soon, Seconds(1)), true}));
  EXPECT_FALSE(is_retry(attempts, 0, {soon, false}));
  EXPECT_FALSE(is_retry(attempts, 0, {.began = soon, .is_same_person = true, .is_resend = true}));
  apply_feedback(attempts, 0, Retry, {});
  EXPECT_TRUE(is_retry(attempts, 0, {.began = soon, .is_resend = true}));
  apply_going_on(attempts, 0, 0);
  EXPECT_FALSE(is_retry(attempts, 0, {soon, true}));
}

}  // namespace
}  // namespace paddock::feedback
