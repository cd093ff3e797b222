#include "storage/artifacts/s3/aws_settings.h"

#include <algorithm>

#include "base/encoding/text_file.h"
#include "base/error.h"
#include "base/net/url.h"
#include "base/strings.h"

namespace paddock::artifacts {
namespace {

constexpr uint64_t kMaxFile = uint64_t{4} << 20U;

std::string_view without_comment(std::string_view line) {
  if (line.starts_with('#') || line.starts_with(';')) return "";
  return line.substr(0, std::min(line.find(" #"), line.find(" ;")));
}

std::string_view without_quotes(std::string_view value) {
  const bool is_quoted = value.size() > 1 && value.front() == value.back() &&
                         (value.front() == '"' || value.front() == '\'');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

// Adds the keys under "[name]" or "[profile name]", and says whether there was such a heading.
bool read_section(const Path& file, std::string_view name, AwsSettings::Profile& profile) {
  if (std::error_code unreadable; !std::filesystem::exists(file, unreadable)) return false;
  const std::string text = replace_all(decode_text(read_file(file, kMaxFile)), "\u00A0", " ");
  bool found = false;
  bool is_inside = false;
  std::string_view group;  // "s3 =" alone on a line opens one, of the indented lines after it
  for (const std::string_view whole_line : split(text, '\n')) {
    const std::string_view line = trim(without_comment(trim(whole_line)));
    if (line.starts_with('[') && line.ends_with(']')) {
      std::string_view heading = trim(line.substr(1, line.size() - 2));
      if (heading.starts_with("profile ")) heading = trim(heading.substr(heading.find(' ')));
      is_inside = heading == name;
      found = found || is_inside;
      group = "";
    } else if (const size_t equals = line.find('=');
               is_inside && equals != std::string_view::npos) {
      const std::string_view key = trim(line.substr(0, equals));
      const std::string_view value = trim(line.substr(equals + 1));
      if (whole_line.starts_with(key)) group = value.empty() ? key : "";
      if (group.empty()) profile[to_lower(key)] = without_quotes(value);
    }
  }
  return found;
}

std::string first_of(std::initializer_list<std::string> choices) {
  const auto* found = std::ranges::find_if_not(choices, &std::string::empty);
  return found == choices.end() ? "" : *found;
}

}  // namespace

std::string AwsSettings::variable(const char* name) const {
  return std::string(trim(variables_(name).value_or("")));
}

AwsSettings::Profile AwsSettings::profile() const {
  const std::string name = first_of({variable("AWS_PROFILE"), "default"});
  const std::string home = variable("HOME");
  const auto file = [&](const char* named_by, const std::string& usual) {
    const std::string path = first_of({variable(named_by), "~/.aws/" + usual});
    return path.starts_with("~/") ? home + path.substr(1) : path;
  };
  const std::string config = file("AWS_CONFIG_FILE", "config");
  const std::string credentials = file("AWS_SHARED_CREDENTIALS_FILE", "credentials");

  Profile profile;
  const bool is_in_config = read_section(config, name, profile);
  if (!read_section(credentials, name, profile) && !is_in_config && name != "default") {
    fail(ErrorKind::Invalid, "AWS_PROFILE names '{}', which is in neither {} nor {}", excerpt(name),
         credentials, config);
  }
  return profile;
}

std::string AwsSettings::region() const {
  std::string region = first_of(
      {variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"), profile()["region"], "us-east-1"});
  if (!is_region(region)) {
    fail(ErrorKind::Invalid, "'{}' is not a region; set AWS_REGION to one such as eu-west-1",
         excerpt(region));
  }
  return region;
}

std::string AwsSettings::endpoint(const char* specific) const {
  std::string url =
      first_of({variable(specific), variable("AWS_ENDPOINT_URL"), profile()["endpoint_url"]});
  try {
    if (!url.empty()) parse_url(url);
  } catch (const Error& error) {
    fail(ErrorKind::Invalid, "{} or AWS_ENDPOINT_URL: {}", specific, error.what());
  }
  while (url.ends_with('/')) url.pop_back();
  return url;
}

std::string aws_host(std::string_view service, std::string_view region) {
  return fmt::format("{}.{}.amazonaws.com{}", service, region,
                     region.starts_with("cn-") ? ".cn" : "");
}

bool is_region(std::string_view name) {
  return !name.empty() && to_lower(name).find_first_not_of(
                              "abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
}

}  // namespace paddock::artifacts
