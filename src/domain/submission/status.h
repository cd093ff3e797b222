#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace paddock::submission {

enum class Status {
  Pending,    // in the pipeline
  Deployed,   // may serve; a worker starts when one is needed
  Protected,  // the same, and never retired automatically
  Inactive,   // does not serve, and keeps its artifact
  TornDown,   // has let go of its artifact
  Failed,
};

inline constexpr std::array kStatuses{Status::Pending,  Status::Deployed, Status::Protected,
                                      Status::Inactive, Status::TornDown, Status::Failed};

std::string_view to_string(Status status);
std::optional<Status> parse_status(std::string_view name);

inline bool may_serve(Status status) {
  return status == Status::Deployed || status == Status::Protected;
}

// What a user may ask of a submission.
enum class Change { Deactivate, Redeploy, Protect, Teardown, Cancel };

std::string_view to_string(Change change);

// Where the change leads, which is `from` if it has happened already. Nothing if it is not allowed.
std::optional<Status> status_after(Change change, Status from);

}  // namespace paddock::submission
