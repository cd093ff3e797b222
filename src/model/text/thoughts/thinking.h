#pragma once

#include <string_view>
#include <vector>

#include "domain/chat/prompt_options.h"
#include "model/text/prompt/chat_template.h"
#include "model/text/thoughts/thought_splitter.h"
#include "model/text/tokenizer/tokenizer.h"

namespace paddock::text {

// The variables for a reply's prompt: those of the options, and the template's switch for thinking,
// which is off unless they say otherwise.
Json with_thinking_switch(const ChatTemplate& chat_template, const chat::PromptOptions& options);

// How one model marks its thoughts. Any number of threads may share one.
class Thinking {
 public:
  // For a model of which nothing is known.
  Thinking() = default;

  // `chat_template` may be null.
  Thinking(const Tokenizer& tokenizer, const ChatTemplate* chat_template);

  // Those that its template or its vocabulary shows. Null for a model that is not known to think.
  const ThoughtMarks* own_marks() const { return marks_.size() > 1 ? marks_.data() : nullptr; }

  // For what follows a prompt, and for what follows the start of a reply. This must outlive both.
  ThoughtSplitter after_prompt(std::string_view prompt) const;
  ThoughtSplitter after_start(std::string_view start) const;

 private:
  // The last is always <think>, which fine-tuning teaches to models that have no token for it.
  std::vector<ThoughtMarks> marks_{ThoughtMarks()};
};

}  // namespace paddock::text
