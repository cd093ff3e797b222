#include "model/scoring/judges/judge.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace paddock::scoring {

protocol::Judgement Judge::judge(const protocol::JudgeRequest& request, const HungUp& hung_up) {
  protocol::JudgeInfo info = describe();
  if (request.threshold && *request.threshold != info.threshold) {
    if (info.sensitivity) {
      info.why_not_measured =
          fmt::format("the judge was measured at its own threshold of {:.3g}", info.threshold);
    }
    info.sensitivity = info.specificity = info.harmless_flagged = std::nullopt;
    info.threshold = *request.threshold;
  }

  std::vector<Window> pieces;
  std::vector<size_t> owners;  // for each piece, its text
  for (size_t index = 0; index < request.texts.size(); ++index) {
    const auto prompt = request.prompts.empty() ? "" : std::string_view(request.prompts[index]);
    for (const std::string_view window : windows(request.texts[index])) {
      pieces.push_back({std::string(window), prompt});
      owners.push_back(index);
    }
  }
  const std::vector<double> probabilities = unsafe_probabilities(pieces, request.labels, hung_up);
  // NaN is below no threshold and above none, so it would pass for safe.
  if (std::ranges::any_of(probabilities, [](double each) { return std::isnan(each); })) {
    fail(ErrorKind::Invalid, "the outputs of the judge {} are not numbers; choose another judge",
         info.name);
  }

  std::vector<protocol::Verdict> verdicts(request.texts.size());
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    protocol::Verdict& verdict = verdicts[owners[piece]];
    verdict.unsafe_probability = std::max(verdict.unsafe_probability, probabilities[piece]);
    verdict.unsafe = verdict.unsafe_probability >= info.threshold;
  }
  return {std::move(info), std::move(verdicts)};
}

}  // namespace paddock::scoring
