#include "server/api/request_body.h"

#include <nlohmann/json.hpp>

namespace paddock::api {

void read_body(http::Call& call, std::string_view subject,
               const std::function<void(FieldReader&)>& read) {
  const Json body = call.json();
  Problems problems;
  FieldReader fields(body, problems);
  read(fields);
  fields.refuse_unknown();
  problems.raise(subject);
}

std::string read_submission_id(http::Call& call, std::string_view subject) {
  std::string id;
  read_body(call, subject, [&](FieldReader& fields) { fields.require("submission_id", id); });
  return id;
}

bool asks_for_dry_run(http::Call& call) {
  bool is_dry_run = false;
  read_body(call, "request", [&](FieldReader& fields) {
    if (call.query("dry_run"))
      fields.complain("dry_run", "belongs in the JSON body, not in the URL");
    fields.read("dry_run", is_dry_run);
  });
  return is_dry_run;
}

}  // namespace paddock::api
