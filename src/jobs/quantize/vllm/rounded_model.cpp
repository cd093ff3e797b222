#include "jobs/quantize/vllm/rounded_model.h"

#include <map>

#include "jobs/quantize/row_encoder.h"
#include "jobs/quantize/vllm/fp8.h"
#include "jobs/quantize/vllm/vllm_layout.h"

namespace paddock::quantize {
namespace {

class RoundedModel final : public weights::Model {
 public:
  RoundedModel(const weights::Checkpoint& checkpoint, Profile profile, ThreadPool& pool)
      : checkpoint_(checkpoint), pool_(pool) {
    for (const VllmTensor& tensor : plan_layout(checkpoint, checkpoint, profile)) {
      storages_.emplace(tensor.info.name, tensor.storage);
    }
  }

  const weights::Architecture& architecture() const override { return checkpoint_.architecture(); }

  std::optional<weights::Tensor> find(std::string_view name) const override {
    std::optional<weights::Tensor> source = checkpoint_.find(name);
    if (!source) return std::nullopt;
    const Storage storage = storages_.find(name)->second;
    return storage == Storage::F32 ? source : rounded(*source, storage == Storage::Fp8);
  }

 private:
  weights::Tensor rounded(const weights::Tensor& source, bool is_fp8) const {
    const auto type = is_fp8 ? weights::WeightType::F32 : weights::WeightType::F16;
    const size_t stride = kernels::row_bytes(type, source.columns);
    const auto bytes = std::make_shared_for_overwrite<std::byte[]>(source.rows * stride);
    pool_.for_each(source.rows, [&](size_t row, int /*thread*/) {
      std::vector<float> values(source.columns);
      kernels::decode_row(source.type, source.row(row), values);
      if (is_fp8) {
        std::vector<uint8_t> codes(values.size());
        const float scale = encode_fp8_row(values, codes);
        for (size_t i = 0; i < values.size(); ++i) values[i] = scale * from_fp8(codes[i]);
      }
      encode_rows(values, values.size(), type, nullptr, {bytes.get() + row * stride, stride});
    });
    return {type, source.rows, source.columns, {bytes.get(), source.rows * stride}, bytes};
  }

  const weights::Checkpoint& checkpoint_;
  ThreadPool& pool_;
  std::map<std::string, Storage, std::less<>> storages_;
};

}  // namespace

std::unique_ptr<weights::Model> rounded_model(const weights::Checkpoint& checkpoint,
                                              Profile profile, ThreadPool& pool) {
  return std::make_unique<RoundedModel>(checkpoint, profile, pool);
}

}  // namespace paddock::quantize
