#include "base/encoding/text_file.h"

#include <unicode/ucnv.h>

#include <algorithm>
#include <array>

#include "base/encoding/utf8.h"
#include "base/error.h"

namespace paddock {
namespace {

constexpr const char* kWindows1252 = "windows-1252";

// ICU's name for the encoding, if a byte-order mark says UTF-16 or UTF-32. Else null.
const char* wide_encoding(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  const std::string start(bytes.substr(0, 4));
  const char* name = ucnv_detectUnicodeSignature(start.c_str(), static_cast<int32_t>(start.size()),
                                                 nullptr, &status);
  const std::string_view family = name == nullptr ? "" : name;
  return family.starts_with("UTF-16") || family.starts_with("UTF-32") ? name : nullptr;
}

// In pieces, as ICU takes at most 2 GB in a call.
std::string to_utf8(std::string_view bytes, const char* encoding) {
  constexpr size_t kPiece = 4096;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer from(ucnv_open(encoding, &status));
  const icu::LocalUConverterPointer to(ucnv_open("UTF-8", &status));
  std::array<UChar, kPiece> pivot{};
  UChar* pivot_source = pivot.data();
  UChar* pivot_target = pivot.data();
  std::array<char, 4 * kPiece> piece{};
  std::string text;
  while (U_SUCCESS(status) && !bytes.empty()) {
    const char* source = bytes.data();
    char* target = piece.data();
    ucnv_convertEx(to.getAlias(), from.getAlias(), &target, piece.data() + piece.size(), &source,
                   source + std::min(bytes.size(), kPiece), pivot.data(), &pivot_source,
                   &pivot_target, pivot.data() + pivot.size(), /*reset=*/0,
                   /*flush=*/static_cast<UBool>(bytes.size() <= kPiece), &status);
    text.append(piece.data(), target);
    bytes.remove_prefix(source - bytes.data());
  }
  if (U_FAILURE(status)) fail(ErrorKind::Internal, "ICU failed: {}", u_errorName(status));
  return text;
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

}  // namespace

std::string decode_text(std::string_view bytes) {
  const char* encoding = wide_encoding(bytes);
  if (encoding == nullptr && !is_utf8(bytes)) {
    encoding = bytes.starts_with(kByteOrderMark) ? "UTF-8" : kWindows1252;
  }
  std::string text = encoding == nullptr ? std::string(bytes) : to_utf8(bytes, encoding);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  unify_line_ends(text);
  return text;
}

bool is_wide_text(std::string_view bytes) { return wide_encoding(bytes) != nullptr; }

std::string read_text_file(const Path& path, uint64_t max_bytes) {
  const std::string bytes = read_file(path, max_bytes);
  if (is_wide_text(bytes)) {
    fail(ErrorKind::Invalid, "{} is {}; save it as UTF-8", path.string(), wide_encoding(bytes));
  }
  if (!is_utf8(bytes) || bytes.contains('\0')) {
    const size_t at = std::min(utf8_prefix_length(bytes), bytes.find('\0'));
    fail(ErrorKind::Invalid,
         "{} is damaged: byte 0x{:02X} at offset {} is not UTF-8 text; download it again, or have "
         "its program write it again",
         path.string(), static_cast<unsigned char>(bytes[at]), at);
  }
  return decode_text(bytes);
}

std::string read_stored_text(const Path& path, uint64_t max_bytes) {
  const std::string bytes = read_file(path, max_bytes);
  if (is_wide_text(bytes) || is_utf8(bytes)) return decode_text(bytes);
  std::string text;
  for (std::string_view rest = bytes; !rest.empty();) {
    const size_t valid = utf8_prefix_length(rest);
    text.append(rest.substr(0, valid)).append(to_utf8(rest.substr(valid, 1), kWindows1252));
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
