#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "cli/commands.h"
#include "cli/commands/local/local_artifact.h"
#include "cli/flags/thread_count.h"
#include "cli/interruption.h"
#include "cli/views/head_view.h"
#include "jobs/train/reward/baselines.h"
#include "jobs/train/reward/reply_files.h"
#include "model/scoring/artifact_folder.h"
#include "model/scoring/logprob_reader.h"
#include "model/scoring/scorer.h"

namespace paddock::cli {
namespace {

constexpr std::string_view kLogprobRule = "log-probability";
constexpr double kNoScore = -std::numeric_limits<double>::infinity();  // null in JSON

struct ScoreFlags {
  Path file;
  std::optional<std::string> model;
  std::string reward_model = "default";
  bool measure = false;
  std::optional<int> threads;

  bool ranks_by_logprob() const { return reward_model == "logprob"; }
};

// Returns the number of threads.
int check(const ScoreFlags& flags) {
  Problems problems;
  const int threads = thread_count(flags.threads, problems);
  if (flags.ranks_by_logprob() && !flags.model) {
    problems.add("--reward-model", "logprob needs the --model whose log-probabilities are meant");
  }
  problems.raise("arguments");
  return threads;
}

// The models that the flags name.
class RowScorer {
 public:
  RowScorer(const ScoreFlags& flags, int threads, Console& console) : compute_(threads) {
    const Interruption interruption;
    const auto convert = [&](const std::string& model, convert::ModelKind kind) {
      return LocalArtifact({.model = model, .kind = kind, .threads = threads}, console,
                           interruption.token());
    };
    if (!flags.ranks_by_logprob()) {
      const LocalArtifact artifact = convert(flags.reward_model, convert::ModelKind::Classifier);
      scoring::require_no_judge(artifact.folder());
      scorer_ = scoring::load_scorer(artifact.folder(), compute_);
      name_ = scoring::source_name(artifact.folder());
    }
    if (flags.model && (!scorer_ || scorer_->reads_logprobs() || flags.measure)) {
      generator_.emplace(convert(*flags.model, convert::ModelKind::Chat).folder(), compute_);
    }
    if (interruption.token().stop_requested()) fail(ErrorKind::Unavailable, "interrupted");
  }

  const std::string& name() const { return name_; }

  // With a generator, it also fills in the replies' `logprob`.
  std::vector<double> score(train::RatedReplies& row) {
    std::vector<double> scores;
    if (row.replies.empty()) return scores;
    if (generator_) generator_->read(row.conversation, row.replies);
    if (scorer_) {
      for (const auto& logits : scorer_->classify_replies(row.conversation, {}, row.replies, {})) {
        scores.push_back(scoring::score_of(logits));
      }
    } else {
      for (const auto& reply : row.replies) scores.push_back(reply.logprob.value_or(kNoScore));
    }
    return scores;
  }

 private:
  backend::Compute compute_;
  std::string name_ = "logprob";
  std::unique_ptr<scoring::Scorer> scorer_;
  std::optional<scoring::LogprobReader> generator_;
};

std::vector<train::ScoredPair> score_pairs(RowScorer& scorer, std::span<train::RatedReplies> rows,
                                           Console& console) {
  std::vector<train::ScoredPair> pairs;
  ProgressDisplay display(console.err);
  for (size_t done = 0; train::RatedReplies& row : rows) {
    const std::vector<double> scores = scorer.score(row);
    const auto side = [&](size_t reply) {
      return train::ScoredPair::Side{row.replies[reply].text, scores[reply],
                                     row.replies[reply].logprob.value_or(kNoScore)};
    };
    for (const auto [chosen, rejected] : train::preferences_in(row)) {
      pairs.push_back({side(chosen), side(rejected), row.origin.conversation});
    }
    display.update("score", static_cast<double>(++done) / static_cast<double>(rows.size()));
  }
  display.finish();
  return pairs;
}

void measure(RowScorer& scorer, const ScoreFlags& flags, std::span<train::RatedReplies> rows,
             Console& console) {
  const std::vector<train::ScoredPair> pairs = score_pairs(scorer, rows, console);
  const protocol::RewardFigures figures = train::compare_with_baselines(pairs);
  std::vector<protocol::Baseline> baselines{
      {"longer wins", figures.longer_wins, figures.lead_over_longer},
      *std::ranges::find(figures.other_rules, protocol::kShorterWins, &protocol::Baseline::rule)};
  if (flags.model) baselines.push_back(train::compare_with_rival(pairs, std::string(kLogprobRule)));

  constexpr std::string_view kWhyNoLogprob = "it needs a --model";
  if (console.json) {
    Json report{{"reward_model", scorer.name()},
                {"conversations", figures.conversations},
                {"agreement", to_json(figures.accuracy)},
                {"longer", to_json(baselines[0])},
                {"shorter", to_json(baselines[1])},
                {"logprob", flags.model ? to_json(baselines.back()) : Json()},
                {"not_measured", Json::object()}};
    if (!flags.model) report["not_measured"]["logprob"] = kWhyNoLogprob;
    return console.print_json(report);
  }
  console.out.line(fmt::format("Pairs ordered as rated, in {} conversations, with 95% intervals:",
                               figures.conversations));
  print_agreement(console.out, scorer.name(), figures.accuracy, baselines);
  if (!flags.model)
    console.out.line(fmt::format("Not measured: {}; {}", kLogprobRule, kWhyNoLogprob));
}

void run(const ScoreFlags& flags, Console& console) {
  const int threads = check(flags);
  std::vector<train::RatedReplies> rows = train::read_candidates(
      flags.file, flags.measure ? train::Ratings::Required : train::Ratings::Ignored);
  if (rows.empty()) console.warn("the file has no rows");
  if (flags.measure) {
    std::erase_if(rows, [](const auto& row) { return train::preferences_in(row).empty(); });
    if (rows.empty()) {
      fail(ErrorKind::Invalid,
           "no row has two candidates with different ratings, so there is nothing to measure; put "
           "all the replies to one chat in one row");
    }
  }
  RowScorer scorer(flags, threads, console);
  if (flags.measure) return measure(scorer, flags, rows, console);
  for (train::RatedReplies& row : rows) console.print_json_line({{"scores", scorer.score(row)}});
}

}  // namespace

Command score_command() {
  const auto flags = std::make_shared<ScoreFlags>();
  return {.name = "score",
          .summary = "Score candidate replies, with one line of JSON for each chat",
          .examples = {"score replies.jsonl", "score replies.jsonl --reward-model ./my-reward",
                       "score rated.jsonl --model HuggingFaceTB/SmolLM2-135M-Instruct --measure"},
          .arguments =
              {{"FILE", &flags->file,
                "JSON Lines or any table with `messages` and `candidates`; - is standard input", "",
                true},
               {"--model", &flags->model,
                "The chat model, for a ranker that reads its log-probabilities", "MODEL"},
               {"--reward-model", &flags->reward_model,
                "A sequence classifier, a trained head or logprob, in place of the built-in ranker",
                "MODEL"},
               {"--measure", &flags->measure,
                "Compare with the rows' `ratings`, and print only figures"},
               {"--threads", &flags->threads, "By default, one for each usable CPU", "N"}},
          .run = [flags](Console& console) { run(*flags, console); }};
}

}  // namespace paddock::cli
