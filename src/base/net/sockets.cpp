#include "base/net/sockets.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/error.h"

namespace paddock::net {
namespace {

using Clock = std::chrono::steady_clock;

#ifdef SOCK_CLOEXEC
constexpr int kCloseOnExec = SOCK_CLOEXEC;
#else
constexpr int kCloseOnExec = 0;
#endif

std::string reason(int error_number) { return std::generic_category().message(error_number); }

void make_private_and_nonblocking(int descriptor) {
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  fcntl(descriptor, F_SETFL, O_NONBLOCK);
}

void switch_on(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof(on));
}

// False if the deadline passed first.
bool poll_until(std::span<pollfd> watched, Clock::time_point deadline) {
  constexpr std::chrono::milliseconds kMaxPoll = std::chrono::hours(1);
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    const auto wait = std::clamp(left, std::chrono::milliseconds(0), kMaxPoll);
    if (poll(watched.data(), watched.size(), static_cast<int>(wait.count())) > 0) return true;
    if (Clock::now() >= deadline) return false;
  }
}

[[noreturn]] void fail_to_listen(const std::string& host, int port, int error_number) {
  if (error_number == EADDRINUSE) {
    fail(ErrorKind::Unavailable,
         "port {} on {} is in use; stop the program that has it, or choose another with --port",
         port, host);
  }
  fail(ErrorKind::Invalid, "cannot listen on {} port {}: {}; choose another --host or --port", host,
       port, reason(error_number));
}

int bound_port(int descriptor) {
  sockaddr_storage address{};
  socklen_t size = sizeof(address);
  getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.ss_family == AF_INET6 ? reinterpret_cast<sockaddr_in6&>(address).sin6_port
                                             : reinterpret_cast<sockaddr_in&>(address).sin_port);
}

}  // namespace

bool is_peer_gone(int descriptor) {
#ifdef POLLRDHUP
  pollfd watched{.fd = descriptor, .events = POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
#else
  char next = 0;
  const ssize_t result = recv(descriptor, &next, 1, MSG_PEEK);
  return result == 0 || (result < 0 && errno != EAGAIN && errno != EINTR);
#endif
}

CancelSignal::CancelSignal() {
  if (socketpair(AF_UNIX, SOCK_STREAM | kCloseOnExec, 0, ends_.data()) != 0) {
    fail(ErrorKind::Unavailable, "cannot open a socket: {}", reason(errno));
  }
  for (const int end : ends_) make_private_and_nonblocking(end);
}

CancelSignal::~CancelSignal() {
  for (const int end : ends_) close(end);
}

void CancelSignal::cancel() const { shutdown(ends_[1], SHUT_WR); }

TlsIdentity::TlsIdentity(const Path& certificate, const Path& private_key)
    : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  SSL_CTX_set_min_proto_version(context(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  // Without this, OpenSSL asks the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(context(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context(), certificate.c_str()) != 1) {
    fail(ErrorKind::Invalid, "{} is not a readable certificate in PEM form", certificate.string());
  }
  if (SSL_CTX_use_PrivateKey_file(context(), private_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context()) != 1) {
    fail(ErrorKind::Invalid, "{} is not the unencrypted private key, in PEM form, of {}",
         private_key.string(), certificate.string());
  }
}

Connection::Connection(int descriptor, std::string peer)
    : descriptor_(descriptor), peer_(std::move(peer)), tls_(nullptr, SSL_free) {
  make_private_and_nonblocking(descriptor);
  switch_on(descriptor, IPPROTO_TCP, TCP_NODELAY);
}

Connection::~Connection() {
  if (tls_) SSL_shutdown(tls_.get());
  close(descriptor_);
}

// Repeats a non-blocking operation until it gives a positive count. Zero is a failure or a timeout.
template <typename Operation>
size_t Connection::retry(short event, Wait max, const Operation& operation) {
  const auto deadline = Clock::now() + max;
  while (true) {
    if (tls_) ERR_clear_error();
    const ssize_t result = operation();
    if (result > 0) return static_cast<size_t>(result);
    pollfd watched{.fd = descriptor_, .events = event};
    if (tls_) {
      const int need = SSL_get_error(tls_.get(), static_cast<int>(result));
      if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) return 0;
      watched.events = need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (result == 0 || (errno != EAGAIN && errno != EINTR)) {
      return 0;
    }
    if (!poll_until({&watched, 1}, deadline)) return 0;
  }
}

bool Connection::start_tls(const TlsIdentity& identity, Wait max) {
  tls_.reset(SSL_new(identity.context()));
  if (!tls_ || SSL_set_fd(tls_.get(), descriptor_) != 1) return false;
  return retry(POLLIN, max, [&] { return SSL_accept(tls_.get()); }) > 0;
}

bool Connection::wait_for_input(Wait max, const CancelSignal& cancel) {
  if (tls_ && SSL_pending(tls_.get()) > 0) return true;
  std::array watched{pollfd{.fd = descriptor_, .events = POLLIN},
                     pollfd{.fd = cancel.descriptor(), .events = POLLIN}};
  constexpr Wait kGrace = std::chrono::seconds(9);
  idle_since_ = Clock::now().time_since_epoch() + (std::exchange(is_new_, false) ? kGrace : Wait());
  const bool has_input = poll_until(watched, Clock::now() + max) && watched[0].revents != 0;
  return idle_since_.exchange(Wait::max()) != Wait::max() && has_input;
}

void Connection::cut_if_idle(Wait min_idle) {
  Wait since = idle_since_;
  if (since > Clock::now().time_since_epoch() - min_idle) return;
  // On a busy machine a request can have come long before its thread wakes.
  pollfd watched{.fd = descriptor_, .events = POLLIN};
  if (poll(&watched, 1, 0) != 0) return;
  if (idle_since_.compare_exchange_strong(since, Wait::max())) cut();
}

size_t Connection::read(std::span<char> buffer, Wait max) {
  return retry(POLLIN, max, [&]() -> ssize_t {
    if (tls_) return SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size()));
    return recv(descriptor_, buffer.data(), buffer.size(), 0);
  });
}

bool Connection::write(std::string_view bytes, Wait stall_timeout) {
  constexpr size_t kMaxPiece = size_t{1} << 20U;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kMaxPiece);
    const size_t sent = retry(POLLOUT, stall_timeout, [&]() -> ssize_t {
      if (tls_) return SSL_write(tls_.get(), piece.data(), static_cast<int>(piece.size()));
      return send(descriptor_, piece.data(), piece.size(), 0);
    });
    if (sent == 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

bool Connection::peer_gone() const { return is_peer_gone(descriptor_); }

void Connection::cut() const { shutdown(descriptor_, SHUT_RDWR); }

void Connection::linger(Wait max) {
  if (tls_) SSL_shutdown(tls_.get());
  tls_.reset();
  shutdown(descriptor_, SHUT_WR);
  const auto deadline = Clock::now() + max;
  std::array<char, 16384> discarded{};
  while (Clock::now() < deadline && read(discarded, deadline - Clock::now()) > 0) {
  }
}

Listener::Listener(const std::string& host, int port) {
  if (port < 0 || port > 65535) {
    fail(ErrorKind::Invalid, "{} is not a port; choose one from 1 to 65535, or 0 for any", port);
  }
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    fail(ErrorKind::Invalid, "cannot listen on {}: {}; choose another --host, such as 127.0.0.1",
         host, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);

  int error_number = 0;
  for (; found != nullptr && error_number != EADDRINUSE; found = found->ai_next) {
    descriptor_ = socket(found->ai_family, SOCK_STREAM | kCloseOnExec, 0);
    // Lets a restarted server have its port back at once. SO_REUSEPORT would let two share it.
    switch_on(descriptor_, SOL_SOCKET, SO_REUSEADDR);
    if (bind(descriptor_, found->ai_addr, found->ai_addrlen) == 0 &&
        listen(descriptor_, 4096) == 0) {
      make_private_and_nonblocking(descriptor_);
      port_ = bound_port(descriptor_);
      std::signal(SIGPIPE, SIG_IGN);
      return;
    }
    error_number = errno;
    close(descriptor_);
  }
  fail_to_listen(host, port, error_number);
}

Listener::~Listener() { close(descriptor_); }

std::unique_ptr<Connection> Listener::accept(const CancelSignal& cancel) const {
  while (true) {
    std::array watched{pollfd{.fd = descriptor_, .events = POLLIN},
                       pollfd{.fd = cancel.descriptor(), .events = POLLIN}};
    poll_until(watched, Clock::time_point::max());
    if (watched[1].revents != 0) return nullptr;

    sockaddr_storage storage{};
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof(storage);
#ifdef SOCK_CLOEXEC
    const int client = accept4(descriptor_, address, &size, SOCK_CLOEXEC);
#else
    const int client = ::accept(descriptor_, address, &size);
#endif
    if (client >= 0) {
      std::array<char, NI_MAXHOST> peer{};
      getnameinfo(address, size, peer.data(), peer.size(), nullptr, 0, NI_NUMERICHOST);
      return std::make_unique<Connection>(client, peer.data());
    }
    if (errno == EMFILE || errno == ENFILE) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
}

}  // namespace paddock::net
