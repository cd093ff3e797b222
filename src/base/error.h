#pragma once

#include <fmt/format.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace paddock {

// The kind decides the exit status, the HTTP status and whether trying again can help.
enum class ErrorKind {
  Invalid,          // the input is wrong
  NotFound,         // what it names does not exist
  Unauthenticated,  // no key, or an unknown one
  Denied,           // this caller may not
  Busy,             // a queue or a rate limit is full
  Unavailable,      // something we depend on is down or full
  Internal,         // our own fault
};

// The one exception that Paddock throws. Its message names the cause and the way out.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

// Any exception that is not an Error is Internal.
ErrorKind kind_of(const std::exception& error);

bool is_retryable(ErrorKind kind);
int exit_status(ErrorKind kind);
int http_status(ErrorKind kind);
ErrorKind kind_of_http_status(int status);

// The name that carries a kind across processes, such as "not_found".
std::string_view to_string(ErrorKind kind);
std::optional<ErrorKind> parse_error_kind(std::string_view name);

// Collects all that is wrong with one input, so that its author can mend it in one go.
class Problems {
 public:
  void add(std::string_view field, std::string_view complaint);
  bool empty() const { return lines_.empty(); }

  // Throws one Invalid error that lists every problem, if there are any.
  void raise(std::string_view subject) const;

 private:
  std::vector<std::string> lines_;
};

}  // namespace paddock
