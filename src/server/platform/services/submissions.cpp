#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "domain/submission/overrides.h"
#include "server/lifecycle/aliases.h"
#include "server/pipeline/intake.h"
#include "server/pipeline/preview.h"
#include "server/platform/platform.h"
#include "server/platform/services/services.h"

namespace paddock::platform {
namespace {

using submission::Record;
using submission::Spec;

lifecycle::Submissions::Admission within_quota(Platform& platform, const Caller& caller) {
  return [&](store::Sql& sql) { platform.guard.check_quota(sql, caller); };
}

Spec permitted_spec(Platform& platform, const Caller& caller, const Json& body) {
  require_role(caller, Action::Submit);
  Spec spec = submission::read_spec(body);
  pipeline::check_intake(platform.pipeline, platform.guard, caller, spec);
  return spec;
}

Json announce_change(Platform& platform, const std::string& id, submission::Status status) {
  platform.notice_change(id);
  return {{"submission_id", id}, {"status", to_string(status)}};
}

}  // namespace

Json submit(Platform& platform, const Caller& caller, const Json& body) {
  const auto [spec, note] = platform.with_defaults(permitted_spec(platform, caller, body));
  const std::string id =
      platform.submissions.submit(spec, owner_of(caller), within_quota(platform, caller), note);
  Json accepted{{"submission_id", id}};
  if (const auto warning = platform.arena.warning_for(spec)) {
    accepted["warnings"].push_back(*warning);
  }
  platform.notice_change(id);
  return accepted;
}

Json resubmit(Platform& platform, const Caller& caller, std::string_view name, const Json& body) {
  const Record record = lifecycle::resolve_model(*platform.database, name);
  platform.guard.authorize(caller, Action::Read, record);
  return submit(platform, caller, submission::with_overrides(record.pinned_spec(), body));
}

Json preview(Platform& platform, const Caller& caller, const Json& body,
             const std::stop_token& stop) {
  const Spec spec = platform.with_defaults(permitted_spec(platform, caller, body)).spec;
  const auto slot = platform.preview_slots.take(caller.owner);
  pipeline::Preview found = pipeline::preview(platform.pipeline, spec, owner_of(caller), stop);
  if (auto warning = platform.arena.warning_for(spec)) found.warnings.push_back(*warning);
  return {{"submission", to_json(found.spec)},
          {"warnings", found.warnings},
          {"model_input", found.prompt ? Json(found.prompt->model_input) : Json()},
          {"prompt_tokens", found.prompt ? or_null(found.prompt->prompt_tokens) : Json()}};
}

Action action_for(submission::Change change) {
  return change == submission::Change::Protect ? Action::Administer : Action::Manage;
}

Json change_status(Platform& platform, const Caller& caller, std::string_view id,
                   submission::Change change) {
  const Record record = lifecycle::get_submission(*platform.database, id);
  platform.guard.authorize(caller, action_for(change), record);
  const submission::Status status =
      platform.submissions.change(record.id, change, caller.owner, within_quota(platform, caller));
  return announce_change(platform, record.id, status);
}

Json evaluate_again(Platform& platform, const Caller& caller, std::string_view id) {
  const Record record = lifecycle::get_submission(*platform.database, id);
  platform.guard.authorize(caller, Action::Manage, record);
  platform.submissions.evaluate(record.id, caller.owner);
  return announce_change(platform, record.id, record.status);
}

}  // namespace paddock::platform
