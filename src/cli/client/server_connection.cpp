#include "cli/client/server_connection.h"

#include "base/net/url.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "cli/flags/data_folder.h"
#include "server/app/announcement.h"
#include "server/app/server.h"
#include "server/platform/settings/config.h"

namespace paddock::cli {
namespace {

std::string checked_url(std::string_view text) {
  try {
    parse_url(text);
  } catch (const Error& error) {
    fail(ErrorKind::Invalid, "PADDOCK_URL: {}", error.what());
  }
  while (text.ends_with('/')) text.remove_suffix(1);
  return std::string(text);
}

// It keeps the operator's settings, but for those that concern a server which others reach.
platform::Settings private_settings() {
  platform::Settings settings =
      platform::read_settings({platform::find_config_file({}, data_folder())});
  settings.host = "127.0.0.1";
  settings.port = 0;
  settings.tls_certificate = settings.tls_key = Path();
  return settings;
}

}  // namespace

ServerConnection::ServerConnection() {
  const auto own_key = environment_variable("PADDOCK_KEY");
  if (const auto url = environment_variable("PADDOCK_URL")) {
    url_ = checked_url(trim(*url));
    is_remote_ = true;
  } else if (const auto announced = app::find_announced(data_folder())) {
    url_ = announced->url;
    key_ = announced->key;
  } else {
    // The command shows the submission's log itself.
    log::configure(log::Level::Error, log::Format::Text);
    server_ = std::make_unique<app::Server>(data_folder(), private_settings(),
                                            app::Server::Life::OneCommand);
    url_ = server_->url();
    key_ = server_->local_key();
  }
  if (own_key) key_ = trim(*own_key);
}

ServerConnection::~ServerConnection() = default;

void ServerConnection::resume(const std::string& submission_id) {
  if (server_) server_->resume(submission_id);
}

}  // namespace paddock::cli
