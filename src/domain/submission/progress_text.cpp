#include "domain/submission/progress_text.h"

#include <fmt/format.h>

#include "base/json/json_path.h"
#include "base/strings.h"
#include "domain/submission/card.h"

namespace paddock::submission {

std::string describe_progress(const Json& progress, std::string_view shown_beside) {
  std::string task = text_at(progress, "task");
  if (task == shown_beside) task.clear();
  if (number_at(progress, "total").value_or(0) == 0) return task;

  const std::string unit = text_at(progress, "unit");
  const auto amount = [&](std::string_view name) {
    const auto count = static_cast<int64_t>(number_at(progress, name).value_or(0));
    if (unit == "bytes") return format_bytes(count);
    if (unit == "parameters") return format_model_size(count);
    return fmt::format("{}", fmt::group_digits(count));
  };
  return fmt::format("{}{}{} of {}{}", task, task.empty() ? "" : ": ", amount("done"),
                     amount("total"), unit == "bytes" ? "" : " " + unit);
}

}  // namespace paddock::submission
