#include <nlohmann/json.hpp>

#include "server/api/routes.h"
#include "server/experiments/input.h"

namespace paddock::api {
namespace {

http::Reply create_experiment(Platform& platform, http::Call& call, const Caller& caller) {
  const store::Experiment experiment = experiments::read_experiment(call.json());
  platform.experiments.add(experiment, caller.owner);
  return http::json_reply(show_experiment(platform, caller, experiment.id));
}

http::Reply stop_experiment(Platform& platform, http::Call& call, const Caller& caller) {
  platform.experiments.stop(call.parameter("id"), caller.owner);
  return http::json_reply(show_experiment(platform, caller, call.parameter("id")));
}

http::Reply assign(Platform& platform, http::Call& call, const Caller& caller) {
  const experiments::UserReport report = experiments::read_user_report(call.json());
  return http::json_reply(assign_user(platform, caller, call.parameter("id"), report));
}

http::Reply take_event(Platform& platform, http::Call& call, const Caller& caller) {
  const store::UserEvent event = experiments::read_user_event(call.json());
  return http::json_reply(report_event(platform, caller, call.parameter("id"), event));
}

}  // namespace

std::vector<Route> experiment_routes() {
  return {
      {"GET", "/experiments", Action::Read, "List A/B tests", "", "ExperimentListing",
       json_from(platform::list_experiments)},
      {"POST", "/experiments", Action::Administer, "Queue an A/B test", "NewExperiment",
       "Experiment", create_experiment},
      {"GET", "/experiments/{id}", Action::Read, "Show an A/B test, with its history", "",
       "Experiment", json_from(platform::show_experiment)},
      {"POST", "/experiments/{id}/stop", Action::Administer, "End it, or take it off the queue", "",
       "Experiment", stop_experiment},
      {"DELETE", "/experiments/{id}", Action::Administer,
       "Remove one that has ended, with its users and events", "", "Experiment",
       json_from(platform::remove_experiment)},
      {"POST", "/experiments/{id}/users", Action::Chat,
       "Get a user's arm or report its failure, for an app that calls the arm itself",
       "ExperimentUser", "Assignment", assign},
      {"POST", "/experiments/{id}/events", Action::Chat, "Report what a user did",
       "ExperimentEvent", "EventReceipt", take_event},
  };
}

}  // namespace paddock::api
