#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/json/json.h"

// Paddock as the one called: what a route is given and what it answers. http_server.h serves them.
namespace paddock::http {

// Takes the next piece of a body.
using BodySink = std::function<void(std::string_view bytes)>;

// One request. It lasts until its reply, streamed or not, has been sent. The body is read only when
// asked for, so a caller without a key is refused before it has uploaded anything.
class Call {
 public:
  virtual ~Call() = default;

  virtual const std::string& method() const = 0;
  virtual const std::string& target() const = 0;  // the path and the query, as sent
  virtual const std::string& path() const = 0;    // as sent, without the query
  virtual const std::string& peer() const = 0;    // the client's address

  // The caller's X-Request-Id if it is a plain word, else a new one. The reply carries it.
  virtual const std::string& id() const = 0;

  virtual std::optional<std::string> header(std::string_view name) const = 0;
  virtual std::optional<std::string> query(std::string_view name) const = 0;

  // What stood in place of "{name}" in the route's pattern, decoded.
  virtual const std::string& parameter(std::string_view name) const = 0;

  // Both throw Invalid for a body that is too long or too slow, which is answered 413 or 408.
  // `body` holds to the server's limit; `receive` is for uploads, and may be called once.
  virtual const std::string& body() = 0;
  virtual void receive(uint64_t max_bytes, const BodySink& sink) = 0;

  // One system call that never blocks. Any thread may ask.
  virtual bool client_gone() const = 0;

  // Whose share of the server's memory the request uses from here on. At first, its address's.
  virtual void set_tenant(const std::string& /*tenant*/) {}

  // Counts memory against that share until the reply has been sent. It waits for room, and throws
  // Busy if none comes. `body` and `json` reserve for themselves.
  virtual void reserve_memory(uint64_t /*bytes*/) {}

  // The same, for a handler that soon returns a reply whose size it cannot know beforehand. Only a
  // few of a tenant's run at once.
  virtual void reserve_for_listing() {}

  // The body, parsed by JsonOutline. An empty one is an empty object.
  Json json();

  // The key in "Authorization: Bearer KEY".
  std::optional<std::string> bearer_key() const;

 private:
  bool is_json_reserved_ = false;
};

// Sends the next piece of a streamed reply at once. False when the client has gone.
using Send = std::function<bool(std::string_view bytes)>;

struct Reply {
  int status = 200;
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;

  // If set, it writes the body, on the handler's thread, after the status has been sent. If it
  // throws, the connection is cut, so that the client cannot take the reply for whole. It does not
  // run if the client has gone already: let its captures' destructors do the cleaning up.
  std::function<void(const Send&)> stream;
};

Reply json_reply(const Json& body, int status = 200);
Reply text_reply(std::string body, std::string content_type = "text/plain; charset=utf-8");
Reply event_stream_reply(std::function<void(const Send&)> stream);

// Runs on many threads at once. An Error that it throws becomes the status of its kind.
using Handler = std::function<Reply(Call&)>;

struct Route {
  std::string method;   // a GET route answers HEAD too
  std::string pattern;  // "/models/{id}/chat"; "{name}:predict" has a suffix; "{path...}" is last
  Handler handler;
};

class Routes {
 public:
  // Where several patterns fit a path, the one added first wins. A final slash never matters.
  void add(std::string method, std::string pattern, Handler handler);

  struct Match {
    const Route* route = nullptr;
    std::map<std::string, std::string, std::less<>> parameters;
    std::vector<std::string> other_methods;  // without a route: those that the path does take
  };
  Match match(std::string_view method, std::string_view path) const;

 private:
  std::vector<Route> routes_;
};

}  // namespace paddock::http
