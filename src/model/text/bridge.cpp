#include "model/text/bridge.h"

#include "base/error.h"
#include "base/strings.h"

namespace paddock::text::bridge {

std::string take(Outcome outcome, std::string_view failure) {
  constexpr size_t kMaxReason = 400;
  std::string bytes(outcome.data, outcome.size);
  paddock_outcome_free(outcome);
  if (outcome.failed) fail(ErrorKind::Invalid, "{}: {}", failure, excerpt(bytes, kMaxReason));
  return bytes;
}

}  // namespace paddock::text::bridge
