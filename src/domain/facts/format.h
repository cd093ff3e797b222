#pragma once

#include <string>
#include <string_view>

#include "base/json/json.h"

// How cards and pages write numbers. Each gives a dash for what is not a number.
namespace paddock::facts {

inline constexpr std::string_view kDash = "–";

std::string format_count(const Json& value);   // "12,346"
std::string format_figure(const Json& value);  // three significant digits: "0.0123", "1.45", "230"
std::string format_hundredths(const Json& value);  // "0.90", for what was rounded so
std::string format_percent(const Json& share);     // "54.2%"
std::string format_seconds(const Json& value);     // "0.45 s", "12 s", "3 min 05 s"

// "1 vote", "1,200 votes".
std::string format_counted(const Json& value, std::string_view noun);

}  // namespace paddock::facts
