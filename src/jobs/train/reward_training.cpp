#include "jobs/train/reward_training.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "jobs/train/baselines.h"
#include "jobs/train/linear_fit.h"

namespace paddock::train {
namespace {

constexpr size_t kMinConversations = 5;

size_t count_conversations(std::span<const Preference> pairs) {
  std::set<uint64_t> conversations;
  for (const Preference& pair : pairs) conversations.insert(pair.origin.conversation);
  return conversations.size();
}

// One example for each pair. A message is read once, and so is each reply to it.
FitProblem read_pairs(std::span<const Preference> pairs, scoring::FeatureReader& reader,
                      const std::function<void(size_t)>& on_progress) {
  std::map<std::string_view, std::vector<size_t>> by_message;
  for (size_t pair = 0; pair < pairs.size(); ++pair) {
    by_message[pairs[pair].message].push_back(pair);
  }

  FitProblem problem{.blocks = reader.reply_blocks(),
                     .examples = std::vector<Example>(pairs.size())};
  size_t done = 0;
  for (const auto& [message, answering] : by_message) {
    std::vector<std::string> replies;
    std::map<std::string_view, size_t> places;
    const auto place_of = [&](const std::string& reply) {
      const auto [place, is_new] = places.try_emplace(reply, problem.texts.size() + replies.size());
      if (is_new) replies.push_back(reply);
      return place->second;
    };
    for (const size_t index : answering) {
      const Preference& pair = pairs[index];
      problem.examples[index] = {
          .parts = {{place_of(pair.chosen), 1}, {place_of(pair.rejected), -1}},
          .fold = pair.origin.fold()};
    }
    problem.texts.append_range(reader.of_replies(message, replies));
    on_progress(done += answering.size());
  }
  return problem;
}

protocol::RewardFigures measure(std::span<const Preference> pairs, const FitProblem& read,
                                const scoring::HeadWeights& weights) {
  std::vector<double> wins;
  wins.reserve(pairs.size());
  for (const Example& example : read.examples) {
    wins.push_back(win_share(weights.score(read.texts[example.parts[0].text]),
                             weights.score(read.texts[example.parts[1].text])));
  }
  protocol::RewardFigures figures = compare_with_baselines(pairs, wins);
  figures.conversations = static_cast<int64_t>(count_conversations(pairs));
  return figures;
}

}  // namespace

RewardTraining::RewardTraining(std::vector<Preference> preferences)
    : equal_pairs_(std::erase_if(
          preferences, [](const Preference& pair) { return pair.chosen == pair.rejected; })) {
  const std::set<uint64_t> held_out = held_out_conversations(
      preferences | std::views::transform(&Preference::origin) | std::ranges::to<std::vector>());
  for (Preference& pair : preferences) {
    (held_out.contains(pair.origin.conversation) ? held_out_ : training_)
        .push_back(std::move(pair));
  }
  const size_t to_train_on = count_conversations(training_);
  if (std::min(to_train_on, held_out.size()) >= kMinConversations) return;
  fail(ErrorKind::Invalid,
       "{} pairs leave {} conversations to train on and {} to measure on, and it takes {} of each; "
       "gather preferences in more conversations (a fifth are held out)",
       preferences.size(), to_train_on, held_out.size(), kMinConversations);
}

Trained RewardTraining::run(scoring::FeatureReader& reader, ThreadPool& pool,
                            const Progress& progress) const {
  const auto read = [&](std::span<const Preference> pairs, size_t before) {
    return read_pairs(pairs, reader, [&](size_t done) {
      progress(Stage::Read, before + done, training_.size() + held_out_.size());
    });
  };
  const FitProblem seen = read(training_, 0);
  const FitProblem unseen = read(held_out_, training_.size());
  Fit fit = fit_head(seen, pool, progress);
  fit.training.examples = std::ssize(training_);
  return {.head = {.kind = protocol::HeadKind::Reward,
                   .training = fit.training,
                   .reward = measure(held_out_, unseen, fit.weights)},
          .weights = std::move(fit.weights)};
}

}  // namespace paddock::train
