#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/lifecycle/gate.h"
#include "server/store/votes/experiment_users.h"

// An app's side of an experiment: which arm answers a user, and what the user did then.
namespace paddock::experiments {

// The experiment that a request's `model` names, if it names one.
std::optional<store::Experiment> experiment_named(store::Sql& sql, std::string_view model);

// A running experiment is paused while an arm waits for its safety score to be renewed. It then
// counts nothing in any arm, or the arms' users would no longer be alike.
void note_pause(store::Sql& sql, const lifecycle::Gate& gate, store::Experiment& experiment);

// While the experiment runs, this is the user's own arm, the same on every server and at every
// call. Before that it is the control and afterwards the winner, or else any arm that may serve,
// as in a pause. Throws Invalid for a user id that is empty or too long.
size_t choose_arm(store::Sql& sql, const lifecycle::Gate& gate, const store::Experiment& experiment,
                  std::string_view user_id);

// Counts the user from now on, if the experiment runs. Call it with Waiting before the arm is
// asked, so that no arm chooses who counts. Answered ends the wait, and is no request.
void enrol(store::Sql& sql, const store::Experiment& experiment, std::string_view user_id,
           store::Service service);

// Counts `requests` of an enrolled user's: the last ended in `service`, and the others in answers.
void count_requests(store::Sql& sql, const store::Experiment& experiment, std::string_view user_id,
                    store::Service service, int64_t requests = 1);

// The running experiment, if any, that has enrolled the user and assigned the user this submission.
std::optional<store::Experiment> experiment_behind(store::Sql& sql, std::string_view submission_id,
                                                   std::string_view user_id);

struct Receipt {
  bool is_duplicate = false;
  std::optional<std::string> why_not_counted;
};

// Durable once this returns. The same event again is harmless; another with its id throws Invalid.
Receipt report_event(store::Sql& sql, const store::Experiment& experiment,
                     const store::UserEvent& event);

}  // namespace paddock::experiments
