#include "model/scoring/classifier_model.h"

#include <future>

#include "model/cpu/classifier_head.h"
#include "model/scoring/artifact_folder.h"
#include "model/scoring/backbone.h"
#include "model/vllm/classification.h"

namespace paddock::scoring {
namespace {

class LocalClassifierModel final : public ClassifierModel {
 public:
  LocalClassifierModel(const weights::Model& model, backend::Compute& compute, cpu::KvType kv_type)
      : compute_(compute),
        head_(model),
        facts_{model.architecture().labels, model.architecture().is_decoder,
               static_cast<size_t>(model.architecture().context_length)},
        backbone_(load_backbone(model, compute, kv_type)) {}

  Facts facts() const override { return facts_; }

  std::vector<Scorer::Logits> read(std::span<const text::Encoding> texts, Client client) override {
    Turns turns(compute_, backbone_lock_, std::move(client));
    return judge(backbone_->read(texts, turns));
  }

  std::vector<Scorer::Logits> read_replies(const text::PromptBuilder& builder,
                                           const chat::Conversation& conversation,
                                           const chat::Formatter& formatter,
                                           std::span<const std::string> candidates, int max_tokens,
                                           Client client) override {
    Turns turns(compute_, backbone_lock_, std::move(client));
    return judge(
        backbone_->read_replies(builder, conversation, formatter, candidates, max_tokens, turns));
  }

 private:
  std::vector<Scorer::Logits> judge(std::span<const Backbone::State> states) const {
    std::vector<Scorer::Logits> logits;
    logits.reserve(states.size());
    for (const Backbone::State& state : states) logits.push_back(head_.logits(state));
    return logits;
  }

  backend::Compute& compute_;
  cpu::ClassifierHead head_;
  Facts facts_;
  FairLock backbone_lock_;
  std::unique_ptr<Backbone> backbone_;
};

ClassifierModel::Facts facts_of(const vllm::Server& server) {
  const artifacts::ModelFacts model = artifacts::read_manifest(server.launch().folder).model;
  return {model.labels, !model.is_encoder, server.context_length()};
}

class VllmClassifierModel final : public ClassifierModel {
 public:
  explicit VllmClassifierModel(vllm::Server& server) : server_(server), facts_(facts_of(server)) {}

  Facts facts() const override { return facts_; }

  std::vector<Scorer::Logits> read(std::span<const text::Encoding> texts, Client client) override {
    std::vector<std::vector<Token>> tokens;
    for (const text::Encoding& text : texts) tokens.push_back(text.tokens);
    return classify(tokens, client);
  }

  std::vector<Scorer::Logits> read_replies(const text::PromptBuilder& builder,
                                           const chat::Conversation& conversation,
                                           const chat::Formatter& formatter,
                                           std::span<const std::string> candidates, int max_tokens,
                                           Client client) override {
    if (!facts_.is_decoder) {
      return read(builder.build_reward_pairs(conversation, formatter, candidates, max_tokens),
                  std::move(client));
    }
    text::RewardInput input =
        builder.build_reward_input(conversation, formatter, candidates, max_tokens);
    for (std::vector<Token>& ending : input.endings) {
      ending.insert_range(ending.begin(), input.context);
    }
    return classify(input.endings, client);
  }

 private:
  std::vector<Scorer::Logits> classify(std::span<const std::vector<Token>> texts,
                                       const Client& client) {
    std::stop_source stop;
    auto logits = std::async(std::launch::async, [&] {
      return vllm::classify(
          server_, {.tenant = client.tenant, .shares_cache = false, .stop = stop.get_token()},
          texts);
    });
    while (logits.wait_for(std::chrono::milliseconds(250)) != std::future_status::ready) {
      if (client.hung_up && client.hung_up()) stop.request_stop();
    }
    return logits.get();
  }

  vllm::Server& server_;
  Facts facts_;
};

}  // namespace

std::unique_ptr<ClassifierModel> load_classifier_model(const weights::Model& model,
                                                       backend::Compute& compute,
                                                       cpu::KvType kv_type) {
  return std::make_unique<LocalClassifierModel>(model, compute, kv_type);
}

std::unique_ptr<ClassifierModel> make_classifier_model(vllm::Server& server) {
  return std::make_unique<VllmClassifierModel>(server);
}

}  // namespace paddock::scoring
