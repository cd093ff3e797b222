#include <nlohmann/json.hpp>

#include "api/platform.h"
#include "api/routes.h"

namespace paddock::api {
namespace {

http::Reply begin_upload(Platform& platform, http::Call&, const access::Caller& caller) {
  return http::json_reply({{"upload_id", platform.uploads.create(caller.owner)}});
}

http::Reply add_file(Platform& platform, http::Call& call, const access::Caller& caller) {
  const std::string& name = call.parameter("path");
  const uint64_t bytes = platform.uploads.add_file(call.parameter("upload_id"), caller.owner, name,
                                                   std::bind_front(&http::Call::receive, &call));
  return http::json_reply({{"path", name}, {"bytes", bytes}});
}

}  // namespace

std::vector<Route> upload_routes() {
  return {
      {"POST", "/uploads", access::Action::Submit, "Begin the upload of a model's folder", "",
       "Upload", begin_upload},
      {"PUT", "/uploads/{upload_id}/{path...}", access::Action::Submit, "Add a file to an upload",
       "File", "UploadedFile", add_file},
  };
}

}  // namespace paddock::api
