#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace paddock {

// A source file that looks inside a Json also includes <nlohmann/json.hpp>.
using Json = nlohmann::json;

inline constexpr int kDeepestJson = 64;

// Throws Invalid, naming `source`, for text that is not JSON or nests deeper than kDeepestJson.
Json parse_json(std::string_view text, std::string_view source);

// Reads the file as read_text_file does.
Json read_json_file(const std::filesystem::path& path);

// Never throws: bytes that are not UTF-8 become U+FFFD. A negative indent gives one line.
std::string dump_json(const Json& value, int indent = -1);

}  // namespace paddock
