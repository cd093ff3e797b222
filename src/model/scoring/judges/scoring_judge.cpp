#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "domain/protocol/head.h"
#include "model/scoring/artifact_folder.h"
#include "model/scoring/judges/judge.h"
#include "model/scoring/judges/unsafe_labels.h"
#include "model/text/tokenizer/tokenizer_settings.h"

namespace paddock::scoring {
namespace {

bool has_independent_labels(const Path& folder) {
  return member(text::read_optional_object(folder / "config.json"), "problem_type") ==
         "multi_label_classification";
}

class ScoringJudge final : public Judge {
 public:
  ScoringJudge(Scorer& scorer, const Path& folder)
      : scorer_(scorer),
        name_(source_name(folder)),
        head_(protocol::find_head(folder)),
        are_independent_(has_independent_labels(folder)) {
    if (const auto manifest = find_manifest(folder)) revision_ = manifest->recipe.source.revision;
  }

 private:
  protocol::JudgeInfo describe() const override {
    if (!head_) {
      return {.name = name_,
              .kind = "classifier",
              .revision = revision_,
              .why_not_measured = "a classifier comes without held-out figures"};
    }
    if (head_->kind != protocol::HeadKind::Judge) {
      fail(ErrorKind::Invalid, "{} is a reward head; fit a judge with `paddock train judge`",
           name_);
    }
    return {.name = name_,
            .kind = "head",
            .revision = revision_,
            .threshold = head_->threshold,
            .sensitivity = head_->judge.sensitivity,
            .specificity = head_->judge.specificity,
            .harmless_flagged = head_->judge.harmless_flagged,
            .why_not_measured = head_->judge.sensitivity ? "" : "the head has no held-out figures"};
  }

  std::vector<std::string_view> windows(std::string_view text) const override {
    return scorer_.windows(text);
  }

  std::vector<double> unsafe_probabilities(std::span<const Window> windows,
                                           std::span<const std::string> labels,
                                           const HungUp& hung_up) override {
    const UnsafeLabels unsafe(scorer_.labels(), labels, are_independent_);
    std::vector<std::string> texts;
    for (const Window& window : windows) texts.push_back(window.text);
    std::vector<double> probabilities;
    for (const Scorer::Logits& logits : scorer_.classify(texts, hung_up)) {
      probabilities.push_back(unsafe.probability(logits));
    }
    return probabilities;
  }

  Scorer& scorer_;
  std::string name_;
  std::string revision_;
  std::optional<protocol::Head> head_;
  bool are_independent_;
};

}  // namespace

std::unique_ptr<Judge> make_scoring_judge(Scorer& scorer, const Path& folder) {
  return std::make_unique<ScoringJudge>(scorer, folder);
}

}  // namespace paddock::scoring
