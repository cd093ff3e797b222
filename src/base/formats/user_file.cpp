#include "base/formats/user_file.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/encoding/text_file.h"
#include "base/error.h"
#include "base/log.h"
#include "base/strings.h"

namespace paddock {
namespace {

using namespace std::string_view_literals;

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
       "{}, line {}: there is a NUL byte, as in a binary file or one that is partly UTF-16; save "
       "it as UTF-8 text",
       source, 1 + std::ranges::count(text.substr(0, nul), '\n'));
}

// Western languages strew their accents among ASCII letters, where other scripts have whole words
// of high bytes.
bool could_be_windows_1252(std::string_view line) {
  constexpr size_t kMaxRun = 4;
  size_t run = 0;
  for (const char letter : line) {
    const auto byte = static_cast<unsigned char>(letter);
    run = byte > 0xA0 ? run + 1 : 0;
    if (run > kMaxRun || "\x81\x8D\x8F\x90\x9D"sv.contains(letter)) return false;
  }
  return true;
}

void check_guess(std::string_view bytes, std::string_view source) {
  std::optional<size_t> first_guessed;
  size_t number = 0;
  for (const std::string_view line : split(bytes, '\n')) {
    ++number;
    if (as_utf8(line)) continue;
    if (!could_be_windows_1252(line)) {
      fail(ErrorKind::Invalid,
           "{}, line {}: the text is not UTF-8, UTF-16 or Windows-1252; save it as UTF-8 (in "
           "Excel, \"CSV UTF-8\")",
           source, number);
    }
    if (!first_guessed) first_guessed = number;
  }
  log::warning(
      "{}, line {}: not UTF-8, so read as Windows-1252; if it is neither, save it as UTF-8", source,
      first_guessed.value_or(1));
}

// Brackets may open YAML or a title too, but not with a quote after them.
bool starts_as_json(std::string_view text) {
  text = after_remarks(text);
  const size_t first = text.find_first_not_of("[{ \t\r\n");
  return text.find_first_of("[{") == 0 && first != std::string_view::npos && text[first] == '"';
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
  const std::optional<std::string_view> unchanged = as_utf8(bytes);
  if (!unchanged) storage = decode_text(bytes);
  std::string_view text = unchanged.value_or(storage);
  refuse_nul(text, source);
  if (!unchanged && starts_as_json(text)) refuse_damaged_json(bytes, source);
  if (!unchanged && !is_wide_text(bytes)) check_guess(bytes, source);
  if (text.ends_with('\x1A')) text.remove_suffix(1);  // DOS's mark for the end of a file
  return text;
}

void refuse_damaged_json(std::string_view bytes, std::string_view source) {
  const size_t at = utf8_prefix_length(bytes);
  if (is_wide_text(bytes) || at == bytes.size()) return;
  fail(ErrorKind::Invalid,
       "{}, line {}: byte 0x{:02X} at offset {} is not UTF-8, which JSON must be; mend it, or save "
       "the file as UTF-8",
       source, 1 + std::ranges::count(bytes.substr(0, at), '\n'),
       static_cast<unsigned char>(bytes[at]), at);
}

std::string read_user_text(const Path& path, uint64_t max_bytes) {
  const std::string bytes = read_input(path, max_bytes);
  std::string storage;
  return decode_text(user_text(bytes, name_of_input(path), storage));
}

// Joining files leaves their byte-order marks inside.
std::string_view after_remarks(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (text.starts_with(kByteOrderMark)) {
      text.remove_prefix(kByteOrderMark.size());
    } else if (text.starts_with('#') || text.starts_with("//") || text.starts_with("```")) {
      text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    } else {
      return text;
    }
  }
}

}  // namespace paddock
