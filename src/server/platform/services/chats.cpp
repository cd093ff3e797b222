#include "server/platform/services/chats.h"

#include "server/access/owner_names.h"
#include "server/access/voting.h"
#include "server/experiments/analysis.h"
#include "server/experiments/traffic.h"
#include "server/gateway/scored_settings.h"
#include "server/platform/platform.h"
#include "server/store/models/aliases.h"
#include "server/store/models/submissions.h"

namespace paddock::platform {
namespace {

using protocol::ReplyRequest;
using submission::Record;

// An app that was told a user's arm may call that submission itself.
std::optional<store::Experiment> experiment_calling(Platform& platform, const Caller& caller,
                                                    const Record& target,
                                                    const IncomingChat& chat) {
  if (chat.model != target.id) return std::nullopt;
  auto experiment = experiments::experiment_behind(*platform.database, target.id, chat.user_id);
  if (!experiment || !access::may_feed(*platform.database, caller, *experiment))
    return std::nullopt;
  experiments::note_pause(*platform.database, platform.gate, *experiment);
  return experiment;
}

void require_scored_settings(store::Sql& sql, const std::string& id, const IncomingChat& chat) {
  const Record record = lifecycle::get_submission(sql, id);
  for (const submission::BlendMember& member : record.spec.members) {
    require_scored_settings(sql, member.submission_id, chat);
  }
  if (record.spec.kind == submission::Kind::Blend) return;
  const ReplyRequest scored = gateway::defaults_of(record);
  ReplyRequest request = chat.read(scored);
  gateway::keep_as_scored(request, scored);
}

// An app's mistakes must not count as an arm's failures. What the gate refuses for one arm is
// refused for all, or the arms would get different users.
void refuse_apps_mistakes(store::Sql& sql, const store::Experiment& experiment,
                          const IncomingChat& chat, bool keeps_scored_settings) {
  chat.read({});
  if (!keeps_scored_settings) return;
  for (const store::Arm& arm : experiment.arms) {
    require_scored_settings(sql, arm.submission_id, chat);
  }
}

// OpenAI's clients need some owner.
protocol::ListedModel listed(const Caller& caller, const std::string& name, Time created,
                             const std::string& owner) {
  return {name, std::chrono::floor<std::chrono::seconds>(created).time_since_epoch().count(),
          access::may_see_name(caller, owner) ? owner : "paddock"};
}

protocol::ListedModel listed(const Caller& caller, const store::Experiment& experiment) {
  return listed(caller, experiment.id, experiment.created_at, experiment.created_by);
}

protocol::ListedModel listed(const Caller& caller, const std::string& name, const Record& record) {
  return listed(caller, name, record.created, record.owner.name);
}

}  // namespace

RoutedChat::RoutedChat(Platform& platform, const Caller& caller, const IncomingChat& chat)
    : platform_(platform),
      tenant_(caller.tenant()),
      keeps_scored_settings_(platform.gate.threshold.has_value()) {
  store::Database& database = *platform.database;
  std::optional<store::Experiment> experiment = experiments::experiment_named(database, chat.model);
  if (experiment) {
    access::require_may_feed(database, caller, *experiment);
    experiments::note_pause(database, platform.gate, *experiment);
    const size_t arm = experiments::choose_arm(database, platform.gate, *experiment, chat.user_id);
    arm_ = experiments::arm_label(arm);
    target_ = platform.resolver.for_traffic(caller, experiment->arms[arm].submission_id);
  } else {
    target_ = platform.resolver.for_chat(caller, chat.model);
    experiment = experiment_calling(platform, caller, target_, chat);
    if (platform.resolver.is_trial(caller, chat.model, target_)) keeps_scored_settings_ = false;
  }
  if (chat.store.value_or(platform.settings.feedback.store_replies)) {
    storage_.emplace(platform, caller, chat, target_);
  }
  if (!experiment) return;
  if (experiment->counts_users()) {
    refuse_apps_mistakes(database, *experiment, chat, keeps_scored_settings_);
  }
  turn_.emplace(database, platform.clock, std::move(*experiment), chat.user_id);
}

gateway::Answer RoutedChat::ask(gateway::Question question) {
  question.tenant = tenant_;
  if (!keeps_scored_settings_) return platform_.gateway.ask(target_, question).value();

  int wanted = 1;
  const auto read = std::move(question.make_request);
  question.make_request = [&](const ReplyRequest& defaults) {
    ReplyRequest request = read(defaults);
    wanted = request.n;
    overruled_ = gateway::keep_as_scored(request, defaults);
    return request;
  };
  gateway::Answer answer = platform_.gateway.ask(target_, question).value();
  gateway::drop_unscored_candidates(answer.reply, wanted);
  return answer;
}

std::vector<protocol::ListedModel> list_chat_models(Platform& platform, const Caller& caller) {
  require_role(caller, Action::Chat);
  store::Database& database = *platform.database;
  std::vector<protocol::ListedModel> models;
  for (const Record& record : store::list_submissions(database)) {
    if (!platform.guard.allows(caller, Action::Chat, record)) continue;
    if (!platform.gate.admits(database, record)) continue;
    models.push_back(listed(caller, record.id, record));
    for (const std::string& alias : store::aliases_of(database, record.id)) {
      models.push_back(listed(caller, alias, record));
    }
  }
  for (const auto& id : store::experiment_ids(database, store::Experiment::Status::Running)) {
    if (const auto found = store::find_experiment(database, id)) {
      models.push_back(listed(caller, *found));
    }
  }
  return models;
}

protocol::ListedModel find_chat_model(Platform& platform, const Caller& caller,
                                      const std::string& name) {
  require_role(caller, Action::Chat);
  const auto experiment = experiments::experiment_named(*platform.database, name);
  return experiment ? listed(caller, *experiment)
                    : listed(caller, name, platform.resolver.for_chat(caller, name));
}

}  // namespace paddock::platform
