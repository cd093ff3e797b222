#include "server/app/announcement.h"

#include <nlohmann/json.hpp>

#include "base/json/json.h"
#include "base/log.h"
#include "base/net/url.h"

// The address is in a file, and counts only while its server holds the lock on a second file, which
// the system releases however the server ends.
namespace paddock::app {
namespace {

constexpr std::string_view kAddressFile = "server.json";
constexpr std::string_view kPresenceFile = "server.lock";

// Keeps a look at the presence lock from being taken for a server's hold on it.
File take_turn(const Path& data_folder) {
  File turn(data_folder / "server.json.lock", File::Mode::Update, 0600);
  turn.lock();
  return turn;
}

// A server that listens on every address is reached on loopback.
std::string reachable(const std::string& text) {
  const Url url = parse_url(text);
  if (url.host != "0.0.0.0" && url.host != "[::]") return text;
  return fmt::format("{}://{}:{}", url.scheme, url.host == "[::]" ? "[::1]" : "127.0.0.1",
                     url.port);
}

}  // namespace

Announcement::Announcement(const Path& data_folder, const Address& address)
    : file_(data_folder / kAddressFile),
      presence_(data_folder / kPresenceFile, File::Mode::Update, 0600) {
  const File turn = take_turn(data_folder);
  if (!presence_.try_lock()) {
    log::warning("another server runs on {}, and commands will go on using that one",
                 data_folder.string());
    return;
  }
  const Json announced{
      {"url", reachable(address.url)}, {"key", address.key}, {"storage", address.storage}};
  write_file(file_, dump_json(announced), 0600);
  stands_ = true;
}

Announcement::~Announcement() {
  std::error_code ignored;
  if (stands_) std::filesystem::remove(file_, ignored);
}

std::optional<Address> find_announced(const Path& data_folder) {
  if (std::error_code none; !std::filesystem::exists(data_folder / kAddressFile, none)) return {};
  const File turn = take_turn(data_folder);
  if (File(data_folder / kPresenceFile, File::Mode::Update, 0600).try_lock()) return {};
  const Json address = read_json_file(data_folder / kAddressFile);
  return Address{address.at("url"), address.at("key"), address.at("storage")};
}

}  // namespace paddock::app
