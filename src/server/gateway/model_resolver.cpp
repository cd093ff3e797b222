#include "server/gateway/model_resolver.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "server/lifecycle/aliases.h"
#include "server/store/models/submissions.h"

namespace paddock::gateway {
namespace {

using submission::Record;

std::optional<Record> find_by_model_name(const ModelResolver& resolver,
                                         const access::Caller& caller, std::string_view name) {
  constexpr size_t kMaxShown = 5;
  std::vector<Record> named = store::list_submissions_named(resolver.sql, name);
  std::erase_if(named, [&](const Record& record) {
    return !resolver.guard.allows(caller, access::Action::Chat, record);
  });
  if (named.empty()) return std::nullopt;

  // Anyone may choose any name, so an app's traffic must never pass to another owner by itself.
  const bool has_one_owner = std::ranges::all_of(
      named, [&](const Record& record) { return record.owner.name == named.front().owner.name; });
  std::vector<std::string> serving;
  for (const Record& record : named) {
    if (may_serve(record.status)) serving.push_back(record.id);
  }
  if (serving.empty()) return named.back();
  if (has_one_owner && serving.size() == 1)
    return *std::ranges::find(named, serving[0], &Record::id);
  fail(ErrorKind::Invalid,
       "several submissions have the name '{}'; give an alias, or an id such as {}", excerpt(name),
       fmt::join(serving | std::views::take(kMaxShown), ", "));
}

Record resolve_for_chat(const ModelResolver& resolver, const access::Caller& caller,
                        std::string_view name) try {
  return lifecycle::resolve_model(resolver.sql, name);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::NotFound || name == lifecycle::kChampionAlias) throw;
  std::optional<Record> named = find_by_model_name(resolver, caller, name);
  if (!named) throw;
  return *std::move(named);
}

}  // namespace

submission::Record ModelResolver::for_traffic(const access::Caller& caller,
                                              std::string_view name) const {
  submission::Record record = lifecycle::resolve_model(sql, name);
  guard.authorize(caller, access::Action::Chat, record);
  gate.require(sql, record);
  return record;
}

submission::Record ModelResolver::for_chat(const access::Caller& caller,
                                           std::string_view name) const {
  submission::Record record = resolve_for_chat(*this, caller, name);
  guard.authorize(caller, access::Action::Chat, record);
  if (!is_trial(caller, name, record) || !lifecycle::is_open_to_submitter(record)) {
    gate.require(sql, record);
  }
  return record;
}

bool ModelResolver::is_trial(const access::Caller& caller, std::string_view name,
                             const submission::Record& record) const {
  return name == record.id && guard.allows(caller, access::Action::Manage, record);
}

}  // namespace paddock::gateway
