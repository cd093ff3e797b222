#include "model/scoring/scorer.h"

#include "domain/protocol/head.h"
#include "model/kernels/logits.h"
#include "model/scoring/artifact_folder.h"
#include "model/scoring/classifier.h"
#include "model/scoring/trained_head.h"

namespace paddock::scoring {

std::unique_ptr<Scorer> load_scorer(const Path& folder, backend::Compute& compute,
                                    const ScorerOptions& options) {
  const auto model = open_weights(folder);
  if (const auto head = protocol::find_head(folder)) {
    return make_trained_head(*head,
                             std::make_unique<FeatureReader>(folder, head->window_tokens, compute),
                             read_head_weights(folder / protocol::kHeadWeightsFile));
  }
  if (model->architecture().labels.empty()) {
    fail(ErrorKind::Invalid,
         "{} cannot be a reward model or a judge: it has no head to score with; choose a "
         "...ForSequenceClassification model, or fit a head with `paddock train`",
         folder.string());
  }
  text::PromptBuilder builder = load_prompt_builder(folder);
  return std::make_unique<Classifier>(load_classifier_model(*model, compute, options.kv_type),
                                      std::move(builder), options.reply_window);
}

void require_no_judge(const Path& folder) {
  const auto head = protocol::find_head(folder);
  if (!head || head->kind != protocol::HeadKind::Judge) return;
  fail(ErrorKind::Invalid,
       "{} is a judge, which would rank the least safe reply first; fit a reward model with "
       "`paddock train reward`",
       source_name(folder));
}

double score_of(std::span<const float> logits) {
  if (logits.size() == 1) return logits.front();
  return logits.back() - kernels::log_sum_exp(logits.first(logits.size() - 1));
}

}  // namespace paddock::scoring
