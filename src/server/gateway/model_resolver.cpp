#include "server/gateway/model_resolver.h"

#include "server/lifecycle/aliases.h"

namespace paddock::gateway {

submission::Record ModelResolver::for_traffic(const access::Caller& caller,
                                              std::string_view name) const {
  submission::Record record = lifecycle::resolve_model(sql, name);
  guard.authorize(caller, access::Action::Chat, record);
  gate.require(sql, record);
  return record;
}

submission::Record ModelResolver::for_chat(const access::Caller& caller,
                                           std::string_view name) const {
  submission::Record record = lifecycle::resolve_model(sql, name);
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
