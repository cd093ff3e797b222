#include "model/text/tokenizer/piece_decoder.h"

#include <nlohmann/json.hpp>

#include <charconv>
#include <unordered_map>

#include "base/encoding/utf8.h"
#include "base/strings.h"

namespace paddock::text {
namespace {

// GPT-2's alphabet: a printable byte stands for itself, and the others take letters from U+0100 on.
std::vector<std::string> letters_by_byte() {
  std::vector<std::string> letters;
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < 0x100; ++byte) {
    const bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    append_utf8(letters.emplace_back(), printable ? byte : spare++);
  }
  return letters;
}

std::unordered_map<std::string, char> bytes_by_letter() {
  std::unordered_map<std::string, char> bytes;
  for (const std::string& letter : letters_by_byte()) {
    bytes.emplace(letter, static_cast<char>(bytes.size()));
  }
  return bytes;
}

std::string from_byte_level(const std::string& piece) {
  static const auto alphabet = bytes_by_letter();
  std::string bytes;
  for (size_t at = 0; at < piece.size();) {
    const size_t length = scan_utf8(std::string_view(piece).substr(at)).length;
    const auto found = alphabet.find(piece.substr(at, length));
    if (found == alphabet.end()) return piece;
    bytes += found->second;
    at += length;
  }
  return bytes;
}

// Such as "<0x0A>".
std::string from_byte_fallback(const std::string& piece) {
  if (piece.size() != 6 || !piece.starts_with("<0x") || !piece.ends_with('>')) return piece;
  unsigned byte = 0;
  const bool is_byte = std::from_chars(&piece[3], &piece[5], byte, 16).ptr == &piece[5];
  return is_byte ? std::string(1, static_cast<char>(byte)) : piece;
}

}  // namespace

std::string decode_piece(const Json& decoder, std::string piece) {
  if (piece.empty()) return piece;
  if (decoder.is_null()) return " " + piece;
  const auto setting = [&](std::string_view name) -> const std::string& {
    return decoder.at(name).get_ref<const std::string&>();
  };
  const std::string& type = setting("type");
  if (type == "ByteLevel") return from_byte_level(piece);
  if (type == "ByteFallback") return from_byte_fallback(piece);
  if (type == "Metaspace") return replace_all(piece, setting("replacement"), " ");
  if (type == "BPEDecoder") return replace_all(piece, setting("suffix"), " ");
  if (type == "Replace") {
    return replace_all(piece, decoder.at("pattern").value("String", ""), setting("content"));
  }
  if (type == "WordPiece") {
    const std::string& prefix = setting("prefix");
    return piece.starts_with(prefix) ? piece.substr(prefix.size()) : " " + piece;
  }
  if (type == "Sequence") {
    for (const Json& step : decoder.at("decoders")) piece = decode_piece(step, std::move(piece));
  }
  // The remaining steps, Fuse and Strip, touch only the ends of a whole text.
  return piece;
}

std::string to_byte_level(std::string_view bytes) {
  static const std::vector<std::string> letters = letters_by_byte();
  std::string piece;
  for (const unsigned char byte : bytes) piece += letters[byte];
  return piece;
}

}  // namespace paddock::text
