#include "cli/console.h"

#include <array>
#include <cerrno>
#include <system_error>

#include "base/encoding/utf8.h"
#include "base/error.h"
#include "base/os/machine.h"
#include "base/os/terminal.h"

namespace paddock::cli {
namespace {

char32_t decode(std::string_view character) {
  const auto first = static_cast<unsigned char>(character.front());
  char32_t value = character.size() == 1 ? first : first & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) {
    value = value << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  return value;
}

bool drives_terminal(char32_t character) {
  if (character == '\n' || character == '\t') return false;
  const bool reorders_text =
      (character >= 0x202A && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
  return character < 0x20 || (character >= 0x7F && character <= 0x9F) || reorders_text;
}

bool understands_escapes(int descriptor) {
  return is_terminal(descriptor) && environment_variable("TERM") != "dumb";
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const Utf8Start start = scan_utf8(text);
    const bool unfinished = start.state == Utf8Start::State::Unfinished;
    const std::string_view character = unfinished ? text : text.substr(0, start.length);
    text.remove_prefix(character.size());
    if (start.state != Utf8Start::State::Whole) {
      append_utf8(shown, kReplacementCharacter);
    } else if (drives_terminal(decode(character))) {
      shown += fmt::format("\\u{:04x}", static_cast<uint32_t>(decode(character)));
    } else {
      shown += character;
    }
  }
  return shown;
}

Output::Output(int descriptor)
    : descriptor_(descriptor),
      is_terminal_(understands_escapes(descriptor)),
      styled_(is_terminal_ && !environment_variable("NO_COLOR")) {}

Output& Output::write(std::string_view text, Style style) {
  constexpr std::array kCodes{"0", "1", "2", "32", "33", "1;31", "36"};  // in Style's order
  if (styled_ && style != Style::Plain && !text.empty()) {
    write_raw(
        fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(std::to_underlying(style)), printable(text)));
  } else {
    write_raw(printable(text));
  }
  return *this;
}

Output& Output::line(std::string_view text, Style style) { return write(text, style).write("\n"); }

void Output::write_raw(std::string_view bytes) {
  constexpr int kStandardError = 2;
  const int error = write_all(descriptor_, bytes);
  if (error == 0 || descriptor_ == kStandardError) return;
  if (error == EPIPE) throw ReaderGone();
  fail(ErrorKind::Unavailable, "cannot write the output: {}",
       std::generic_category().message(error));
}

int Output::columns() const { return terminal_columns(descriptor_).value_or(100); }

// JSON spells a character as printable() does, so the document keeps its meaning.
void Console::print_json(const Json& value) {
  out.write(dump_json(value, 2) + "\n");
  printed_json = true;
}
void Console::print_json_line(const Json& value) { out.write(dump_json(value) + "\n"); }

void Console::warn(std::string_view message) {
  err.write("warning: ", Style::Warning).line(message);
}

std::string program_name() { return environment_variable("PADDOCK_COMMAND").value_or("paddock"); }

std::string command_line(std::string_view arguments) {
  return fmt::format("{} {}", program_name(), arguments);
}

}  // namespace paddock::cli
