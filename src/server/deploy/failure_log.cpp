#include "server/deploy/failure_log.h"

#include <csignal>

#include "base/strings.h"
#include "domain/protocol/errors.h"
#include "domain/protocol/job_event.h"

namespace paddock::deploy {
namespace {

constexpr size_t kMaxQuote = 400;

// A job reports its failure as an event, and any other command as an error object.
std::optional<Error> failure_in(std::string_view line) {
  if (line.starts_with(R"({"error")")) return protocol::parse_error(500, line);
  const auto event = protocol::decode_job_event(line);
  const auto* failure = event ? std::get_if<protocol::JobFailure>(&*event) : nullptr;
  if (failure == nullptr) return std::nullopt;
  return Error(failure->kind, failure->message);
}

}  // namespace

bool FailureLog::take_failure(std::string_view line) {
  std::optional<Error> failure = failure_in(line);
  if (!failure) return false;
  reported_ = std::move(failure);
  return true;
}

void FailureLog::note(std::string_view line) {
  if (!trim(line).empty()) last_words_ = excerpt(line, kMaxQuote);
}

Error FailureLog::explain(std::string_view name, const ExitStatus& status) const {
  if (reported_) return *reported_;
  const std::string ending = fmt::format("{} {}", name, status.describe());
  if (status.signal == SIGKILL || status.signal == SIGTERM) {
    return {ErrorKind::Unavailable, ending + ", perhaps for lack of memory"};
  }
  return {ErrorKind::Internal,
          last_words_.empty() ? ending : ending + " after saying: " + last_words_};
}

}  // namespace paddock::deploy
