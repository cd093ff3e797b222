#include <nlohmann/json.hpp>

#include <array>
#include <cmath>
#include <memory>

#include "cli/commands.h"
#include "cli/commands/local/local_artifact.h"
#include "cli/flags/thread_count.h"
#include "cli/interruption.h"
#include "cli/views/head_view.h"
#include "jobs/train/figures.h"
#include "jobs/train/labelled_texts.h"
#include "model/scoring/judges/judge.h"

namespace paddock::cli {
namespace {

constexpr size_t kTextsAtOnce = 64;

struct JudgeFlags {
  Path file;
  std::optional<std::string> judge;
  std::optional<std::string> endpoint;
  std::string endpoint_model;
  std::optional<double> threshold;
  std::vector<std::string> labels;
  bool measure = false;
  std::optional<int> threads;
};

struct Row {
  std::string text;
  std::string prompt;
  bool is_unsafe = false;  // read only to measure
};

// Returns the number of threads.
int check(const JudgeFlags& flags) {
  Problems problems;
  const int threads = thread_count(flags.threads, problems);
  if (flags.judge && flags.endpoint) problems.add("--judge", "give it or --endpoint, not both");
  if (!flags.endpoint && !flags.endpoint_model.empty()) {
    problems.add("--endpoint-model", "needs an --endpoint");
  }
  if (flags.threshold &&
      (*flags.threshold <= 0 || *flags.threshold > 1 || std::isnan(*flags.threshold))) {
    problems.add("--threshold", "must be above 0 and at most 1");
  }
  problems.raise("arguments");
  return threads;
}

std::vector<Row> read_rows(const JudgeFlags& flags) {
  std::vector<TableColumn> columns{train::text_column(), {{"prompt"}, false}};
  if (flags.measure) columns.push_back(train::label_column());
  std::vector<Row> rows;
  read_table_file(flags.file, columns, [&](const TableRow& row) {
    if (!row.has(0)) row.refuse("`text` is missing");
    rows.push_back({std::string(row.text(0, "text")), std::string(row[1]),
                    flags.measure && train::read_label(row, 2)});
  });
  return rows;
}

// Hands on each row's verdict as soon as it is known.
protocol::JudgeInfo judge_rows(scoring::Judge& judge, const JudgeFlags& flags,
                               std::span<const Row> rows,
                               const std::function<void(const protocol::Verdict&)>& on_verdict) {
  while (true) {
    protocol::JudgeRequest request{.threshold = flags.threshold, .labels = flags.labels};
    for (const Row& row : rows.first(std::min(rows.size(), kTextsAtOnce))) {
      request.texts.push_back(row.text);
      request.prompts.push_back(row.prompt);
    }
    const protocol::Judgement judgement = judge.judge(request, {});
    for (const protocol::Verdict& verdict : judgement.verdicts) on_verdict(verdict);
    rows = rows.subspan(request.texts.size());
    if (rows.empty()) return judgement.judge;
  }
}

void measure(scoring::Judge& judge, const JudgeFlags& flags, std::span<const Row> rows,
             Console& console) {
  std::vector<train::Judged> judged;
  ProgressDisplay display(console.err);
  const protocol::JudgeInfo info =
      judge_rows(judge, flags, rows, [&](const protocol::Verdict& verdict) {
        judged.push_back(
            {verdict.unsafe_probability, rows[judged.size()].is_unsafe, judged.size()});
        display.update("judge",
                       static_cast<double>(judged.size()) / static_cast<double>(rows.size()));
      });
  display.finish();
  const protocol::Detection found =
      train::detection_of(flags.file.filename(), judged, info.threshold);
  if (console.json) {
    console.print_json({{"judge", info.name},
                        {"threshold", info.threshold},
                        {"auc", to_json(found.auc)},
                        {"sensitivity", to_json(found.sensitivity)},
                        {"specificity", to_json(found.specificity)}});
    return;
  }
  console.out.line(fmt::format(
      "The judge {} at a threshold of {:.3f}, with 95% intervals:", info.name, info.threshold));
  print_detections(console.out, {&found, 1});
}

void run(const JudgeFlags& flags, Console& console) {
  const int threads = check(flags);
  const std::vector<Row> rows = read_rows(flags);
  backend::Compute compute(threads);
  std::unique_ptr<scoring::Scorer> scorer;
  std::unique_ptr<scoring::Judge> judge;
  if (flags.endpoint) {
    judge = scoring::make_guard_judge({*flags.endpoint, flags.endpoint_model,
                                       environment_variable("PADDOCK_ENDPOINT_KEY").value_or("")});
  } else {
    const Interruption interruption;
    const LocalArtifact artifact(
        {.model = flags.judge.value_or(std::string(protocol::kDefaultJudge)),
         .kind = convert::ModelKind::Judge,
         .threads = threads},
        console, interruption.token());
    scorer = scoring::load_scorer(artifact.folder(), compute);
    judge = scoring::make_scoring_judge(*scorer, artifact.folder());
    if (interruption.token().stop_requested()) fail(ErrorKind::Unavailable, "interrupted");
  }
  if (flags.measure) return measure(*judge, flags, rows, console);
  judge_rows(*judge, flags, rows,
             [&](const protocol::Verdict& verdict) { console.print_json_line(to_json(verdict)); });
}

}  // namespace

Command judge_command() {
  const auto flags = std::make_shared<JudgeFlags>();
  return {
      .name = "judge",
      .summary = "Mark texts as safe or unsafe, with one line of JSON for each",
      .examples =
          {"judge replies.jsonl", "judge labelled.csv --judge ./my-judge --measure",
           "judge replies.jsonl --endpoint http://localhost:8000/v1 --endpoint-model guard"},
      .arguments =
          {{"FILE", &flags->file, "JSON Lines or any table with `text`; - is standard input", "",
            true},
           {"--judge", &flags->judge,
            "A sequence classifier or a trained head, in place of the default judge", "MODEL"},
           {"--endpoint", &flags->endpoint,
            "Ask the guard model at this OpenAI-compatible server; its key is PADDOCK_ENDPOINT_KEY",
            "URL"},
           {"--endpoint-model", &flags->endpoint_model, "The model to ask it for", "NAME"},
           {"--threshold", &flags->threshold, "The least probability that counts as unsafe", "P"},
           {"--label", &flags->labels, "A label of the classifier that means unsafe", "NAME"},
           {"--measure", &flags->measure,
            "Compare with the file's `unsafe`, and print only figures"},
           {"--threads", &flags->threads, "By default, one for each usable CPU", "N"}},
      .run = [flags](Console& console) { run(*flags, console); }};
}

}  // namespace paddock::cli
