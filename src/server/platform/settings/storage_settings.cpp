#include "server/platform/settings/setting_table.h"
#include "server/store/postgres/postgres_url.h"
#include "storage/artifacts/local_copy.h"
#include "storage/artifacts/s3/s3_client.h"

namespace paddock::platform {
namespace {

std::string store_location(const SettingValue& value) {
  const std::string& text = value.items[0];
  if (artifacts::is_s3(text)) {
    artifacts::parse_s3_location(text);
    return text;
  }
  if (text.empty() || text.contains(":/")) {
    fail(
        ErrorKind::Invalid,
        "must be a folder or s3://bucket/prefix; another store's address goes in AWS_ENDPOINT_URL");
  }
  return value.folder / text;
}

}  // namespace

std::vector<Setting> storage_settings() {
  return {
      {"database", "URL", "postgresql://user@host/name (SQLite, in the data folder)",
       [](Settings& to, const SettingValue& value) {
         to.database = store::parse_postgres_url(value.items[0]).text;
       }},
      {"artifacts", "PLACE", "s3://bucket/prefix or a folder, for models (the data folder)",
       [](Settings& to, const SettingValue& value) { to.artifacts = store_location(value); }},
  };
}

}  // namespace paddock::platform
