#pragma once

#include <string_view>

#include "server/access/guard.h"
#include "server/lifecycle/gate.h"

namespace paddock::gateway {

// Finds the submission that a request names, if its caller may have it answer. Both throw NotFound,
// Denied if it is another developer's, or the gate's objection.
struct ModelResolver {
  store::Sql& sql;
  const access::Guard& guard;
  const lifecycle::Gate& gate;

  // For a side of a battle or an arm of an experiment, which must pass the gate whoever asks.
  submission::Record for_traffic(const access::Caller& caller, std::string_view name) const;

  // Its submitter or an admin may also try a submission that the gate holds, but only by its id.
  // A name that is neither an id nor an alias may be a model_name. Throws Invalid if that could
  // mean several.
  submission::Record for_chat(const access::Caller& caller, std::string_view name) const;

  // Whether that is what a chat with `record` under this name is. Any other is app traffic.
  bool is_trial(const access::Caller& caller, std::string_view name,
                const submission::Record& record) const;
};

}  // namespace paddock::gateway
