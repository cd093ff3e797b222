#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "server/access/owner_names.h"
#include "server/access/voting.h"
#include "server/api/routes.h"
#include "server/experiments/analysis.h"
#include "server/experiments/input.h"
#include "server/experiments/report.h"
#include "server/experiments/traffic.h"
#include "server/platform/platform.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;
using store::Experiment;

Experiment with_pause(Platform& platform, Experiment experiment) {
  experiments::note_pause(*platform.database, platform.gate, experiment);
  return experiment;
}

Experiment named_in(Platform& platform, const http::Call& call) {
  return with_pause(platform,
                    experiments::get_experiment(*platform.database, call.parameter("id")));
}

Json without_others_names(Json experiment, const Caller& caller, const access::ActorMask& mask) {
  experiment["created_by"] = access::shown_actor(caller, text_member(experiment, "created_by"));
  if (Json& reason = experiment["end_reason"]; reason.is_string()) {
    reason = mask.apply(reason.get<std::string>());
  }
  return experiment;
}

http::Reply report(Platform& platform, std::string_view id, const Caller& caller) {
  store::Database& database = *platform.database;
  const Experiment experiment = with_pause(platform, experiments::get_experiment(database, id));
  return http::json_reply(without_others_names(
      experiments::report_experiment(database, experiment, platform.clock.now()), caller,
      {database, caller}));
}

http::Reply list_experiments(Platform& platform, http::Call&, const Caller& caller) {
  store::Database& database = *platform.database;
  const access::ActorMask mask(database, caller);
  Json experiments = Json::object();
  for (const std::string& id : store::experiment_ids(database)) {
    if (const auto experiment = store::find_experiment(database, id)) {
      experiments[id] = without_others_names(
          experiments::describe_experiment(database, with_pause(platform, *experiment)), caller,
          mask);
    }
  }
  return http::json_reply(experiments);
}

http::Reply show_experiment(Platform& platform, http::Call& call, const Caller& caller) {
  return report(platform, call.parameter("id"), caller);
}

http::Reply create_experiment(Platform& platform, http::Call& call, const Caller& caller) {
  const Experiment experiment = experiments::read_experiment(call.json());
  platform.experiments.add(experiment, caller.owner);
  return report(platform, experiment.id, caller);
}

http::Reply stop(Platform& platform, http::Call& call, const Caller& caller) {
  platform.experiments.stop(call.parameter("id"), caller.owner);
  return report(platform, call.parameter("id"), caller);
}

http::Reply remove_experiment(Platform& platform, http::Call& call, const Caller&) {
  const Json removed =
      experiments::describe_experiment(*platform.database, named_in(platform, call));
  platform.experiments.remove(call.parameter("id"));
  return http::json_reply(removed);
}

http::Reply assign(Platform& platform, http::Call& call, const Caller& caller) {
  const auto [user_id, service, requests] = experiments::read_user_report(call.json());
  const Experiment experiment = named_in(platform, call);
  access::require_may_feed(*platform.database, caller, experiment);
  const size_t arm =
      experiments::choose_arm(*platform.database, platform.gate, experiment, user_id);
  experiments::enrol(*platform.database, experiment, user_id, store::Service::Answered);
  experiments::count_requests(*platform.database, experiment, user_id, service, requests);
  return http::json_reply({{"arm", experiments::arm_label(arm)},
                           {"submission_id", experiment.arms[arm].submission_id},
                           {"counted", experiment.counts_users()}});
}

http::Reply report_event(Platform& platform, http::Call& call, const Caller& caller) {
  const store::UserEvent event = experiments::read_user_event(call.json());
  const Experiment experiment = named_in(platform, call);
  access::require_may_feed(*platform.database, caller, experiment);
  const auto [is_duplicate, why_not_counted] =
      experiments::report_event(*platform.database, experiment, event);
  return http::json_reply({{"event_id", event.id},
                           {"counted", !why_not_counted},
                           {"duplicate", is_duplicate},
                           {"reason", or_null(why_not_counted)}});
}

}  // namespace

std::vector<Route> experiment_routes() {
  return {
      {"GET", "/experiments", Action::Read, "List A/B tests", "", "ExperimentListing",
       list_experiments},
      {"POST", "/experiments", Action::Administer, "Queue an A/B test", "NewExperiment",
       "Experiment", create_experiment},
      {"GET", "/experiments/{id}", Action::Read, "Show an A/B test, with its history", "",
       "Experiment", show_experiment},
      {"POST", "/experiments/{id}/stop", Action::Administer, "End it, or take it off the queue", "",
       "Experiment", stop},
      {"DELETE", "/experiments/{id}", Action::Administer,
       "Remove one that has ended, with its users and events", "", "Experiment", remove_experiment},
      {"POST", "/experiments/{id}/users", Action::Chat,
       "Get a user's arm or report its failure, for an app that calls the arm itself",
       "ExperimentUser", "Assignment", assign},
      {"POST", "/experiments/{id}/events", Action::Chat, "Report what a user did",
       "ExperimentEvent", "EventReceipt", report_event},
  };
}

}  // namespace paddock::api
