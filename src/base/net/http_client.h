#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Paddock as the caller. Redirects are not followed: see resolve_url in url.h.
namespace paddock::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

// A body too long to hold in memory.
struct BodySource {
  uint64_t size = 0;

  // Fills the buffer from `offset` on, as File::read_at does. It may be asked to start over.
  std::function<size_t(uint64_t offset, std::span<std::byte> buffer)> read_at;
};

// For a server with an authority of its own, or one that asks for a certificate. All are PEM texts.
struct Tls {
  std::string authority;  // trusted in place of the system's
  std::string certificate;
  std::string private_key;
  bool verifies_server = true;
};

struct Request {
  std::string method = "GET";
  std::string url;
  Headers headers;  // a line break in a name or value is refused as Invalid
  std::string body;
  BodySource body_source;  // sent in place of `body`, if it has a reader
  Tls tls;
  std::string unix_socket;  // if set, it is connected to in place of the URL's host

  std::chrono::milliseconds connect_timeout = std::chrono::seconds(10);
  // The longest the other side may neither send nor take a byte. Zero is no limit, as below.
  std::chrono::milliseconds silence_timeout = std::chrono::seconds(60);
  std::chrono::milliseconds total_timeout{0};

  // A body that is kept whole may be this long.
  uint64_t max_body_size = uint64_t{256} << 20U;

  // A stop from any thread hangs up at once, and the call throws Unavailable.
  std::stop_token stop;
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }

  // The first header of this name, in any case.
  std::optional<std::string> header(std::string_view name) const;
};

// Takes a body as it arrives. Both run on the caller's thread, and what they throw comes out of
// `stream` once the connection is closed.
struct Receiver {
  // Sees the status and headers once, before any of the body. It returns true to have the body go
  // to `on_data`, or false to have it kept in the Response, as suits an error or a redirect.
  // If absent, only the body of a 2xx is streamed.
  std::function<bool(const Response& head)> on_head;

  // Returns false to hang up, which is no error.
  std::function<bool(std::string_view bytes)> on_data;
};

// Keeps connections open for the next call. Any number of threads may use one client at once.
// Honours the proxy variables (but never for loopback), SSL_CERT_FILE and SSL_CERT_DIR.
class Client {
 public:
  Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // Any status is a result. Throws Unavailable where the exchange broke or timed out, and Invalid
  // for what no retry mends: a bad URL or header, an untrusted certificate, an over-long body.
  // Messages never hold a URL's query or password.
  Response send(const Request& request) const;
  Response stream(const Request& request, const Receiver& receiver) const;

 private:
  class Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace paddock::http
