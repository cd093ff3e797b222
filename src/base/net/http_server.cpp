#include "base/net/http_server.h"

#include <nlohmann/json.hpp>

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "base/log.h"
#include "base/net/http_session.h"
#include "base/net/sockets.h"

namespace paddock::http {
namespace {

Reply default_failure_reply(std::string_view /*path*/, const Failure& failure) {
  return json_reply({{"error", {{"message", failure.message}, {"type", to_string(failure.kind)}}}});
}

}  // namespace

class Server::State {
 public:
  State(Routes routes, ServerOptions options)
      : routes_(std::move(routes)),
        options_(std::move(options)),
        budgets_(options_.request_memory) {
    if (!options_.failure_reply) options_.failure_reply = default_failure_reply;
    if (options_.certificate.empty() != options_.private_key.empty()) {
      fail(ErrorKind::Invalid, "TLS needs both a certificate and its private key");
    }
    if (!options_.certificate.empty()) tls_.emplace(options_.certificate, options_.private_key);
    port_ = listener_.emplace(options_.host, options_.port).port();
    acceptor_ = std::thread([this] { accept_clients(); });
  }

  int port() const { return port_; }

  std::string url() const {
    const std::string& host = options_.host;
    return fmt::format("{}://{}:{}", tls_ ? "https" : "http",
                       host.contains(':') ? "[" + host + "]" : host, port_);
  }

  void stop(std::chrono::milliseconds grace) {
    std::unique_lock lock(mutex_);
    if (std::exchange(stopping_, true)) return;
    closing_.cancel();
    changed_.notify_all();
    lock.unlock();
    acceptor_.join();
    listener_.reset();

    lock.lock();
    const auto all_gone = [&] { return clients_.empty(); };
    changed_.wait_for(lock, grace, all_gone);
    for (const Client& client : clients_) client.connection->cut();
    changed_.wait(lock, all_gone);
    if (last_ended_.joinable()) last_ended_.join();
  }

 private:
  struct Client {
    std::unique_ptr<net::Connection> connection;
    std::thread thread;
  };

  void accept_clients() {
    while (auto connection = listener_->accept(closing_)) {
      std::unique_lock lock(mutex_);
      if (!wait_for_room(lock)) return;
      const auto client = clients_.insert(clients_.end(), {std::move(connection), {}});
      try {
        client->thread = std::thread([this, client] { serve(client); });
      } catch (const std::system_error& error) {
        log::warning("turned a client away for want of a thread: {}", error.what());
        clients_.erase(client);
      }
    }
  }

  // False if the server stops first.
  bool wait_for_room(std::unique_lock<std::mutex>& lock) {
    constexpr std::chrono::seconds kMinIdle{1};  // a client in full flow is about to send again
    constexpr std::chrono::milliseconds kSweepInterval{100};
    const auto may_go_on = [&] { return stopping_ || clients_.size() < options_.max_connections; };
    while (!may_go_on()) {
      is_crowded_ = true;
      for (const Client& client : clients_) client.connection->cut_if_idle(kMinIdle);
      changed_.wait_for(lock, kSweepInterval, may_go_on);
    }
    is_crowded_ = false;
    return !stopping_;
  }

  void serve(std::list<Client>::iterator client) {
    net::Connection& connection = *client->connection;
    try {
      if (!tls_ || connection.start_tls(*tls_, options_.request_timeout)) {
        run_session(connection, {routes_, options_, budgets_, closing_, is_crowded_});
      }
    } catch (const std::exception& error) {
      log::error("a connection from {} failed: {}", connection.peer(), error.what());
    }

    // A thread cannot join itself, so each joins the one that ended before it.
    std::unique_lock lock(mutex_);
    std::thread previous = std::exchange(last_ended_, std::move(client->thread));
    clients_.erase(client);
    changed_.notify_all();
    lock.unlock();
    if (previous.joinable()) previous.join();
  }

  Routes routes_;
  ServerOptions options_;
  RequestBudgets budgets_;
  std::optional<net::TlsIdentity> tls_;
  std::optional<net::Listener> listener_;
  int port_ = 0;
  net::CancelSignal closing_;
  std::atomic<bool> is_crowded_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::list<Client> clients_;
  std::thread last_ended_;
  std::thread acceptor_;
};

Server::Server(Routes routes, ServerOptions options)
    : state_(std::make_unique<State>(std::move(routes), std::move(options))) {}

Server::~Server() { stop(std::chrono::milliseconds(0)); }

int Server::port() const { return state_->port(); }
std::string Server::url() const { return state_->url(); }
void Server::stop(std::chrono::milliseconds grace) { state_->stop(grace); }

}  // namespace paddock::http
