#include <nlohmann/json.hpp>

#include "server/api/background_call.h"
#include "server/api/query.h"
#include "server/api/routes.h"

namespace paddock::api {
namespace {

constexpr int kDefaultFlagged = 100;
constexpr int kMaxFlagged = 5000;

http::Reply submit(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(platform::submit(platform, caller, call.json()));
}

http::Reply resubmit(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(platform::resubmit(platform, caller, call.parameter("id"), call.json()));
}

http::Reply submit_blend(Platform& platform, http::Call& call, const Caller& caller) {
  if (!call.json().contains("submissions")) {
    fail(ErrorKind::Invalid, "invalid blend: submissions: is required, as a list of ids");
  }
  return submit(platform, call, caller);
}

http::Reply preview(Platform& platform, http::Call& call, const Caller& caller) {
  const Json body = call.json();
  return http::json_reply(until_hang_up(call, [&](const std::stop_token& stop) {
    return platform::preview(platform, caller, body, stop);
  }));
}

http::Reply list_submissions(Platform& platform, http::Call& call, const Caller& caller) {
  const bool wants_cards = query_choice(call, "view", {"statuses", "cards"}) == "cards";
  return http::json_reply(wants_cards ? list_cards(platform, caller)
                                      : list_statuses(platform, caller));
}

http::Reply flagged(Platform& platform, http::Call& call, const Caller& caller) {
  const int offset = query_count(call, "offset", kMaxFlagged).value_or(0);
  const int limit = query_count(call, "limit", kMaxFlagged).value_or(kDefaultFlagged);
  return http::json_reply(list_flagged(platform, caller, call.parameter("id"), offset, limit));
}

// A route that acts on the submission in its path.
void add_action(std::vector<Route>& routes, std::string_view name, const std::string& summary,
                Action action, const Handler& act) {
  const auto handle = [act](Platform& platform, http::Call& call, const Caller& caller) {
    if (call.method() == "HEAD") fail(ErrorKind::Invalid, "this changes a submission; use POST");
    return act(platform, call, caller);
  };
  // Chaiverse's client uses GET.
  for (const char* method : {"POST", "GET"}) {
    routes.push_back({method, fmt::format("/models/{{id}}/{}", name), action, summary, "",
                      "StatusChange", handle});
  }
}

void add_change(std::vector<Route>& routes, submission::Change change, const std::string& summary) {
  add_action(
      routes, to_string(change), summary, platform::action_for(change),
      [change](Platform& platform, http::Call& call, const Caller& caller) {
        return http::json_reply(change_status(platform, caller, call.parameter("id"), change));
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
      {"GET", "/models/{id}", Action::Read, "Show a card", "", "Card",
       json_from(platform::show_card)},
      {"GET", "/models/{id}/flagged", Action::Read,
       "List the replies that the safety judge flagged, by ?offset= and ?limit=", "",
       "FlaggedReplies", flagged},
  };
  using enum submission::Change;
  add_change(routes, Deactivate, "Stop serving, and keep the artifact");
  add_change(routes, Redeploy, "Serve again; after a failure or a teardown, rerun the pipeline");
  add_change(routes, Protect, "Exempt from automatic retirement");
  add_change(routes, Teardown, "Stop serving, and let go of the artifact");
  add_change(routes, Cancel, "Stop a pending submission, or an evaluation");
  add_action(routes, "evaluate", "Run stress, safety and profile again, while serving",
             Action::Manage, json_from(platform::evaluate_again));
  return routes;
}

}  // namespace paddock::api
