#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/url.h"
#include "protocol/tenant.h"

namespace paddock::gateway {

// Remembers which remote servers more than one tenant has used, through whichever submissions. Any
// thread may call.
class EndpointUsers {
 public:
  // Notes this use. True from the second tenant on, for all of them.
  bool is_shared_after_use(const std::string& endpoint_url, const protocol::Tenant& tenant) {
    const Url url = parse_url(endpoint_url);
    const std::scoped_lock lock(mutex_);
    std::optional<protocol::Tenant>& only =
        only_users_.try_emplace({url.is_loopback() ? "" : url.host, url.port}, tenant)
            .first->second;
    if (only != tenant) only.reset();
    return !only;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, int>, std::optional<protocol::Tenant>> only_users_;
};

}  // namespace paddock::gateway
