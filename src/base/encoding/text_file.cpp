#include "base/encoding/text_file.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "base/encoding/utf8.h"
#include "base/error.h"
#include "base/strings.h"

namespace paddock {
namespace {

constexpr std::string_view kMark = "\xEF\xBB\xBF";
constexpr std::string_view kUtf32Mark{"\xFF\xFE\0\0", 4};  // as PowerShell writes it

std::optional<std::endian> utf16_order(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  // Without a mark, the zero half of a first ASCII letter gives it away.
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) return std::endian::little;
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return std::endian::big;
  return std::nullopt;
}

std::string from_utf16(std::string_view bytes, std::endian order) {
  const size_t units = bytes.size() / 2;
  const size_t high = order == std::endian::little ? 1 : 0;
  const auto unit = [&](size_t i) -> char32_t {
    return static_cast<unsigned char>(bytes[2 * i + high]) * 256U +
           static_cast<unsigned char>(bytes[2 * i + 1 - high]);
  };
  std::string text;
  for (size_t i = 0; i < units; ++i) {
    char32_t character = unit(i);
    if (character >> 10U == 0x36 && i + 1 < units && unit(i + 1) >> 10U == 0x37) {
      character = 0x10000 + ((character & 0x3FFU) << 10U) + (unit(++i) & 0x3FFU);
    }
    append_utf8(text, character);
  }
  return text;
}

std::string from_utf32(std::string_view bytes) {
  std::string text;
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    char32_t character = 0;
    for (size_t i = 4; i-- > 0;) character = character << 8U | static_cast<unsigned char>(bytes[i]);
    append_utf8(text, character);
  }
  return text;
}

std::string from_windows_1252(std::string_view bytes) {
  constexpr std::u32string_view kFrom0x80 =
      U"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  std::string text;
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    append_utf8(text, byte >= 0x80 && byte < 0xA0 ? kFrom0x80[byte - 0x80] : byte);
  }
  return text;
}

// Joining files, or one stray byte, mixes the two encodings. A rare line of Windows-1252 is also
// valid UTF-8, so lines keep that reading only where many have it.
std::string from_mixed_lines(std::string_view bytes) {
  constexpr size_t kOneInSoMany = 5;
  const std::vector<std::string_view> lines = split(bytes, '\n');
  const auto is_high = [](unsigned char byte) { return byte >= 0x80; };
  size_t accented = 0;
  size_t valid = 0;
  for (const std::string_view line : lines) {
    if (std::ranges::none_of(line, is_high)) continue;
    ++accented;
    if (is_utf8(line)) ++valid;
  }
  const bool is_mixed = valid * kOneInSoMany >= accented;
  std::string text;
  for (const std::string_view line : lines) {
    text.append(is_mixed && is_utf8(line) ? std::string(line) : from_windows_1252(line)) += '\n';
  }
  text.pop_back();
  return text;
}

std::string in_utf8(std::string_view bytes) {
  if (bytes.starts_with(kUtf32Mark)) return from_utf32(bytes.substr(kUtf32Mark.size()));
  if (const auto order = utf16_order(bytes)) return from_utf16(bytes, *order);
  if (is_utf8(bytes)) return std::string(bytes);
  return from_mixed_lines(bytes.substr(bytes.starts_with(kMark) ? kMark.size() : 0));
}

void unify_line_ends(std::string& text) {
  if (!text.contains('\r')) return;
  size_t kept = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

// Each U+FFFD in `text` was either spelt out in the file, or stands for what could not be decoded.
bool is_valid_wide_text(std::string_view bytes, std::string_view text) {
  const bool is_utf32 = bytes.starts_with(kUtf32Mark);
  const size_t width = is_utf32 ? 4 : 2;
  std::string replacement = bytes.starts_with("\xFE\xFF") ? "\xFF\xFD" : "\xFD\xFF";
  replacement.resize(width);
  size_t spelt_out = 0;
  for (size_t at = 0; at < bytes.size(); at += width) {
    if (bytes.substr(at, width) == replacement) ++spelt_out;
  }
  size_t decoded = 0;
  for (size_t at = 0; (at = text.find("\uFFFD", at)) != std::string_view::npos; ++at) ++decoded;
  return bytes.size() % width == 0 && decoded == spelt_out;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  std::string text = in_utf8(bytes);
  if (text.starts_with(kMark)) text.erase(0, kMark.size());
  unify_line_ends(text);
  return text;
}

bool is_wide_text(std::string_view bytes) { return utf16_order(bytes).has_value(); }

std::optional<std::string_view> as_utf8(std::string_view bytes) {
  if (utf16_order(bytes) || !is_utf8(bytes)) return std::nullopt;
  return bytes.substr(bytes.starts_with(kMark) ? kMark.size() : 0);
}

std::string read_text_file(const Path& path, uint64_t max_bytes) {
  constexpr std::string_view kWayOut = "download it again, or have its program write it again";
  const std::string bytes = read_file(path, max_bytes);
  const bool is_wide = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  if (!is_wide && !as_utf8(bytes)) {
    const size_t at = is_wide_text(bytes) ? bytes.find('\0') : utf8_prefix_length(bytes);
    fail(ErrorKind::Invalid, "{} is damaged: byte 0x{:02X} at offset {} is not UTF-8 text; {}",
         path.string(), static_cast<unsigned char>(bytes[at]), at, kWayOut);
  }
  std::string text = decode_text(bytes);
  if (is_wide && !is_valid_wide_text(bytes, text)) {
    fail(ErrorKind::Invalid, "{} is damaged: it is not valid UTF-16 or UTF-32; {}", path.string(),
         kWayOut);
  }
  return text;
}

std::string read_stored_text(const Path& path, uint64_t max_bytes) {
  const std::string bytes = read_file(path, max_bytes);
  if (is_wide_text(bytes) || is_utf8(bytes)) return decode_text(bytes);
  std::string text;
  for (std::string_view rest = bytes; !rest.empty();) {
    const size_t valid = utf8_prefix_length(rest);
    text.append(rest.substr(0, valid)).append(from_windows_1252(rest.substr(valid, 1)));
    rest.remove_prefix(std::min(valid + 1, rest.size()));
  }
  return decode_text(text);
}

size_t utf8_prefix_length(std::string_view bytes) {
  size_t at = 0;
  while (at < bytes.size()) {
    const Utf8Start start = scan_utf8(bytes.substr(at));
    if (start.state != Utf8Start::State::Whole) break;
    at += start.length;
  }
  return at;
}

}  // namespace paddock
