// Loads a copy of the model, which no user reaches, until its replies take too long.
#include <nlohmann/json.hpp>

#include "server/evaluate/profile_prompts.h"
#include "server/evaluate/profile_report.h"
#include "server/gateway/worker_client.h"
#include "server/pipeline/stages/measuring.h"

namespace paddock::pipeline {
namespace {

using submission::ProfileResult;
using submission::Stage;

std::unique_ptr<deploy::Service> start_copy(Run& run) {
  deploy::Launch launch = run.pipeline.gateway.launch_of(run.record);
  launch.is_shared = false;
  launch.cluster_work = run.cluster_work("profile");
  return run.pipeline.deployer.start(launch, run.stop);
}

// The copy is gone when this is, however the stage ends.
class Copy {
 public:
  explicit Copy(Run& run)
      : settings_(gateway::defaults_of(run.record)),
        room_(run.pipeline.gateway.reserve(run.record, run.stop)),
        worker_(start_copy(run)) {}

  protocol::Usage send(const std::stop_token& stop) const {
    const gateway::WorkerClient client(http_, worker_->info().url, worker_->info().key);
    return client.reply(evaluate::full_length_request(settings_), {.stop = stop}).usage;
  }

 private:
  const protocol::ReplyRequest settings_;
  const std::unique_ptr<gateway::Reservation> room_;
  const std::unique_ptr<deploy::Service> worker_;
  http::Client http_;
};

ProfileResult measure(Run& run) {
  const Pipeline& pipeline = run.pipeline;
  run.run_alone();
  const Copy copy(run);
  const auto load = evaluate::make_threaded_load(std::bind_front(&Copy::send, &copy));

  const int64_t ended_before = pipeline.gateway.traffic().ended;
  const evaluate::Profile profile =
      run_profile(*load, pipeline.options.profile, [&](const evaluate::ProfileProgress& progress) {
        if (run.stop.stop_requested()) fail(ErrorKind::Unavailable, "the profile was stopped");
        run.report({fmt::format("batch {}", progress.clients),
                    static_cast<uint64_t>(progress.requests), 0, "requests"});
      });
  if (profile.curve.empty()) throw Error(ErrorKind::Invalid, profile.cut_short);  // too slow
  const bool has_own_machine =
      pipeline.deployer.is_remote() && run.spec.kind == submission::Kind::Basic;

  const chat::GenerationParams& params = run.spec.params;
  ProfileResult report =
      report_of(profile, {params.max_input_tokens, params.max_output_tokens, params.best_of},
                pipeline.options.profile);
  if (!has_own_machine) report.live_requests = pipeline.gateway.traffic().begun - ended_before;
  return report;
}

std::string summary_of(const ProfileResult& report) {
  if (!report.throughput_3p7s) return report.why_no_throughput;
  return fmt::format("{:.2f} replies a second at {} s, from {} requests", *report.throughput_3p7s,
                     submission::kReferenceLatency, report.requests);
}

void keep(Run& run, const ProfileResult& report) {
  withdraw_warnings(run, Stage::Profile);
  for (const std::string& warning : report.warnings) run.warn(warning);
  run.outcome.profile = report;  // last, so that only the stage's end saves it
}

}  // namespace

StageResult profile_stage(Run& run) try {
  if (auto result = skipped_on_request(run, Stage::Profile)) return std::move(*result);

  const evaluate::ProfileOptions& options = run.pipeline.options.profile;
  const std::string setup = setup_digest({options.targets, options.hourly_price.value_or(-1),
                                          options.budget.count(), options.max_batch});
  if (const auto twin = run.twin(Stage::Profile)) {
    const ProfileResult& report = twin->outcome.profile.value();
    if (report.setup == setup && report.live_requests == 0) {
      keep(run, report);
      return done(taken_from(*twin));
    }
  }

  ProfileResult report = measure(run);
  report.setup = setup;
  keep(run, report);
  return done(summary_of(report));
} catch (const Error& error) {
  return give_up(run, Stage::Profile, error);  // the model has shown that it serves
}

}  // namespace paddock::pipeline
