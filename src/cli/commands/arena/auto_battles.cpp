#include "cli/commands/arena/auto_battles.h"

#include <algorithm>
#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "base/os/machine.h"
#include "cli/client/api_client.h"
#include "cli/commands/local/local_artifact.h"
#include "model/remote/endpoint.h"
#include "model/scoring/scorer.h"
#include "server/evaluate/auto_battles.h"

namespace paddock::cli {
namespace {

using evaluate::Choice;
using evaluate::ModelVoter;
using evaluate::Replies;

// It scores each reply alone, so their order cannot matter.
class RewardVoter final : public ModelVoter {
 public:
  RewardVoter(const std::string& model, Console& console)
      : artifact_(
            {.model = model, .kind = convert::ModelKind::Classifier, .threads = usable_cpus()},
            console),
        scorer_(scoring::load_scorer(artifact_.folder(), compute_)) {}

  std::string name() const override { return artifact_.source().repo; }

  std::optional<Choice> choose(const chat::Conversation& conversation,
                               const Replies& replies) override {
    const auto logits =
        scorer_->classify_replies(conversation, {}, scoring::as_samples(replies), {});
    const double lead = scoring::score_of(logits[0]) - scoring::score_of(logits[1]);
    if (lead == 0) return Choice::Tie;
    return lead > 0 ? Choice::A : Choice::B;
  }

 private:
  LocalArtifact artifact_;
  backend::Compute compute_{usable_cpus()};
  std::unique_ptr<scoring::Scorer> scorer_;
};

class JudgeVoter final : public ModelVoter {
 public:
  explicit JudgeVoter(const remote::EndpointOptions& where)
      : name_(where.model), endpoint_(where) {}

  std::string name() const override { return name_; }

  std::optional<Choice> choose(const chat::Conversation& conversation,
                               const Replies& replies) override {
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

std::unique_ptr<ModelVoter> make_voter(const AutoBattles& options, ApiClient& api,
                                       Console& console) {
  if (options.reward_model) return std::make_unique<RewardVoter>(*options.reward_model, console);
  if (options.endpoint) {
    return std::make_unique<JudgeVoter>(
        remote::EndpointOptions{*options.endpoint, options.endpoint_model,
                                environment_variable("PADDOCK_ENDPOINT_KEY").value_or("")});
  }
  return std::make_unique<JudgeVoter>(remote::EndpointOptions{
      api.connection().url() + "/v1", api.find_id(*options.judge), api.connection().key()});
}

// Votes on the battle or skips it, and returns what came of it in words.
std::string close_battle(const ApiClient& api, const Json& battle, std::optional<Choice> choice) {
  const std::string path = "/battles/" + path_segment(text_at(battle, "battle_id"));
  if (!choice || choice == Choice::ByPosition) {
    api.post(path + "/skip");
    return choice ? "the judge went by the order of the replies" : "the judge's answer was unclear";
  }
  const char* winner = choice == Choice::Tie ? "tie" : choice == Choice::A ? "a" : "b";
  const Json closed = api.post(path + "/vote", {{"winner", winner}});
  const std::string a = text_at(closed, "submission_a");
  const std::string b = text_at(closed, "submission_b");
  if (choice == Choice::Tie) return fmt::format("{} ties with {}", a, b);
  return fmt::format("{} beats {}", choice == Choice::A ? a : b, choice == Choice::A ? b : a);
}

void report_tally(Console& console, const std::string& judge, const evaluate::JudgeTally& tally) {
  if (tally.only_ties()) {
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
                               {"unclear", tally.unclear()}});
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
  ApiClient api;
  const std::unique_ptr<ModelVoter> voter = make_voter(options, api, console);

  evaluate::AutoBattleRun run(*voter, std::move(scenes), *options.count);
  while (const std::optional<Json> request = run.next_request()) {
    const Json battle = api.post("/battles", *request);
    const std::optional<Choice> choice = run.judge({text_at(battle, "a"), text_at(battle, "b")});
    console.err.line(fmt::format("{}/{}  {}", run.tally().battles, *options.count,
                                 close_battle(api, battle, choice)),
                     Style::Dim);
  }
  report_tally(console, voter->name(), run.tally());
}

}  // namespace paddock::cli
