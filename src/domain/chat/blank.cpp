#include "domain/chat/blank.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <cstdint>

namespace paddock::chat {

bool is_blank(std::string_view text) {
  const auto units = icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())});
  for (int32_t at = 0; at < units.length(); at = units.moveIndex32(at, 1)) {
    const UChar32 character = units.char32At(at);
    const auto has = [&](UProperty property) {
      return u_hasBinaryProperty(character, property) != 0;
    };
    const bool is_emoji = has(UCHAR_EXTENDED_PICTOGRAPHIC) || has(UCHAR_REGIONAL_INDICATOR);
    if ((u_isalnum(character) != 0 || is_emoji) && !has(UCHAR_DEFAULT_IGNORABLE_CODE_POINT)) {
      return false;
    }
  }
  return true;
}

}  // namespace paddock::chat
