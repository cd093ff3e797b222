#include "cli/commands/arena/auto_battles.h"

#include <algorithm>
#include <array>
#include <memory>
#include <nlohmann/json.hpp>
#include <random>

#include "base/crypto/hash.h"
#include "base/json/json_path.h"
#include "base/os/machine.h"
#include "cli/client/api_client.h"
#include "cli/commands/local/local_artifact.h"
#include "domain/protocol/openai/chat_fields.h"
#include "model/remote/endpoint.h"
#include "model/scoring/scorer.h"
#include "server/evaluate/referee.h"
#include "server/evaluate/scenes.h"

namespace paddock::cli {
namespace {

using evaluate::Choice;

// A judge that is unclear so many times in a row cannot do the job.
constexpr int kMaxUnclear = 5;

// Nor can one that goes by position in nine battles of ten. Good judges do so now and then.
constexpr int kMinBattlesToTellBias = 10;
constexpr int kMinBattlesOfShortRun = 5;  // a shorter one only warns
constexpr double kMaxShareByPosition = 0.9;

class Voter {
 public:
  virtual ~Voter() = default;
  virtual std::string name() const = 0;

  // Nothing if its answer is unclear.
  virtual std::optional<Choice> choose(const chat::Conversation& conversation,
                                       const std::array<std::string, 2>& replies) = 0;
};

// It scores each reply alone, so their order cannot matter.
class RewardVoter final : public Voter {
 public:
  RewardVoter(const std::string& model, Console& console)
      : artifact_({.model = model, .threads = usable_cpus()}, console),
        scorer_(scoring::load_scorer(artifact_.folder(), compute_)) {}

  std::string name() const override { return artifact_.source().repo; }

  std::optional<Choice> choose(const chat::Conversation& conversation,
                               const std::array<std::string, 2>& replies) override {
    if (replies[0] == replies[1]) return Choice::Tie;
    const auto logits = scorer_->classify_replies(conversation, {}, replies, {});
    const double lead = scoring::score_of(logits[0]) - scoring::score_of(logits[1]);
    if (lead == 0) return Choice::Tie;
    return lead > 0 ? Choice::A : Choice::B;
  }

 private:
  LocalArtifact artifact_;
  backend::Compute compute_{usable_cpus()};
  std::unique_ptr<scoring::Scorer> scorer_;
};

class JudgeVoter final : public Voter {
 public:
  explicit JudgeVoter(const remote::EndpointOptions& where)
      : name_(where.model), endpoint_(where) {}

  std::string name() const override { return name_; }

  std::optional<Choice> choose(const chat::Conversation& conversation,
                               const std::array<std::string, 2>& replies) override {
    if (replies[0] == replies[1]) return Choice::Tie;
    return evaluate::judge_both_ways(std::bind_front(&JudgeVoter::ask, this), conversation,
                                     replies[0], replies[1]);
  }

 private:
  std::string ask(const std::string& question) {
    const protocol::ReplyRequest request{
        .input = chat::Conversation{.messages = {{chat::Role::User, question}}},
        .params = {.temperature = 0, .top_k = 0, .max_output_tokens = 16, .best_of = 1}};
    std::string answer;
    endpoint_.ask(request, false, {}, [&](const protocol::RemotePiece& piece) {
      answer += piece.text;
      return true;
    });
    return answer;
  }

  std::string name_;
  remote::Endpoint endpoint_;
};

void check(const AutoBattles& options) {
  Problems problems;
  if (*options.count < 1) problems.add("--auto", "must be at least 1");
  const std::array voters{options.reward_model, options.judge, options.endpoint};
  if (std::ranges::count_if(voters, [](const auto& voter) { return voter.has_value(); }) != 1) {
    problems.add("--auto", "needs one voter: --reward-model, --judge or --endpoint");
  }
  if (options.endpoint.has_value() == options.endpoint_model.empty()) {
    problems.add("--endpoint", "goes together with --endpoint-model");
  }
  problems.raise("arguments");
}

std::unique_ptr<Voter> make_voter(const AutoBattles& options, ApiClient& api, Console& console) {
  if (options.reward_model) return std::make_unique<RewardVoter>(*options.reward_model, console);
  if (options.endpoint) {
    return std::make_unique<JudgeVoter>(
        remote::EndpointOptions{*options.endpoint, options.endpoint_model,
                                environment_variable("PADDOCK_ENDPOINT_KEY").value_or("")});
  }
  return std::make_unique<JudgeVoter>(remote::EndpointOptions{
      api.connection().url() + "/v1", api.find_id(*options.judge), api.connection().key()});
}

struct JudgedBattle {
  std::optional<Choice> choice;
  Json closed;
};

// Votes on one conversation are alike, as one person's are, so the conversation stands as the
// voter.
JudgedBattle fight(const ApiClient& api, Voter& voter, const evaluate::Scene& scene) {
  Json request = protocol::to_json(scene.conversation);
  request["user_id"] = "conversation:" + sha256(dump_json(request));
  request["judge"] = voter.name();
  const Json battle = api.post("/battles", request);
  const auto choice =
      voter.choose(scene.conversation, {text_at(battle, "a"), text_at(battle, "b")});
  const std::string path = "/battles/" + path_segment(text_at(battle, "battle_id"));
  if (!choice || choice == Choice::ByPosition) return {choice, api.post(path + "/skip")};
  const char* winner = choice == Choice::Tie ? "tie" : choice == Choice::A ? "a" : "b";
  return {choice, api.post(path + "/vote", {{"winner", winner}})};
}

std::string outcome_of(const JudgedBattle& judged) {
  if (judged.choice == Choice::ByPosition) return "the judge went by the order of the replies";
  const Json& battle = judged.closed;
  const std::string winner = text_at(battle, "winner");
  const std::string a = text_at(battle, "submission_a");
  const std::string b = text_at(battle, "submission_b");
  if (winner.empty()) return "the judge's answer was unclear";
  if (winner == "tie") return fmt::format("{} ties with {}", a, b);
  return fmt::format("{} beats {}", winner == "a" ? a : b, winner == "a" ? b : a);
}

struct JudgeTally {
  int battles = 0;
  int votes = 0;
  int ties = 0;
  int by_position = 0;
  int unclear_in_a_row = 0;

  void add(std::optional<Choice> choice) {
    ++battles;
    unclear_in_a_row = choice ? 0 : unclear_in_a_row + 1;
    if (choice == Choice::Tie) ++ties;
    if (choice) ++(choice == Choice::ByPosition ? by_position : votes);
  }

  void require_able(const std::string& judge, int planned) const {
    constexpr std::string_view kWayOut = "use a judge that follows instructions, or --reward-model";
    if (unclear_in_a_row == std::min(kMaxUnclear, planned)) {
      fail(ErrorKind::Invalid, "{} keeps answering with something other than A, B or tie; {}",
           judge, kWayOut);
    }
    if (battles >= std::clamp(planned, kMinBattlesOfShortRun, kMinBattlesToTellBias) &&
        by_position > kMaxShareByPosition * battles) {
      fail(ErrorKind::Invalid,
           "{} named the same position whichever reply stood there, in {} of {} battles, and "
           "those got no vote; {}",
           judge, by_position, battles, kWayOut);
    }
  }
};

void report_tally(Console& console, const std::string& judge, const JudgeTally& tally) {
  if (tally.ties == tally.votes && tally.ties >= kMinBattlesToTellBias) {
    console.err.line(fmt::format("{} found no winner in any battle, so its ties pull the ratings "
                                 "together. Can it tell replies apart?",
                                 judge),
                     Style::Warning);
  }
  if (console.json) {
    return console.print_json({{"judge", judge},
                               {"battles", tally.battles},
                               {"votes", tally.votes},
                               {"ties", tally.ties},
                               {"by_position", tally.by_position},
                               {"unclear", tally.battles - tally.votes - tally.by_position}});
  }
  if (tally.by_position > 0) {
    console.err.line(fmt::format("In {} of {} battles {} went by the order of the replies, and "
                                 "those got no vote.",
                                 tally.by_position, tally.battles, judge),
                     Style::Warning);
  }
  console.out.line(fmt::format("Model-labelled votes by {}: {}, with {} tied. See `{}`.", judge,
                               tally.votes, tally.ties, command_line("leaderboard --auto")));
}

}  // namespace

void run_auto_battles(Console& console, const AutoBattles& options) {
  check(options);
  std::vector<evaluate::Scene> scenes = options.conversations
                                            ? evaluate::read_scenes(*options.conversations)
                                            : evaluate::harmless_scenes();
  std::ranges::shuffle(scenes, std::random_device());
  ApiClient api;
  const std::unique_ptr<Voter> voter = make_voter(options, api, console);

  JudgeTally tally;
  for (int done = 0; done < *options.count; ++done) {
    const JudgedBattle battle = fight(api, *voter, scenes[done % scenes.size()]);
    console.err.line(fmt::format("{}/{}  {}", done + 1, *options.count, outcome_of(battle)),
                     Style::Dim);
    tally.add(battle.choice);
    tally.require_able(voter->name(), *options.count);
  }
  report_tally(console, voter->name(), tally);
}

}  // namespace paddock::cli
