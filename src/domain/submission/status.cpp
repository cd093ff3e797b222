#include "domain/submission/status.h"

#include "base/enum_names.h"

namespace paddock::submission {
namespace {

constexpr auto kStatusNames =
    enum_names<Status>("pending", "deployed", "protected", "inactive", "torndown", "failed");
constexpr auto kChangeNames =
    enum_names<Change>("deactivate", "redeploy", "protect", "teardown", "cancel");

std::optional<Status> allowed_if(bool allowed, Status to) {
  return allowed ? std::optional(to) : std::nullopt;
}

}  // namespace

std::string_view to_string(Status status) { return kStatusNames.of(status); }
std::string_view to_string(Change change) { return kChangeNames.of(change); }
std::optional<Status> parse_status(std::string_view name) { return kStatusNames.parse(name); }

std::optional<Status> status_after(Change change, Status from) {
  const bool passed_the_pipeline = may_serve(from) || from == Status::Inactive;
  switch (change) {
    case Change::Deactivate:
      return allowed_if(passed_the_pipeline, Status::Inactive);
    case Change::Redeploy:
      return passed_the_pipeline ? Status::Deployed : Status::Pending;
    case Change::Protect:
      return allowed_if(may_serve(from), Status::Protected);
    case Change::Teardown:
      return allowed_if(from != Status::Pending, Status::TornDown);
    case Change::Cancel:
      return allowed_if(from == Status::Pending || from == Status::Failed, Status::Failed);
  }
  return std::nullopt;
}

}  // namespace paddock::submission
