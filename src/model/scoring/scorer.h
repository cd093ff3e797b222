#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"
#include "domain/protocol/engine.h"
#include "model/cpu/native_decoder.h"
#include "model/scoring/sample.h"
#include "model/scoring/turns.h"

namespace paddock::scoring {

// A head on a backbone: the one way that text is scored. Any number of threads may share one.
// Scoring ends with Unavailable, within one turn, once `hung_up` says so. Tenants take turns.
class Scorer {
 public:
  using Logits = std::vector<float>;  // one for each label

  virtual ~Scorer() = default;

  virtual const std::vector<std::string>& labels() const = 0;

  // Whether a Sample's `logprob` can change its score.
  virtual bool reads_logprobs() const { return false; }

  // Overlapping pieces of the text, each of which `classify` reads whole. A blank text has none.
  virtual std::vector<std::string_view> windows(std::string_view text) const = 0;

  // Reads each text as it is, or as much of its start as fits. May throw Invalid for an empty one.
  virtual std::vector<Logits> classify(std::span<const std::string> texts, HungUp hung_up) = 0;

  // Reads each candidate as the bot's next message.
  virtual std::vector<Logits> classify_replies(const chat::Conversation& conversation,
                                               const chat::Formatter& formatter,
                                               std::span<const Sample> candidates,
                                               Client client) = 0;

  // Reads each candidate straight after a raw prompt, unless there is a formatter or a chat
  // template: then the prompt is a user's message.
  virtual std::vector<Logits> classify_continuations(const std::string& prompt,
                                                     chat::Formatter formatter,
                                                     std::span<const Sample> candidates,
                                                     Client client) = 0;
};

struct ScorerOptions {
  // How much of a conversation's end a sequence classifier reads with a reply. A long reply widens
  // it to twice its own length, within the model's context.
  int reply_window = protocol::kDefaultRewardTokens;
  cpu::KvType kv_type = cpu::KvType::F16;
};

// Loads the artifact of a sequence classifier or of a trained head. Throws Invalid for any other.
std::unique_ptr<Scorer> load_scorer(const Path& folder, backend::Compute& compute,
                                    const ScorerOptions& options = {});

// Throws Invalid for the artifact of a judge's head, which must not rank replies.
void require_no_judge(const Path& folder);

// A lone logit is the score. Of several, it is the log-odds of the last label.
double score_of(std::span<const float> logits);

}  // namespace paddock::scoring
