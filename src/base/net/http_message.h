#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/net/request_memory.h"
#include "base/net/sockets.h"

// HTTP/1.1 on a server's connection: requests in, and the heads of replies out.
namespace paddock::http {

// A fault of the exchange itself, which has a status of its own.
class Refusal : public Error {
 public:
  Refusal(int status, const std::string& message)
      : Error(ErrorKind::Invalid, message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

// Reads one connection's requests in turn. Each must arrive within `timeout`, plus a second for
// every 16 kB. Once it has thrown, the connection is good for one reply and no further request.
class RequestReader {
 public:
  RequestReader(net::Connection& connection, net::Wait timeout);
  RequestReader(const RequestReader&) = delete;
  RequestReader& operator=(const RequestReader&) = delete;
  ~RequestReader();

  bool has_unread_input() const { return !unread_.empty(); }

  // Begins the next request, and counts its head in `memory`. False if the client has closed
  // instead. Throws a Refusal, or Busy for want of memory.
  bool read_head(RequestMemory& memory);

  // Passes on the body, unless that has been done. Throws a Refusal, or what `sink` throws.
  void read_body(uint64_t max_bytes, const BodySink& sink);

  // Frees the head, for the connection may now be idle for long.
  void end_request();

  // These are for between `read_head`, even one that threw, and `end_request`.
  const std::string& method() const;
  const std::string& target() const;
  std::optional<std::string> header(std::string_view name) const;
  uint64_t stated_length() const;  // zero for a body in chunks
  bool may_keep_alive() const;     // the request has been read whole, and did not ask to close

 private:
  class Parser;

  std::string_view parse_some();
  bool read_more();

  net::Connection& connection_;
  net::Wait timeout_;
  net::Wait allowance_{};
  std::unique_ptr<Parser> parser_;
  std::array<char, 16384> buffer_{};
  std::string_view unread_;
};

// The status line and the headers, with those that frame the body. A header that holds a line
// break is left out.
std::string format_head(const Reply& reply);

}  // namespace paddock::http
