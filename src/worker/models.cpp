#include "worker/models.h"

#include <algorithm>

#include "artifacts/manifest.h"
#include "protocol/kv_budget.h"
#include "reply/endpoint_generator.h"
#include "reply/engine_generator.h"
#include "weights/gguf_model.h"

namespace paddock::worker {
namespace {

// A folder of one's own making, with a GGUF file and a tokenizer, has none.
std::optional<artifacts::Manifest> find_manifest(const Path& folder) {
  std::error_code ignored;
  if (!exists(folder / artifacts::kManifestFile, ignored)) return std::nullopt;
  return artifacts::read_manifest(folder);
}

std::unique_ptr<weights::Model> open_weights(const Path& folder) {
  const Path file = folder / artifacts::kWeightsFile;
  std::error_code ignored;
  if (const auto manifest = find_manifest(folder)) {
    artifacts::verify_files(folder, *manifest, artifacts::Check::Sizes);
  } else if (!exists(file, ignored)) {
    fail(ErrorKind::Invalid,
         "{} is not an artifact: it has no {}; make one with `paddock quantize MODEL -o DIR`",
         folder.string(), artifacts::kWeightsFile);
  }
  return weights::open_gguf_model(file);
}

text::PromptBuilder load_prompt_builder(const Path& folder) {
  const auto manifest = find_manifest(folder);
  text::PromptBuilder builder(folder, {manifest && manifest->recipe.fix_mistral_regex});
  release_free_memory();  // so that the peak of parsing it is not added to that of the weights
  return builder;
}

}  // namespace

Models::Models(const ModelOptions& options, Metrics& metrics)
    : queue_(options.most_requests), compute_(options.threads) {
  if (options.reward_folder) load_reward_model(options);
  if (options.endpoint) {
    load_endpoint(options);
  } else if (options.folder) {
    load_engine(options, metrics);
  }
  release_free_memory();
}

void Models::load_engine(const ModelOptions& options, Metrics& metrics) {
  const auto model = open_weights(*options.folder);
  const weights::Architecture& architecture = model->architecture();
  if (!architecture.is_decoder || !architecture.labels.empty()) {
    fail(ErrorKind::Invalid, "{} is a classifier and cannot write text; give it as --reward",
         options.folder->string());
  }
  prompter_.emplace(load_prompt_builder(*options.folder), architecture.context_length,
                    architecture.vocabulary_size);
  kv_memory_bytes_ = options.kv_memory_bytes.value_or(
      protocol::default_kv_memory(reply::kv_bytes(architecture, options.kv_type, 1)));
  generator_ = std::make_unique<reply::EngineGenerator>(
      engine::load_native_decoder(*model, compute_.pool(), {kv_memory_bytes_, options.kv_type}),
      *prompter_, compute_, metrics);
}

void Models::load_endpoint(const ModelOptions& options) {
  if (options.folder) {
    text::PromptBuilder builder = load_prompt_builder(*options.folder);
    const size_t vocabulary_size = builder.tokenizer().vocabulary_size();
    prompter_.emplace(std::move(builder), chat::kMostTokens, vocabulary_size);
  }
  generator_ = std::make_unique<reply::EndpointGenerator>(*options.endpoint,
                                                          prompter_ ? &*prompter_ : nullptr);
}

void Models::load_reward_model(const ModelOptions& options) {
  const auto model = open_weights(*options.reward_folder);
  if (model->architecture().labels.empty()) {
    fail(ErrorKind::Invalid,
         "{} cannot be a reward model: it has no head to score with; choose a "
         "...ForSequenceClassification model",
         options.reward_folder->string());
  }
  reward_model_.emplace(*model, load_prompt_builder(*options.reward_folder), compute_,
                        reply::ClassifierOptions{options.reward_tokens, options.kv_type});
}

std::unique_ptr<reply::Generation> Models::start(protocol::ReplyRequest request,
                                                 reply::HungUp hung_up) {
  if (!generator_) {
    fail(ErrorKind::Invalid, "this worker only scores text; start one with a chat model's folder");
  }
  reply::Reward reward;
  if (reward_model_) {
    reward = [this, hung_up](const protocol::ReplyRequest& asked,
                             std::span<const std::string> texts) {
      std::vector<double> scores;
      for (const auto& logits : judge(asked, texts, hung_up)) {
        scores.push_back(reply::score_of(logits));
      }
      return scores;
    };
  }
  return queue_.admit([&] {
    return reply::start_best_of(*generator_, std::move(reward), std::move(request),
                                std::move(hung_up));
  });
}

const reply::Prompter& Models::prompter() const {
  if (prompter_) return *prompter_;
  fail(ErrorKind::Invalid, "this worker has no tokenizer; start it with a folder that holds one");
}

std::vector<reply::Classifier::Logits> Models::judge(const protocol::ReplyRequest& request,
                                                     std::span<const std::string> candidates,
                                                     reply::HungUp hung_up) {
  if (const auto* conversation = std::get_if<chat::Conversation>(&request.input)) {
    return reward_model().classify_replies(*conversation, request.reward_formatter, candidates,
                                           std::move(hung_up));
  }
  const auto* tokens = std::get_if<std::vector<Token>>(&request.input);
  const std::string prompt = tokens != nullptr ? prompter().tokenizer().decode(*tokens)
                                               : std::get<std::string>(request.input);
  return reward_model().classify_continuations(prompt, request.reward_formatter, candidates,
                                               std::move(hung_up));
}

reply::Classifier& Models::reward_model() {
  if (reward_model_) return *reward_model_;
  fail(ErrorKind::Invalid, "this worker has no reward model; start it with --reward DIR");
}

std::string default_name(const ModelOptions& options) {
  if (options.endpoint) return options.endpoint->model.empty() ? "model" : options.endpoint->model;
  const Path& folder = options.folder ? *options.folder : *options.reward_folder;
  if (const auto manifest = find_manifest(folder)) {
    return Path(manifest->recipe.source.repo).filename();  // a slash would not suit KServe's paths
  }
  return (absolute(folder) / "").lexically_normal().parent_path().filename();
}

}  // namespace paddock::worker
