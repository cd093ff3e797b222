#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/json/field_reader.h"
#include "base/net/http_routes.h"

// Readers of a request's JSON body.
namespace paddock::api {

// Has `read` take the fields that it knows. Throws one Invalid error, which calls the body
// `subject`, for all its complaints and for every other field.
void read_body(http::Call& call, std::string_view subject,
               const std::function<void(FieldReader&)>& read);

// Of a body whose one field is `submission_id`.
std::string read_submission_id(http::Call& call, std::string_view subject);

// Reads a body whose one field is `dry_run`. Throws Invalid if the query has it instead, since
// overlooking it there would do the real thing.
bool asks_for_dry_run(http::Call& call);

}  // namespace paddock::api
