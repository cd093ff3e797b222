#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/database.h"

// Who sent each uploaded folder, and what is on its way into it. Its files lie in the file store.
namespace paddock::store {

struct UploadRow {
  std::string id;
  std::string owner;
  Time created;
  std::optional<int64_t> bytes;  // absent until its files are measured again
  bool is_sealed = false;        // it has been submitted, and never changes again
};

void insert_upload(Sql& sql, std::string_view id, std::string_view owner, Time now);
std::optional<UploadRow> find_upload(Sql& sql, std::string_view id);
std::vector<std::string> upload_ids(Sql& sql);

// Oldest first; everyone's without an owner.
std::vector<UploadRow> list_uploads(Sql& sql, const std::optional<std::string>& owner);

// Those from before `cutoff` that no submission holds and no file was still arriving in.
std::vector<std::string> unheld_uploads(Sql& sql, Time cutoff);

void set_upload_bytes(Sql& sql, std::string_view id, std::optional<int64_t> bytes);
void mark_sealed(Sql& sql, std::string_view id);

// With its arrivals, and every submission's hold on it.
void delete_upload(Sql& sql, std::string_view id);

// A file that some server is receiving. It expires in case that server dies.
struct ArrivalRow {
  std::string id;
  std::string upload_id;
  int64_t bytes = 0;        // reserved for it
  bool is_landing = false;  // it is whole, and is being moved into the upload's folder
  Time expires;
};

void save_arrival(Sql& sql, const ArrivalRow& arrival);
void delete_arrival(Sql& sql, std::string_view id);

// Into any of the owner's uploads.
std::vector<ArrivalRow> list_arrivals(Sql& sql, std::string_view owner, Time now);

}  // namespace paddock::store
