#include "domain/chat/words.h"

#include <unicode/brkiter.h>
#include <unicode/unistr.h>

#include <memory>

#include "base/encoding/unicode.h"
#include "base/error.h"
#include "base/strings.h"

namespace paddock::chat {

Words words_of(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<icu::BreakIterator> breaks(
      icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
  if (U_FAILURE(status)) fail(ErrorKind::Internal, "ICU failed: {}", u_errorName(status));
  const auto units = icu::UnicodeString::fromUTF8(replace_all(case_folded(text), "’", "'"));
  breaks->setText(units);
  Words words;
  for (int32_t start = 0, end = 0; (end = breaks->next()) != icu::BreakIterator::DONE;
       start = end) {
    if (breaks->getRuleStatus() < UBRK_WORD_NONE_LIMIT) continue;
    units.tempSubStringBetween(start, end).toUTF8String(words.emplace_back());
  }
  return words;
}

}  // namespace paddock::chat
