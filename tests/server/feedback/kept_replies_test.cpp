#include "server/feedback/kept_replies.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <random>
#include <thread>

#include "server/feedback/export.h"
#include "server/store/feedback/tallies.h"
#include "support/databases.h"
#include "support/manual_clock.h"

namespace paddock::feedback {
namespace {

using Texts = std::vector<std::string>;

class Keeping : public testing::Test {
 protected:
  // The user speaks last, and the two take turns.
  StoredChat chat_of(const std::string& user, const Texts& said) {
    chat::Conversation conversation;
    for (size_t place = 0; place < said.size(); ++place) {
      const bool is_users = (said.size() - place) % 2 == 1;
      conversation.messages.push_back(
          {is_users ? chat::Role::User : chat::Role::Assistant, said[place]});
    }
    clock.advance(Seconds(1));
    return {user, "live", history_of(conversation, user), clock.now()};
  }

  std::string answer(const StoredChat& chat, const std::string& reply) {
    std::string id = random_hex(8);
    clock.advance(Seconds(1));
    replies.keep(app, chat, {id, "model", "", {reply}});
    return id;
  }

  std::string say(const std::string& user, const Texts& said, const std::string& reply) {
    return answer(chat_of(user, said), reply);
  }

  Completion kept(const std::string& id) { return store::find_completion(*database, id).value(); }

  int64_t rows_in(std::string_view table) {
    return database->run(fmt::format("SELECT COUNT(*) FROM {}", table))[0][0].integer();
  }

  TemporaryFolder folder;
  std::unique_ptr<store::Database> database = open_test_database(folder.path());
  ManualClock clock;
  KeptReplies replies{*database, clock, {}};
  const access::Caller app{.owner = "shop", .role = access::Role::App};
};

TEST_F(Keeping, TheSameGreetingNextWeekOpensANewChat) {
  const std::string first = say("nell", {"hi"}, "One");
  clock.advance(std::chrono::days(7));
  const std::string second = say("nell", {"hi"}, "Two");
  EXPECT_FALSE(kept(first).reactions.is_retried);
  EXPECT_NE(kept(first).conversation_id, kept(second).conversation_id);
}

TEST_F(Keeping, RequestsThatOverlapDoNotRetryEachOther) {
  const StoredChat one = chat_of("nell", {"hi"});
  const StoredChat other = chat_of("nell", {"hi"});
  const std::string first = answer(one, "One");
  answer(other, "Two");
  EXPECT_FALSE(kept(first).reactions.is_retried);
}

TEST_F(Keeping, StrangersWhoShareAHistoryRetryNothingAndEachGoOn) {
  const Texts ids{say("", {"hi"}, "Hello"), say("", {"hi"}, "Hello")};
  const std::string first = say("", {"hi", "Hello", "how are you?"}, "Fine");
  say("", {"hi", "Hello", "how are you?"}, "Well");
  EXPECT_FALSE(kept(first).reactions.is_retried);
  for (const std::string& id : ids) {
    EXPECT_FALSE(kept(id).reactions.is_retried);
    EXPECT_TRUE(kept(id).reactions.went_on);
  }
}

TEST_F(Keeping, AStrangerRetriesOnceTheirHistoryIsTheirOwn) {
  say("", {"hi"}, "Hello");
  const std::string first = say("", {"hi", "Hello", "how are you?"}, "Fine");
  say("", {"hi", "Hello", "how are you?"}, "Well");
  EXPECT_TRUE(kept(first).reactions.is_retried);
}

TEST_F(Keeping, AReplyThatRepeatsTheOneBeforeIsRetriedAndNotContinued) {
  const std::string opening = say("nell", {"hi"}, "Again");
  const std::string looped = say("nell", {"hi", "Again", "what?"}, "Again");
  say("nell", {"hi", "Again", "what?"}, "Sorry");
  EXPECT_TRUE(kept(opening).reactions.went_on);
  EXPECT_EQ(kept(looped).reactions, (store::Reactions{.is_retried = true}));
}

TEST_F(Keeping, AChatKeepsItsIdThroughASlidingWindowAnEditAndAReplyThatWasNotKept) {
  const std::string first = say("nell", {"hi"}, " One\n");
  const std::string second = say("nell", {"One", "more"}, "Two");
  replies.give_feedback(app, {second, FeedbackType::Edit, "Deux"});
  const std::string third = say("nell", {"more", "Deux", "more"}, "Three");
  const std::string fifth = say("nell", {"Three", "more", "Four", "more"}, "Five");
  EXPECT_TRUE(kept(first).reactions.went_on);
  EXPECT_TRUE(kept(second).reactions.went_on);
  EXPECT_FALSE(kept(third).reactions.went_on);
  EXPECT_EQ(kept(fifth).conversation_id, kept(first).conversation_id);
}

TEST_F(Keeping, ARawPromptContinuesTheCandidateThatFollowsTheEarlierPrompt) {
  const Texts candidates{" Yes", " Yes, gladly", ""};
  EXPECT_EQ(candidate_continued("A: Tea?\nB: Yes, gladly\nA: Milk?\nB:", "A: Tea?\nB:", candidates),
            1);
  EXPECT_EQ(candidate_continued("A: Tea?\nB: No\nA: Yes\nB:", "A: Tea?\nB:", candidates),
            std::nullopt);
}

TEST_F(Keeping, ARawPromptIsContinuedHoweverLongItsTemplatesEnd) {
  const std::string opening = std::string(100, '#') + " Seraphina:";
  const std::string earlier = "Tea?" + opening;
  EXPECT_EQ(candidate_continued(earlier + " Yes. Milk?" + opening, earlier, Texts{"No.", "Yes."}),
            1);
}

TEST_F(Keeping, AnEditThatChangesNothingIsNone) {
  const std::string id = say("nell", {"hi"}, "One");
  replies.give_feedback(app, {id, FeedbackType::Edit, "One "});
  EXPECT_EQ(kept(id).reactions, store::Reactions());
}

TEST_F(Keeping, AThumbsUpAfterAnEditDoesNotPraiseTheReplyThatWasReplaced) {
  const std::string id = say("nell", {"hi"}, "One");
  replies.give_feedback(app, {id, FeedbackType::Edit, "Un"});
  replies.give_feedback(app, {id, FeedbackType::ThumbsUp});
  EXPECT_EQ(label_of(kept(id).reactions), std::nullopt);
}

TEST_F(Keeping, AnEndlessChainIsCutIntoTurns) {
  std::string last;
  for (size_t attempt = 0; attempt < kMaxAttempts + 2; ++attempt) last = say("bot", {"hi"}, "Hi");
  EXPECT_EQ(store::attempts_of(*database, kept(last).turn_id).size(), 2);
}

TEST_F(Keeping, AnOwnersOldestRepliesMakeRoomAndAnothersStay) {
  const std::string others = say("nell", {"hi"}, "One");
  KeptReplies small(*database, clock, {.max_stored_text = 300'000});
  const access::Caller flood{.owner = "flood", .role = access::Role::App};
  const std::string huge(100'000, '\x01');
  for (const char* id : {"old", "new"}) {
    small.keep(flood, chat_of(id, Texts(9, huge)), {id, "model", "", Texts(64, huge)});
  }
  EXPECT_THAT(database->texts("SELECT id FROM completions ORDER BY created_at"),
              testing::ElementsAre(others, "new"));
  EXPECT_LT(database->texts("SELECT texts FROM completion_texts WHERE completion_id = 'new'")
                .front()
                .size(),
            kMaxCompletionBytes);
}

TEST_F(Keeping, TheSumsAreThoseOfTheRowsWhateverThreadsDoAndGoWithThem) {
  const auto use = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int step = 0; step < 40; ++step) {
      const std::string user = fmt::format("user{}", random() % 5);
      const std::string id = say(user, random() % 2 ? Texts{"hi"} : Texts{"hi", "Yo", "so"}, "Yo");
      replies.give_feedback(app, {id, static_cast<FeedbackType>(random() % 6), "Edited"});
    }
  };
  {
    const std::array threads{std::jthread(use, 1), std::jthread(use, 2), std::jthread(use, 3)};
  }
  database->transact([&](store::Sql& sql) { store::delete_completions_of_user(sql, "user0"); });

  store::RateSums expected;
  for (const store::Row& row :
       database->run("SELECT COUNT(*), COUNT(NULLIF(is_retried, 0)), COUNT(edit_index),"
                     " COUNT(CASE thumb WHEN 'up' THEN 1 END), COUNT(NULLIF(went_on, 0)),"
                     " COUNT(NULLIF(is_ended, 0)), COUNT(NULLIF(thumb, '')) FROM completions"
                     " GROUP BY user_id")) {
    for (size_t rate = 0; rate < store::kRateCount; ++rate) {
      const bool is_of_thumbs = static_cast<store::Rate>(rate) == store::Rate::ThumbsUp;
      expected[rate].add(
          stats::one_cluster(row[1 + rate].integer(), row[is_of_thumbs ? 6 : 0].integer()));
    }
  }
  EXPECT_EQ(expected.front().clusters, 4);
  EXPECT_EQ(store::find_rate_sums(*database, "model"), expected);

  database->transact(
      [&](store::Sql& sql) { store::delete_completions_before(sql, Time::max(), 1000); });
  EXPECT_EQ(store::find_rate_sums(*database, "model"), store::RateSums());
  for (const char* table : {"completion_texts", "completion_digests", "feedback_tallies"}) {
    EXPECT_EQ(rows_in(table), 0) << table;
  }
  EXPECT_EQ(database->run("SELECT bytes FROM completion_usage")[0][0].integer(), 0);
}

TEST_F(Keeping, AnExportComesInPagesAndEndsAtTheRepliesThatItBeganWith) {
  database->transact([&](store::Sql& sql) {
    for (int number = 0; number < 1100; ++number) {
      const std::string id = std::to_string(number);
      const Time created = number < 1050 ? Time() : Time::max();
      store::insert_completion(sql, {.id = id, .created = created, .turn_id = id, .counts = true},
                               store::CompletionTexts{{.memory = "A cat."}, {"Purr"}}, {});
    }
    sql.run("UPDATE completions SET went_on = 1");
  });
  std::vector<int64_t> lines_sent;
  export_labels(*database, clock.now(), [&](std::string_view lines) {
    lines_sent.push_back(std::ranges::count(lines, '\n'));
    return true;
  });
  EXPECT_THAT(lines_sent, testing::ElementsAre(500, 500, 50));
}

}  // namespace
}  // namespace paddock::feedback
