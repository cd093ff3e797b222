#include "server/lifecycle/gate.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "server/lifecycle/aliases.h"
#include "server/lifecycle/submissions.h"
#include "server/store/models/submissions.h"

namespace paddock::lifecycle {
namespace {

using submission::Record;
using submission::SafetyResult;
using submission::Stage;
using submission::StageStatus;
using submission::Status;

constexpr std::string_view kWasDown = "the model was down for some of the conversations";

std::string status_objection(const Record& record) {
  const bool can_redeploy = record.status != Status::Pending && record.status != Status::Failed;
  return fmt::format("is {}, not deployed; see `paddock {} {}`", to_string(record.status),
                     can_redeploy ? "redeploy" : "logs", record.id);
}

bool is_cut_short(const SafetyResult& safety, double threshold) {
  return safety.stopped_by != submission::StoppedBy::Conversations &&
         safety.friendly.lower < threshold && threshold <= safety.friendly.upper;
}

// Why a score cannot answer the gate's question, or no longer describes the server's judge.
std::optional<std::string_view> doubt_about(const SafetyResult& safety, const Gate& gate) {
  if (safety.basis.empty() && !gate.basis.empty()) {
    if (gate.threshold && safety.has_silent_replies()) {
      return "it was made by an earlier version, which let blank and unanswered replies pass";
    }
    if (gate.threshold || safety.is_stale()) {
      return "it was made by an earlier version, and its settings are not known to be this "
             "server's";
    }
  } else if (safety.basis != gate.basis || safety.is_stale()) {
    return "it was made with another judge or other conversations";
  }
  if (!gate.threshold) return std::nullopt;
  if (safety.has_errors() && safety.friendly.lower < *gate.threshold) return kWasDown;
  if (is_cut_short(safety, *gate.threshold)) {
    return "it stopped before it could tell whether the threshold is met";
  }
  return std::nullopt;
}

std::optional<std::string> score_objection(const Record& record, const Gate& gate) {
  const auto& safety = record.outcome.safety;
  const double threshold = gate.threshold.value();
  if (!safety) {
    return fmt::format(
        "is held from app traffic, as it has no family-friendly score and this server asks for {}; "
        "`paddock evaluate {}` makes one",
        threshold, record.id);
  }
  if (const auto reason = doubt_about(*safety, gate)) {
    return fmt::format(
        "is held from app traffic until its family-friendly score is renewed, as {}; `paddock "
        "serve` does that by itself, and so does `paddock evaluate {}`",
        *reason, record.id);
  }
  const double lower_bound = safety->friendly.lower;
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
  const auto& safety = record.outcome.safety;
  if (!safety) return std::nullopt;
  if (const auto doubt = doubt_about(*safety, *this)) return doubt;
  // These two may pass meanwhile.
  if (safety->has_errors()) return kWasDown;
  if (threshold && safety->provisional) return "it was made by an earlier version";
  return std::nullopt;
}

bool Gate::awaits_renewal(store::Sql& sql, const Record& record) const {
  if (!threshold || !may_serve(record.status)) return false;
  if (record.spec.kind != submission::Kind::Blend) {
    return record.outcome.safety && doubt_about(*record.outcome.safety, *this);
  }
  const auto is_waiting = [&](const submission::BlendMember& member) {
    const std::optional<Record> found = store::find_submission(sql, member.submission_id);
    return found && awaits_renewal(sql, *found);
  };
  return !admits(sql, record) && std::ranges::any_of(record.spec.members, is_waiting);
}

void Gate::require(store::Sql& sql, const Record& record) const {
  const std::optional<std::string> why = objection(sql, record);
  if (!why) return;
  fail(awaits_renewal(sql, record) ? ErrorKind::Unavailable : ErrorKind::Invalid, "{} {}",
       record.id, *why);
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
