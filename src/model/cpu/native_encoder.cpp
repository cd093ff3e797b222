#include "model/cpu/native_encoder.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "model/cpu/layers/layer.h"
#include "model/cpu/whole_texts.h"

namespace paddock::cpu {
namespace {

// Texts share a pass up to this many tokens, which bounds the buffers.
constexpr size_t kEncoderTokensPerPass = 512;

class NativeEncoder final : public engine::Encoder {
 public:
  NativeEncoder(const weights::Model& model, ThreadPool& pool)
      : architecture_(model.architecture()), embedding_(model), batch_(pool) {
    const KvLayout layout = transient_kv_layout(architecture_);
    for (int layer = 0; layer < architecture_.layers; ++layer) {
      layers_.emplace_back(Loader{model, arena_, pool}, layer, layout.places[layer]);
    }
  }

  size_t context_length() const override { return architecture_.context_length; }

  engine::Rows encode(std::span<const engine::EncoderInput> inputs,
                      engine::Pooling pooling) override {
    summaries_.reshape(inputs.size(), architecture_.hidden_size);
    for (size_t done = 0; done < inputs.size();) {
      std::vector<size_t> first_tokens;
      size_t tokens = 0;
      for (const engine::EncoderInput& input : inputs.subspan(done)) {
        if (tokens > 0 && tokens + input.tokens.size() > kEncoderTokensPerPass) break;
        first_tokens.push_back(std::exchange(tokens, tokens + input.tokens.size()));
      }
      texts_.load(inputs.subspan(done, first_tokens.size()), architecture_, embedding_, batch_);
      for (const Layer& layer : std::span(layers_).first(layers_.size() - 1)) layer.run(batch_);
      const bool wants_all = pooling == engine::Pooling::Mean;
      wants_all ? layers_.back().run(batch_) : layers_.back().run_for(batch_, first_tokens);
      for (size_t text = 0; text < first_tokens.size(); ++text, ++done) {
        engine::mean_of_rows(batch_.states.rows(), wants_all ? first_tokens[text] : text,
                             wants_all ? inputs[done].tokens.size() : 1, summaries_.rows()[done]);
      }
    }
    return summaries_.rows();
  }

 private:
  weights::Architecture architecture_;
  MemoryArena arena_;
  Embedding embedding_;
  std::vector<Layer> layers_;
  WholeTexts texts_;
  Batch batch_;
  Matrix summaries_;
};

}  // namespace

std::unique_ptr<engine::Encoder> load_native_encoder(const weights::Model& model,
                                                     ThreadPool& pool) {
  if (model.architecture().is_decoder) fail(ErrorKind::Invalid, "this model is not an encoder");
  return std::make_unique<NativeEncoder>(model, pool);
}

}  // namespace paddock::cpu
