#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/net/http_server.h"
#include "server/platform/settings/settings.h"

namespace paddock::platform {
struct Platform;
}

namespace paddock::app {

// The whole platform on one data folder, listening from the moment it is made. Several may share a
// folder. The destructor stops its workers and hands its jobs back for the next server.
class Server {
 public:
  enum class Life {
    Lasting,     // runs any submission's pipeline
    OneCommand,  // runs only those that are submitted, redeployed or resumed through it
  };

  // On a new folder, PADDOCK_KEY becomes the admin key, or else one is made in admin_key_file.
  Server(const Path& data_folder, platform::Settings settings, Life life);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  static Path admin_key_file(const Path& data_folder) { return data_folder / "admin.key"; }

  std::string url() const { return http_.url(); }

  // For commands on this machine. A certificate seldom names the loopback address, so with TLS this
  // is a second port there, which speaks plain HTTP as the workers do.
  std::string local_url() const { return loopback_ ? loopback_->url() : url(); }

  // An admin's key that lasts as long as this server.
  const std::string& local_key() const;

  // Signs one browser in as the admin.
  std::string new_sign_in_url() const;

  void resume(const std::string& submission_id);

  // Submits a model with the default settings, as the admin, unless a submission of it is pending,
  // serving or inactive. Returns the id of the one or the other.
  std::string ensure_submitted(const hub::ModelSource& model);

  // Takes no more requests, and gives those under way the settings' drain_timeout.
  void drain();

 private:
  std::unique_ptr<platform::Platform> platform_;
  http::Server http_;
  std::optional<http::Server> loopback_;
};

}  // namespace paddock::app
