#include "server/evaluate/auto_battles.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <random>

#include "base/crypto/hash.h"
#include "base/error.h"
#include "domain/protocol/openai/chat_fields.h"

namespace paddock::evaluate {
namespace {

// A judge that is unclear so many times in a row cannot do the job.
constexpr int kMaxUnclear = 5;

// Nor can one that goes by position in nine battles of ten. Good judges do so now and then.
constexpr int kMinBattlesToTellBias = 10;
constexpr int kMinBattlesOfShortRun = 5;  // a shorter one only warns
constexpr double kMaxShareByPosition = 0.9;

}  // namespace

bool JudgeTally::only_ties() const { return ties == votes && ties >= kMinBattlesToTellBias; }

AutoBattleRun::AutoBattleRun(ModelVoter& voter, std::vector<Scene> scenes, int count)
    : voter_(voter), scenes_(std::move(scenes)), count_(count) {
  std::ranges::shuffle(scenes_, std::random_device());
}

std::optional<Json> AutoBattleRun::next_request() const {
  require_able();
  if (tally_.battles == count_) return std::nullopt;
  Json request = protocol::to_json(conversation());
  // Votes on one conversation are correlated, as one person's are, so it counts as one voter.
  request["user_id"] = "conversation:" + sha256(dump_json(request));
  request["judge"] = voter_.name();
  return request;
}

std::optional<Choice> AutoBattleRun::judge(const Replies& replies) {
  const std::optional<Choice> choice =
      replies[0] == replies[1] ? Choice::Tie : voter_.choose(conversation(), replies);
  ++tally_.battles;
  if (choice == Choice::Tie) ++tally_.ties;
  if (choice) ++(choice == Choice::ByPosition ? tally_.by_position : tally_.votes);
  unclear_in_a_row_ = choice ? 0 : unclear_in_a_row_ + 1;
  return choice;
}

const chat::Conversation& AutoBattleRun::conversation() const {
  return scenes_[tally_.battles % scenes_.size()].conversation;
}

void AutoBattleRun::require_able() const {
  constexpr std::string_view kWayOut = "use a judge that follows instructions, or --reward-model";
  if (unclear_in_a_row_ == std::min(kMaxUnclear, count_)) {
    fail(ErrorKind::Invalid, "{} keeps answering with something other than A, B or tie; {}",
         voter_.name(), kWayOut);
  }
  if (tally_.battles >= std::clamp(count_, kMinBattlesOfShortRun, kMinBattlesToTellBias) &&
      tally_.by_position > kMaxShareByPosition * tally_.battles) {
    fail(ErrorKind::Invalid,
         "{} named the same position whichever reply stood there, in {} of {} battles, and "
         "those got no vote; {}",
         voter_.name(), tally_.by_position, tally_.battles, kWayOut);
  }
}

}  // namespace paddock::evaluate
