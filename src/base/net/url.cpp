#include "base/net/url.h"

#include <curl/curl.h>

#include <cctype>
#include <charconv>
#include <memory>

#include "base/error.h"
#include "base/strings.h"

namespace paddock {
namespace {

// libcurl's reading of a URL, so that what we check is what it will connect to.
class CurlUrl {
 public:
  // A relative `text` is read against what this holds already.
  void set(std::string_view text) {
    const CURLUcode code = text.contains('\0') ? CURLUE_MALFORMED_INPUT
                                               : curl_url_set(handle_.get(), CURLUPART_URL,
                                                              std::string(text).c_str(), 0);
    const std::string scheme = part(CURLUPART_SCHEME);
    if (code == CURLUE_OK && (scheme == "http" || scheme == "https")) return;
    fail(ErrorKind::Invalid, "'{}' is not a URL such as http://host:port/path",
         excerpt(displayable_url(text), 200));
  }

  std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    if (curl_url_get(handle_.get(), which, &text, flags) != CURLUE_OK) return "";
    const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
    return text;
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_{curl_url(), curl_url_cleanup};
};

std::string escape_all_but(std::string_view text, std::string_view marks) {
  std::string escaped;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if ((byte < 0x80 && std::isalnum(byte) != 0) || marks.contains(letter)) {
      escaped += letter;
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
  return escaped;
}

}  // namespace

bool Url::is_loopback() const {
  const bool is_address = host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "localhost" || host == "[::1]" || (is_address && host.starts_with("127."));
}

Url parse_url(std::string_view text) {
  CurlUrl url;
  url.set(text);
  return {
      .scheme = url.part(CURLUPART_SCHEME),
      .host = to_lower(url.part(CURLUPART_HOST)),
      .port = std::stoi(url.part(CURLUPART_PORT, CURLU_DEFAULT_PORT)),
      .path = url.part(CURLUPART_PATH),
      .query = url.part(CURLUPART_QUERY),
  };
}

std::string resolve_url(std::string_view base, std::string_view reference) {
  CurlUrl url;
  url.set(base);
  url.set(reference);
  return url.part(CURLUPART_URL);
}

std::string escape_url_part(std::string_view text) { return escape_all_but(text, "-._~"); }
std::string escape_url_path(std::string_view path) { return escape_all_but(path, "-._~/"); }

std::string unescape_url_part(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size()) {
      unsigned char byte = 0;
      const char* digits = text.data() + i + 1;
      if (std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
        plain += static_cast<char>(byte);
        i += 2;
        continue;
      }
    }
    plain += text[i];
  }
  return plain;
}

// Works on the bare text, since malformed URLs appear in messages too.
std::string displayable_url(std::string_view url) {
  std::string shown(url.substr(0, url.find_first_of("?#")));
  const size_t scheme_end = shown.find("://");
  const size_t authority = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  const size_t at = shown.rfind('@', shown.find('/', authority));
  if (at != std::string::npos && at >= authority) shown.erase(authority, at + 1 - authority);
  return shown;
}

}  // namespace paddock
