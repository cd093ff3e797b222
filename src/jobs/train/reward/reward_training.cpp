#include "jobs/train/reward/reward_training.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "jobs/train/linear_fit.h"
#include "jobs/train/reward/baselines.h"
#include "model/scoring/ranking/signals.h"

namespace paddock::train {
namespace {

using Row = RewardTraining::Row;

constexpr size_t kMinConversations = 5;

// A preference between any two replies of some rows.
struct RowPair {
  struct Side {
    size_t row = 0;
    size_t reply = 0;
  };
  Side chosen;
  Side rejected;
};

// Each lone reply counts by its distance from their mean, so the good weigh as much as the bad.
void weigh_lone_replies(std::vector<Row>& file) {
  auto lone = file | std::views::filter(&Row::is_lone);
  const auto count = static_cast<double>(std::ranges::distance(lone));
  double mean = 0;
  for (const Row& row : lone) mean += *row.ratings.front() / count;
  double deviation = 0;
  for (const Row& row : lone) deviation += std::abs(*row.ratings.front() - mean) / count;
  const bool are_alike = deviation <= 1e-9 * std::abs(mean);
  for (Row& row : lone) row.weight = are_alike ? 0 : (*row.ratings.front() - mean) / deviation;
}

// A file counts by the root of its size: a few votes are heard beside many labels, but no more.
std::vector<Row> useful_rows(RatedFile file, int index) {
  std::vector<Row> rows;
  for (RatedReplies& row : file) {
    const bool is_rated =
        row.replies.size() == 1 ? row.ratings.front().has_value() : !preferences_in(row).empty();
    if (is_rated) rows.push_back({std::move(row), index});
  }
  weigh_lone_replies(rows);
  std::erase_if(rows, [](const Row& row) { return row.weight == 0; });
  for (Row& row : rows) row.weight /= std::sqrt(static_cast<double>(rows.size()));
  return rows;
}

size_t count_conversations(std::span<const Row> rows, std::span<const RowPair> pairs) {
  std::set<uint64_t> conversations;
  for (const RowPair& pair : pairs) {
    conversations.insert(rows[pair.rejected.row].origin.conversation);
  }
  return conversations.size();
}

// Best of N compares replies to one chat, so those pairs are the measure. Only where they are few
// are lone replies paired too: a good and a bad one of the same file, each at most once.
std::vector<RowPair> pairs_to_measure(std::span<const Row> rows) {
  constexpr size_t kEnoughConversations = 20;
  std::vector<RowPair> pairs;
  std::map<int, std::array<std::vector<size_t>, 2>> bad_and_good;
  for (size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].is_lone()) bad_and_good[rows[row].file].at(rows[row].weight > 0).push_back(row);
    for (const auto [chosen, rejected] : preferences_in(rows[row])) {
      pairs.push_back({{row, chosen}, {row, rejected}});
    }
  }
  if (count_conversations(rows, pairs) >= kEnoughConversations) return pairs;
  for (const auto& [bad, good] : bad_and_good | std::views::values) {
    const size_t count = std::min(bad.size(), good.size());
    for (size_t i = 0; i < count; ++i) {
      pairs.push_back({{good[i * good.size() / count]}, {bad[i * bad.size() / count]}});
    }
  }
  return pairs;
}

// The features of some rows' replies. Rows of one chat share its reading, and any reply they share.
class ReadRows {
 public:
  ReadRows(std::span<const Row> rows, scoring::FeatureReader& reader, const RewardOptions& options,
           const std::function<void(size_t)>& on_progress)
      : places_(rows.size()) {
    size_t done = 0;
    for (const std::vector<size_t>& answering : by_chat(rows) | std::views::values) {
      const Row& first = rows[answering.front()];
      std::vector<scoring::Sample> replies;
      std::map<std::pair<std::string_view, bool>, size_t> known;
      for (const size_t row : answering) {
        for (const scoring::Sample& reply : rows[row].replies) {
          const auto [place, is_new] =
              known.try_emplace({reply.text, reply.is_cut}, texts.size() + replies.size());
          if (is_new) replies.push_back(reply);
          places_[row].push_back(place->second);
        }
      }
      if (options.generator != nullptr) options.generator->read(first.conversation, replies);
      texts.append_range(reader.of_replies(first.conversation, replies, protocol::kHeadVersion));
      files.resize(texts.size(), first.file);
      on_progress(done += answering.size());
    }
  }

  size_t place(size_t row, size_t reply) const { return places_[row][reply]; }

  std::vector<scoring::Features> texts;
  std::vector<int> files;  // for each of those

 private:
  // In this order a chat's later turn follows the earlier, whose prompt the generator still has.
  static std::map<std::pair<int, std::string>, std::vector<size_t>> by_chat(
      std::span<const Row> rows) {
    std::map<std::pair<int, std::string>, std::vector<size_t>> chats;
    for (size_t row = 0; row < rows.size(); ++row) {
      std::string chat = rows[row].conversation.memory;
      for (const auto& [role, text, name] : rows[row].conversation.messages) {
        chat += fmt::format("\n{} {} {}", to_string(role), text.size(), text);
      }
      chats[{rows[row].file, std::move(chat)}].push_back(row);
    }
    return chats;
  }

  std::vector<std::vector<size_t>> places_;
};

// A row of k replies counts as k - 1 pairs, however many it holds.
std::vector<Example> examples_of(std::span<const Row> rows, const ReadRows& read) {
  std::vector<Example> examples;
  for (size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    if (row.is_lone()) {
      examples.push_back({{{read.place(index, 0), row.weight > 0 ? 1.0F : -1.0F}},
                          std::abs(row.weight),
                          row.origin.fold()});
    }
    const std::vector<Preference> pairs = preferences_in(row);
    for (const auto [chosen, rejected] : pairs) {
      const double share = static_cast<double>(row.replies.size() - 1) / std::ssize(pairs);
      examples.push_back({{{read.place(index, chosen), 1}, {read.place(index, rejected), -1}},
                          row.weight * std::min(share, 1.0),
                          row.origin.fold()});
    }
  }
  return examples;
}

// The dense features end with the length, the signals of wording and those of topic.
scoring::HeadWeights without_backbone(const scoring::HeadWeights& start, size_t width) {
  const size_t of_topic = scoring::Topics::Signals().size();
  const size_t kept = 1 + scoring::WordingSignals().size();
  scoring::HeadWeights weights{.dense = std::vector<float>(2 * width), .terms = start.terms};
  weights.dense.append_range(std::span(start.dense).last(kept + of_topic).first(kept));
  weights.dense.resize(weights.dense.size() + of_topic);
  return weights;
}

FitProblem problem_of(std::span<const Row> rows, ReadRows read,
                      const scoring::FeatureReader& reader, const RewardOptions& options) {
  FitProblem problem{.blocks = reader.reply_blocks(protocol::kHeadVersion),
                     .examples = examples_of(rows, read),
                     .start = options.start};
  problem.texts = std::move(read.texts);
  problem.groups = std::move(read.files);
  if (problem.start && !options.start_has_same_backbone) {
    problem.start = without_backbone(*problem.start, reader.width());
  }
  if (options.learns_wording) return problem;
  for (scoring::Features& text : problem.texts) {
    std::ranges::fill(std::span(text.dense).first(2 * reader.width()), 0);
    text.terms.clear();
  }
  return problem;
}

protocol::RewardFigures measure(std::span<const Row> rows, const ReadRows& read,
                                const scoring::HeadWeights& weights, const RewardOptions& options) {
  const bool has_rival = options.start && options.start_has_same_backbone;
  const auto scored = [&](const RowPair::Side& side) {
    const scoring::Features& features = read.texts[read.place(side.row, side.reply)];
    return ScoredPair::Side{rows[side.row].replies[side.reply].text, weights.score(features),
                            has_rival ? options.start->score(features) : 0};
  };
  std::vector<ScoredPair> pairs;
  for (const auto& [chosen, rejected] : pairs_to_measure(rows)) {
    pairs.push_back({scored(chosen), scored(rejected), rows[rejected.row].origin.conversation});
  }
  protocol::RewardFigures figures = compare_with_baselines(pairs);
  if (has_rival) {
    figures.other_rules.push_back(compare_with_rival(pairs, std::string(protocol::kBuiltinRule)));
  }
  return figures;
}

}  // namespace

RewardTraining::RewardTraining(std::vector<RatedFile> files) {
  std::vector<Row> rows;
  for (int file = 0; file < std::ssize(files); ++file) {
    rows_left_out_ += files[file].size();
    rows.append_range(useful_rows(std::move(files[file]), file) | std::views::as_rvalue);
  }
  rows_left_out_ -= rows.size();
  const std::set<uint64_t> held_out = held_out_conversations(
      rows | std::views::transform(&Row::origin) | std::ranges::to<std::vector>());
  const auto lone = std::ranges::count_if(rows, &Row::is_lone);
  std::set<uint64_t> seen;
  for (Row& row : rows) {
    const bool is_held_out = held_out.contains(row.origin.conversation);
    if (!is_held_out) seen.insert(row.origin.conversation);
    (is_held_out ? held_out_ : training_).push_back(std::move(row));
  }
  const size_t to_measure_on = count_conversations(held_out_, pairs_to_measure(held_out_));
  if (std::min(seen.size(), to_measure_on) >= kMinConversations) return;
  fail(ErrorKind::Invalid,
       "{} pairs and {} labels leave {} conversations to train on and {} to measure "
       "on, and it takes {} of each; gather preferences in more conversations (a fifth are held "
       "out){}",
       std::ssize(rows) - lone, lone, seen.size(), to_measure_on, kMinConversations,
       rows_left_out_ == 0 ? ""
                           : fmt::format(". {} rows prefer nothing: a pair needs two different "
                                         "replies, and labels need both good and bad ones",
                                         rows_left_out_));
}

Trained RewardTraining::run(scoring::FeatureReader& reader, const RewardOptions& options,
                            ThreadPool& pool, const Progress& progress) const {
  const auto read = [&](std::span<const Row> rows, size_t before) {
    return ReadRows(rows, reader, options, [&](size_t done) {
      progress(Stage::Read, before + done, training_.size() + held_out_.size());
    });
  };
  const FitProblem problem = problem_of(training_, read(training_, 0), reader, options);
  const ReadRows unseen = read(held_out_, training_.size());
  Fit fit = fit_head(problem, pool, progress);
  fit.training.examples = std::ssize(training_);
  return {.head = {.version = protocol::kHeadVersion,
                   .kind = protocol::HeadKind::Reward,
                   .training = fit.training,
                   .reward = measure(held_out_, unseen, fit.weights, options)},
          .weights = std::move(fit.weights)};
}

}  // namespace paddock::train
