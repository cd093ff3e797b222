#include "model/text/tokenizer/turn_end.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "model/text/prompt/chat_template.h"

namespace paddock::text {
namespace {

// Of the added tokens right after the last `reply` in `text`, the first control token. Without one,
// the first of the others: a tag such as </answer> may come before the real end.
std::optional<Token> marker_after(const Tokenizer& tokenizer, std::string_view text,
                                  std::string_view reply) {
  constexpr size_t kMaxEnding = 1024;
  const size_t at = text.rfind(reply);
  if (at == std::string_view::npos) return std::nullopt;
  std::optional<Token> added;
  for (const Token token :
       tokenizer.encode(text.substr(at + reply.size(), kMaxEnding), Controls::Allowed)) {
    if (token == tokenizer.unknown() && token != tokenizer.eos()) break;
    if (tokenizer.is_control(token)) return token;
    if (trim(tokenizer.spelling(token)).empty()) continue;
    if (!tokenizer.is_added(token)) break;
    if (!added) added = token;
  }
  return added;
}

}  // namespace

std::optional<Token> find_turn_end(const Tokenizer& tokenizer, const Path& folder) try {
  const std::optional<std::string> source = find_chat_template(folder);
  if (!source) return std::nullopt;
  const ChatTemplate chat_template(*source, folder);
  const std::string reply = "2718281828";
  std::vector<chat::Message> chat{{chat::Role::User, "Hello"}, {chat::Role::Assistant, reply}};
  // The last turn comes first, as gpt-oss ends earlier ones with the token that ends a thought.
  const auto last = marker_after(tokenizer, chat_template.render(chat, false), reply);
  if (last) return last;
  chat.push_back(chat.front());
  return marker_after(tokenizer, chat_template.render(chat, true), reply);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::Invalid) throw;
  return std::nullopt;  // a broken template fails when it is used
}

std::vector<Token> end_tokens_for(const Tokenizer& tokenizer, const chat::Formatter& formatter) {
  std::vector<Token> tokens = tokenizer.end_tokens();
  if (formatter.kind != chat::Formatter::Kind::Templates) return tokens;
  const auto own = marker_after(tokenizer, formatter.bot_template, "{message}");
  if (own && !std::ranges::contains(tokens, *own)) tokens.push_back(*own);
  return tokens;
}

}  // namespace paddock::text
