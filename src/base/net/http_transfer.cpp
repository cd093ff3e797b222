#include "base/net/http_transfer.h"

#include <exception>

#include "base/error.h"
#include "base/net/ca_bundle.h"
#include "base/net/sockets.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "base/version.h"

namespace paddock::http {
namespace {

using Steady = std::chrono::steady_clock;
using std::chrono::milliseconds;
using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

HeaderList list_headers(const Headers& headers) {
  // Without this, libcurl waits for a go-ahead before it sends a long body.
  HeaderList list(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    const std::string line = value.empty() ? name + ";" : name + ": " + value;
    if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      fail(ErrorKind::Invalid, "the {} header would hold a line break; remove it from the value",
           excerpt(name));
    }
    curl_slist_append(list.get(), line.c_str());
  }
  return list;
}

constexpr milliseconds kMaxPoll(1000);

class Transfer {
 public:
  Transfer(Line& line, const Request& request, const Receiver& receiver)
      : multi_(line.multi.get()),
        easy_(line.easy.get()),
        request_(request),
        receiver_(receiver),
        headers_(list_headers(request.headers)) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  // This also hangs up, if the exchange is unfinished.
  ~Transfer() {
    curl_multi_remove_handle(multi_, easy_);
    curl_easy_reset(easy_);
  }

  Response run(const Url& url) {
    set_route(url);
    set_tls(request_.tls);
    set_exchange();
    curl_multi_add_handle(multi_, easy_);
    const CURLcode code = wait_for_end();
    if (thrown_) std::rethrow_exception(thrown_);
    if (code != CURLE_OK && !hung_up_) fail_with(code);
    return std::move(response_);
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_, option, value);
  }

  void set_route(const Url& url) {
    set(CURLOPT_URL, request_.url.c_str());
    if (!request_.unix_socket.empty()) set(CURLOPT_UNIX_SOCKET_PATH, request_.unix_socket.c_str());
    if (url.is_loopback()) set(CURLOPT_NOPROXY, "*");
    if (const auto file = find_ca_bundle()) set(CURLOPT_CAINFO, file->c_str());
    if (const auto dir = environment_variable("SSL_CERT_DIR")) set(CURLOPT_CAPATH, dir->c_str());
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(request_.connect_timeout.count()));
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(request_.total_timeout.count()));
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    // A Kubernetes Service balances connections, so a new pod gets no requests until some are new.
    set(CURLOPT_MAXLIFETIME_CONN, 30L);
    set(CURLOPT_NOSIGNAL, 1L);
  }

  void set_tls(const Tls& tls) {
    for (const auto& [option, text] : {std::pair(CURLOPT_CAINFO_BLOB, &tls.authority),
                                       std::pair(CURLOPT_SSLCERT_BLOB, &tls.certificate),
                                       std::pair(CURLOPT_SSLKEY_BLOB, &tls.private_key)}) {
      curl_blob blob{const_cast<char*>(text->data()), text->size(), CURL_BLOB_COPY};
      if (!text->empty()) set(option, &blob);
    }
    if (!tls.authority.empty()) set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    if (tls.verifies_server) return;
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }

  void set_exchange() {
    static const std::string user_agent = fmt::format("paddock/{}", version());
    set(CURLOPT_USERAGENT, user_agent.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    if (request_.method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (request_.body_source.read_at) {
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
      set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body_source.size));
      set(CURLOPT_READFUNCTION, &give_body);
      set(CURLOPT_READDATA, this);
      set(CURLOPT_SEEKFUNCTION, &seek_body);
      set(CURLOPT_SEEKDATA, this);
    } else if (request_.method != "GET" || !request_.body.empty()) {
      set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.data());
    }
    set(CURLOPT_HEADERFUNCTION, &callback<&Transfer::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &callback<&Transfer::take_body>);
    set(CURLOPT_WRITEDATA, this);
  }

  // An exception must not pass through libcurl's C.
  template <void (Transfer::*Take)(std::string_view)>
  static size_t callback(char* bytes, size_t /*one*/, size_t count, void* erased) {
    auto& self = *static_cast<Transfer*>(erased);
    try {
      (self.*Take)({bytes, count});
    } catch (...) {
      self.thrown_ = std::current_exception();
    }
    self.last_heard_ = Steady::now();
    return self.thrown_ || self.hung_up_ ? CURL_WRITEFUNC_ERROR : count;
  }

  static size_t give_body(char* bytes, size_t /*one*/, size_t count, void* erased) {
    auto& self = *static_cast<Transfer*>(erased);
    try {
      const auto buffer = std::as_writable_bytes(std::span(bytes, count));
      count = self.request_.body_source.read_at(self.body_offset_, buffer);
      self.body_offset_ += count;
      return count;
    } catch (...) {
      self.thrown_ = std::current_exception();
      return CURL_READFUNC_ABORT;
    }
  }

  // Called when a kept connection turns out to be dead and the request is sent again.
  static int seek_body(void* erased, curl_off_t offset, int /*from_start*/) {
    static_cast<Transfer*>(erased)->body_offset_ = offset;
    return CURL_SEEKFUNC_OK;
  }

  void take_header(std::string_view line) {
    if (head_complete_) return;  // a trailer
    if (line.starts_with("HTTP/")) {
      response_.headers.clear();
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      response_.headers.emplace_back(line.substr(0, colon), trim(line.substr(colon + 1)));
    } else if (trim(line).empty()) {
      end_head();
    }
  }

  void end_head() {
    long status = 0;
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) return;  // the real head follows
    head_complete_ = true;
    response_.status = static_cast<int>(status);
    const bool wanted = receiver_.on_head ? receiver_.on_head(response_) : response_.ok();
    streaming_ = wanted && receiver_.on_data;
  }

  void take_body(std::string_view bytes) {
    if (streaming_) {
      hung_up_ = !receiver_.on_data(bytes);
    } else if (response_.body.size() + bytes.size() <= request_.max_body_size) {
      response_.body += bytes;
    } else {
      fail(ErrorKind::Invalid, "the reply from {} is longer than {}", target(),
           format_bytes(request_.max_body_size));
    }
  }

  CURLcode wait_for_end() {
    const std::stop_callback wake(request_.stop, [this] { curl_multi_wakeup(multi_); });
    while (!request_.stop.stop_requested()) {
      int running = 0;
      if (curl_multi_perform(multi_, &running) != CURLM_OK) return CURLE_FAILED_INIT;
      if (running == 0) return curl_multi_info_read(multi_, &running)->data.result;
      const milliseconds wait = std::min(kMaxPoll, time_left().value_or(kMaxPoll));
      curl_multi_poll(multi_, nullptr, 0, static_cast<int>(wait.count()), nullptr);
    }
    fail(ErrorKind::Unavailable, "the request to {} was cancelled", target());
  }

  // Throws when the other side has been silent for too long.
  std::optional<milliseconds> time_left() {
    if (request_.silence_timeout == milliseconds(0)) return std::nullopt;
    curl_off_t sent = 0;
    curl_easy_getinfo(easy_, CURLINFO_SIZE_UPLOAD_T, &sent);
    if (std::exchange(sent_, sent) != sent) last_heard_ = Steady::now();

    // Time in which we did not listen, as when the machine was paused, is not the other's silence.
    const auto now = Steady::now();
    const auto away = now - std::exchange(last_listened_, now) - kMaxPoll;
    if (away > kMaxPoll) last_heard_ = std::min(now, last_heard_ + away);

    const auto left = last_heard_ + request_.silence_timeout - now;
    if (left > Steady::duration::zero()) return std::chrono::ceil<milliseconds>(left);
    fail(ErrorKind::Unavailable, "{} was silent for {:g} s", target(),
         std::chrono::duration<double>(request_.silence_timeout).count());
  }

  [[noreturn]] void fail_with(CURLcode code) const {
    switch (code) {
      case CURLE_PEER_FAILED_VERIFICATION:
        fail(ErrorKind::Invalid,
             "the certificate of {} is not trusted or is for another name; set SSL_CERT_FILE to "
             "the authority that signed it",
             target());
      case CURLE_SSL_CACERT_BADFILE:
        fail(ErrorKind::Invalid, "cannot read the trusted certificates; check SSL_CERT_FILE");
      case CURLE_SSL_CERTPROBLEM:
        fail(ErrorKind::Invalid, "the client certificate for {} or its key cannot be used",
             target());
      case CURLE_COULDNT_RESOLVE_PROXY:
        fail(ErrorKind::Unavailable, "cannot find the proxy for {}; check the proxy variables",
             target());
      case CURLE_COULDNT_RESOLVE_HOST:
        fail(ErrorKind::Unavailable, "cannot find the host of {}; check its name and the network",
             target());
      case CURLE_COULDNT_CONNECT:
        fail(ErrorKind::Unavailable, "cannot connect to {}; check that it is running", target());
      case CURLE_OPERATION_TIMEDOUT:
        fail(ErrorKind::Unavailable, "the request to {} timed out", target());
      default:
        fail(ErrorKind::Unavailable, "the connection to {} broke: {}", target(),
             to_lower(curl_easy_strerror(code)));
    }
  }

  std::string target() const { return displayable_url(request_.url); }

  CURLM* multi_;
  CURL* easy_;
  const Request& request_;
  const Receiver& receiver_;
  HeaderList headers_;

  Response response_;
  bool head_complete_ = false;
  bool streaming_ = false;
  bool hung_up_ = false;
  std::exception_ptr thrown_;
  uint64_t body_offset_ = 0;
  curl_off_t sent_ = 0;
  Steady::time_point last_heard_ = Steady::now();
  Steady::time_point last_listened_ = Steady::now();
};

}  // namespace

Line::Line() : multi(nullptr, curl_multi_cleanup), easy(nullptr, curl_easy_cleanup) {
  static const bool ready = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
  multi.reset(curl_multi_init());
  easy.reset(curl_easy_init());
  if (!ready || !multi || !easy) {
    fail(ErrorKind::Unavailable, "cannot open another connection; raise the limit on open files");
  }
}

bool Line::is_connected() const { return socket != CURL_SOCKET_BAD && !net::is_peer_gone(socket); }

Response transfer(Line& line, const Url& url, const Request& request, const Receiver& receiver) {
  Transfer exchange(line, request, receiver);
  Response response = exchange.run(url);
  curl_easy_getinfo(line.easy.get(), CURLINFO_ACTIVESOCKET, &line.socket);
  return response;
}

}  // namespace paddock::http
