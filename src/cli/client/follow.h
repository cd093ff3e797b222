#pragma once

#include <functional>
#include <string>

#include "cli/client/api_client.h"
#include "cli/command.h"

namespace paddock::cli {

// Shows each new state of a submission's card to `on_card` until it is no longer pending, and gives
// the last. Gives the pending one at Ctrl-C. A server that restarts meanwhile is waited for.
Json watch_card(ApiClient& api, const std::string& id,
                const std::function<void(const Json& card)>& on_card);

// Follows a submission through the pipeline with progress bars, then prints its card. A submission
// that fails is thrown.
void follow_pipeline(ApiClient& api, Console& console, const std::string& id);

// The --no-wait flag, and what depends on it.
class Waiting {
 public:
  Argument argument();

  // Throws Invalid if the user will not wait and the server would end with this command.
  void require_possible(ApiClient& api) const;

  // Follows the pipeline, or prints the id alone.
  void conclude(ApiClient& api, Console& console, const std::string& id) const;

 private:
  bool no_wait_ = false;
};

}  // namespace paddock::cli
