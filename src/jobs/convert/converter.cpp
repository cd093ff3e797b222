#include "jobs/convert/converter.h"

#include <nlohmann/json.hpp>

#include <utility>

#include "base/clock.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "jobs/convert/calibration.h"
#include "jobs/convert/loss.h"
#include "jobs/convert/room.h"
#include "jobs/convert/source_keeper.h"
#include "jobs/convert/staging_folder.h"
#include "jobs/convert/vllm/pass_through.h"
#include "jobs/convert/vllm/published_facts.h"
#include "jobs/convert/vllm/settings_filter.h"
#include "jobs/convert/weight_files.h"
#include "jobs/quantize/quantizer.h"
#include "jobs/quantize/vllm/rounded_model.h"
#include "jobs/quantize/vllm/vllm_config.h"
#include "jobs/quantize/vllm/vllm_weights.h"
#include "model/cpu/native_decoder.h"
#include "model/weights/gguf/gguf_model.h"
#include "model/weights/gguf/gguf_vocabulary.h"

namespace paddock::convert {
namespace {

using artifacts::Container;
using protocol::JobStage;

// Judges and backbones run in processes that have no vLLM.
bool is_for_vllm(const JobOptions& options) {
  const ModelKind kind = options.expected_kind.value_or(ModelKind::Chat);
  return options.backend.engine == backend::Engine::Vllm &&
         (kind == ModelKind::Chat || kind == ModelKind::Classifier);
}

Container choose_container(const JobOptions& options, const ModelFiles& files) {
  if (files.why_passed_through()) return Container::Safetensors;
  std::optional<std::string> obstacle = "it needs --engine vllm";
  if (options.backend.engine == backend::Engine::Vllm) {
    obstacle = "this model runs on the CPU";
    if (is_for_vllm(options) && !files.head()) obstacle = quantize::why_not_vllm(files.config());
  }
  if (!obstacle) return Container::Safetensors;
  if (is_for_vllm(options) && !files.head() && !files.config().is_classifier) {
    fail(ErrorKind::Invalid, "vLLM cannot run {}: {}; use --engine native", options.model.repo,
         *obstacle);
  }
  if (options.profile == quantize::Profile::Fp8) {
    fail(ErrorKind::Invalid, "only vLLM runs profile fp8, and {}; q8 is as small", *obstacle);
  }
  return Container::Gguf;
}

ModelTokenizer install_tokenizer(ModelFiles& files, const Path& folder, const JobOptions& options,
                                 SourceKeeper& keeper, const std::stop_token& stop) {
  files.copy_tokenizer(folder);
  ModelTokenizer tokenizer(folder, options.model, options.tokenizer,
                           keeper.with_fallback(options.hub, SourceKeeper::Part::Tokenizer), stop);
  if (!files.base()) tokenizer.require_fit_to_config();
  return tokenizer;
}

// Fills a folder with an artifact. Constructing it does all that needs no weights.
class Converter {
 public:
  Converter(const JobOptions& options, Path folder, const JobListener& listener,
            std::stop_token stop)
      : options_(options),
        folder_(std::move(folder)),
        listener_(listener),
        stop_(std::move(stop)),
        keeper_(options.source_store),
        files_(options.model, options.base, keeper_.with_fallback(options.hub), stop_,
               options.expected_kind == ModelKind::Backbone ? weights::Use::AsBackbone
                                                            : weights::Use::AsSaved,
               is_for_vllm(options) ? Unconvertible::PassThrough : Unconvertible::Refuse),
        model_tokenizer_(install_tokenizer(files_, folder_, options, keeper_, stop_)),
        tokenizer_(model_tokenizer_.get()),
        pool_(options.threads),
        backend_(
            options.backend.engine == backend::Engine::Vllm ? backend::Choice() : options.backend,
            pool_) {
    if (options.expected_kind) require_kind(files_, *options.expected_kind, options.model.repo);
    files_.copy_head(folder_);
    if (files_.head()) options_.profile = quantize::parse_profile(files_.head()->backbone.profile);
    manifest_.recipe = {.source = files_.source(),
                        .base = files_.base(),
                        .tokenizer = model_tokenizer_.source(),
                        .profile = std::string(passes_through() ? artifacts::kOriginalProfile
                                                                : to_string(options_.profile)),
                        .quantizer_version = files_.head()
                                                 ? quantize::kQuantizerVersion
                                                 : quantize::quantizer_version(files_.config()),
                        .calibration_sha256 = calibrates() ? calibration_sha256() : "",
                        .fix_mistral_regex = options.tokenizer.options.fix_mistral_regex,
                        .container = choose_container(options_, files_),
                        .has_adapter_beside = files_.has_adapter_beside()};
    const std::vector<std::string> vllm_warnings =
        is_gguf() ? std::vector<std::string>() : prepare_settings_for_vllm();
    listener_(plan());
    warn_of_each(vllm_warnings);
    warn_of_each(files_.take_warnings());
    warn_of_each(model_tokenizer_.warnings());
    warn_of_each(tokenizer_.warnings());
  }

  protocol::JobPlan plan() const {
    hub::Pins pins = files_.base_pins();
    pins.merge(model_tokenizer_.pins());
    return {manifest_.recipe.source.revision,
            artifacts::reuse_key(manifest_.recipe),
            files_.config().class_name,
            files_.head(),
            pins,
            passes_through()};
  }

  std::optional<artifacts::Manifest> finished_output() const try {
    artifacts::Manifest found = artifacts::read_manifest(options_.output);
    if (found.recipe != manifest_.recipe || found.loss.has_value() != measures_loss()) return {};
    artifacts::verify_files(options_.output, found);
    return found;
  } catch (const Error&) {
    return std::nullopt;
  }

  artifacts::Manifest run(const StagingFolder& staging) {
    passes_through() ? pass_through() : convert(staging);
    manifest_.bits_per_weight = 8 * static_cast<double>(manifest_.weight_bytes) /
                                static_cast<double>(manifest_.model.parameters);
    files_.require_unchanged();
    if (const auto& named = model_tokenizer_.snapshot()) named->require_unchanged();
    manifest_.files = artifacts::describe_files(folder_);
    artifacts::write_manifest(folder_, manifest_);
    return manifest_;
  }

 private:
  void convert(const StagingFolder& staging) {
    const std::string_view first_file = writes_gguf() ? artifacts::kWeightsFile : kSingleFile;
    const bool is_quantized = staging.restore_checkpoint(first_file, plan().key);
    check_room(is_quantized);
    const weights::Checkpoint checkpoint = files_.fetch_weights(fetch_progress(), pool_.size());
    warn_of_each(files_.take_warnings());
    if (checkpoint.has_added_bias() && !is_gguf()) {
      fail(ErrorKind::Invalid,
           "the adapter's lora_bias adds biases that vLLM has no place for; use --engine native");
    }
    keep_source();
    describe(checkpoint);
    const SampleWriter samples(tokenizer_, folder_, checkpoint.architecture());
    if (!is_quantized) {
      if (writes_gguf()) {
        write_gguf(checkpoint,
                   calibrates() ? learn_error_costs(checkpoint, samples) : quantize::ErrorModels());
      } else {
        write_safetensors(checkpoint, checkpoint);
      }
      files_.require_unchanged();
      staging.save_checkpoint(first_file, plan().key);
    }
    const std::unique_ptr<weights::Model> quantized =
        writes_gguf() ? weights::open_gguf_model(folder_ / artifacts::kWeightsFile)
                      : quantize::rounded_model(checkpoint, options_.profile, pool_);
    if (!is_gguf()) finish_for_vllm(checkpoint, *quantized);
    manifest_.weight_bytes =
        std::filesystem::file_size(folder_ / (is_gguf() ? artifacts::kWeightsFile : kSingleFile));
    release_free_memory();
    if (is_backbone()) {
      manifest_.why_no_loss = "a head is trained and measured on the quantized backbone itself";
    } else if (options_.check_quality) {
      check_quality(checkpoint, *quantized, samples);
    } else {
      manifest_.why_no_loss = "the quality check was skipped";
    }
    if (!is_gguf()) std::filesystem::remove(folder_ / artifacts::kWeightsFile);
  }

  void pass_through() {
    const ModelFiles::WeightBytes bytes = files_.weight_bytes();
    require({.download = bytes.missing, .artifact = bytes.total});
    const std::vector<Path> sources = files_.fetch_passed_files(fetch_progress());
    warn_of_each(files_.take_warnings());
    keep_source();
    const Json config = read_json_file(folder_ / artifacts::kConfigFile);
    manifest_.model.parameters = count_parameters(sources, config);
    const auto parameters = static_cast<double>(manifest_.model.parameters);
    copy_weights(sources, files_.weight_files(), folder_, [&](uint64_t done, uint64_t total) {
      const double share = static_cast<double>(done) / static_cast<double>(total);
      report(JobStage::Quantize, static_cast<uint64_t>(share * parameters),
             manifest_.model.parameters);
    });
    manifest_.weight_bytes = bytes.total;
    manifest_.why_no_loss =
        "the weights pass through as they are, since " + files_.why_passed_through().value_or("");
  }

  // Returns warnings.
  std::vector<std::string> prepare_settings_for_vllm() {
    if (!passes_through()) return filter_settings(folder_, {artifacts::kConfigFile});
    files_.copy_settings(passed_settings(files_.weight_files()), folder_);
    std::vector<std::string> warnings = filter_settings(folder_);
    manifest_.model =
        read_published_facts(read_json_file(folder_ / artifacts::kConfigFile), warnings);
    manifest_.model.has_chat_template = text::find_chat_template(folder_).has_value();
    return warnings;
  }

  void warn_of_each(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) warn(warning);
  }

  bool passes_through() const { return files_.why_passed_through().has_value(); }
  bool is_gguf() const { return manifest_.recipe.container == Container::Gguf; }

  // vLLM's blocks are repacked from a GGUF file, so that the two containers cannot differ.
  bool writes_gguf() const { return is_gguf() || quantize::has_blocks(options_.profile); }

  bool is_backbone() const {
    return files_.head() || options_.expected_kind == ModelKind::Backbone;
  }

  // At 8 bits and more there is too little error left to be worth the time.
  bool calibrates() const {
    return options_.calibrate && options_.profile == quantize::Profile::Q4 && !is_backbone() &&
           !passes_through();
  }

  bool measures_loss() const {
    return options_.check_quality && !is_backbone() && !passes_through();
  }

  void check_room(bool is_quantized) const {
    const ModelFiles::WeightBytes bytes = files_.weight_bytes();
    Needs needs = estimate_needs(files_.config().architecture, options_.profile, bytes.unpacked,
                                 bytes.missing, manifest_.recipe.container);
    if (is_quantized) (needs.scratch != 0 ? needs.scratch : needs.artifact) = 0;
    require(needs);
  }

  void require(const Needs& needs) const {
    require_room(options_.model.repo, needs,
                 measure_room(options_.hub.cache, options_.output, options_.serving_memory));
  }

  hub::Progress fetch_progress() {
    return [this](uint64_t done, uint64_t total) { report(JobStage::Fetch, done, total); };
  }

  void keep_source() {
    for (const hub::Snapshot* each : files_.snapshots()) keeper_.keep(*each, fetch_progress());
    if (const auto& named = model_tokenizer_.snapshot()) {
      keeper_.keep(*named, fetch_progress(), SourceKeeper::Part::Tokenizer);
    }
  }

  void describe(const weights::Checkpoint& checkpoint) {
    const weights::Architecture& architecture = checkpoint.architecture();
    model_tokenizer_.require_fit(architecture.vocabulary_size);
    if (files_.base() && !files_.head())
      model_tokenizer_.require_rows_for_chat(architecture.vocabulary_size);
    // The native engine pads each head, and vLLM does not.
    const uint64_t kv_values =
        is_gguf()
            ? cpu::kv_bytes(architecture, cpu::KvType::F32, 1) / sizeof(float)
            : uint64_t{2} * architecture.layers * architecture.kv_heads * architecture.head_size;
    manifest_.model = {.architecture = checkpoint.config().class_name,
                       .context_length = architecture.context_length,
                       .has_chat_template = text::find_chat_template(folder_).has_value(),
                       .labels = architecture.labels,
                       .kv_values_per_token = static_cast<int>(kv_values),
                       .is_encoder = !is_gguf() && !architecture.is_decoder,
                       .vocabulary_size = is_gguf() ? 0 : architecture.vocabulary_size};
    for (const weights::TensorInfo& tensor : checkpoint.tensors()) {
      manifest_.model.parameters += static_cast<int64_t>(tensor.size());
    }
    if (const auto& ignored = checkpoint.ignored(); !ignored.empty()) {
      warn(fmt::format("config.json has no use for {} of the checkpoint's tensors, such as {}",
                       ignored.size(), excerpt(ignored.front(), 120)));
    }
    if (std::cmp_greater(tokenizer_.vocabulary_size(), architecture.vocabulary_size)) {
      warn(
          fmt::format("the tokenizer has {} tokens and the model only {}; a text with one of the "
                      "others is refused",
                      tokenizer_.vocabulary_size(), architecture.vocabulary_size));
    }
  }

  quantize::ErrorModels learn_error_costs(const weights::Checkpoint& checkpoint,
                                          const SampleWriter& samples) {
    const int layers = checkpoint.architecture().layers;
    report(JobStage::Calibrate, 0, layers);
    const Texts texts = samples.write(calibration_passages(),
                                      kCalibrationBudget.tokens_for(manifest_.model.parameters));
    return calibrate(checkpoint, texts, pool_,
                     [&](int done) { report(JobStage::Calibrate, done, layers); });
  }

  void write_gguf(const weights::Checkpoint& checkpoint, const quantize::ErrorModels& errors) {
    const uint64_t parameters = manifest_.model.parameters;
    report(JobStage::Quantize, 0, parameters);
    const Json metadata = weights::describe_vocabulary(
        Json::parse(tokenizer_.to_json()),
        {.rows = static_cast<size_t>(checkpoint.architecture().vocabulary_size),
         .bos = tokenizer_.bos(),
         .eos = tokenizer_.eos(),
         .turn_end = tokenizer_.turn_end(),
         .unknown = tokenizer_.unknown(),
         .pad = tokenizer_.pad(),
         .adds_bos = tokenizer_.adds_bos(),
         .chat_template = text::find_chat_template(folder_)});
    const auto on_progress = [&](uint64_t done) { report(JobStage::Quantize, done, parameters); };
    const Path file = folder_ / artifacts::kWeightsFile;
    quantize::write_quantized(checkpoint, file, {options_.profile, errors, metadata, on_progress},
                              pool_);
  }

  // `values` is the GGUF file, or the checkpoint for a profile that has no blocks.
  void write_safetensors(const weights::Checkpoint& checkpoint, const weights::Model& values) {
    const quantize::VllmLayout layout = quantize::plan_layout(checkpoint, values, options_.profile);
    require({.artifact = quantize::stored_bytes(layout)});
    const uint64_t parameters = manifest_.model.parameters;
    report(JobStage::Quantize, 0, parameters);
    quantize::write_vllm_weights(values, layout, folder_ / kSingleFile, pool_, [&](uint64_t done) {
      report(JobStage::Quantize, done, parameters);
    });
  }

  void finish_for_vllm(const weights::Checkpoint& checkpoint, const weights::Model& values) {
    if (writes_gguf()) write_safetensors(checkpoint, values);
    const Path file = folder_ / artifacts::kConfigFile;
    const Json config =
        quantize::vllm_config(read_json_file(file), checkpoint,
                              quantize::plan_layout(checkpoint, values, options_.profile));
    write_file(file, dump_json(config, 2) + "\n");
  }

  void check_quality(const weights::Checkpoint& checkpoint, const weights::Model& artifact,
                     const SampleWriter& samples) {
    const int layers = 2 * checkpoint.architecture().layers;
    report(JobStage::Quality, 0, layers);
    const Texts texts =
        samples.write(held_out_passages(), kLossBudget.tokens_for(manifest_.model.parameters));
    if (const auto place = backend_.placement_of(artifact);
        place.engine != backend::Engine::Native) {
      listener_(protocol::JobNote{.text = "measuring the loss with " + to_string(place)});
    }
    manifest_.loss = measure_loss(checkpoint, artifact, backend_, texts, pool_,
                                  [&](int done) { report(JobStage::Quality, done, layers); });
    artifacts::enforce_loss_limit(manifest_, options_.max_kl);
    if (options_.profile == quantize::Profile::Fp8) {
      warn(
          "the loss of fp8 is that of its weights alone; vLLM also rounds each matrix's inputs to "
          "8 bits, which adds to it");
    }
  }

  void report(JobStage stage, uint64_t done, uint64_t total) {
    constexpr Seconds kQuietTime{0.1};
    if (stop_.stop_requested()) fail(ErrorKind::Unavailable, "interrupted; nothing was written");
    const protocol::JobProgress progress{stage, done, total};
    const bool is_due = done == 0 || done == total || since_report_.elapsed() >= kQuietTime;
    if (!is_due || progress == last_report_) return;
    listener_(progress);
    last_report_ = progress;
    since_report_.restart();
  }

  void warn(const std::string& warning) {
    manifest_.warnings.push_back(warning);
    listener_(protocol::JobNote{.is_warning = true, .text = warning});
  }

  JobOptions options_;
  Path folder_;
  const JobListener& listener_;
  std::stop_token stop_;
  SourceKeeper keeper_;
  ModelFiles files_;
  ModelTokenizer model_tokenizer_;
  const text::Tokenizer& tokenizer_;
  ThreadPool pool_;
  backend::Backend backend_;
  artifacts::Manifest manifest_;
  protocol::JobProgress last_report_;
  Stopwatch since_report_;
};

}  // namespace

protocol::JobPlan plan_job(const JobOptions& options, const JobListener& listener,
                           const std::stop_token& stop) {
  const TemporaryFolder scratch;
  return Converter(options, scratch.path(), listener, stop).plan();
}

artifacts::Manifest run_job(const JobOptions& options, const JobListener& listener,
                            const std::stop_token& stop) {
  StagingFolder staging(options.output);
  Converter job(options, staging.path(), listener, stop);
  if (options.keeps_finished) {
    if (auto finished = job.finished_output()) return std::move(*finished);
  }
  artifacts::Manifest manifest = job.run(staging);
  staging.publish();
  return manifest;
}

}  // namespace paddock::convert
