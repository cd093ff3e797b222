#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/net/http_client.h"
#include "storage/hub/model_source.h"
#include "storage/hub/settings.h"

namespace paddock::hub {

// How one try went, after its redirects.
struct Exchange {
  http::Response response;   // with status 0 if the exchange broke
  std::string url;           // that gave the response
  bool from_the_hub = true;  // and not from the storage that it sent us on to
  std::string breakage;
  http::Response hub_head;  // the headers of the hub's own last word

  // Whether the same request may do better later.
  bool is_transient() const;
  std::string describe() const;
};

// Requests about one repository: addresses, the token, redirects, retries, and what refusals mean.
class Connection {
 public:
  Connection(ModelSource source, Settings settings, std::stop_token stop);

  std::string api_url(std::string_view rest) const;
  std::string file_url(std::string_view revision, std::string_view name) const;

  // One try. A HEAD stops at a redirect that describes the file, as the hub's to its storage does.
  Exchange exchange(std::string_view method, std::string url, const http::Headers& headers = {},
                    const http::Receiver* receiver = nullptr) const;

  // Tries until the answer is not transient.
  Exchange request(std::string_view method, const std::string& url) const;

  // Waits as long as suits this many failures in a row, or throws Unavailable if that is too many.
  void wait_to_retry(const Exchange& failed, int failures) const;

  // Throws Unavailable if a stop is requested.
  void pause(std::chrono::milliseconds time) const;
  void check_stop() const;

  // Throws what a refusal means for the repository, or for one of its files.
  [[noreturn]] void refuse(const Exchange& answer, std::string_view file = "") const;

  bool is_anonymous() const { return settings_.token.empty(); }

  void limit_attempts(int attempts) { settings_.attempts = attempts; }

 private:
  ModelSource source_;
  Settings settings_;
  std::stop_token stop_;
  http::Client client_;
};

}  // namespace paddock::hub
