#include "server/deploy/kube/names.h"

#include "base/crypto/hash.h"
#include "base/error.h"
#include "base/strings.h"

namespace paddock::deploy::kube {
namespace {

constexpr size_t kHashDigits = 8;
constexpr size_t kMaxLabel = 63;
constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyz0123456789";

// Runs of anything else become one dash.
std::string plain_words(std::string_view text, size_t max) {
  std::string words;
  for (const char letter : to_lower(text)) {
    if (kPlain.contains(letter)) {
      words += letter;
    } else if (!words.empty() && !words.ends_with('-')) {
      words += '-';
    }
  }
  if (words.size() > max) words.resize(max);
  if (words.ends_with('-')) words.pop_back();
  return words;
}

}  // namespace

bool is_dns_label(std::string_view text) {
  return !text.empty() && text.size() <= kMaxLabel && !text.starts_with('-') &&
         !text.ends_with('-') && replace_all(text, "-", "").find_first_not_of(kPlain) == text.npos;
}

std::string object_name(std::string_view stem, std::string_view purpose, std::string_view identity,
                        std::string_view name_space) {
  if (name_space.size() > kMaxNamespace) {
    fail(ErrorKind::Invalid,
         "the namespace {} leaves no room for names in KServe's host names; use one of at most {} "
         "characters",
         name_space, kMaxNamespace);
  }
  const size_t room = kMaxNameWithNamespace - name_space.size() - kHashDigits - 1;
  std::string words = plain_words(stem, stem.size());
  if (words.empty() || words.front() < 'a') words.insert(0, "m");
  const size_t tail = purpose.empty() ? 0 : purpose.size() + 1;
  words = plain_words(words, room > tail ? room - tail : 1) + "-" + std::string(purpose);
  return plain_words(words, room) + "-" + sha256(identity).substr(0, kHashDigits);
}

}  // namespace paddock::deploy::kube
