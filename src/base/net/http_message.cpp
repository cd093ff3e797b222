#include "base/net/http_message.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "base/strings.h"

namespace paddock::http {
namespace {

namespace beast = boost::beast;

constexpr size_t kMaxLine = 8192;
constexpr size_t kMaxHeaders = 100;
constexpr std::chrono::microseconds kAllowancePerByte{62};

[[noreturn]] void refuse_head(int status) {
  throw Refusal(status, "the request is not well-formed HTTP, or its path or a header is too long");
}

[[noreturn]] void refuse_body() {
  throw Refusal(400, "the request's body is cut short, malformed or compressed");
}

}  // namespace

// Beast's interface for a parser that stores what it finds in its own way.
class RequestReader::Parser final : public beast::http::basic_parser<true> {
 public:
  Parser() {
    header_limit(kMaxLine * (kMaxHeaders + 2));
    body_limit(std::numeric_limits<uint64_t>::max());
  }

  [[noreturn]] void refuse() const { is_header_done() ? refuse_body() : refuse_head(400); }

  std::string method;
  std::string target;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string_view body_piece;  // what the latest `put` found, in the bytes that it was given
  bool is_body_taken = false;

 private:
  using Text = beast::string_view;
  using Field = beast::http::field;
  using Fault = beast::error_code;

  void on_request_impl(beast::http::verb, Text verb, Text sent, int, Fault&) override {
    if (verb.size() + sent.size() > kMaxLine) refuse_head(414);
    method = verb;
    target = sent.substr(0, sent.find('#'));
  }

  void on_field_impl(Field, Text name, Text value, Fault&) override {
    if (headers.size() == kMaxHeaders || name.size() + value.size() > kMaxLine) refuse_head(400);
    headers.emplace_back(name, value);
  }

  size_t on_body_impl(Text bytes, Fault&) override { return (body_piece = bytes).size(); }

  size_t on_chunk_body_impl(uint64_t, Text bytes, Fault&) override {
    return (body_piece = bytes).size();
  }

  void on_response_impl(int, Text, int, Fault&) override {}
  void on_trailer_field_impl(Field, Text, Text, Fault&) override {}
  void on_header_impl(Fault&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Fault&) override {}
  void on_chunk_header_impl(uint64_t, Text, Fault&) override {}
  void on_finish_impl(Fault&) override {}
};

RequestReader::RequestReader(net::Connection& connection, net::Wait timeout)
    : connection_(connection), timeout_(timeout) {}

RequestReader::~RequestReader() = default;

bool RequestReader::read_head(RequestMemory& memory) {
  parser_ = std::make_unique<Parser>();
  allowance_ = timeout_;
  if (unread_.empty() && !read_more()) return false;
  while (!parser_->is_header_done()) memory.count_head(parse_some());
  memory.end_head();
  // Beast would take such a body for the next request.
  if (header("Transfer-Encoding") && !parser_->chunked()) refuse_head(400);
  return true;
}

void RequestReader::read_body(uint64_t max_bytes, const BodySink& sink) {
  if (parser_->is_done() || std::exchange(parser_->is_body_taken, true)) return;
  const auto refuse_beyond_limit = [&](uint64_t bytes) {
    if (bytes <= max_bytes) return;
    throw Refusal(413, fmt::format("the request's body is longer than the limit of {}; send less",
                                   format_bytes(max_bytes)));
  };
  refuse_beyond_limit(stated_length());
  constexpr std::array kCompressions{"gzip", "deflate", "br", "zstd"};
  if (std::ranges::contains(kCompressions, to_lower(header("Content-Encoding").value_or("")))) {
    refuse_body();
  }
  if (to_lower(header("Expect").value_or("")) == "100-continue") {
    connection_.write("HTTP/1.1 100 Continue\r\n\r\n", timeout_);
  }
  for (uint64_t received = 0; !parser_->is_done();) {
    parse_some();
    const std::string_view piece = std::exchange(parser_->body_piece, {});
    refuse_beyond_limit(received += piece.size());
    if (!piece.empty()) sink(piece);
  }
}

void RequestReader::end_request() { parser_.reset(); }

const std::string& RequestReader::method() const { return parser_->method; }
const std::string& RequestReader::target() const { return parser_->target; }
uint64_t RequestReader::stated_length() const { return parser_->content_length().value_or(0); }
bool RequestReader::may_keep_alive() const { return parser_->is_done() && parser_->keep_alive(); }

std::optional<std::string> RequestReader::header(std::string_view name) const {
  for (const auto& [sent, value] : parser_->headers) {
    if (beast::iequals(sent, name)) return value;
  }
  return std::nullopt;
}

// Takes the parser a step further, and returns the bytes that it has used.
std::string_view RequestReader::parse_some() {
  while (true) {
    if (!unread_.empty()) {
      beast::error_code fault;
      const size_t used = parser_->put(boost::asio::buffer(unread_.data(), unread_.size()), fault);
      if (fault && fault != beast::http::error::need_more) parser_->refuse();
      if (used > 0) return std::exchange(unread_, unread_.substr(used)).substr(0, used);
    }
    // The parser takes whole lines, so one that fills the buffer is too long.
    if (unread_.size() == buffer_.size() && parser_->method.empty()) refuse_head(414);
    if (unread_.size() == buffer_.size() || !read_more()) parser_->refuse();
  }
}

// False if the client has closed.
bool RequestReader::read_more() {
  if (!unread_.empty()) std::memmove(buffer_.data(), unread_.data(), unread_.size());
  const auto start = std::chrono::steady_clock::now();
  const size_t count = connection_.read(std::span(buffer_).subspan(unread_.size()), allowance_);
  const net::Wait waited = std::chrono::steady_clock::now() - start;
  allowance_ += kAllowancePerByte * static_cast<int64_t>(count) - waited;
  allowance_ = std::min(allowance_, timeout_);
  unread_ = {buffer_.data(), unread_.size() + count};
  if (count == 0 && allowance_ <= net::Wait::zero()) {
    throw Refusal(408, "the request arrived too slowly; send it without pausing");
  }
  return count > 0;
}

std::string format_head(const Reply& reply) {
  const std::string_view reason =
      beast::http::obsolete_reason(beast::http::int_to_status(reply.status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", reply.status, reason);
  const auto add = [&](std::string_view name, std::string_view value) {
    const std::string line = fmt::format("{}: {}", name, value);
    if (line.find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos)
      head += line + "\r\n";
  };
  for (const auto& [name, value] : reply.headers) add(name, value);
  if (!reply.content_type.empty()) add("Content-Type", reply.content_type);
  if (reply.stream) {
    add("Transfer-Encoding", "chunked");
  } else if (reply.status != 204 && reply.status != 304) {
    add("Content-Length", std::to_string(reply.body.size()));
  }
  return head + "\r\n";
}

}  // namespace paddock::http
