#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "domain/submission/card.h"
#include "domain/submission/overrides.h"
#include "server/access/owner_names.h"
#include "server/api/background_call.h"
#include "server/api/query.h"
#include "server/api/routes.h"
#include "server/lifecycle/aliases.h"
#include "server/pipeline/intake.h"
#include "server/pipeline/preview.h"
#include "server/platform/platform.h"
#include "server/store/models/submissions.h"
#include "server/store/operations/jobs.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;
using submission::Record;
using submission::Spec;

lifecycle::Submissions::Admission within_quota(Platform& platform, const Caller& caller) {
  return [&](store::Sql& sql) { platform.guard.check_quota(sql, caller); };
}

Spec permitted_spec(Platform& platform, const Json& body, const Caller& caller) {
  const Spec spec = submission::read_spec(body);
  pipeline::check_intake(platform.pipeline, platform.guard, caller, spec);
  return platform.with_defaults(spec);
}

http::Reply accept(Platform& platform, const Json& body, const Caller& caller) {
  const Spec spec = permitted_spec(platform, body, caller);
  const std::string id =
      platform.submissions.submit(spec, owner_of(caller), within_quota(platform, caller));
  Json accepted{{"submission_id", id}};
  if (const auto warning = platform.arena.warning_for(spec)) {
    accepted["warnings"].push_back(*warning);
  }
  platform.notice_change(id);
  return http::json_reply(accepted);
}

http::Reply submit(Platform& platform, http::Call& call, const Caller& caller) {
  return accept(platform, call.json(), caller);
}

http::Reply resubmit(Platform& platform, http::Call& call, const Caller& caller) {
  const Record record = lifecycle::resolve_model(*platform.database, call.parameter("id"));
  platform.guard.authorize(caller, Action::Read, record);
  return accept(platform, submission::with_overrides(record.pinned_spec(), call.json()), caller);
}

http::Reply submit_blend(Platform& platform, http::Call& call, const Caller& caller) {
  if (!call.json().contains("submissions")) {
    fail(ErrorKind::Invalid, "invalid blend: submissions: is required, as a list of ids");
  }
  return submit(platform, call, caller);
}

http::Reply preview(Platform& platform, http::Call& call, const Caller& caller) {
  const Spec spec = permitted_spec(platform, call.json(), caller);
  const auto slot = platform.preview_slots.take(caller.owner);
  auto found =
      BackgroundCall<pipeline::Preview>(call, [&](const auto& emit, const std::stop_token& stop) {
        emit(pipeline::preview(platform.pipeline, spec, owner_of(caller), stop));
      }).next();
  if (auto warning = platform.arena.warning_for(spec)) found.warnings.push_back(*warning);
  return http::json_reply(
      {{"submission", to_json(found.spec)},
       {"warnings", found.warnings},
       {"model_input", found.prompt ? Json(found.prompt->model_input) : Json()},
       {"prompt_tokens", found.prompt ? or_null(found.prompt->prompt_tokens) : Json()}});
}

Json card_for(Platform& platform, Record record, const access::ActorMask& mask) {
  if (auto& failure = record.outcome.failure) failure->message = mask.apply(failure->message);
  return platform.arena.full_card(record);
}

http::Reply list_submissions(Platform& platform, http::Call& call, const Caller& caller) {
  const bool wants_cards = query_choice(call, "view", {"statuses", "cards"}) == "cards";
  const access::ActorMask mask(*platform.database, caller);
  Json listing = Json::object();
  for (const Record& record : store::list_submissions(*platform.database)) {
    if (!platform.guard.allows(caller, Action::Read, record)) continue;
    listing[record.id] =
        wants_cards ? card_for(platform, record, mask) : Json(to_string(record.status));
  }
  return http::json_reply(listing);
}

http::Reply show_card(Platform& platform, http::Call& call, const Caller& caller) {
  store::Database& database = *platform.database;
  Record record = lifecycle::resolve_model(database, call.parameter("id"));
  // Read again, so that the end of an evaluation never comes without its results.
  const bool has_job = store::has_job(database, record.id);
  if (!has_job) record = lifecycle::get_submission(database, record.id);
  platform.guard.authorize(caller, Action::Read, record);

  const access::ActorMask mask(database, caller);
  Json card = card_for(platform, record, mask);
  // Read after the record, so that a final status never comes without its line.
  std::vector<submission::LogLine> logs = store::read_logs(database, record.id);
  for (submission::LogLine& line : logs) line.entry = mask.apply(line.entry);
  card["logs"] = submission::to_json(logs);
  card["evaluating"] = has_job && may_serve(record.status);
  card["aliases"] = store::aliases_of(database, record.id);
  const std::optional<std::string> objection = platform.gate.objection(database, record);
  card["app_traffic"] = {{"allowed", !objection},
                         {"reason", objection ? Json("it " + *objection) : Json()}};
  card["instances"] = Json::array();
  for (const auto& instance : store::list_instances(database, record.id, platform.clock.now())) {
    card["instances"].push_back(
        {{"url", instance.url}, {"started", format_timestamp(instance.started)}});
  }
  return http::json_reply(card);
}

// A route that acts on the submission in its path. `act` returns the status that it leaves.
template <typename Act>
void add_action(std::vector<Route>& routes, std::string_view name, const std::string& summary,
                Action action, Act act) {
  const auto handle = [action, act](Platform& platform, http::Call& call, const Caller& caller) {
    if (call.method() == "HEAD") fail(ErrorKind::Invalid, "this changes a submission; use POST");
    const Record record = lifecycle::get_submission(*platform.database, call.parameter("id"));
    platform.guard.authorize(caller, action, record);
    const submission::Status status = act(platform, record, caller);
    platform.notice_change(record.id);
    return http::json_reply({{"submission_id", record.id}, {"status", to_string(status)}});
  };
  // Chaiverse's client uses GET.
  for (const char* method : {"POST", "GET"}) {
    routes.push_back({method, fmt::format("/models/{{id}}/{}", name), action, summary, "",
                      "StatusChange", handle});
  }
}

void add_change(std::vector<Route>& routes, submission::Change change, const std::string& summary,
                Action action = Action::Manage) {
  add_action(routes, to_string(change), summary, action,
             [change](Platform& platform, const Record& record, const Caller& caller) {
               return platform.submissions.change(record.id, change, caller.owner,
                                                  within_quota(platform, caller));
             });
}

}  // namespace

std::vector<Route> model_routes() {
  std::vector<Route> routes{
      {"POST", "/models/submit", Action::Submit, "Submit a model or an endpoint", "Submission",
       "Submitted", submit},
      {"POST", "/models/submit_blend", Action::Submit, "Blend deployed submissions", "Blend",
       "Submitted", submit_blend},
      {"POST", "/models/{id}/resubmit", Action::Submit,
       "Submit it again on the same commits, with the fields that the body changes", "Submission",
       "Submitted", resubmit},
      {"POST", "/models/preview", Action::Submit,
       "Check a submission and show its prompt, without storing it or fetching weights",
       "Submission", "Preview", preview},
      {"GET", "/models/", Action::Read,
       "List submissions' statuses, or with ?view=cards their cards", "", "Listing",
       list_submissions},
      {"GET", "/models/{id}", Action::Read, "Show a card", "", "Card", show_card},
  };
  using enum submission::Change;
  add_change(routes, Deactivate, "Stop serving, and keep the artifact");
  add_change(routes, Redeploy, "Serve again; after a failure or a teardown, rerun the pipeline");
  add_change(routes, Protect, "Exempt from automatic retirement", Action::Administer);
  add_change(routes, Teardown, "Stop serving, and let go of the artifact");
  add_change(routes, Cancel, "Stop a pending submission, or an evaluation");
  add_action(routes, "evaluate", "Run stress, safety and profile again, while serving",
             Action::Manage, [](Platform& platform, const Record& record, const Caller& caller) {
               platform.submissions.evaluate(record.id, caller.owner);
               return record.status;
             });
  return routes;
}

}  // namespace paddock::api
