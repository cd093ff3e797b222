#pragma once

#include "base/json/json.h"
#include "server/store/votes/experiment_users.h"

// Each throws Invalid, listing every fault.
namespace paddock::experiments {

// From an app that calls the arm itself.
struct UserReport {
  std::string user_id;
  store::Service service = store::Service::Answered;
  int64_t requests = 0;  // that the app reports; all but the last were answered
};

UserReport read_user_report(const Json& body);
store::Experiment read_experiment(const Json& body);
store::UserEvent read_user_event(const Json& body);

}  // namespace paddock::experiments
