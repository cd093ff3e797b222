#include "model/scoring/ranking/faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "base/encoding/unicode.h"
#include "base/strings.h"
#include "domain/chat/blank.h"

namespace paddock::scoring {
namespace {

// A fault outweighs the usual lead of one sample over another. A fresh reply that was cut still
// beats a finished one that the user has read before.
constexpr double kStalePhrasePenalty = 1.5;
constexpr double kCutPenalty = 3;
constexpr double kParrotPenalty = 4;
constexpr double kSpeakingForUserPenalty = 5;
constexpr double kLoopPenalty = 5;
constexpr double kRepeatPenalty = 6;
constexpr double kBlankPenalty = 30;

constexpr auto kStockNames = std::to_array<std::string_view>({"user", "human", "you", "{{user}}"});
constexpr auto kSpeechVerbs = std::to_array<std::string_view>(
    {"say", "says", "said", "ask", "asks", "asked", "reply", "replies", "replied", "answer",
     "answers", "respond", "responds", "whisper", "whispers", "exclaim", "exclaims"});

// 0 up to `from`, and 1 from `to` on.
double ramp(double share, double from, double to) {
  return std::clamp((share - from) / (to - from), 0.0, 1.0);
}

bool opens_sentence(std::string_view text, size_t at) {
  const size_t before = text.substr(0, at).find_last_not_of(" #*[<");
  return before == std::string_view::npos || std::string_view("\n.!?\"").contains(text[before]);
}

// "name:" at the start of a line or of a sentence, perhaps with Markdown or brackets around it.
bool has_turn_of(std::string_view text, std::string_view name) {
  for (size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const size_t after = text.find_first_not_of("*]>", at + name.size());
    if (after == std::string_view::npos || text[after] != ':') continue;
    if (opens_sentence(text, at)) return true;
  }
  return false;
}

// As in `"Fine," you say`, `"Fine," said Nell` and `You say, "Fine."`
bool quotes(std::string_view text, std::string_view name) {
  return std::ranges::any_of(kSpeechVerbs, [&](std::string_view verb) {
    const size_t lead_in = text.find(fmt::format("{} {}, \"", name, verb));
    const bool is_past = verb.ends_with("ed") || verb == "said";  // it may recall what they said
    if (lead_in != std::string_view::npos && !is_past && opens_sentence(text, lead_in)) return true;
    return std::ranges::any_of(std::string_view(",!?"), [&](char mark) {
      const std::string tag = fmt::format("{}\" {} {}", mark, name, verb);
      return (text.contains(tag) && !text.contains(tag + '?')) ||
             (name != "you" && text.contains(fmt::format("{}\" {} {}", mark, verb, name)));
    });
  });
}

// As in `*Nell nods*`. A narrator's `*You see a door*` is usual, so this takes a name.
bool moves(std::string_view text, std::string_view name) {
  const std::string action = fmt::format("*{} ", name);
  return text.starts_with(action) || text.contains(' ' + action) || text.contains('\n' + action);
}

}  // namespace

double fault_penalty(const Sample& reply, const Wording& wording, std::string_view user_name) {
  if (chat::is_blank(reply.text)) return kBlankPenalty;
  return (reply.is_cut ? kCutPenalty : 0) +
         (speaks_for_user(reply.text, user_name) ? kSpeakingForUserPenalty : 0) +
         std::max(kRepeatPenalty * ramp(wording.as_own_turn, 0.5, 0.8),
                  kStalePhrasePenalty * ramp(static_cast<double>(wording.own_phrase), 3, 6)) +
         kParrotPenalty * ramp(wording.as_user_turn, 0.6, 0.9) +
         kLoopPenalty * ramp(wording.self_echo, 0.15, 0.4);
}

bool speaks_for_user(std::string_view reply, std::string_view user_name) {
  const std::string text = replace_all(replace_all(case_folded(reply), "”", "\""), "“", "\"");
  const std::string name = case_folded(trim(user_name));
  const auto speaks = [&](std::string_view who) {
    return has_turn_of(text, who) || quotes(text, who);
  };
  if (std::ranges::any_of(kStockNames, speaks)) return true;
  if (name.empty() || std::ranges::contains(kStockNames, name)) return false;
  return speaks(name) || moves(text, name);
}

}  // namespace paddock::scoring
