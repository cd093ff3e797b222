#include "base/net/http_session.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <exception>

#include "base/crypto/hash.h"
#include "base/log.h"
#include "base/net/http_message.h"
#include "base/net/url.h"
#include "base/strings.h"

namespace paddock::http {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than clients keep an idle connection, so that they never send into one that is closing.
constexpr std::chrono::seconds kIdleLimit{130};
constexpr std::chrono::seconds kLingerLimit{2};

std::string choose_request_id(const std::string& offered) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  const bool usable =
      !offered.empty() && offered.size() <= 128 && std::ranges::all_of(offered, is_plain);
  return usable ? offered : random_hex(8);
}

std::string path_of(const RequestReader& request) {
  return request.target().substr(0, request.target().find('?'));
}

class SessionCall final : public MeteredCall {
 public:
  SessionCall(RequestReader& request, const net::Connection& connection, RequestMemory& memory,
              const SessionContext& context)
      : request_(request),
        connection_(connection),
        memory_(memory),
        max_body_size_(context.options.max_body_size),
        path_(path_of(request)),
        id_(choose_request_id(request.header("X-Request-Id").value_or(""))),
        match_(context.routes.match(request.method(), path_)) {}

  const Routes::Match& match() const { return match_; }

  const std::string& method() const override { return request_.method(); }
  const std::string& target() const override { return request_.target(); }
  const std::string& path() const override { return path_; }
  const std::string& peer() const override { return connection_.peer(); }
  const std::string& id() const override { return id_; }
  bool client_gone() const override { return connection_.peer_gone(); }
  RequestMemory& memory() override { return memory_; }
  void set_tenant(const std::string& tenant) override { memory_.set_tenant(tenant); }
  void reserve_memory(uint64_t bytes) override { memory_.reserve_work(bytes); }
  void reserve_for_listing() override { memory_.reserve_listing(); }

  std::optional<std::string> header(std::string_view name) const override {
    return request_.header(name);
  }

  std::optional<std::string> query(std::string_view name) const override {
    if (path_.size() == target().size()) return std::nullopt;
    const std::string all = replace_all(target().substr(path_.size() + 1), "+", " ");
    for (const std::string_view pair : split(all, '&')) {
      const std::string_view key = pair.substr(0, pair.find('='));
      if (unescape_url_part(key) != name) continue;
      return unescape_url_part(pair.substr(std::min(key.size() + 1, pair.size())));
    }
    return std::nullopt;
  }

  const std::string& parameter(std::string_view name) const override {
    const auto found = match_.parameters.find(name);
    if (found == match_.parameters.end()) {
      fail(ErrorKind::Internal, "this route has no parameter '{}'", name);
    }
    return found->second;
  }

  const std::string& body() override {
    // A chunked body reserves this much at first, and more only if it turns out to be longer.
    constexpr uint64_t kShortBody = 16384;
    if (std::exchange(is_body_kept_, true)) return body_;
    uint64_t reserved = 0;
    receive(max_body_size_, [&](std::string_view bytes) {
      if (const uint64_t size = body_.size() + bytes.size(); size > reserved) {
        reserved = request_.stated_length();
        if (size > reserved) reserved = size <= kShortBody ? kShortBody : max_body_size_;
        memory_.reserve_body(reserved);
        body_.reserve(reserved);
      }
      body_ += bytes;
    });
    memory_.end_body(body_.size());
    return body_;
  }

  void receive(uint64_t max_bytes, const BodySink& sink) override {
    request_.read_body(max_bytes, sink);
  }

 private:
  RequestReader& request_;
  const net::Connection& connection_;
  RequestMemory& memory_;
  uint64_t max_body_size_;
  std::string path_;
  std::string id_;
  Routes::Match match_;
  bool is_body_kept_ = false;
  std::string body_;
};

class Session {
 public:
  Session(net::Connection& connection, const SessionContext& context)
      : connection_(connection),
        context_(context),
        options_(context.options),
        request_(connection, options_.request_timeout) {}

  void run() {
    while (request_.has_unread_input() ||
           connection_.wait_for_input(kIdleLimit, context_.closing)) {
      const bool stays_open = serve_one(context_.is_crowded);
      request_.end_request();
      if (!stays_open) return connection_.linger(kLingerLimit);
    }
  }

 private:
  // False if the connection is to be closed.
  bool serve_one(bool is_last) {
    const auto start = Clock::now();
    RequestMemory memory(context_.budgets, connection_.peer(),
                         [this] { return connection_.peer_gone(); });
    try {
      if (!request_.read_head(memory)) return false;
    } catch (const Error& error) {
      send(failure(error), /*stays_open=*/false);
      return false;
    }
    SessionCall call(request_, connection_, memory, context_);
    Reply reply = answer(call);
    const int status = reply.status;
    const bool stays_open = !is_last && status < 400 && request_.may_keep_alive();
    const bool sent = send(std::move(reply), stays_open, call.id());
    if (options_.on_served) {
      const Route* route = call.match().route;
      options_.on_served({.call = call,
                          .pattern = route != nullptr ? route->pattern : std::string_view(),
                          .status = status,
                          .took = Clock::now() - start});
    }
    return sent && stays_open;
  }

  Reply answer(SessionCall& call) const {
    Reply reply;
    try {
      reply = dispatch(call);
      if (reply.status < 400) call.receive(options_.max_body_size, [](std::string_view) {});
    } catch (const std::exception& error) {
      if (kind_of(error) == ErrorKind::Internal)
        log::error("request {}: {}", call.id(), error.what());
      reply = failure(error);
    }
    call.memory().end_listing(reply.body.size());
    reply.headers.emplace_back("X-Request-Id", call.id());
    return reply;
  }

  Reply dispatch(SessionCall& call) const {
    const Routes::Match& match = call.match();
    if (match.route != nullptr) return match.route->handler(call);
    const std::string path = excerpt(call.path());
    if (match.other_methods.empty()) fail(ErrorKind::NotFound, "there is no route {}", path);
    const std::string allowed = fmt::format("{}", fmt::join(match.other_methods, ", "));
    Reply reply = failure(
        Refusal(405, fmt::format("{} takes {}, not {}", path, allowed, excerpt(call.method()))));
    reply.headers.emplace_back("Allow", allowed);
    return reply;
  }

  Reply failure(const std::exception& error) const {
    const ErrorKind kind = kind_of(error);
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    const Failure fault{refusal != nullptr ? refusal->status() : http_status(kind), kind,
                        error.what()};
    Reply reply = options_.failure_reply(path_of(request_), fault);
    reply.status = fault.status;
    const auto says_when = [](const auto& header) { return header.first == "Retry-After"; };
    if (fault.kind == ErrorKind::Busy && std::ranges::none_of(reply.headers, says_when)) {
      reply.headers.emplace_back("Retry-After", "1");
    }
    return reply;
  }

  // False unless all of it was sent.
  bool send(Reply reply, bool stays_open, std::string_view id = "") {
    constexpr size_t kMaxJoinedBody = 16384;  // a short reply goes out in one packet
    reply.headers.emplace_back("Connection", stays_open ? "keep-alive" : "close");
    if (stays_open) {
      reply.headers.emplace_back("Keep-Alive", fmt::format("timeout={}", kIdleLimit.count()));
    }
    const std::string head = format_head(reply);
    if (request_.method() == "HEAD") return write(head);
    if (reply.stream) return write(head) && send_stream(reply.stream, id);
    if (reply.body.size() <= kMaxJoinedBody) return write(head + reply.body);
    return write(head) && write(reply.body);
  }

  bool send_stream(const std::function<void(const Send&)>& stream, std::string_view id) {
    if (connection_.peer_gone()) return false;
    bool is_whole = true;
    try {
      // An empty chunk would end the reply.
      stream([&](std::string_view bytes) {
        is_whole = is_whole && !connection_.peer_gone() &&
                   (bytes.empty() || write(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes)));
        return is_whole;
      });
    } catch (const std::exception& error) {
      log::warning("request {} broke off: {}", id, error.what());
      return false;
    }
    return is_whole && write("0\r\n\r\n");
  }

  bool write(std::string_view bytes) { return connection_.write(bytes, options_.request_timeout); }

  net::Connection& connection_;
  const SessionContext& context_;
  const ServerOptions& options_;
  RequestReader request_;
};

}  // namespace

void run_session(net::Connection& connection, const SessionContext& context) {
  Session(connection, context).run();
}

}  // namespace paddock::http
