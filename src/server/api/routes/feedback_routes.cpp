#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "server/api/request_body.h"
#include "server/api/routes.h"
#include "server/store/stored_text.h"

namespace paddock::api {
namespace {

using feedback::FeedbackType;
using feedback::kFeedbackTypeNames;

// A field that its type has no use for is refused, since the sender meant something by it.
void read_feedback(FieldReader& fields, feedback::Feedback& given) {
  fields.require("completion_id", given.completion_id);
  const bool has_text = fields.read("text", given.text);
  const bool has_chosen_id = fields.read("chosen_id", given.chosen_id);
  fields.read("index", given.index);

  std::string name;
  if (!fields.require("type", name)) return;
  const std::optional<FeedbackType> type = kFeedbackTypeNames.parse(name);
  if (!type) {
    return fields.complain("type",
                           fmt::format("must be one of {}, not '{}'",
                                       fmt::join(kFeedbackTypeNames.names, ", "), excerpt(name)));
  }
  given.type = *type;
  if (type == FeedbackType::Edit) {
    if (!has_text) fields.complain("text", "is required: the reply as the user rewrote it");
    if (given.text.size() > store::kMaxStoredText) {
      fields.complain("text", fmt::format("must be at most {} bytes", store::kMaxStoredText));
    }
  } else if (has_text) {
    fields.complain("text", "is only for the type edit");
  }
  if (has_chosen_id && type != FeedbackType::Choice) {
    fields.complain("chosen_id", "is only for the type choice");
  }
  if (given.index && (type == FeedbackType::Retry || type == FeedbackType::End)) {
    fields.complain("index", fmt::format("is not for the type {}", name));
  }
}

http::Reply take_feedback(Platform& platform, http::Call& call, const Caller& caller) {
  feedback::Feedback given;
  read_body(call, "feedback", [&](FieldReader& fields) { read_feedback(fields, given); });
  const bool counts = platform.kept_replies.give_feedback(caller, given);
  return http::json_reply(
      {{"completion_id", given.completion_id},
       {"type", kFeedbackTypeNames.of(given.type)},
       {"counted", counts},
       {"reason",
        counts ? Json() : Json("a developer's key asked for this reply; use an app's key")}});
}

}  // namespace

std::vector<Route> feedback_routes() {
  return {
      {"POST", "/feedback", Action::Chat, "Report what a user did about a reply that was kept",
       "ReplyFeedback", "FeedbackReceipt", take_feedback},
  };
}

}  // namespace paddock::api
