#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "server/api/routes.h"

namespace paddock::api {
namespace {

http::Reply begin_upload(Platform& platform, http::Call&, const Caller& caller) {
  return http::json_reply({{"upload_id", platform.uploads.create(owner_of(caller))}});
}

http::Reply add_file(Platform& platform, http::Call& call, const Caller& caller) {
  const std::string& name = call.parameter("path");
  const int64_t length = parse_integer(call.header("Content-Length").value_or("")).value_or(0);
  const uint64_t bytes =
      platform.uploads.add_file(call.parameter("upload_id"), owner_of(caller), name,
                                {std::bind_front(&http::Call::receive, &call),
                                 static_cast<uint64_t>(std::max<int64_t>(length, 0))});
  return http::json_reply({{"path", name}, {"bytes", bytes}});
}

http::Reply list_uploads(Platform& platform, http::Call&, const Caller& caller) {
  const submission::Owner user = owner_of(caller);
  Json uploads = Json::array();
  int64_t bytes = 0;
  for (const auto& [upload, submissions] : platform.uploads.list(user)) {
    uploads.push_back({{"upload_id", upload.id},
                       {"owner", upload.owner},
                       {"created_at", format_timestamp(upload.created)},
                       {"bytes", upload.bytes.value()},
                       {"submissions", submissions}});
    bytes += upload.bytes.value();
  }
  return http::json_reply(
      {{"uploads", uploads},
       {"bytes", bytes},
       {"quota", user.is_admin ? Json() : Json(platform.settings.uploads.quota)}});
}

http::Reply delete_upload(Platform& platform, http::Call& call, const Caller& caller) {
  const std::string& id = call.parameter("upload_id");
  const uint64_t bytes = platform.uploads.remove(id, owner_of(caller));
  return http::json_reply({{"upload_id", id}, {"bytes", bytes}});
}

}  // namespace

std::vector<Route> upload_routes() {
  return {
      {"POST", "/uploads", Action::Submit, "Begin the upload of a model's folder", "", "Upload",
       begin_upload},
      {"PUT", "/uploads/{upload_id}/{path...}", Action::Submit, "Add a file to an upload", "File",
       "UploadedFile", add_file},
      {"GET", "/uploads", Action::Submit, "List uploads, and the room that they take", "",
       "UploadListing", list_uploads},
      {"DELETE", "/uploads/{upload_id}", Action::Submit,
       "Delete an upload that no live or inactive submission uses", "", "DeletedUpload",
       delete_upload},
  };
}

}  // namespace paddock::api
