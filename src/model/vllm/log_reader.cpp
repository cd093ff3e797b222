#include "model/vllm/log_reader.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <regex>
#include <utility>

#include "base/strings.h"

namespace paddock::vllm {
namespace {

constexpr size_t kMaxCause = 500;

// Each of its processes reports the failure of the one below in words such as these.
constexpr auto kEchoes = std::to_array<std::string_view>(
    {"See root cause above", "See stack trace", "check the stack trace above", "EngineDeadError",
     "asyncio.exceptions.Cancelled", "RuntimeError: cancelled", "RuntimeError: Executor failed"});

constexpr auto kOutOfMemory = std::to_array<std::string_view>(
    {"out of memory", "MemoryError", "Free memory on device", "Available memory on node",
     "No available memory for the cache"});

bool contains_any(std::string_view text, std::span<const std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](auto phrase) { return text.contains(phrase); });
}

struct Entry {
  std::string level;  // empty for what is not from its logger, such as Python's last traceback
  std::string text;
};

// From "(EngineCore pid=7) ERROR 05-01 12:00:00 [core.py:90] text", or any tail of that.
Entry parse_entry(std::string_view line) {
  static const std::regex prefix(
      R"(^(?:\([^()]* pid=\d+\) )*(?:([A-Z]+) [\d-]+ [\d:.]+ \[[^\]]*\] )?)");
  const std::string start(line.substr(0, 200));
  std::smatch found;
  std::regex_search(start, found, prefix);
  return {found[1], excerpt(line.substr(found.length()), kMaxCause)};
}

// The line that ends a traceback, or argparse's complaint.
bool is_exception(const std::string& text) {
  static const std::regex form(R"(^([\w.]*(Error|Exception)(:|$)|vllm( serve)?: error:))");
  return std::regex_search(text, form, std::regex_constants::match_continuous);
}

}  // namespace

bool LogReader::read(std::string_view line) {
  constexpr std::string_view kDevice = "device_config=";
  if (const size_t place = line.find(kDevice); place != std::string::npos && device_.empty()) {
    const std::string_view rest = line.substr(place + kDevice.size());
    device_ = rest.substr(0, rest.find_first_of(",: "));
  }

  const auto [level, text] = parse_entry(line);
  if (trim(text).empty() || level == "INFO" || level == "WARNING" || text.starts_with("INFO:"))
    return false;
  last_line_ = trim(text);
  has_lost_engine_ = has_lost_engine_ || contains_any(text, kEchoes);
  if (std::exchange(awaits_detail_, false)) {
    exception_ = trim(std::string_view(last_line_).substr(0, last_line_.find(" [type=")));
  } else if (is_exception(text) && !contains_any(text, kEchoes) && lost_process_.empty()) {
    exception_ = last_line_;
    awaits_detail_ = text.contains("validation error");
  } else if (text.contains("died unexpectedly") && lost_process_.empty()) {
    lost_process_ = last_line_;
  }
  return true;
}

void LogReader::forget_errors() {
  exception_.clear();
  lost_process_.clear();
  last_line_.clear();
  has_lost_engine_ = false;
}

Error LogReader::explain(const ExitStatus& status, bool was_loading) const {
  const std::string_view when = was_loading ? " while loading" : "";
  if (status.signal == SIGKILL) {
    return {ErrorKind::Unavailable,
            fmt::format("vLLM {}{}, perhaps for lack of memory", status.describe(), when)};
  }
  if (contains_any(exception_, kOutOfMemory)) {
    return {ErrorKind::Unavailable, fmt::format("vLLM ran out of memory{}: {}", when, exception_)};
  }
  if (exception_.contains("Failed to infer device type")) {
    return {ErrorKind::Invalid,
            "vLLM finds no GPU that it was built for; check the driver, or use the native engine"};
  }
  if (exception_.contains("trust_remote_code")) {
    return {ErrorKind::Invalid,
            "vLLM would have to run code from the model's repo, which Paddock never allows; a "
            "newer vLLM may know this architecture"};
  }
  if (!exception_.empty()) {
    return {was_loading ? ErrorKind::Invalid : ErrorKind::Unavailable,
            fmt::format("vLLM failed{}: {}", when, exception_)};
  }
  if (!lost_process_.empty() || has_lost_engine_) {
    return {ErrorKind::Unavailable,
            fmt::format("vLLM's engine process died{}, perhaps for lack of memory{}{}", when,
                        lost_process_.empty() ? "" : ": ", lost_process_)};
  }
  return {ErrorKind::Unavailable,
          fmt::format("vLLM {}{}{}{}", status.describe(), when,
                      last_line_.empty() ? "" : ", after saying: ", last_line_)};
}

}  // namespace paddock::vllm
