#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <memory>

#include "base/clock.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "cli/commands.h"
#include "cli/commands/local/local_artifact.h"
#include "cli/flags/engine_flags.h"
#include "cli/flags/thread_count.h"
#include "cli/interruption.h"
#include "jobs/convert/converter.h"
#include "jobs/convert/head_files.h"
#include "jobs/convert/head_plan.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/artifacts/local_copy.h"
#include "storage/artifacts/source_copies.h"

namespace paddock::cli {
namespace {

constexpr double kMaxMegabytes = 1e9;

struct QuantizeFlags {
  std::string model;
  Path output;
  std::string store;
  std::string profile = "q4";
  std::string revision;
  std::optional<std::string> base;
  std::string expect;
  double max_kl = artifacts::kDefaultMaxKl;
  bool no_calibration = false;
  bool no_quality_check = false;
  std::optional<std::string> tokenizer;
  text::TokenizerOptions tokenizer_options;
  EngineFlags engine;
  std::optional<int> threads;
  std::string source_store;
  double serving_megabytes = 0;
  bool dry_run = false;
  bool key_only = false;
  bool fail_fast = false;
  bool events = false;
};

hub::ModelSource source_of(const QuantizeFlags& flags) {
  if (flags.expect == "judge") return convert::parse_judge(flags.model);
  if (flags.model == protocol::kBuiltinRanker) return convert::parse_reward_model(flags.model);
  return hub::parse_model(flags.model);
}

// One fault is forgiven, but not waited out, however long the hub asks for.
void give_up_soon(hub::Settings& settings) {
  settings.attempts = 2;
  settings.silence_limit =
      std::min<std::chrono::milliseconds>(settings.silence_limit, std::chrono::seconds(10));
  settings.wait = [](std::chrono::milliseconds) { sleep_for(Seconds(0.5), {}); };
}

convert::JobOptions options_of(const QuantizeFlags& flags) {
  Problems problems;
  convert::JobOptions options{
      .model = source_of(flags),
      .base = {.given = flags.base.transform(hub::parse_model), .trusts_adapter = !flags.events},
      .hub = hub::Settings::from_environment(),
      .output = flags.output,
      .profile = quantize::parse_profile(flags.profile),
      .tokenizer = {flags.tokenizer.transform(hub::parse_model), flags.tokenizer_options},
      .calibrate = !flags.no_calibration,
      .check_quality = !flags.no_quality_check,
      .max_kl = flags.max_kl,
      .backend = flags.engine.choice(),
      .threads = thread_count(flags.threads, problems),
      .source_store = flags.source_store,
      .keeps_finished = flags.events};
  if (flags.expect == "chat") options.expected_kind = convert::ModelKind::Chat;
  if (flags.expect == "classifier") options.expected_kind = convert::ModelKind::Classifier;
  if (flags.expect == "judge") options.expected_kind = convert::ModelKind::Judge;

  if (flags.fail_fast) give_up_soon(options.hub);

  if (!flags.revision.empty()) {
    if (options.model.is_folder()) problems.add("--revision", "a folder has no revisions");
    options.model.revision = flags.revision;
  }
  if (flags.output.empty() && !flags.dry_run && !flags.key_only) {
    problems.add("--output", "is required");
  }
  if (!(flags.max_kl >= 0)) problems.add("--max-kl", "must be 0 or more");
  if (flags.serving_megabytes >= 0 && flags.serving_megabytes <= kMaxMegabytes) {
    options.serving_memory = static_cast<uint64_t>(flags.serving_megabytes * 1e6);
  } else {
    problems.add("--memory-budget", fmt::format("must be from 0 to {:.0f}", kMaxMegabytes));
  }
  problems.raise("arguments");
  return options;
}

// Flags that name only folders on this machine, which last as long as this does.
class LocalFlags {
 public:
  explicit LocalFlags(QuantizeFlags given) : flags_(std::move(given)) {
    if (artifacts::is_s3(flags_.model)) {
      flags_.model = model_.emplace(flags_.model, artifacts::LocalCopy::Of::Folder).folder();
    }
    if (flags_.output.empty() && !flags_.store.empty()) {
      flags_.output = scratch_.emplace().path() / "artifact";
    }
  }

  const QuantizeFlags& get() const { return flags_; }

 private:
  QuantizeFlags flags_;
  std::optional<artifacts::LocalCopy> model_;
  std::optional<TemporaryFolder> scratch_;
};

struct Made {
  artifacts::Manifest manifest;
  std::string location;
};

Made make_artifact(const QuantizeFlags& flags, const convert::JobOptions& options,
                   const convert::JobListener& listener, const std::stop_token& stop) {
  if (flags.store.empty()) return {convert::run_job(options, listener, stop), options.output};

  const auto store = artifacts::open_store(flags.store);
  std::optional<Made> found;
  bool must_fetch = false;  // though the artifact was found, for a copy of its source
  std::stop_source needless;
  const std::stop_callback pass_on(stop, [&] { needless.request_stop(); });
  const auto look_in_store = [&](const protocol::JobEvent& event) {
    const auto* plan = std::get_if<protocol::JobPlan>(&event);
    const auto stored = plan != nullptr ? store->find(plan->key) : std::nullopt;
    if (stored && flags.output.empty() && artifacts::suits(*stored, options.check_quality)) {
      found = {*stored, store->location(plan->key)};
      listener(protocol::JobResult{dump_json(to_json(*stored))});
      must_fetch = !flags.source_store.empty() &&
                   artifacts::lacks_source_copy(*artifacts::open_file_store(flags.source_store),
                                                stored->recipe);
    }
    const auto* progress = std::get_if<protocol::JobProgress>(&event);
    if (progress != nullptr && progress->stage > protocol::JobStage::Fetch) must_fetch = false;
    if (found && !must_fetch) needless.request_stop();
    listener(event);
  };
  artifacts::Manifest manifest;
  try {
    manifest = convert::run_job(options, look_in_store, needless.get_token());
  } catch (const Error&) {
    if (!found) throw;
  }
  if (found) return *found;

  listener(protocol::JobResult{dump_json(to_json(manifest))});
  const auto on_progress = [&](uint64_t done, uint64_t total) {
    listener(protocol::JobProgress{protocol::JobStage::Store, done, total});
  };
  on_progress(0, manifest.weight_bytes);
  const artifacts::Watch watch{on_progress, stop};
  return {manifest, store->location(flags.output.empty() ? store->put(options.output, watch)
                                                         : store->put_copy(options.output, watch))};
}

void print_plan(const protocol::JobPlan& plan, Console& console) {
  if (console.json) {
    console.print_json(
        {{"revision", plan.revision}, {"key", plan.key}, {"architecture", plan.architecture}});
    return;
  }
  console.out.line(fmt::format("{} at {} can be {}", plan.architecture, plan.revision,
                               plan.passes_through ? "passed to vLLM as it is" : "quantized"));
}

void print_artifact(const artifacts::Manifest& manifest, const Path& folder, Console& console) {
  if (console.json) {
    console.print_json(to_json(manifest));
    return;
  }
  console.out.line(fmt::format("Wrote {}: {}, {}, {:.2f} bits per weight", folder.string(),
                               manifest.recipe.profile, format_bytes(manifest.weight_bytes),
                               manifest.bits_per_weight),
                   Style::Good);
  if (const auto& loss = manifest.loss) {
    console.out.line(fmt::format("Mean KL {:.3g} ± {:.1g}, top-1 agreement {:.1f}% (n = {})",
                                 loss->kl, loss->kl_standard_error, 100 * loss->top1_agreement,
                                 loss->predictions));
  }
}

void run_for_person(const QuantizeFlags& flags, Console& console, const std::stop_token& stop) {
  const LocalFlags local(flags);
  const convert::JobOptions options = options_of(local.get());
  ProgressDisplay display(console.err);
  const auto listener = [&](const protocol::JobEvent& event) {
    show_job_event(event, display, console);
  };
  if (flags.key_only) {
    const protocol::JobPlan plan = convert::plan_head(options.model, options.hub, stop);
    if (console.json) return console.print_json({{"revision", plan.revision}, {"key", plan.key}});
    console.out.line(plan.key);
    return;
  }
  if (flags.dry_run) return print_plan(convert::plan_job(options, listener, stop), console);
  const Made made = make_artifact(flags, options, listener, stop);
  display.finish();
  print_artifact(made.manifest, made.location, console);
}

void run_for_program(const QuantizeFlags& flags, Console& console, const std::stop_token& stop) {
  const auto send = [&](const protocol::JobEvent& event) {
    console.out.write_raw(protocol::encode_job_event(event) + "\n");
  };
  console.json = false;  // stdout holds events alone
  try {
    const LocalFlags local(flags);
    const convert::JobOptions options = options_of(local.get());
    if (flags.key_only) return send(convert::plan_head(options.model, options.hub, stop));
    flags.dry_run ? void(convert::plan_job(options, send, stop))
                  : void(make_artifact(flags, options, send, stop));
  } catch (const std::exception& error) {
    send(protocol::JobFailure{kind_of(error), error.what()});
    throw;
  }
}

}  // namespace

Command quantize_command() {
  const auto flags = std::make_shared<QuantizeFlags>();
  const std::vector<std::string> profiles(quantize::kProfileNames.begin(),
                                          quantize::kProfileNames.end());
  return {
      .name = "quantize",
      .summary = "Turn a model into an artifact: its weights, its tokenizer and a manifest",
      .examples = {"quantize HuggingFaceTB/SmolLM2-135M-Instruct -o smol-q4",
                   "quantize ./my-lora --base org/base -o merged --profile q8",
                   "quantize org/model -o for-vllm --engine vllm --profile fp8"},
      .arguments =
          {{"MODEL", &flags->model, "org/name[@revision], a hub URL or a folder", "", true},
           {"-o,--output", &flags->output, "The folder to write", "DIR"},
           {"--store", &flags->store, "Put it in this artifact store, with or without -o", "PLACE"},
           {"--profile", &flags->profile, "How weights are stored", "", false, profiles},
           {"--revision", &flags->revision, "A branch, tag or commit", "REVISION"},
           {"--base", &flags->base, "The model to merge a LoRA adapter into", "MODEL"},
           {"--tokenizer", &flags->tokenizer, "The model whose tokenizer to use instead", "MODEL"},
           {"--expect",
            &flags->expect,
            "Refuse another kind of model",
            "",
            false,
            {"chat", "classifier", "judge"}},
           {"--max-kl", &flags->max_kl, "Fail if the mean KL from the source is higher", "NATS"},
           {"--no-calibration", &flags->no_calibration, "Round without sample text: faster, worse"},
           {"--no-quality-check", &flags->no_quality_check, "Do not measure the loss"},
           {"--fix-mistral-regex", &flags->tokenizer_options.fix_mistral_regex,
            "Split text with Tekken's pattern"},
           flags->engine.engine_argument(),
           flags->engine.device_argument(),
           flags->engine.layers_argument(),
           {"--threads", &flags->threads, "By default, one for each usable CPU", "N"},
           {"--keep-source", &flags->source_store, "Keep what is downloaded in this store too",
            "PLACE"},
           {"--memory-budget", &flags->serving_megabytes,
            "Refuse a larger artifact before any download; 0 is no limit", "MB"},
           {"--dry-run", &flags->dry_run, "Make the checks that need no weights, and stop"},
           {"--key-only", &flags->key_only,
            "Print a trained head's key in the store, without opening its backbone"},
           {"--fail-fast", &flags->fail_fast, "Try the hub twice, and wait 10 s at most each time"},
           {"--events", &flags->events, "Print progress as JSON Lines, for another program"}},
      .run = [flags](Console& console) {
        const Interruption interruption;
        (flags->events ? run_for_program : run_for_person)(*flags, console, interruption.token());
      }};
}

}  // namespace paddock::cli
