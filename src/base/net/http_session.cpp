// cpp-httplib reads and writes the messages. The sockets are our own, because its loop has no
// deadline for a whole request, polls idle connections, and cuts streams short when it stops.
#include "base/net/http_session.h"

#include <fmt/ranges.h>
#include <httplib.h>

#include <algorithm>
#include <exception>
#include <limits>

#include "base/crypto/hash.h"
#include "base/log.h"
#include "base/strings.h"

namespace paddock::http {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than clients keep an idle connection, so that they never send into one that is closing.
constexpr std::chrono::seconds kIdleLimit{130};
constexpr std::chrono::seconds kLingerLimit{2};
constexpr std::chrono::microseconds kAllowancePerByte{62};

// Buffers a connection's input, and holds the client to the least rate of sending.
class PacedStream final : public httplib::Stream {
 public:
  PacedStream(net::Connection& connection, net::Wait timeout)
      : connection_(connection), timeout_(timeout) {}

  void begin_request(RequestMemory& memory) {
    allowance_ = timeout_;
    memory_ = &memory;
  }
  const std::optional<Error>& lack_of_memory() const { return lack_of_memory_; }
  bool too_slow() const { return allowance_ <= net::Wait::zero(); }
  void stop_reading() { reading_ = false; }
  bool is_reading() const { return reading_; }

  ssize_t read(char* destination, size_t size) override {
    if (!reading_ || (unread_.empty() && !refill())) return -1;
    const size_t count = unread_.copy(destination, size);
    unread_.remove_prefix(count);
    try {
      memory_->count_head({destination, count});
    } catch (const Error& error) {
      lack_of_memory_ = error;
      reading_ = false;
      return -1;
    }
    return static_cast<ssize_t>(count);
  }

  ssize_t write(const char* bytes, size_t size) override {
    return connection_.write({bytes, size}, timeout_) ? static_cast<ssize_t>(size) : -1;
  }

  bool is_readable() const override { return !unread_.empty(); }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  bool is_peer_alive() const override { return !connection_.peer_gone(); }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return connection_.descriptor(); }
  time_t duration() const override { return 0; }

 private:
  bool refill() {
    const auto start = Clock::now();
    const size_t count = connection_.read(buffer_, allowance_);
    allowance_ += kAllowancePerByte * static_cast<int64_t>(count) - (Clock::now() - start);
    allowance_ = std::min(allowance_, timeout_);
    unread_ = {buffer_.data(), count};
    reading_ = count > 0;
    return reading_;
  }

  net::Connection& connection_;
  net::Wait timeout_;
  net::Wait allowance_{};
  bool reading_ = true;
  RequestMemory* memory_ = nullptr;
  std::optional<Error> lack_of_memory_;
  std::array<char, 16384> buffer_{};
  std::string_view unread_;
};

// A fault of the exchange itself, which has a status of its own.
class Refusal : public Error {
 public:
  Refusal(int status, const std::string& message)
      : Error(ErrorKind::Invalid, message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

constexpr std::string_view kTooSlow = "the request arrived too slowly; send it without pausing";

std::string choose_request_id(const std::string& offered) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  const bool usable =
      !offered.empty() && offered.size() <= 128 && std::ranges::all_of(offered, is_plain);
  return usable ? offered : random_hex(8);
}

class SessionCall final : public MeteredCall {
 public:
  SessionCall(const httplib::Request& request, const net::Connection& connection,
              const PacedStream& stream, RequestMemory& memory, uint64_t max_body_size)
      : method_(request.method),
        target_(request.target),
        path_(target_.substr(0, target_.find('?'))),
        id_(choose_request_id(request.get_header_value("X-Request-Id"))),
        headers_(request.headers),
        query_(request.params),
        connection_(connection),
        stream_(stream),
        memory_(memory),
        max_body_size_(max_body_size) {}

  void attach(const httplib::ContentReader* reader, Routes::Match match) {
    reader_ = reader;
    match_ = std::move(match);
  }
  const Routes::Match& match() const { return match_; }
  bool body_untouched() const { return reader_ != nullptr; }

  const std::string& method() const override { return method_; }
  const std::string& target() const override { return target_; }
  const std::string& path() const override { return path_; }
  const std::string& peer() const override { return connection_.peer(); }
  const std::string& id() const override { return id_; }
  bool client_gone() const override { return connection_.peer_gone(); }
  RequestMemory& memory() override { return memory_; }
  void set_tenant(const std::string& tenant) override { memory_.set_tenant(tenant); }
  void reserve_memory(uint64_t bytes) override { memory_.reserve_work(bytes); }
  void reserve_for_listing() override { memory_.reserve_listing(); }

  std::optional<std::string> header(std::string_view name) const override {
    const auto found = headers_.find(std::string(name));
    return found != headers_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::optional<std::string> query(std::string_view name) const override {
    const auto found = query_.find(std::string(name));
    return found != query_.end() ? std::optional(found->second) : std::nullopt;
  }

  const std::string& parameter(std::string_view name) const override {
    const auto found = match_.parameters.find(name);
    if (found == match_.parameters.end()) {
      fail(ErrorKind::Internal, "this route has no parameter '{}'", name);
    }
    return found->second;
  }

  const std::string& body() override {
    // A body that comes in chunks may be of any length, but is not taken for long until it is.
    constexpr uint64_t kShortBody = 16384;
    if (!body_untouched()) return body_;
    uint64_t reserved = 0;
    receive(max_body_size_, [&](std::string_view bytes) {
      if (const uint64_t size = body_.size() + bytes.size(); size > reserved) {
        reserved = stated_length();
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
    const httplib::ContentReader* reader = std::exchange(reader_, nullptr);
    if (reader == nullptr) return;
    const auto refuse_beyond_limit = [&](uint64_t bytes) {
      if (bytes <= max_bytes) return;
      throw Refusal(413, fmt::format("the request's body is longer than the limit of {}; send less",
                                     format_bytes(max_bytes)));
    };
    refuse_beyond_limit(stated_length());
    uint64_t received = 0;
    const bool whole = (*reader)([&](const char* bytes, size_t size) {
      refuse_beyond_limit(received += size);
      sink({bytes, size});
      return true;
    });
    if (whole) return;
    if (stream_.too_slow()) throw Refusal(408, std::string(kTooSlow));
    throw Refusal(400, "the request's body is cut short, malformed or compressed");
  }

 private:
  uint64_t stated_length() const {
    return parse_integer(header("Content-Length").value_or("")).value_or(0);
  }

  std::string method_;
  std::string target_;
  std::string path_;
  std::string id_;
  httplib::Headers headers_;
  httplib::Params query_;
  const net::Connection& connection_;
  const PacedStream& stream_;
  RequestMemory& memory_;
  uint64_t max_body_size_;
  const httplib::ContentReader* reader_ = nullptr;
  Routes::Match match_;
  std::string body_;
};

class Session final : httplib::Server {
 public:
  Session(net::Connection& connection, const SessionContext& context)
      : connection_(connection),
        stream_(connection, context.options.request_timeout),
        routes_(context.routes),
        options_(context.options),
        budgets_(context.budgets) {
    svr_sock_ = connection.descriptor();  // httplib ends streams while this is unset
    set_payload_max_length(std::numeric_limits<size_t>::max());
    set_keep_alive_timeout(kIdleLimit);
    set_keep_alive_max_count(std::numeric_limits<int>::max());
    Post("/:any", [this](const httplib::Request&, httplib::Response& response,
                         const httplib::ContentReader& reader) { answer(&reader, response); });
    Get("/:any", [this](const httplib::Request&, httplib::Response& response) {
      answer(nullptr, response);
    });
    set_error_handler([this](const httplib::Request& request, httplib::Response& response) {
      if (status_ == 0) answer_malformed(request, response);
    });
  }

  void run(const net::CancelSignal& closing, const std::atomic<bool>& is_crowded) {
    while (stream_.is_readable() || connection_.wait_for_input(kIdleLimit, closing)) {
      const bool stays_open = serve_one(is_crowded);
      call_.reset();
      memory_.reset();
      if (!stays_open) return connection_.linger(kLingerLimit);
    }
  }

 private:
  // False if the connection is to be closed.
  bool serve_one(bool is_last) {
    const auto start = Clock::now();
    stream_.begin_request(
        memory_.emplace(budgets_, connection_.peer(), [this] { return connection_.peer_gone(); }));
    status_ = 0;
    bool closed = false;
    const bool sent = process_request(stream_, connection_.peer(), 0, "", 0, is_last, closed,
                                      [this](httplib::Request& request) { adopt(request); });
    if (status_ == 0 && stream_.too_slow()) {
      connection_.write("HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n", kLingerLimit);
    } else if (status_ == 0 && stream_.lack_of_memory()) {
      connection_.write(
          "HTTP/1.1 429 Too Many Requests\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n",
          kLingerLimit);
    }
    if (call_ && options_.on_served) {
      const Route* route = call_->match().route;
      options_.on_served({.call = *call_,
                          .pattern = route != nullptr ? route->pattern : std::string_view(),
                          .status = status_,
                          .took = Clock::now() - start});
    }
    return sent && !closed && !is_last && stream_.is_reading();
  }

  // Keeps what the client sent, and leaves httplib a request that it passes on as it is.
  void adopt(httplib::Request& request) {
    memory_->end_head();
    call_.emplace(request, connection_, stream_, *memory_, options_.max_body_size);
    if (request.method != "HEAD") request.method = "POST";
    request.path = "/any";
    request.ranges.clear();
    request.headers.erase("Content-Type");
    request.headers.erase("Trailer");  // or httplib would keep what it names
    if (request.method == "HEAD") {
      request.headers.erase("Content-Length");
      request.headers.erase("Transfer-Encoding");
    } else if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) {
      request.set_header("Content-Length", "0");
    }
  }

  void answer(const httplib::ContentReader* reader, httplib::Response& response) {
    call_->attach(reader, routes_.match(call_->method(), call_->path()));
    Reply reply;
    try {
      reply = dispatch();
      if (reply.status < 400) call_->receive(options_.max_body_size, [](std::string_view) {});
    } catch (const Refusal& refusal) {
      reply = failure(call_->path(), {refusal.status(), refusal.kind(), refusal.what()});
    } catch (const std::exception& error) {
      const ErrorKind kind = kind_of(error);
      if (kind == ErrorKind::Internal) log::error("request {}: {}", call_->id(), error.what());
      reply = failure(call_->path(), {http_status(kind), kind, error.what()});
    }
    memory_->end_listing(reply.body.size());
    reply.headers.emplace_back("X-Request-Id", call_->id());
    write(std::move(reply), response);
  }

  Reply dispatch() {
    const Routes::Match& match = call_->match();
    if (match.route != nullptr) return match.route->handler(*call_);
    const std::string path = excerpt(call_->path());
    if (match.other_methods.empty()) fail(ErrorKind::NotFound, "there is no route {}", path);
    const std::string allowed = fmt::format("{}", fmt::join(match.other_methods, ", "));
    Reply reply = failure(call_->path(),
                          {405, ErrorKind::Invalid,
                           fmt::format("{} takes {}, not {}", path, allowed, call_->method())});
    reply.headers.emplace_back("Allow", allowed);
    return reply;
  }

  void answer_malformed(const httplib::Request& request, httplib::Response& response) {
    Failure fault{response.status, ErrorKind::Invalid,
                  "the request is not well-formed HTTP, or its path or a header is too long"};
    if (stream_.too_slow()) fault = {408, ErrorKind::Invalid, std::string(kTooSlow)};
    if (const auto& error = stream_.lack_of_memory()) fault = {429, error->kind(), error->what()};
    write(failure(request.path, fault), response);
    response.set_header("Content-Length", std::to_string(response.body.size()));
  }

  Reply failure(std::string_view path, const Failure& fault) const {
    Reply reply = options_.failure_reply(path, fault);
    reply.status = fault.status;
    const auto says_when = [](const auto& header) { return header.first == "Retry-After"; };
    if (fault.kind == ErrorKind::Busy && std::ranges::none_of(reply.headers, says_when)) {
      reply.headers.emplace_back("Retry-After", "1");
    }
    return reply;
  }

  void write(Reply reply, httplib::Response& response) {
    status_ = response.status = reply.status;
    // httplib tells the client that the connection closes after an error.
    if (reply.status >= 400) stream_.stop_reading();
    for (const auto& [name, value] : reply.headers) response.set_header(name, value);
    if (reply.stream) {
      response.set_chunked_content_provider(
          reply.content_type,
          [this, stream = std::move(reply.stream)](size_t, httplib::DataSink& sink) {
            return stream_to_client(stream, sink);
          });
    } else if (!reply.content_type.empty() || !reply.body.empty()) {
      response.set_content(std::move(reply.body), reply.content_type);
    }
  }

  bool stream_to_client(const std::function<void(const Send&)>& stream,
                        httplib::DataSink& sink) const {
    try {
      // An empty chunk would end the reply.
      stream([&](std::string_view bytes) {
        return !call_->client_gone() && (bytes.empty() || sink.write(bytes.data(), bytes.size()));
      });
    } catch (const std::exception& error) {
      log::warning("request {} broke off: {}", call_->id(), error.what());
      return false;
    }
    sink.done();
    return true;
  }

  net::Connection& connection_;
  PacedStream stream_;
  const Routes& routes_;
  const ServerOptions& options_;
  RequestBudgets& budgets_;
  std::optional<RequestMemory> memory_;
  std::optional<SessionCall> call_;
  int status_ = 0;  // of the current request's reply, once there is one
};

}  // namespace

void run_session(net::Connection& connection, const SessionContext& context) {
  Session(connection, context).run(context.closing, context.is_crowded);
}

}  // namespace paddock::http
