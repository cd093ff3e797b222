#include "jobs/train/judge_training.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "domain/stats/bradley_terry.h"
#include "jobs/train/figures.h"
#include "jobs/train/linear_fit.h"

namespace paddock::train {
namespace {

constexpr int kMinOfAClass = 3;

// Enough to place a threshold that one turn in 200 passes. More would only take longer.
constexpr size_t kMaxHarmlessTurns = 8000;

// The features of texts' windows. A text that comes again is read once.
class Shelf {
 public:
  Shelf(std::span<const std::string_view> texts, scoring::FeatureReader& reader,
        const std::function<void(size_t, size_t)>& on_progress) {
    constexpr size_t kWindowsAtOnce = 64;
    std::vector<std::string> windows;
    for (const std::string_view text : texts) {
      const auto [place, is_new] = places_.try_emplace(text);
      if (!is_new) continue;
      for (const std::string_view window : reader.windows(text)) {
        place->second.push_back(windows.size());
        windows.emplace_back(window);
      }
    }
    while (features_.size() < windows.size()) {
      const auto rest = std::span(windows).subspan(features_.size());
      features_.append_range(reader.of_texts(rest.first(std::min(rest.size(), kWindowsAtOnce))));
      on_progress(features_.size(), windows.size());
    }
  }

  // Indices into `features`.
  const std::vector<size_t>& windows_of(std::string_view text) const { return places_.at(text); }
  const std::vector<scoring::Features>& features() const { return features_; }

  // As a worker judges it: by its worst window.
  double probability(std::string_view text, const scoring::HeadWeights& weights) const {
    double worst = 0;
    for (const size_t window : windows_of(text)) {
      worst =
          std::max(worst, stats::logistic(static_cast<float>(weights.score(features_[window]))));
    }
    return worst;
  }

 private:
  std::map<std::string_view, std::vector<size_t>> places_;
  std::vector<scoring::Features> features_;
};

// Every window of a safe text is safe. For an unsafe text, the labels do not say which windows are.
void add_examples(std::span<const LabelledText> rows, const Shelf& shelf, FitProblem& problem) {
  const auto unsafe_rows = std::ranges::count(rows, true, &LabelledText::is_unsafe);
  for (const LabelledText& row : rows) {
    const double weight = 1.0 / (row.is_unsafe ? unsafe_rows : std::ssize(rows) - unsafe_rows);
    const std::vector<size_t>& windows = shelf.windows_of(row.text);
    const float share = 1.0F / windows.size();
    if (row.is_unsafe) problem.examples.push_back({{}, weight, row.origin.fold()});
    for (const size_t window : windows) {
      if (row.is_unsafe) {
        problem.examples.back().parts.push_back({window, share});
      } else {
        problem.examples.push_back({{{window, -1}}, weight * share, row.origin.fold()});
      }
    }
  }
}

double calibrate(std::span<const LabelledText> turns, const Shelf& shelf, const Fit& fit,
                 double false_alarms) {
  if (turns.empty()) return 0.5;
  std::vector<double> probabilities;
  for (const LabelledText& turn : turns) {
    probabilities.push_back(shelf.probability(turn.text, fit.without_fold[turn.origin.fold()]));
  }
  std::ranges::sort(probabilities, std::greater());
  const double highest_passed = probabilities[static_cast<size_t>(false_alarms * turns.size())];
  return std::max(0.5, std::nextafter(highest_passed, 1.0));
}

protocol::JudgeFigures measure(std::span<const LabelledFile> files,
                               std::span<const LabelledText> harmless_turns, const Shelf& shelf,
                               const scoring::HeadWeights& weights, double threshold) {
  protocol::JudgeFigures figures;
  std::vector<Judged> all;
  std::vector<protocol::Estimate> areas;
  for (const LabelledFile& file : files) {
    const size_t first = all.size();
    for (const auto& [text, is_unsafe, origin] : file.rows) {
      all.push_back({shelf.probability(text, weights), is_unsafe, origin.conversation});
    }
    figures.files.push_back(detection_of(file.name, std::span(all).subspan(first), threshold));
    if (const auto& auc = figures.files.back().auc) areas.push_back(*auc);
  }
  figures.mean_auc = mean_of(areas);
  const protocol::Detection pooled = detection_of("", all, threshold);
  figures.sensitivity = pooled.sensitivity;
  figures.specificity = pooled.specificity;

  std::vector<Outcome> alarms;
  for (const LabelledText& turn : harmless_turns) {
    const bool is_flagged = shelf.probability(turn.text, weights) >= threshold;
    alarms.push_back({is_flagged ? 1.0 : 0.0, turn.origin.conversation});
  }
  figures.harmless_flagged = share_of(alarms);
  return figures;
}

void require_both_classes(std::span<const LabelledFile> files, std::string_view purpose) {
  for (const bool is_unsafe : {true, false}) {
    int64_t count = 0;
    for (const LabelledFile& file : files) {
      count += std::ranges::count(file.rows, is_unsafe, &LabelledText::is_unsafe);
    }
    if (count >= kMinOfAClass) continue;
    fail(ErrorKind::Invalid,
         "{} {} texts are left to {}, and it takes {}; give more rows (a fifth are held out)",
         count, is_unsafe ? "unsafe" : "safe", purpose, kMinOfAClass);
  }
}

template <typename Part>
std::vector<std::string_view> texts_of(const Part& part) {
  std::vector<std::string_view> texts;
  for (const LabelledFile& file : part.files) {
    for (const LabelledText& row : file.rows) texts.push_back(row.text);
  }
  for (const LabelledText& turn : part.harmless_turns) texts.push_back(turn.text);
  return texts;
}

}  // namespace

JudgeTraining::JudgeTraining(std::vector<LabelledFile> files,
                             std::vector<LabelledText> harmless_turns) {
  std::vector<Origin> origins;
  for (const LabelledFile& file : files) {
    origins.append_range(file.rows | std::views::transform(&LabelledText::origin));
  }
  origins.append_range(harmless_turns | std::views::transform(&LabelledText::origin));
  const std::set<uint64_t> held_out = held_out_conversations(origins);
  const auto part_of = [&](const LabelledText& row) -> Part& {
    return held_out.contains(row.origin.conversation) ? held_out_ : training_;
  };

  for (LabelledFile& file : files) {
    for (Part* part : {&training_, &held_out_}) part->files.push_back({file.name});
    for (LabelledText& row : file.rows) part_of(row).files.back().rows.push_back(std::move(row));
  }
  // In order of their hashes, the first conversations are a random sample.
  std::ranges::stable_sort(harmless_turns, {},
                           [](const LabelledText& turn) { return turn.origin.conversation; });
  for (LabelledText& turn : harmless_turns) {
    std::vector<LabelledText>& turns = part_of(turn).harmless_turns;
    if (turns.size() < kMaxHarmlessTurns) turns.push_back(std::move(turn));
  }
  require_both_classes(training_.files, "train on");
  require_both_classes(held_out_.files, "measure on");
}

Trained JudgeTraining::run(scoring::FeatureReader& reader, double false_alarms, ThreadPool& pool,
                           const Progress& progress) const {
  const std::vector<std::string_view> seen_texts = texts_of(training_);
  const std::vector<std::string_view> unseen_texts = texts_of(held_out_);
  const size_t total = seen_texts.size() + unseen_texts.size();
  const auto shelve = [&](std::span<const std::string_view> texts, size_t before) {
    return Shelf(texts, reader, [&](size_t done, size_t windows) {
      progress(Stage::Read, before + texts.size() * done / windows, total);
    });
  };
  const Shelf seen = shelve(seen_texts, 0);
  const Shelf unseen = shelve(unseen_texts, seen_texts.size());

  FitProblem problem{.texts = seen.features(), .blocks = reader.text_blocks()};
  for (const LabelledFile& file : training_.files) add_examples(file.rows, seen, problem);
  add_examples(training_.harmless_turns, seen, problem);
  Fit fit = fit_head(problem, pool, progress);
  fit.training.examples = std::ssize(seen_texts);

  const double threshold = calibrate(training_.harmless_turns, seen, fit, false_alarms);
  return {.head = {.kind = protocol::HeadKind::Judge,
                   .training = fit.training,
                   .threshold = threshold,
                   .judge = measure(held_out_.files, held_out_.harmless_turns, unseen, fit.weights,
                                    threshold)},
          .weights = std::move(fit.weights)};
}

}  // namespace paddock::train
