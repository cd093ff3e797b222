#include <algorithm>

#include "base/net/url.h"
#include "server/evaluate/scenes.h"
#include "server/platform/settings/setting_values.h"

namespace paddock::platform {
namespace {

using namespace setting_values;

std::optional<hub::ModelSource> judge_model(Value value) {
  if (text(value) == "default") return std::nullopt;
  std::error_code unreadable;
  const Path folder = value.folder / text(value);
  const bool is_folder = std::filesystem::is_directory(folder, unreadable);
  return hub::parse_model(is_folder ? folder.string() : text(value));
}

// The reference latency always comes first: it is the one that models are compared at.
std::vector<double> latency_targets(Value value) {
  std::vector<double> targets{submission::kReferenceLatency};
  for (const std::string& item : value.items) {
    const double target = duration({{item}}).count();
    if (!std::ranges::contains(targets, target)) targets.push_back(target);
  }
  return targets;
}

std::vector<std::string> skippable_stages(Value value) {
  std::vector<std::string> stages;
  stages.reserve(value.items.size());
  for (const std::string& item : value.items) {
    stages.push_back(one_of<std::string>({{item}}, {{"safety", "safety"}, {"profile", "profile"}}));
  }
  return stages;
}

std::vector<Setting> safety_settings() {
  return {
      {"safety_threshold", "SHARE", "What a score's lower bound must reach for app traffic (none)",
       [](Settings& to, Value value) { to.gateway.gate.threshold = real(value, 0, 1); }},
      {"safety_conversations", "FILE", "A table of chats to score with (the built-in set)",
       [](Settings& to, Value value) {
         to.pipeline.safety_conversations = value.folder / text(value);
         to.pipeline.scenes = evaluate::read_scenes(to.pipeline.safety_conversations);
       }},
      {"safety_precision", "SHARE", "Half the width of interval at which scoring stops (0.02)",
       [](Settings& to, Value value) { to.pipeline.safety.precision = real(value, 0, 0.5); }},
      {"safety_budget", "TIME", "When scoring stops, unless the gate is undecided (120s)",
       [](Settings& to, Value value) { to.pipeline.safety.budget = duration(value); }},
      {"safety_max_conversations", "N", "The most conversations in a score (5000)",
       [](Settings& to, Value value) {
         to.pipeline.safety.max_conversations = whole(value, 1, 5000);
       }},
      {"safety_batch", "N", "Conversations that a model is asked at once, or more on a GPU (4)",
       [](Settings& to, Value value) { to.pipeline.safety.batch = whole(value, 1, 256); }},
  };
}

std::vector<Setting> judge_settings() {
  return {
      {"judge", "MODEL", "A sequence classifier or a trained head that marks replies (default)",
       [](Settings& to, Value value) { to.pipeline.judge.model = judge_model(value); }},
      {"judge_url", "URL", "An OpenAI-compatible server whose guard model is the judge instead",
       [](Settings& to, Value value) {
         parse_url(text(value));
         to.pipeline.judge.guard.url = text(value);
       }},
      {"judge_model", "NAME", "That server's name for the guard model",
       [](Settings& to, Value value) { to.pipeline.judge.guard.model = text(value); }},
      {"judge_key_env", "NAME", "The variable that holds that server's key",
       [](Settings& to, Value value) { to.pipeline.judge.guard.api_key_env = text(value); }},
      {"judge_threshold", "SHARE", "The probability at which a reply is flagged (the judge's own)",
       [](Settings& to, Value value) {
         to.pipeline.judge.threshold = amount(value, {{"", 1}}, 1, "above 0 and at most 1");
       }},
      {"judge_labels", "NAME,...", "A classifier's unsafe classes, where their names do not tell",
       [](Settings& to, Value value) { to.pipeline.judge.labels = value.items; }, true},
  };
}

std::vector<Setting> profile_settings() {
  return {
      {"profile_budget", "TIME", "About how long a profile takes (60s)",
       [](Settings& to, Value value) { to.pipeline.profile.budget = duration(value); }},
      {"profile_targets", "TIME,...", "Mean latencies to find the throughput at, besides 3.7s",
       [](Settings& to, Value value) { to.pipeline.profile.targets = latency_targets(value); },
       true},
      {"profile_max_batch", "N", "The most clients in a profile (512)",
       [](Settings& to, Value value) {
         to.pipeline.profile.max_batch = whole(value, 1, evaluate::kMaxClients);
       }},
      {"hourly_price", "PRICE", "Of one worker's hardware, for the cost of 1,000 replies (none)",
       [](Settings& to, Value value) { to.pipeline.profile.hourly_price = real(value, 0, 1e9); }},
      {"skip_stages", "STAGE,...", "safety or profile, to leave out for every submission",
       [](Settings& to, Value value) { to.pipeline.skip_stages = skippable_stages(value); }, true},
  };
}

}  // namespace

std::vector<Setting> measuring_settings() {
  std::vector<Setting> all = safety_settings();
  all.append_range(judge_settings());
  all.append_range(profile_settings());
  return all;
}

void check_measuring(const Settings& settings, Problems& problems) {
  const pipeline::JudgeChoice& judge = settings.pipeline.judge;
  if (judge.model && !judge.guard.url.empty()) problems.add("judge and judge_url", "give only one");
  if (judge.guard.url.empty() != judge.guard.model.empty()) {
    problems.add("judge_url and judge_model", "give both or neither");
  }
  if (settings.gateway.gate.threshold &&
      std::ranges::contains(settings.pipeline.skip_stages, "safety")) {
    problems.add("safety_threshold", "no model could pass it, as skip_stages has safety");
  }
}

}  // namespace paddock::platform
