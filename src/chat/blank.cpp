#include "chat/blank.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <cstdint>

namespace paddock::chat {

bool is_blank(std::string_view text) {
  constexpr UChar32 kEmptyBraille = 0x2800;
  const auto units = icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())});
  for (int32_t at = 0; at < units.length(); at = units.moveIndex32(at, 1)) {
    const UChar32 character = units.char32At(at);
    const bool is_visible = u_isgraph(character) != 0 && character != kEmptyBraille &&
                            u_hasBinaryProperty(character, UCHAR_DEFAULT_IGNORABLE_CODE_POINT) == 0;
    if (is_visible) return false;
  }
  return true;
}

}  // namespace paddock::chat
