#pragma once

#include <string>
#include <string_view>

namespace paddock {

// An http or https URL. Its path and query stay escaped as they came.
struct Url {
  std::string scheme;
  std::string host;  // lower case; an IPv6 address keeps its brackets
  int port = 0;      // the scheme's own where the URL names none
  std::string path;  // at least "/"
  std::string query;

  // Credentials meant for one origin must not follow a redirect to another.
  bool same_origin(const Url& other) const {
    return scheme == other.scheme && host == other.host && port == other.port;
  }

  bool is_loopback() const;
};

// Throws Invalid for anything but an absolute http or https URL.
Url parse_url(std::string_view text);

// The absolute URL that `reference`, such as a Location header, means when read at `base`.
std::string resolve_url(std::string_view base, std::string_view reference);

// Percent-encodes all but letters, digits and "-._~": for one path segment or one query value.
std::string escape_url_part(std::string_view text);

// The same, but slashes stay.
std::string escape_url_path(std::string_view path);

// Decodes each well-formed %XX and leaves the rest.
std::string unescape_url_part(std::string_view text);

// Without user, password, query and fragment, which may hold secrets: for messages and logs.
std::string displayable_url(std::string_view url);

}  // namespace paddock
