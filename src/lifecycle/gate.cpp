#include "lifecycle/gate.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/json_values.h"
#include "lifecycle/aliases.h"
#include "lifecycle/submissions.h"
#include "store/submissions.h"

namespace paddock::lifecycle {
namespace {

using submission::Record;
using submission::Stage;
using submission::StageStatus;
using submission::Status;

std::string status_objection(const Record& record) {
  const bool can_redeploy = record.status != Status::Pending && record.status != Status::Failed;
  return fmt::format("is {}, not deployed; see `paddock {} {}`", to_string(record.status),
                     can_redeploy ? "redeploy" : "logs", record.id);
}

bool is_stale(const Json& safety, const Gate& gate) {
  const std::string basis = text_member(safety, "basis");
  // A score that does not name its basis is in doubt, which matters only to a threshold.
  const bool is_other = basis != gate.basis && (!basis.empty() || gate.threshold);
  return is_other || member(safety, "stale") == Json(true);
}

bool is_cut_short(const Json& safety, double threshold) {
  return safety.contains("stopped_by") && safety.at("stopped_by") != "conversations" &&
         safety.at("lo95").get<double>() < threshold &&
         threshold <= safety.at("hi95").get<double>();
}

std::optional<std::string> score_objection(const Record& record, const Gate& gate) {
  const Json& safety = record.outcome.safety;
  const double threshold = gate.threshold.value();
  if (safety.is_null()) {
    return fmt::format(
        "is held from app traffic, as it has no family-friendly score and this server asks for {}; "
        "`paddock evaluate {}` makes one",
        threshold, record.id);
  }
  if (const auto reason = gate.reason_to_renew(record)) {
    return fmt::format(
        "is held from app traffic until its family-friendly score is renewed, as {}; `paddock "
        "serve` does that by itself, and so does `paddock evaluate {}`",
        *reason, record.id);
  }
  const double lower_bound = safety.at("lo95");
  if (lower_bound >= threshold) return std::nullopt;
  // Rounded down, or a near miss would read as a pass.
  return fmt::format(
      "is held from app traffic, as the lower bound of its family-friendly score is {:.3f} and "
      "this server asks for {}; see `paddock flagged {}`",
      std::floor(lower_bound * 1000) / 1000, threshold, record.id);
}

}  // namespace

std::optional<std::string> Gate::objection(store::Sql& sql, const Record& record) const {
  if (!may_serve(record.status)) return status_objection(record);
  if (record.spec.kind != submission::Kind::Blend) {
    return threshold ? score_objection(record, *this) : std::nullopt;
  }
  std::vector<std::string> excuses;
  for (const submission::BlendMember& member : record.spec.members) {
    const std::optional<Record> found = store::find_submission(sql, member.submission_id);
    const std::optional<std::string> excuse = found ? objection(sql, *found) : "is gone";
    if (!excuse) return std::nullopt;
    excuses.push_back(fmt::format("{} {}", member.submission_id, *excuse));
  }
  return fmt::format("has no member that may answer:\n  {}", fmt::join(excuses, "\n  "));
}

std::optional<std::string_view> Gate::reason_to_renew(const Record& record) const {
  const Json& safety = record.outcome.safety;
  if (safety.is_null()) return std::nullopt;
  if (is_stale(safety, *this)) return "it was made with another judge or other conversations";
  if (threshold && is_cut_short(safety, *threshold)) {
    return "it stopped before it could tell whether the threshold is met";
  }
  return std::nullopt;
}

void Gate::require(store::Sql& sql, const Record& record) const {
  if (const auto why = objection(sql, record)) fail(ErrorKind::Invalid, "{} {}", record.id, *why);
}

std::vector<std::string> describe_held_aliases(store::Sql& sql, const Gate& gate) {
  std::vector<std::string> sentences;
  for (const Alias& alias : list_aliases(sql)) {
    const Record target = get_submission(sql, alias.target.submission_id);
    if (const auto why = gate.objection(sql, target)) {
      sentences.push_back(fmt::format(
          "the alias {0} refuses chats: {1} {2}. To serve it now, run `paddock alias set {0} ID` "
          "with a model that passes, or start without safety_threshold",
          alias.name, target.id, *why));
    }
  }
  return sentences;
}

bool is_open_to_submitter(const Record& record) {
  if (record.status != Status::Pending) return may_serve(record.status);
  const auto has_reached = [&](Stage stage, StageStatus status) {
    return std::ranges::any_of(record.outcome.stages, [&](const submission::StageState& state) {
      return state.stage == stage && state.status == status;
    });
  };
  const bool is_resubmitted = has_reached(Stage::Quantize, StageStatus::Skipped);
  return has_reached(is_resubmitted ? Stage::Deploy : Stage::Stress, StageStatus::Done);
}

}  // namespace paddock::lifecycle
