#include "base/error.h"

#include <algorithm>
#include <array>

namespace paddock {
namespace {

struct KindTraits {
  ErrorKind kind;
  std::string_view name;
  int http_status;
  int exit_status;
  bool retryable;
};

constexpr std::array kKinds{
    KindTraits{ErrorKind::Invalid, "invalid", 400, 2, false},
    KindTraits{ErrorKind::NotFound, "not_found", 404, 2, false},
    KindTraits{ErrorKind::Unauthenticated, "unauthenticated", 401, 1, false},
    KindTraits{ErrorKind::Denied, "denied", 403, 1, false},
    KindTraits{ErrorKind::Busy, "busy", 429, 1, true},
    KindTraits{ErrorKind::Unavailable, "unavailable", 503, 1, true},
    KindTraits{ErrorKind::Internal, "internal", 500, 1, false},
};

const KindTraits& traits(ErrorKind kind) {
  return *std::ranges::find(kKinds, kind, &KindTraits::kind);
}

}  // namespace

ErrorKind kind_of(const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  return known != nullptr ? known->kind() : ErrorKind::Internal;
}

bool is_retryable(ErrorKind kind) { return traits(kind).retryable; }
int exit_status(ErrorKind kind) { return traits(kind).exit_status; }
int http_status(ErrorKind kind) { return traits(kind).http_status; }
std::string_view to_string(ErrorKind kind) { return traits(kind).name; }

ErrorKind kind_of_http_status(int status) {
  const auto* known = std::ranges::find(kKinds, status, &KindTraits::http_status);
  if (known != kKinds.end()) return known->kind;
  return status == 408 || status > 500 ? ErrorKind::Unavailable : ErrorKind::Invalid;
}

std::optional<ErrorKind> parse_error_kind(std::string_view name) {
  const auto* known = std::ranges::find(kKinds, name, &KindTraits::name);
  return known != kKinds.end() ? std::optional(known->kind) : std::nullopt;
}

void Problems::add(std::string_view field, std::string_view complaint) {
  lines_.push_back(field.empty() ? std::string(complaint)
                                 : fmt::format("{}: {}", field, complaint));
  // A body has room for millions of faults, and their messages would take gigabytes.
  constexpr size_t kMaxProblems = 1000;
  if (lines_.size() >= kMaxProblems) raise("input, read only in part");
}

void Problems::raise(std::string_view subject) const {
  constexpr size_t kMaxListed = 50;
  if (lines_.empty()) return;
  if (lines_.size() == 1) fail(ErrorKind::Invalid, "invalid {}: {}", subject, lines_.front());

  std::string message = fmt::format("invalid {}, {} problems:", subject, lines_.size());
  for (size_t i = 0; i < std::min(lines_.size(), kMaxListed); ++i) message += "\n  " + lines_[i];
  if (lines_.size() > kMaxListed) {
    message += fmt::format("\n  and {} more", lines_.size() - kMaxListed);
  }
  throw Error(ErrorKind::Invalid, message);
}

}  // namespace paddock
