#include "base/formats/user_file.h"

#include <algorithm>
#include <array>

#include "base/bridge/bridge.h"
#include "base/encoding/text_file.h"
#include "base/encoding/utf8.h"
#include "base/error.h"
#include "base/log.h"

namespace paddock {
namespace {

struct Signature {
  std::string_view start;
  std::string_view complaint;
};

constexpr std::string_view kIsWorkbook =
    "a workbook, a document or an archive; save the table as CSV, or the text as plain text";
constexpr std::string_view kIsDataFrame = "Parquet or Arrow; save the table as CSV or JSON Lines";
constexpr std::string_view kIsWebPage =
    "a web page; download the raw file, or copy the text itself";

constexpr auto kSignatures = std::to_array<Signature>({
    {"PK\x03\x04", kIsWorkbook},
    {"\xD0\xCF\x11\xE0", kIsWorkbook},
    {"\x1F\x8B", "compressed; unpack it first, with gunzip"},
    {"\x28\xB5\x2F\xFD", "compressed; unpack it first, with unzstd"},
    {"\xFD\x37zXZ", "compressed; unpack it first, with unxz"},
    {"BZh9", "compressed; unpack it first, with bunzip2"},
    {"PAR1", kIsDataFrame},
    {"ARROW1", kIsDataFrame},
    {"\xFF\xFF\xFF\xFF", kIsDataFrame},
    {"SQLite format 3", "a database; save the table as CSV"},
    {"%PDF-", "a PDF; save the original as plain text"},
    {"{\\rtf", "rich text; save it as plain text"},
    {"<!DOCTYPE html", kIsWebPage},
    {"<!doctype html", kIsWebPage},
    {"<html", kIsWebPage},
    {"version https://git-lfs", "a Git LFS pointer; fetch the file itself with `git lfs pull`"},
});

void refuse_other_formats(std::string_view bytes, std::string_view source) {
  for (const Signature& signature : kSignatures) {
    if (bytes.starts_with(signature.start)) {
      fail(ErrorKind::Invalid, "{} is {}", source, signature.complaint);
    }
  }
}

void refuse_nul(std::string_view text, std::string_view source) {
  const size_t nul = text.find('\0');
  if (nul == std::string_view::npos) return;
  fail(ErrorKind::Invalid,
       "{}, line {}: there is a NUL byte, as in a binary file or in UTF-16 with no byte-order "
       "mark; save it as UTF-8 text",
       source, line_at(text, nul));
}

// Whether all bytes beyond ASCII are Windows-1252's usual quotes, dashes and signs.
bool has_only_punctuation(std::string_view bytes) {
  constexpr std::string_view kPunctuation =
      "\x80\x85\x91\x92\x93\x94\x95\x96\x97\x99\xA0\xA3\xA7\xA9\xAB\xAC\xAE\xB0\xB7\xBB";
  return std::ranges::all_of(bytes, [&](char byte) {
    return static_cast<unsigned char>(byte) < 0x80 || kPunctuation.contains(byte);
  });
}

// In Windows-1252, an accent before punctuation can be valid UTF-8, as in "Spaß…" and "Olé…”".
// UTF-8's own Western letters and punctuation start with the three bytes that are excepted.
bool is_utf8_by_chance(std::string_view character) {
  return character.find_first_of("\xC2\xC3\xE2") != 0 && has_only_punctuation(character.substr(1));
}

// Windows-1252 would garble every accent of a UTF-8 file that has one bad byte.
bool is_partly_utf8(std::string_view bytes) {
  if (bytes.starts_with(kByteOrderMark)) return true;
  size_t valid = 0;
  size_t invalid = 0;
  while (!bytes.empty()) {
    const auto [state, length] = scan_utf8(bytes);
    if (state != Utf8Start::State::Whole) ++invalid;
    const bool is_multibyte = state == Utf8Start::State::Whole && length > 1;
    if (is_multibyte && !is_utf8_by_chance(bytes.substr(0, length))) ++valid;
    bytes.remove_prefix(length);
  }
  return 4 * valid >= invalid;
}

// For bytes that are not Unicode. No file says that it is Windows-1252, so that gets a warning.
void check_windows_1252(std::string_view bytes, std::string_view source) {
  constexpr size_t kSample = size_t{256} << 10U;
  const size_t at = utf8_prefix_length(bytes);
  const std::string place = fmt::format("{}, line {}", source, line_at(bytes, at));
  if (is_partly_utf8(bytes)) {
    fail(ErrorKind::Invalid,
         "{}: byte 0x{:02X} is not UTF-8, though other text in the file is; mend it, or save each "
         "part of a joined file as UTF-8",
         place, static_cast<unsigned char>(bytes[at]));
  }
  const std::string_view sample = bytes.substr(at - std::min(at, kSample / 2), kSample);
  const std::string encoding = take(paddock_guess_encoding(bridge::lend(sample)), place);
  // With no letter to go by, the library takes "……" for a word in another script.
  if (encoding != "windows-1252" && !has_only_punctuation(sample)) {
    fail(ErrorKind::Invalid,
         "{}: the text is not UTF-8, and may be {}; save it as UTF-8 (in Excel, \"CSV UTF-8\")",
         place, encoding);
  }
  log::warning("{}: not UTF-8, so read as Windows-1252; if it is neither, save it as UTF-8", place);
}

}  // namespace

std::string name_of_input(const Path& path) {
  return path == "-" ? "standard input" : path.string();
}

std::string read_input(const Path& path, uint64_t max_bytes) {
  return read_file(path == "-" ? "/dev/stdin" : path, max_bytes);
}

std::string_view user_text(std::string_view bytes, std::string_view source, std::string& storage) {
  refuse_other_formats(bytes, source);
  const bool is_wide = is_wide_text(bytes);
  const bool is_legacy = !is_wide && !is_utf8(bytes);
  std::string_view text = bytes;
  if (is_wide || is_legacy || bytes.contains('\r')) text = storage = decode_text(bytes);
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  refuse_nul(text, source);
  if (is_legacy && inside_brackets(text).starts_with('"')) refuse_damaged_json(bytes, source);
  if (is_legacy) check_windows_1252(bytes, source);
  if (text.ends_with('\x1A')) text.remove_suffix(1);  // DOS's mark for the end of a file
  return text;
}

void refuse_damaged_json(std::string_view bytes, std::string_view source) {
  if (is_wide_text(bytes) || is_utf8(bytes)) return;
  const size_t at = utf8_prefix_length(bytes);
  fail(ErrorKind::Invalid,
       "{}, line {}: byte 0x{:02X} at offset {} is not UTF-8, which JSON must be; mend it, or save "
       "the file as UTF-8",
       source, line_at(bytes, at), static_cast<unsigned char>(bytes[at]), at);
}

std::string read_user_text(const Path& path, uint64_t max_bytes) {
  const std::string bytes = read_input(path, max_bytes);
  std::string storage;
  return std::string(user_text(bytes, name_of_input(path), storage));
}

size_t line_at(std::string_view text, size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

std::string_view after_remarks(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
    if (text.starts_with(kByteOrderMark)) {  // which joining files leaves inside
      text.remove_prefix(kByteOrderMark.size());
    } else if (text.starts_with("\u00A0")) {  // as in text that was copied from a page
      text.remove_prefix(2);
    } else if (text.starts_with('#') || text.starts_with("//") || text.starts_with("```")) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else if (text.starts_with("/*") && text.contains("*/")) {
      text.remove_prefix(text.find("*/") + 2);
    } else {
      return text;
    }
  }
}

std::string_view inside_brackets(std::string_view text) {
  const auto opens = [&] { return text.starts_with('[') || text.starts_with('{'); };
  text = after_remarks(text);
  if (!opens()) return {};
  while (opens()) text = after_remarks(text.substr(1));
  return text;
}

}  // namespace paddock
