#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "server/access/owner_names.h"
#include "server/access/voting.h"
#include "server/experiments/analysis.h"
#include "server/experiments/report.h"
#include "server/experiments/traffic.h"
#include "server/platform/platform.h"
#include "server/platform/services/services.h"

namespace paddock::platform {
namespace {

using store::Experiment;

Experiment load_experiment(Platform& platform, std::string_view id) {
  Experiment experiment = experiments::get_experiment(*platform.database, id);
  experiments::note_pause(*platform.database, platform.gate, experiment);
  return experiment;
}

Experiment load_to_feed(Platform& platform, const Caller& caller, std::string_view id) {
  require_role(caller, Action::Chat);
  Experiment experiment = load_experiment(platform, id);
  access::require_may_feed(*platform.database, caller, experiment);
  return experiment;
}

Json without_others_names(Json experiment, const Caller& caller, const access::ActorMask& mask) {
  experiment["created_by"] = access::shown_actor(caller, text_member(experiment, "created_by"));
  if (Json& reason = experiment["end_reason"]; reason.is_string()) {
    reason = mask.apply(reason.get<std::string>());
  }
  return experiment;
}

}  // namespace

Json list_experiments(Platform& platform, const Caller& caller) {
  require_role(caller, Action::Read);
  store::Database& database = *platform.database;
  const access::ActorMask mask(database, caller);
  Json listing = Json::object();
  for (const std::string& id : store::experiment_ids(database)) {
    std::optional<Experiment> experiment = store::find_experiment(database, id);
    if (!experiment) continue;
    experiments::note_pause(database, platform.gate, *experiment);
    listing[id] =
        without_others_names(experiments::describe_experiment(database, *experiment), caller, mask);
  }
  return listing;
}

Json show_experiment(Platform& platform, const Caller& caller, std::string_view id) {
  require_role(caller, Action::Read);
  store::Database& database = *platform.database;
  const Experiment experiment = load_experiment(platform, id);
  return without_others_names(
      experiments::report_experiment(database, experiment, platform.clock.now()), caller,
      {database, caller});
}

Json remove_experiment(Platform& platform, const Caller& caller, std::string_view id) {
  require_role(caller, Action::Administer);
  Json removed =
      experiments::describe_experiment(*platform.database, load_experiment(platform, id));
  platform.experiments.remove(id);
  return removed;
}

Json assign_user(Platform& platform, const Caller& caller, std::string_view id,
                 const experiments::UserReport& report) {
  store::Database& database = *platform.database;
  const Experiment experiment = load_to_feed(platform, caller, id);
  const size_t arm = experiments::choose_arm(database, platform.gate, experiment, report.user_id);
  experiments::enrol(database, experiment, report.user_id, store::Service::Answered);
  experiments::count_requests(database, experiment, report.user_id, report.service,
                              report.requests);
  return {{"arm", experiments::arm_label(arm)},
          {"submission_id", experiment.arms[arm].submission_id},
          {"counted", experiment.counts_users()}};
}

Json report_event(Platform& platform, const Caller& caller, std::string_view id,
                  const store::UserEvent& event) {
  const auto [is_duplicate, why_not_counted] =
      experiments::report_event(*platform.database, load_to_feed(platform, caller, id), event);
  return {{"event_id", event.id},
          {"counted", !why_not_counted},
          {"duplicate", is_duplicate},
          {"reason", or_null(why_not_counted)}};
}

}  // namespace paddock::platform
