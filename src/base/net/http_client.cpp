#include "base/net/http_client.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "base/net/http_transfer.h"
#include "base/strings.h"

namespace paddock::http {

std::optional<std::string> Response::header(std::string_view name) const {
  const std::string wanted = to_lower(name);
  for (const auto& [given, value] : headers) {
    if (to_lower(given) == wanted) return value;
  }
  return std::nullopt;
}

// Idle libcurl handles, the most recently used first. Each keeps a connection to one origin.
class Client::Pool {
 public:
  Line take(const Url& url) {
    if (std::optional<Line> idle = take_idle(url)) return std::move(*idle);
    // Each new worker has a new port, so handles to stopped ones would otherwise stay for ever.
    drop_disconnected();
    return {};
  }

  void put_back(Url url, Line line) {
    std::list<IdleLine> surplus;  // closed once the lock is released
    const std::scoped_lock lock(mutex_);
    idle_.emplace_front(std::move(url), std::move(line));
    if (idle_.size() > kMaxIdle) surplus.splice(surplus.end(), idle_, std::prev(idle_.end()));
  }

 private:
  static constexpr size_t kMaxIdle = 64;

  struct IdleLine {
    Url url;
    Line line;
  };

  std::optional<Line> take_idle(const Url& url) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        idle_, [&](const IdleLine& idle) { return idle.url.same_origin(url); });
    if (found == idle_.end()) return std::nullopt;
    Line line = std::move(found->line);
    idle_.erase(found);
    return line;
  }

  void drop_disconnected() {
    const std::scoped_lock lock(mutex_);
    idle_.remove_if([](const IdleLine& idle) { return !idle.line.is_connected(); });
  }

  std::mutex mutex_;
  std::list<IdleLine> idle_;
};

Client::Client() : pool_(std::make_unique<Pool>()) {}
Client::~Client() = default;

Response Client::send(const Request& request) const { return stream(request, {}); }

Response Client::stream(const Request& request, const Receiver& receiver) const {
  Url url = parse_url(request.url);
  Line line = pool_->take(url);
  Response response = transfer(line, url, request, receiver);
  pool_->put_back(std::move(url), std::move(line));
  return response;
}

}  // namespace paddock::http
