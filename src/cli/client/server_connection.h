#pragma once

#include <memory>
#include <string>

#include "base/os/files.h"

namespace paddock::app {
class Server;
}

namespace paddock::cli {

// The server that a command talks to: the one at PADDOCK_URL, else the one that `paddock serve`
// runs on the data folder, else a private one that lives in this process as long as this object.
// Private servers share the folder safely with each other and with a `paddock serve`.
class ServerConnection {
 public:
  ServerConnection();
  ServerConnection(const ServerConnection&) = delete;
  ServerConnection& operator=(const ServerConnection&) = delete;
  ~ServerConnection();

  const std::string& url() const { return url_; }  // with no slash at its end

  // PADDOCK_KEY, else a key with the admin's rights on a local server, else empty.
  const std::string& key() const { return key_; }

  bool is_remote() const { return is_remote_; }
  bool is_private() const { return server_ != nullptr; }

  // A private server runs the pipeline only for what was submitted through it. This makes it also
  // finish a submission that another left pending. Other servers do so unasked.
  void resume(const std::string& submission_id);

 private:
  std::string url_;
  std::string key_;
  bool is_remote_ = false;
  std::unique_ptr<app::Server> server_;
};

}  // namespace paddock::cli
