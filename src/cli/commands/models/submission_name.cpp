#include "cli/commands/models/submission_name.h"

#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "base/strings.h"

namespace paddock::cli {

std::vector<std::string> ids_meant_by(std::string_view typed, const Json& cards) {
  const std::string wanted = to_lower(typed);
  std::vector<std::string> named;
  std::vector<std::string> once_named;
  std::vector<std::string> abbreviated;
  for (const auto& [id, card] : cards.items()) {
    if (to_lower(text_at(card, "display_name")) == wanted) {
      const std::string status = text_at(card, "status");
      (status == "failed" || status == "torndown" ? once_named : named).push_back(id);
    } else if (id.starts_with(wanted) || id.ends_with("_" + wanted)) {
      abbreviated.push_back(id);
    }
  }
  if (!named.empty()) return named;
  return once_named.empty() ? abbreviated : once_named;
}

}  // namespace paddock::cli
