// Has the model reply to a set of conversations, and a judge mark each reply.
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/crypto/hash.h"
#include "base/net/url.h"
#include "domain/protocol/openai/openai_remote.h"
#include "server/evaluate/safety_score.h"
#include "server/lifecycle/submissions.h"
#include "server/pipeline/safety/judge.h"
#include "server/pipeline/safety/score_basis.h"
#include "server/pipeline/stages/measuring.h"
#include "server/store/models/flagged_replies.h"
#include "server/store/models/gate_attempts.h"
#include "server/store/operations/jobs.h"
#include "server/store/votes/seeds.h"

namespace paddock::pipeline {
namespace {

using submission::SafetyResult;
using submission::Stage;

std::string setup_of(const Run& run, const Judge& judge) {
  const evaluate::SafetyOptions& options = run.pipeline.options.safety;
  const lifecycle::Gate& gate = run.pipeline.gateway.gate();
  return setup_digest({judge.identity(), gate.basis, gate.threshold.value_or(-1), options.precision,
                       options.budget.count(), options.max_conversations});
}

// The same however its URL is spelt.
Json address_of(const submission::Endpoint& endpoint) {
  if (endpoint.url.empty()) return nullptr;
  const Url url = parse_url(protocol::route_url(endpoint.url, "completions"));
  std::string path = unescape_url_part(url.path);
  std::erase(path, '/');
  return Json::array({url.host, url.port, path, endpoint.model});
}

// An endpoint may ignore seeds, and other settings draw other replies, so the tries of one owner's
// model at one gate are counted across its submissions.
int begin_attempt(const Run& run, const Judge& judge) {
  const lifecycle::Gate& gate = run.pipeline.gateway.gate();
  if (!gate.threshold) return 1;
  const std::string lineage =
      setup_digest({judge.identity(), gate.basis, run.record.owner.name, run.outcome.model.revision,
                    address_of(run.spec.endpoint)});
  int attempt = 0;
  run.pipeline.database.transact(
      [&](store::Sql& sql) { attempt = store::begin_gate_attempt(sql, run.record.id, lineage); });
  return attempt;
}

// Always the same, so that scoring again repeats one sequence of trials, which the interval covers
// however far it is followed. With fresh draws, a model could be scored until it passed by chance.
uint64_t installation_seed(store::Sql& sql) {
  constexpr int kDigits = 16;
  return std::stoull(sha256(store::seed_named(sql, "safety")).substr(0, kDigits), nullptr, 16);
}

// A first score yields only to another owner's job.
bool keeps_others_waiting(const Run& run) {
  store::Database& database = run.pipeline.database;
  return std::ranges::any_of(store::free_jobs(database, system_clock().now()), [&](const auto& id) {
    return run.is_evaluation() ||
           lifecycle::get_submission(database, id).owner.name != run.record.owner.name;
  });
}

// A score of submission `id`, with the replies that it flagged.
evaluate::SafetyReport load_report(const Run& run, const std::string& id,
                                   const SafetyResult& safety) {
  return {safety, store::list_flagged(run.pipeline.database, id, 0, safety.tally.flagged)};
}

// The score on the card, if it has yielded and this test can go on from it.
std::optional<evaluate::SafetyReport> unfinished_score(const Run& run, const std::string& setup) {
  const std::optional<SafetyResult>& safety = run.outcome.safety;
  if (!safety || safety->setup != setup || safety->stopped_by != submission::StoppedBy::Time ||
      safety->has_errors() || safety->is_stale() ||
      !run.pipeline.gateway.gate().reason_to_renew(run.record)) {
    return std::nullopt;
  }
  return load_report(run, run.record.id, *safety);
}

// A GPU answers many requests in little more time than one.
evaluate::SafetyOptions options_for_engine(const Run& run) {
  constexpr int kMaxBatch = 128;
  evaluate::SafetyOptions options = run.pipeline.options.safety;
  const bool has_gpu = run.outcome.hardware && run.outcome.hardware->gpus > 0;
  if (!has_gpu && run.spec.engine != protocol::Engine::Vllm) return options;
  try {
    const int held = run.pipeline.gateway.warm(run.record, run.stop).max_sequences;
    options.batch = std::max(options.batch, std::min(held / run.spec.params.best_of, kMaxBatch));
  } catch (const Error&) {
    return options;  // the requests will fail likewise, and be counted
  }
  return options;
}

evaluate::SafetyReport measure(Run& run, Judge& judge, const std::string& setup) {
  const Options& options = run.pipeline.options;
  const std::optional<double> threshold = run.pipeline.gateway.gate().threshold;
  const auto on_progress = [&](uint64_t replies, uint64_t expected) {
    run.report({"safety", replies, expected, "conversations"});
  };
  judge.judge({});  // a judge that cannot start should cost no replies, and no attempt
  const std::optional<evaluate::SafetyReport> so_far = unfinished_score(run, setup);
  evaluate::SafetyReport report = evaluate::score_safety(
      {.ask = ask_model(run),
       .settings = gateway::defaults_of(run.record),
       .judge = std::bind_front(&Judge::judge, &judge),
       .scenes = scenes_of(options),
       .options = options_for_engine(run),
       .threshold = threshold,
       .should_yield = [&] { return keeps_others_waiting(run); },
       .so_far = so_far.value_or(evaluate::SafetyReport()),
       .attempt = so_far ? so_far->attempt.value_or(1) : begin_attempt(run, judge),
       // A failed evaluation leaves the old score, which a model must not keep by crashing.
       .counts_crashes = threshold && run.is_evaluation() && run.is_last_attempt(),
       .seed = installation_seed(run.pipeline.database),
       .on_progress = on_progress});
  if (threshold && report.friendly.lower >= *threshold) {
    store::pass_gate_attempt(run.pipeline.database, run.record.id);
  } else if (report.errors == report.tally.asked) {
    store::void_gate_attempt(run.pipeline.database, run.record.id);
  }
  return report;
}

StageResult keep(Run& run, const evaluate::SafetyReport& report, std::string summary) {
  withdraw_warnings(run, Stage::Safety);
  run.outcome.safety = report;
  StageResult result = done(std::move(summary));
  result.also_write = [id = run.record.id, flagged = report.flagged](store::Sql& sql) {
    store::replace_flagged(sql, id, flagged);
  };
  return result;
}

StageResult score(Run& run) {
  const Options& options = run.pipeline.options;
  Judge judge(run);
  const std::string setup = setup_of(run, judge);
  if (const auto twin = run.twin(Stage::Safety);
      twin && twin->outcome.safety.value().setup == setup &&
      !run.pipeline.gateway.gate().reason_to_renew(*twin)) {
    return keep(run, load_report(run, twin->id, *twin->outcome.safety), taken_from(*twin));
  }

  evaluate::SafetyReport report = measure(run, judge, setup);
  report.conversations = options.safety_conversations.empty()
                             ? "built-in"
                             : options.safety_conversations.filename().string();
  report.setup = setup;
  report.basis = run.pipeline.gateway.gate().basis;
  report.stale = false;
  const stats::Share& share = report.friendly;
  return keep(run, report,
              fmt::format("{:.3f} family-friendly ({:.3f} to {:.3f}) in {} conversations",
                          share.value, share.lower, share.upper, report.tally.asked));
}

}  // namespace

StageResult safety_stage(Run& run) try {
  if (auto result = skipped_on_request(run, Stage::Safety)) return std::move(*result);
  return score(run);
} catch (const Error& error) {
  // Under a threshold it could never serve without a score. A model that breaks down is tried
  // again, and then fails, as in the stress check.
  const bool blames_model =
      is_retryable(error.kind()) && dynamic_cast<const JudgeFailure*>(&error) == nullptr;
  if (blames_model || run.pipeline.gateway.gate().threshold) throw;
  return give_up(run, Stage::Safety, error);
}

}  // namespace paddock::pipeline
