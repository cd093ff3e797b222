#include "server/feedback/export.h"

#include <utility>

#include "base/strings.h"
#include "domain/chat/blank.h"
#include "server/feedback/attempts.h"
#include "server/feedback/training_rows.h"

namespace paddock::feedback {
namespace {

using store::CompletionTexts;
using Emit = std::function<void(const std::string& line)>;
using Describe = void (*)(store::Sql&, const store::ListedCompletion&, const Emit&);

constexpr int kPageSize = 500;
constexpr size_t kFlushBytes = size_t{256} << 10U;

void export_completions(store::Sql& sql, Time until, Describe describe, const LineSink& sink) {
  std::string lines;
  bool is_wanted = true;
  const auto flush = [&] {
    if (!lines.empty() && is_wanted) is_wanted = sink(lines);
    lines.clear();
  };
  const Emit emit = [&](const std::string& line) {
    lines += line;
    if (lines.size() >= kFlushBytes) flush();
  };
  for (Completion last; is_wanted; flush()) {
    auto page = store::counted_completions(sql, last, until, kPageSize);
    if (page.empty()) return;
    for (const store::ListedCompletion& listed : page) {
      if (is_wanted) describe(sql, listed, emit);
    }
    last = std::move(page.back().completion);
  }
}

// Nothing for a stopped stream, a reply that has just been deleted, or one with nothing to reply
// to.
std::optional<CompletionTexts> texts_with_prompt(store::Sql& sql, const Completion& completion) {
  std::optional<CompletionTexts> texts = store::find_completion_texts(sql, completion.id);
  if (!texts) return std::nullopt;
  const chat::Conversation& prompt = texts->conversation;
  if (prompt.messages.empty() && prompt.memory.empty() && prompt.prompt.empty()) texts.reset();
  return texts;
}

RowReply row_reply(const Side& side, const CompletionTexts& texts) {
  const Completion& completion = *side.completion;
  if (side.index == store::kIndexOfEdit) return {texts.edit, "", completion.id};
  return {texts.candidates.at(side.index), completion.submission_id, completion.id};
}

void describe_pairs(store::Sql& sql, const store::ListedCompletion& listed, const Emit& emit) {
  const Completion& reply = listed.completion;
  std::vector<Completion> attempts;
  if (listed.has_siblings) attempts = store::attempts_of(sql, reply.turn_id);
  const std::vector<Preference> preferences = preferences_over(reply, kept_attempt(attempts));
  if (preferences.empty()) return;
  const std::optional<CompletionTexts> texts = texts_with_prompt(sql, reply);
  if (!texts) return;

  for (const auto& [source, winner, rejected_index] : preferences) {
    const std::optional<CompletionTexts> winners =
        winner.completion == &reply ? texts : texts_with_prompt(sql, *winner.completion);
    if (!winners) continue;
    const RowReply chosen = row_reply(winner, *winners);
    const RowReply rejected = row_reply({&reply, rejected_index}, *texts);
    if (chat::is_blank(chosen.text) || trim(chosen.text) == trim(rejected.text)) continue;
    emit(pair_line(texts->conversation, chosen, rejected,
                   {source, winner.completion->conversation_id}));
  }
}

void describe_label(store::Sql& sql, const store::ListedCompletion& listed, const Emit& emit) {
  const Completion& completion = listed.completion;
  const std::optional<Label> label = label_of(completion.reactions);
  if (!label) return;
  const std::optional<CompletionTexts> texts = texts_with_prompt(sql, completion);
  if (!texts) return;
  const RowReply reply = row_reply({&completion, label->index}, *texts);
  if (label->is_good && chat::is_blank(reply.text)) return;
  emit(label_line(texts->conversation, reply, label->is_good,
                  {label->source, completion.conversation_id}));
}

}  // namespace

void export_pairs(store::Sql& sql, Time until, const LineSink& sink) {
  export_completions(sql, until, describe_pairs, sink);
}

void export_labels(store::Sql& sql, Time until, const LineSink& sink) {
  export_completions(sql, until, describe_label, sink);
}

}  // namespace paddock::feedback
