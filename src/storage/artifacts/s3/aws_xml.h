#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

// Reads the flat replies of S3 and STS, where no element lies inside another of its name.
namespace paddock::artifacts {

// What stands inside each <name>, as it came.
std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name);

// The text of the first <name>, with its entities decoded. Empty if there is none.
std::string xml_text(std::string_view xml, std::string_view name);

std::string escape_xml(std::string_view text);

// Such as "2025-05-16T04:49:42.000Z", to the second.
std::optional<Time> parse_aws_time(std::string_view text);

}  // namespace paddock::artifacts
