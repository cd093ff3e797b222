#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/os/files.h"

struct ssl_ctx_st;
struct ssl_st;

// The listening side of TCP and TLS.
namespace paddock::net {

using Wait = std::chrono::steady_clock::duration;

// Whether the other end of this socket has closed, or the connection has broken. It never waits.
bool is_peer_gone(int descriptor);

// Once cancelled, it ends every wait that was given it, now and later.
class CancelSignal {
 public:
  CancelSignal();
  CancelSignal(const CancelSignal&) = delete;
  CancelSignal& operator=(const CancelSignal&) = delete;
  ~CancelSignal();

  void cancel() const;
  int descriptor() const { return ends_[0]; }

 private:
  std::array<int, 2> ends_{};
};

class TlsIdentity {
 public:
  // Throws Invalid if the PEM files cannot be read or do not belong together.
  TlsIdentity(const Path& certificate, const Path& private_key);

  ssl_ctx_st* context() const { return context_.get(); }

 private:
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

// One client. It belongs to one thread, but any may call its const methods.
class Connection {
 public:
  Connection(int descriptor, std::string peer);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  const std::string& peer() const { return peer_; }

  bool start_tls(const TlsIdentity& identity, Wait max);

  // Whether there is something to read, or an end of input, before the timeout or `cancel`.
  bool wait_for_input(Wait max, const CancelSignal& cancel);

  // Zero when the client has closed, the connection has broken or the time is up.
  size_t read(std::span<char> buffer, Wait max);

  // False if the connection has broken, or the client took nothing for `stall_timeout`.
  bool write(std::string_view bytes, Wait stall_timeout);

  bool peer_gone() const;

  // Makes every read and write fail from now on.
  void cut() const;

  // Ends a `wait_for_input` that has lasted so long, and never a request. A client has a few
  // seconds more to begin its first. Any thread may call.
  void cut_if_idle(Wait min_idle);

  // Closing with unread input resets a connection, and the client may lose the reply. This stops
  // writing and discards input until the client closes or the time is up.
  void linger(Wait max);

 private:
  template <typename Operation>
  size_t retry(short event, Wait max, const Operation& operation);

  int descriptor_;
  std::string peer_;
  bool is_new_ = true;
  std::atomic<Wait> idle_since_ = Wait::max();  // on the steady clock; max when it is not idle
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

class Listener {
 public:
  // Throws Unavailable for a port in use, and Invalid for any other bad address.
  Listener(const std::string& host, int port);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int port() const { return port_; }

  // Waits for a client. Null once cancelled.
  std::unique_ptr<Connection> accept(const CancelSignal& cancel) const;

 private:
  int descriptor_ = -1;
  int port_ = 0;
};

}  // namespace paddock::net
