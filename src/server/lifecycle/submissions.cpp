#include "server/lifecycle/submissions.h"

#include <fmt/ranges.h>

#include "base/log.h"
#include "base/strings.h"
#include "domain/submission/id.h"
#include "server/lifecycle/blends.h"
#include "server/lifecycle/uploads.h"
#include "server/lifecycle/webhooks.h"
#include "server/store/models/aliases.h"
#include "server/store/models/holdings.h"
#include "server/store/models/submissions.h"
#include "server/store/operations/jobs.h"
#include "server/store/votes/verdicts.h"

namespace paddock::lifecycle {
namespace {

using namespace submission;

void check_members(store::Sql& sql, const Spec& blend) {
  Problems problems;
  for (const BlendMember& member : blend.members) {
    const auto record = store::find_submission(sql, member.submission_id);
    if (!record) {
      problems.add("submissions",
                   fmt::format("'{}' does not exist", excerpt(member.submission_id)));
    } else if (record->spec.kind == Kind::Blend) {
      problems.add("submissions", record->id + " is a blend; name its members instead");
    } else if (!may_serve(record->status)) {
      problems.add("submissions",
                   fmt::format("{} is {}, not deployed", record->id, to_string(record->status)));
    }
  }
  problems.raise("blend");
}

void hold_uploads(store::Sql& sql, const Record& record, Time now) {
  for (const std::string& upload : {record.spec.upload, record.spec.reward.upload}) {
    if (upload.empty()) continue;
    seal_upload(sql, upload, now);
    store::hold(sql, record.id, upload);
  }
}

Failure cancellation_by(std::string_view actor) {
  return {.kind = ErrorKind::Denied, .message = fmt::format("cancelled by {}", actor)};
}

// Also those that did not exist when the submission went through the pipeline.
void reset_measuring_stages(Record& record) {
  std::vector<StageState>& stages = record.outcome.stages;
  std::erase_if(stages, [](const StageState& state) { return state.stage >= Stage::Deploy; });
  for (const StageState& state : stages_of(record.spec.kind)) {
    if (state.stage >= Stage::Deploy) stages.push_back(state);
  }
}

// The pipeline starts over, but on the same commits.
Outcome fresh_outcome(const Record& record) {
  return {.stages = stages_of(record.spec.kind),
          .model = record.outcome.model,
          .reward = record.outcome.reward,
          .pins = record.pins(),
          .access = record.outcome.access};
}

// Returns the artifacts that it held.
std::vector<std::string> let_go_of_all(store::Sql& sql, const Record& record) {
  std::vector<std::string> released = store::let_go(sql, record.id);
  std::erase_if(released, std::not_fn(artifacts::is_key));
  return released;
}

// Keeps what cannot be had again. An upload is the only copy of its weights. For a folder on the
// server, which may have changed, or a model whose token has been erased, that is the artifact.
// So it is for the built-in ranker, as a later release may have other weights.
void let_go_of_replaceable(store::Sql& sql, const Record& record) {
  const Spec& spec = record.spec;
  std::vector<std::string> kept{spec.upload, spec.reward.upload};
  if (!spec.folders().empty() || record.outcome.access.used_own_token) {
    kept.push_back(record.outcome.model.artifact);
    kept.push_back(record.outcome.reward.artifact);
  }
  if (spec.reward.is_builtin()) kept.push_back(record.outcome.reward.artifact);
  for (const std::string& item : store::let_go(sql, record.id)) {
    if (std::ranges::contains(kept, item)) store::hold(sql, record.id, item);
  }
}

}  // namespace

Record get_submission(store::Sql& sql, std::string_view id) {
  if (auto record = store::find_submission(sql, id)) return std::move(*record);
  std::vector<std::string> known = store::alias_names(sql);
  for (std::string& other : store::list_public_ids(sql)) known.push_back(std::move(other));
  std::erase(known, id);
  const std::string hint = did_you_mean(id, known);
  fail(ErrorKind::NotFound, "there is no submission '{}'{}", excerpt(id),
       hint.empty() ? "; `paddock list` shows them all" : hint);
}

std::optional<std::string> obstacle_to(store::Sql& sql, const Record& record, Change change) {
  const std::optional<Status> to = status_after(change, record.status);
  if (!to) {
    return fmt::format(
        "cannot {} {}, which is {}; {}", to_string(change), record.id, to_string(record.status),
        change == Change::Cancel ? "only a pending submission or an evaluation can be cancelled"
        : record.status == Status::Pending ? "wait for it, or cancel it"
                                           : "redeploy it first");
  }
  if (!may_serve(record.status) || may_serve(*to)) return std::nullopt;
  if (const auto aliases = store::aliases_of(sql, record.id); !aliases.empty()) {
    return fmt::format("cannot {} {} while the alias {} points at it; move that first",
                       to_string(change), record.id, fmt::join(aliases, " and "));
  }
  if (const auto aliases = aliases_resting_on(sql, record.id); !aliases.empty()) {
    return fmt::format(
        "cannot {} {}, the last serving member of the blend that the alias {} points at; move "
        "that first",
        to_string(change), record.id, fmt::join(aliases, " and "));
  }
  return std::nullopt;
}

std::string Submissions::submit(const Spec& spec, const Owner& owner, const Admission& admit,
                                const std::string& note) {
  const bool is_blend = spec.kind == Kind::Blend;
  Record record{.status = is_blend ? Status::Deployed : Status::Pending,
                .owner = owner,
                .created = clock_.now(),
                .spec = spec,
                .outcome = {.stages = stages_of(spec.kind)}};
  database_.transact([&](store::Sql& sql) {
    if (admit) admit(sql);
    check_members(sql, spec);
    int version = store::count_with_slug(sql, slug_of(spec.repo()));
    do {
      record.id = is_blend ? make_blend_id(record.created) : make_id(spec.repo(), ++version);
    } while (!store::insert_submission(sql, record));
    store::append_log(sql, record.id, {record.created, Level::Info, "submitted by " + owner.name});
    if (!note.empty()) store::append_log(sql, record.id, {record.created, Level::Info, note});
    announce_status(sql, record.id, std::nullopt, {owner.name}, record.created);
    if (!is_blend) accept(sql, record, spec.hub_token);
  });
  return record.id;
}

void Submissions::accept(store::Sql& sql, const Record& record, std::string_view hub_token) {
  hold_uploads(sql, record, clock_.now());
  store::queue_job(sql, record.id, hub_token, clock_.now());
}

Status Submissions::change(std::string_view id, Change change, std::string_view actor,
                           const Admission& admit) {
  Status to{};
  std::vector<std::string> released;
  database_.transact([&](store::Sql& sql) {
    const Record record = get_submission(sql, id);
    to = record.status;
    if (change == Change::Cancel && may_serve(to) && store::has_job(sql, id)) {
      return cancel_evaluation(sql, record, actor);
    }
    if (const auto obstacle = obstacle_to(sql, record, change)) {
      throw Error(ErrorKind::Invalid, *obstacle);
    }
    to = *status_after(change, record.status);
    if (to == Status::TornDown) released = let_go_of_all(sql, record);
    if (to == record.status) return;
    if (admit && change == Change::Redeploy && !may_serve(record.status)) admit(sql);
    apply(sql, record, change, {.actor = std::string(actor)});
    // Drops any earlier retirement verdict, so that no automatic teardown follows from it.
    if (to == Status::Inactive) store::delete_verdict(sql, id, store::Decision::Retired);
  });
  remove_unheld(released);
  return to;
}

bool Submissions::change_if(store::Sql& sql, std::string_view id, Status from, Change change,
                            const Cause& cause) {
  const Record record = get_submission(sql, id);
  if (record.status != from || obstacle_to(sql, record, change)) return false;
  if (status_after(change, from) == from) return true;
  apply(sql, record, change, cause);
  if (change == Change::Teardown) let_go_of_replaceable(sql, record);
  return true;
}

void Submissions::note(store::Sql& sql, std::string_view id, std::string_view entry, Level level) {
  store::append_log(sql, id, {clock_.now(), level, std::string(entry)});
}

void Submissions::apply(store::Sql& sql, Record record, Change change, const Cause& cause) {
  const std::string& id = record.id;
  const Status to = *status_after(change, record.status);
  make_transition(sql, {id, record.status, to, clock_.now(),
                        fmt::format("{} by {}{}{}", to_string(change), cause.actor,
                                    cause.reason.empty() ? "" : ": ", cause.reason),
                        cause});
  if (to == Status::Pending) {
    store::save_outcome(sql, id, fresh_outcome(record));
    accept(sql, record, "");
  } else if (!may_serve(to)) {
    store::end_job(sql, id);
    const Failure stopped = record.outcome.interrupt(cancellation_by(cause.actor));
    if (to == Status::Failed) record.outcome.failure = stopped;
    store::save_outcome(sql, id, record.outcome);
  }
}

void Submissions::cancel_evaluation(store::Sql& sql, Record record, std::string_view actor) {
  store::end_job(sql, record.id);
  const Failure stopped = record.outcome.interrupt(cancellation_by(actor));
  store::save_outcome(sql, record.id, record.outcome);
  note(sql, record.id, "evaluation " + stopped.message);
}

// The transaction keeps another submission from claiming it between the check and the removal.
void Submissions::remove_unheld(std::span<const std::string> artifact_keys) {
  for (const std::string& key : artifact_keys) {
    try {
      database_.transact([&](store::Sql& sql) {
        if (!store::is_held(sql, key)) artifacts_.remove(key);
      });
    } catch (const Error& error) {
      // The teardown itself is done.
      log::warning("an artifact stays until `paddock gc`: {}", error.what());
    }
  }
}

void Submissions::evaluate(std::string_view id, std::string_view actor) {
  database_.transact([&](store::Sql& sql) {
    Record record = get_submission(sql, id);
    if (record.spec.kind == Kind::Blend) {
      fail(ErrorKind::Invalid, "{} is a blend; evaluate its members instead", id);
    }
    if (store::has_job(sql, id)) return;
    if (!may_serve(record.status)) {
      fail(ErrorKind::Invalid, "cannot evaluate {}, which is {}; redeploy it first", id,
           to_string(record.status));
    }
    reset_measuring_stages(record);
    store::save_outcome(sql, id, record.outcome);
    note(sql, id, fmt::format("evaluation asked by {}", actor));
    store::queue_job(sql, id, "", clock_.now());
  });
}

}  // namespace paddock::lifecycle
