#include "server/lifecycle/aliases.h"

#include "base/strings.h"
#include "domain/submission/id.h"
#include "server/lifecycle/blends.h"
#include "server/lifecycle/submissions.h"
#include "server/store/models/submissions.h"
#include "server/store/votes/experiments.h"

namespace paddock::lifecycle {
namespace {

constexpr size_t kMaxName = 64;
constexpr int kMaxTargetsShown = 11;

// Writing the status back locks the row, so that a deactivation cannot slip past the new alias.
void require_serving(store::Sql& sql, const Gate& gate, std::string_view name,
                     std::string_view id) {
  const submission::Record target = get_submission(sql, id);
  const submission::Status status = target.status;
  if (!may_serve(status) || !store::swap_status(sql, id, status, status)) {
    fail(ErrorKind::Invalid, "{} cannot point at {}, which is {}; it must be deployed first", name,
         id, to_string(status));
  }
  if (target.spec.kind == submission::Kind::Blend && serving_members(sql, target).empty()) {
    fail(ErrorKind::Invalid,
         "{} cannot point at {}, as none of its members serves; redeploy one first", name, id);
  }
  if (const auto why = gate.objection(sql, target)) {
    fail(ErrorKind::Invalid, "{} cannot point at {}, which {}", name, id, *why);
  }
}

void log_move(store::Sql& sql, const AliasEditor& editor, std::string_view id,
              std::string_view name, std::string_view what) {
  store::append_log(sql, id,
                    {editor.clock.now(), submission::Level::Info,
                     fmt::format("alias {} {} by {}", name, what, editor.actor)});
}

}  // namespace

bool is_model_name(std::string_view name) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789-_.";
  return !name.empty() && name.size() <= kMaxName && name.find_first_of("-_.") != 0 &&
         to_lower(name).find_first_not_of(kAllowed) == std::string::npos &&
         !submission::looks_like_id(name);
}

void check_model_name(std::string_view name, std::string_view what) {
  if (is_model_name(name)) return;
  if (submission::looks_like_id(name)) {
    fail(ErrorKind::Invalid, "'{}' looks like a submission's id; choose another name",
         excerpt(name));
  }
  fail(ErrorKind::Invalid,
       "'{}' cannot be {}: use up to {} letters, digits and \"-_.\", starting with a letter or "
       "digit",
       excerpt(name), what, kMaxName);
}

submission::Record resolve_model(store::Sql& sql, std::string_view name) {
  if (submission::looks_like_id(name)) return get_submission(sql, name);
  const auto targets = store::alias_targets(sql, name, 1);
  if (targets.empty() && name == kChampionAlias) {
    fail(ErrorKind::NotFound,
         "there is no champion yet, as the best model is not proven by enough voters who have "
         "submitted none; see `paddock champion`, or choose one with `paddock champion pin ID`");
  }
  return get_submission(sql, targets.empty() ? name : targets.front().submission_id);
}

Alias get_alias(store::Sql& sql, std::string_view name) {
  const auto targets = store::alias_targets(sql, name, kMaxTargetsShown);
  if (targets.empty()) {
    fail(ErrorKind::NotFound, "there is no alias '{}'{}", excerpt(name),
         did_you_mean(name, store::alias_names(sql)));
  }
  return {std::string(name), targets.front(), {targets.begin() + 1, targets.end()}};
}

std::vector<Alias> list_aliases(store::Sql& sql) {
  std::vector<Alias> aliases;
  for (const std::string& name : store::alias_names(sql)) aliases.push_back(get_alias(sql, name));
  return aliases;
}

Alias AliasEditor::set(std::string_view name, std::string_view submission_id) const {
  Alias alias;
  database.transact([&](store::Sql& sql) { alias = set(sql, name, submission_id); });
  return alias;
}

Alias AliasEditor::set(store::Sql& sql, std::string_view name,
                       std::string_view submission_id) const {
  check_model_name(name, "an alias");
  if (store::find_experiment(sql, name)) {
    fail(ErrorKind::Invalid, "{} is the name of an experiment; choose another", name);
  }
  require_serving(sql, gate, name, submission_id);
  const auto before = store::alias_targets(sql, name, 1);
  if (before.empty() || before.front().submission_id != submission_id) {
    store::push_alias_target(sql, name, {std::string(submission_id), actor, clock.now()});
    if (!before.empty()) log_move(sql, *this, before.front().submission_id, name, "moved away");
    log_move(sql, *this, submission_id, name, "pointed here");
  }
  return get_alias(sql, name);
}

Alias AliasEditor::roll_back(std::string_view name) const {
  Alias alias;
  database.transact([&](store::Sql& sql) {
    const Alias before = get_alias(sql, name);
    if (before.previous.empty()) {
      fail(ErrorKind::Invalid, "{} has no earlier target than {}; set it instead", name,
           before.target.submission_id);
    }
    const std::string& earlier = before.previous.front().submission_id;
    require_serving(sql, gate, name, earlier);
    store::pop_alias_target(sql, name);
    log_move(sql, *this, before.target.submission_id, name, "rolled away");
    log_move(sql, *this, earlier, name, "rolled back here");
    alias = get_alias(sql, name);
  });
  return alias;
}

Alias AliasEditor::remove(std::string_view name) const {
  Alias alias;
  database.transact([&](store::Sql& sql) {
    alias = get_alias(sql, name);
    log_move(sql, *this, alias.target.submission_id, name, "removed");
    store::delete_alias(sql, name);
  });
  return alias;
}

}  // namespace paddock::lifecycle
