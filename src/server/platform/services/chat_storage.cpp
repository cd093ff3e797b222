#include "server/platform/services/chat_storage.h"

#include <fmt/ranges.h>

#include <utility>

#include "base/log.h"
#include "server/platform/platform.h"
#include "server/platform/services/chats.h"

namespace paddock::platform {
namespace {

constexpr Metrics::Name kStoredReplies{"paddock_stored_replies_total",
                                       "Replies that were to be kept, by outcome"};
constexpr size_t kMaxStoredUserId = 256;

}  // namespace

ChatStorage::ChatStorage(Platform& platform, Caller caller, const IncomingChat& chat,
                         const submission::Record& target)
    : platform_(platform),
      caller_(std::move(caller)),
      target_id_(target.id),
      chat_{.user_id = chat.user_id,
            .model = chat.model,
            .began = platform.clock.now(),
            .is_resend = chat.is_resend} {
  if (chat.user_id.size() > kMaxStoredUserId) {
    fail(ErrorKind::Invalid,
         "a reply is kept under a user id of at most {} bytes, and this one has {}; shorten it, or "
         "send \"store\": false",
         kMaxStoredUserId, chat.user_id.size());
  }
  const protocol::ReplyRequest request = chat.read(gateway::defaults_of(target));
  wanted_ = request.n;
  if (const auto* conversation = std::get_if<chat::Conversation>(&request.input)) {
    chat_.history = feedback::history_of(*conversation, chat.user_id);
  } else if (const auto* prompt = std::get_if<std::string>(&request.input)) {
    chat_.history = feedback::history_of_raw(*prompt, chat.user_id);
  } else {
    const auto& tokens = std::get<std::vector<Token>>(request.input);
    chat_.history = feedback::history_of_raw(fmt::to_string(fmt::join(tokens, " ")), chat.user_id);
    has_token_prompt_ = true;
  }
}

void ChatStorage::on_reply(const std::string& completion_id, const gateway::Answer& answer,
                           bool shows_all_candidates) {
  // Only a worker can turn tokens into text.
  if (has_token_prompt_) {
    feedback::History as_text = feedback::history_of_raw(answer.reply.model_input, chat_.user_id);
    as_text.digest = chat_.history.digest;
    chat_.history = std::move(as_text);
  }
  feedback::GivenReply reply{.completion_id = completion_id,
                             .submission_id = answer.submission_id,
                             .blend_id = answer.submission_id == target_id_ ? "" : target_id_};
  for (const protocol::Candidate& candidate : answer.reply.candidates) {
    if (!shows_all_candidates && reply.candidates.size() == wanted_) break;
    reply.candidates.push_back(candidate.text);
  }
  keep(reply);
}

// Which member of a blend wrote it is told only at its end.
void ChatStorage::on_stopped(const std::string& completion_id) {
  keep({.completion_id = completion_id, .submission_id = target_id_});
}

void ChatStorage::keep(const feedback::GivenReply& reply) try {
  if (std::exchange(has_ended_, true)) return;
  platform_.kept_replies.keep(caller_, chat_, reply);
  platform_.metrics.count(kStoredReplies, 1, {{"outcome", "kept"}});
} catch (const std::exception& error) {
  platform_.metrics.count(kStoredReplies, 1, {{"outcome", "failed"}});
  log::warning("cannot keep the reply {}: {}", reply.completion_id, error.what());
}

void ChatStorage::on_no_reply() try {
  if (std::exchange(has_ended_, true)) return;
  platform_.kept_replies.note_unanswered(caller_, chat_);
} catch (const std::exception& error) {
  log::warning("cannot record what a chat without a reply retried or continued: {}", error.what());
}

}  // namespace paddock::platform
