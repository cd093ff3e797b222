#pragma once

#include <optional>
#include <string>

#include "base/os/files.h"

// How commands find the server that runs on their data folder.
namespace paddock::app {

struct Address {
  std::string url;
  std::string key;
  std::string storage;  // see describe_storage
};

// Stands as long as this object and its process do. If another server's stands, that one stays.
class Announcement {
 public:
  Announcement(const Path& data_folder, const Address& address);
  Announcement(const Announcement&) = delete;
  Announcement& operator=(const Announcement&) = delete;
  ~Announcement();

 private:
  Path file_;
  File presence_;
  bool stands_ = false;
};

std::optional<Address> find_announced(const Path& data_folder);

}  // namespace paddock::app
